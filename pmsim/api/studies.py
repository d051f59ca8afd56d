"""`run`, `sweep`, `compare` and `experiment`: four ways to plan a study, and one to run it."""

import os
from collections.abc import Mapping, Sequence
from math import floor, inf
from pathlib import Path
from typing import Unpack

from attrs import evolve

from pmsim.api.workloads import pmbench_week
from pmsim.basics.errors import InputError
from pmsim.basics.files import Location, write_output
from pmsim.diagnosis.recorded import Recorded
from pmsim.pmbench.log import write_log
from pmsim.results import statistics
from pmsim.results.results import Results, frame_of
from pmsim.results.table import Row, Table
from pmsim.specs.spec import Kind, Name, Spec, resolve
from pmsim.storage.folder import MANIFEST
from pmsim.storage.store import outline
from pmsim.study.estimate import with_mock
from pmsim.study.execute import RunOptions, execute
from pmsim.study.experiment import grid, read_experiment
from pmsim.study.plan import Seeds, Study, plan

Vary = Mapping[str, Sequence[object] | str]
"""Values for each option: `{"every": ["15m", "1h"], "agent.forget": [0, 0.1]}`."""
_DRY_SEEDS = 6


def run(
    policy: Name,
    *,
    workload: Name = "week",
    agent: Name = "mock",
    seed: int = 0,
    log: Location | None = None,
    **running: Unpack[RunOptions],
) -> Results:
    """One run, with its figures in `.row`. `log` writes a lockstep run as a PM-Bench log."""
    study = short_study([policy], workload, agent, {}, [seed])
    week = pmbench_week(study.cells[0].workload, seed) if log else None
    running["detail"] = (
        "full" if log else running.get("detail") or ("full" if _is_new(running) else None)
    )
    results = carry_out(study, running)
    if log and week and not results.estimate:
        recorded = Recorded(results, run_code=True)
        for one in recorded.runs():
            about = {"mode": f"pmsim {one.row['policy']}", "model": one.row["agent"]}
            write_output(log, write_log(recorded.trace(one), week, about))
    return results


def _is_new(running: RunOptions) -> bool:
    """A folder that exists keeps the detail that it was made with."""
    out = running.get("out")
    return not (out and Path(out, MANIFEST).exists())


def sweep(
    policy: Name,
    *,
    vary: Vary,
    workload: Name = "week",
    agent: Name = "mock",
    seeds: Seeds | None = None,
    repeats: int = 1,
    metric: str = "set_f1",
    **running: Unpack[RunOptions],
) -> Results:
    """One policy at every combination of the varied options. With `out`, it draws sweep.png."""
    return carry_out(short_study([policy], workload, agent, vary, seeds, repeats, metric), running)


def compare(
    *policies: Name,
    workload: Name = "week",
    agent: Name | Sequence[Name] = "mock",
    vary: Vary | None = None,
    seeds: Seeds | None = None,
    repeats: int = 1,
    metric: str = "set_f1",
    cost_matched: bool = False,
    **running: Unpack[RunOptions],
) -> Results:
    """Policies, or agents, side by side on paired seeds. The first is the baseline."""
    study = short_study(policies, workload, agent, vary or {}, seeds, repeats, metric, cost_matched)
    if len({cell.arm.name for cell in study.cells}) < 2:
        raise InputError("there is nothing to compare. Give two policies, or two agents.")
    return carry_out(study, running)


def experiment(
    path: Location,
    *,
    workload: Name | None = None,
    agent: Name | None = None,
    seeds: Seeds | None = None,
    repeats: int | None = None,
    **running: Unpack[RunOptions],
) -> Results:
    """The study in a file. The arguments that are given stand in for its keys."""
    study = read_experiment(path, workload=workload, agent=agent, seeds=seeds, repeats=repeats)
    return carry_out(study, running)


def _specs(kind: Kind, names: Name | Sequence[Name]) -> list[Spec]:
    several = isinstance(names, Sequence) and not isinstance(names, str | os.PathLike)
    return [resolve(kind, name) for name in (names if several else [names])]  # type: ignore[union-attr, arg-type]


def short_study(
    policies: Sequence[Name],
    workload: Name,
    agent: Name | Sequence[Name],
    vary: Vary,
    seeds: Seeds | None,
    repeats: int = 1,
    metric: str = "set_f1",
    cost_matched: bool = False,
) -> Study:
    arms = grid(_specs("policy", policies), _specs("agent", agent))
    return plan(
        arms + [arm.cost_matched() for arm in arms if cost_matched],
        _specs("workload", workload),
        vary={
            key: [
                str(v).strip() for v in (values.split(",") if isinstance(values, str) else values)
            ]
            for key, values in vary.items()
        },
        seeds=seeds,
        repeats=repeats,
        baseline=arms[0].name if len(arms) > 1 else None,
        metric=metric,
    )


def carry_out(study: Study, running: RunOptions) -> Results:
    if running.get("dry_run"):
        return _dry_run(study, running)
    store, own = execute(study, running)
    results = Results(store, [outline(own)])
    if store.path and len(frame_of(results).rows) > 1:
        from pmsim.reporting import plots

        plots.save_overview(results, store.path)
    return results


def _dry_run(study: Study, running: RunOptions) -> Results:
    if not study.paid:
        raise InputError(
            "no agent here calls a model, so there is nothing to estimate. Add --agent llm."
        )
    trial = evolve(with_mock(study, _DRY_SEEDS), notes=("A dry run: every figure is the mock's.",))
    store, _ = execute(trial, {"progress": running.get("progress", False)})
    results = Results(store, [outline(trial)])
    models = {spec.label for spec in study.models}
    runs = [row for row in results.runs.to_pylist() if row["agent"] in models]
    each: Row = {
        key: sum(row[key] for row in runs) * study.repeats / len(trial.seeds)
        for key in ("calls", "tokens_in", "tokens_out", "dollars")
        if all(row[key] is not None for row in runs)
    }
    means = results.summary([study.metric])
    spreads = [row["spread"] or 0 for row in results.comparisons()] or [
        (row[f"{study.metric}_high"] - row[study.metric])
        / (statistics.half_width(1, row["n"]) or 1)
        for row in means
        if row["n"] > 1 and row[f"{study.metric}_high"] is not None
    ]
    caps = {"dollars": running.get("max_dollars"), "calls": running.get("max_calls")}
    if caps["dollars"] is not None:  # the last call needs room for the longest reply
        replies = [m.settings["max_tokens"] * (m.settings["price_out"] or 0) for m in study.models]
        caps["dollars"] = max(0, caps["dollars"] - max(replies) / 1e6)
    bought = min(
        (cap / each[k] for k, cap in caps.items() if cap is not None and each.get(k)), default=inf
    )
    plans = {"one seed": 1, "as planned": len(study.seeds)}
    plans |= {"what the cap buys": floor(bought)} if bought < inf else {}
    rows = [
        {
            "plan": name,
            "seeds": seeds,
            **{
                key: float(each[key] * seeds) if key in each else None for key in (*each, "dollars")
            },
            "half_width": statistics.half_width(max(spreads), seeds) if spreads else None,
        }
        for name, seeds in plans.items()
    ]
    results.estimate = Table(
        "Estimate",
        rows,
        list(rows[0]),
        f"From the typical mock on {len(trial.seeds)} seeds, billed for the llm agent's prompts at "
        "4 characters a token, with no cache, repairs or reasoning. half_width: of the widest 95% "
        f"interval of {study.metric}.",
    )
    return results
