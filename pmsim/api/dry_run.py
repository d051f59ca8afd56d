"""`--dry-run`: what a study of a model would cost, and how precise its answer would be."""

from collections.abc import Sequence
from math import floor, inf

from attrs import evolve

from pmsim.results import statistics
from pmsim.results.provenance import sources
from pmsim.results.results import Results, frame_of
from pmsim.results.table import Row, Table
from pmsim.scoring.trace import Status
from pmsim.spending.tariff import TOKENS_A_PRICE
from pmsim.study.estimate import stood_in, with_mock
from pmsim.study.execute import execute
from pmsim.study.options import RunOptions
from pmsim.study.plan import Study
from pmsim.study.stored import outline
from pmsim.util.errors import InputError, RunError
from pmsim.util.tokens import CHARACTERS_A_TOKEN

_DRY_SEEDS = 6


def rehearse(study: Study, seeds: Sequence[int], running: RunOptions) -> tuple[Results, Row]:
    """Run the mock in each model's place. Returns its results, and what one seed would take."""
    if not study.paid:
        raise InputError(
            "no agent here calls a model, so there is nothing to estimate. Add --agent llm."
        )
    trial = evolve(
        with_mock(study, len(seeds)), seeds=seeds, notes=("A dry run: every figure is the mock's.",)
    )
    done = execute(trial, {"progress": running.get("progress", False), "max_calls": 0})
    results = Results(done.storage, [outline(trial)])
    for row in results.runs.to_pylist():
        if row["status"] == Status.FAILED:
            raise RunError(f"there is no estimate, since {row['arm']} failed: {row['error']}")
    paid = {cell.id for cell in stood_in(trial)}
    runs = [row for row in results.runs.to_pylist() if row["cell"] in paid]
    a_seed: Row = {
        key: sum(row[key] for row in runs) * study.repeats / len(trial.seeds)
        for key in ("calls", "tokens_in", "tokens_out", "dollars")
        if all(row[key] is not None for row in runs)
    }
    return results, a_seed


def dry_run(study: Study, running: RunOptions) -> Results:
    tried = with_mock(study, _DRY_SEEDS).seeds
    results, a_seed = rehearse(study, tried, running)
    plans = {"one seed": 1, "as planned": len(study.seeds)}
    if (bought := _seeds_bought(study, running, a_seed)) < inf:
        plans["what the cap buys"] = floor(bought)
    spread, rows = _widest_spread(results), []
    for name, seeds in plans.items():
        row: Row = {"plan": name, "seeds": seeds}
        row |= {key: float(amount * seeds) for key, amount in a_seed.items()}
        row.setdefault("dollars", None)
        row["half_width"] = None if spread is None else statistics.half_width(spread, seeds)
        rows.append(row)
    results.estimate = Table(
        "Estimate",
        rows,
        list(rows[0]),
        f"From the typical mock on {len(tried)} seeds, billed for the llm agent's prompts at "
        f"{CHARACTERS_A_TOKEN} characters a token, with no cache, repairs or reasoning. "
        f"half_width: of the widest 95% interval of {study.metric}.",
        " ".join(sources(frame_of(results))),
    )
    return results


def _seeds_bought(study: Study, running: RunOptions, a_seed: Row) -> float:
    caps = {"dollars": running.get("max_dollars"), "calls": running.get("max_calls")}
    if caps["dollars"] is not None:  # the last call needs room for the longest reply
        settings = [model.settings for model in study.models]
        reply = max(
            (own.get("max_completion_tokens") or own.get("max_tokens", 0))
            * (own.get("price_out") or 0)
            for own in settings
        )
        caps["dollars"] = max(0, caps["dollars"] - reply / TOKENS_A_PRICE)
    bought = [cap / a_seed[key] for key, cap in caps.items() if cap is not None and a_seed.get(key)]
    return float(min(bought, default=inf))


def _widest_spread(results: Results) -> float | None:
    """The largest standard deviation over seeds: of a paired difference, or with none of a mean."""
    metric = results.metric
    spreads = [row["spread"] or 0 for row in results.comparisons()] or [
        (row[f"{metric}_high"] - row[metric]) / (statistics.half_width(1, row["n"]) or 1)
        for row in results.summary([metric])
        if row[f"{metric}_high"] is not None
    ]
    return max(spreads, default=None)
