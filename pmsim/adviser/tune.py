"""`tune`: the cheapest setting that is good enough, chosen on some seeds, confirmed on others."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Unpack

from attrs import evolve

from pmsim.adviser.hosts import program_named
from pmsim.adviser.hosts.program import Program
from pmsim.adviser.tuning import agents
from pmsim.adviser.tuning.outcome import Tuning, outcome
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.adviser.tuning.rounds import Rounds
from pmsim.adviser.tuning.saving import save
from pmsim.adviser.tuning.search import race_of_designs, whole_grid
from pmsim.api.studies import Vary, short_study
from pmsim.basics.errors import InputError, place, unknown
from pmsim.policies import Assistant
from pmsim.specs.names import Name
from pmsim.specs.timetables import timetable_of
from pmsim.storage.files import MANIFEST, Files
from pmsim.storage.runs import known_metric
from pmsim.study.options import RunOptions
from pmsim.study.plan import Seeds, Study
from pmsim.study.processes import keeping_workers

_DAYS_SEARCHED, _FEWEST_SEEDS, _MOST_SEEDS = 240, 6, 20  # for a design that is not dropped


def tune(
    policy: Name | Sequence[Name] = "assistant",
    *,
    vary: Vary | None = None,
    require: Sequence[str] | str,
    minimize: str | None = None,
    workload: Name = "week",
    agent: Name = "mock",
    seeds: Seeds | None = None,
    host: str | None = None,
    **running: Unpack[RunOptions],
) -> Tuning:
    """Search the varied options of one policy, or of each in a list.

    With `assistant` alone and no `vary`, search its designs, and drop hopeless ones early. `host`
    keeps to those that `openclaw`, `hermes` or `crontab` can run, and fills in `commands`.

    A mock is perfect here unless it is fitted or given a profile. `recall.ID` is one reminder's.

    A setting qualifies if the one-sided 95% bound meets each requirement, on `seeds` and again on
    as many fresh ones. With the panel, it must do so for every model. For `latency_p95`, a miss
    counts as infinite. `minimize` is by default `dollars` if the agent has prices, or else `calls`.
    """
    needs = [
        Requirement.parse(text) for text in ([require] if isinstance(require, str) else require)
    ]
    program = program_named(host) if host else None
    policies = policy if isinstance(policy, Sequence) and not isinstance(policy, str) else [policy]
    study = short_study(policies or ["assistant"], workload, agent, vary or {}, seeds)
    study = evolve(study, cells=tuple(map(agents.perfect_by_default, study.cells)))
    _check(study, needs, program, running)
    cost = _cost(study, minimize)
    is_race = not vary and len(policies) <= 1 and study.cells[0].arm.policy.cls is Assistant
    if is_race and seeds is None:
        study = evolve(study, seeds=_few_seeds(study))
    rounds = Rounds(study, needs, cost, running)
    with keeping_workers() if is_race else nullcontext():
        search = (
            race_of_designs(rounds, program, running) if is_race else whole_grid(rounds, program)
        )
        tuning = outcome(rounds, search, program, has_details=running.get("detail") != "runs")
    if (out := running.get("out")) and Path(out, MANIFEST).exists():
        save(tuning, rounds, program, Path(out))
    return tuning


def _check(
    study: Study, needs: list[Requirement], program: Program | None, running: RunOptions
) -> None:
    if not needs or len(study.seeds) < 2:
        raise InputError("tuning needs a --require, and two or more seeds for a bound. Give both.")
    for need in (need for need in needs if need.reminder):
        known = timetable_of(study.cells[0].workload, study.seeds[0]).intentions
        with place(f"--require {need.text[:100]}"):
            if need.reminder not in known:
                raise unknown("reminder", need.reminder, known)
            if running.get("detail") == "runs":
                raise InputError("needs each reminder's outcome. Leave out --detail runs.")
    if study.paid:
        raise InputError("tune runs the mock. Fit one to your model with `pmsim calibrate`.")
    for policy in (cell.arm.policy for cell in study.cells):
        if program and policy.cls is not Assistant:
            raise InputError(
                f"--for {program.name}: has no settings for {policy.label}. Name assistant, or no "
                "policy."
            )
    if out := running.get("out"):
        Files(Path(out)).claim()


def _cost(study: Study, minimize: str | None) -> str:
    priced = study.cells[0].arm.agent.settings.get("price_in") is not None
    cost = known_metric(minimize or ("dollars" if priced else "calls"))
    if cost == "dollars" and not priced:
        raise InputError(
            "dollars are unknown. Give the agent prompt_tokens, price_in and price_out."
        )
    return cost


def _few_seeds(study: Study) -> range:
    days = timetable_of(study.cells[0].workload, 0).workload.days
    return range(min(_MOST_SEEDS, max(_FEWEST_SEEDS, round(_DAYS_SEARCHED / days))))
