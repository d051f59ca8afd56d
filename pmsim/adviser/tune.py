"""`tune`: the cheapest setting that is good enough, chosen on some seeds, confirmed on others."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Unpack

from attrs import evolve

from pmsim.adviser.tuning import agents
from pmsim.adviser.tuning.outcome import Tuning, outcome
from pmsim.adviser.tuning.question import Owner
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.adviser.tuning.rounds import Rounds
from pmsim.adviser.tuning.saving import check_script, save, save_front
from pmsim.adviser.tuning.search import race_of_designs, whole_grid
from pmsim.api.studies import Vary, short_study
from pmsim.policies import Assistant
from pmsim.specs.names import Name
from pmsim.specs.timetables import timetable_of
from pmsim.storage.files import MANIFEST, Files
from pmsim.storage.runs import known_metric
from pmsim.study.options import RunOptions
from pmsim.study.plan import Seeds, Study
from pmsim.study.processes import keeping_workers
from pmsim.util.errors import InputError, place, unknown
from pmsim.util.files import Location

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
    to: str | None = None,
    model: str | None = None,
    current: Location | None = None,
    **running: Unpack[RunOptions],
) -> Tuning:
    """Find the cheapest setting of a policy that meets some requirements.

    A setting qualifies if the one-sided 95% bound meets each requirement, on `seeds` and again on
    as many fresh ones. With the panel, it must do so for every model.

    Args:
        policy: One, or a list. With `assistant` alone and no `vary`, its designs are searched.
        vary, workload, seeds: As for `sweep`.
        require: Bounds like `recall>=0.95`. `recall.ID` is one reminder's. For `latency_p95`, a
            miss counts as infinite.
        minimize: By default `dollars` if the agent has prices, or else `calls`.
        agent: A mock is perfect here, unless it is fitted or given a profile.
        host: Keep to what `openclaw`, `hermes` or `crontab` can run, and fill in `commands`.
        to: Their recipient, as `telegram:12345`.
        model: The model whose prices are looked up.
        current: Your `openclaw.json`. It can supply the last two, and the pick is set against it.

    Example:
        >>> found = tune("heartbeat", vary={"every": "5m,15m"}, require="recall>=0.9", seeds=2)
    """
    needs = [
        Requirement.parse(text) for text in ([require] if isinstance(require, str) else require)
    ]
    policies = policy if isinstance(policy, Sequence) and not isinstance(policy, str) else [policy]
    study = short_study(policies or ["assistant"], workload, agent, vary or {}, seeds)
    first = study.cells[0].arm.policy
    if first.cls is Assistant:
        host = host or first.settings["host"]
    owner = Owner.of(host, to, model, current)
    cells = (owner.fitted(agents.perfect_by_default(cell)) for cell in study.cells)
    study = evolve(study, cells=tuple(cells))
    if not needs or len(study.seeds) < 2:
        raise InputError("tuning needs a --require, and two or more seeds for a bound. Give both.")
    check_question(study, needs, running)
    if out := running.get("out"):
        check_script(owner, Path(out))
    owner.present(study.cells)  # so that a config that cannot be run is refused before the search
    is_race = not vary and len(policies) <= 1 and first.cls is Assistant
    if is_race and seeds is None:
        study = evolve(study, seeds=few_seeds(study))
    rounds = Rounds(study, needs, cost_of(study, minimize), running)
    with keeping_workers() if is_race else nullcontext():
        search = race_of_designs(rounds, owner, running) if is_race else whole_grid(rounds, owner)
        tuning = outcome(rounds, search, owner, running)
    if out and Path(out, MANIFEST).exists():
        save_front(tuning, Path(out))
        save(tuning, rounds, search.pick, owner, Path(out))
    return tuning


def check_question(study: Study, needs: list[Requirement], running: RunOptions) -> None:
    for need in (need for need in needs if need.reminder):
        known = timetable_of(study.cells[0].workload, study.seeds[0]).intentions
        with place(f"--require {need.text[:100]}"):
            if need.reminder not in known:
                raise unknown("reminder", need.reminder, known)
            if running.get("detail") == "runs":
                raise InputError("needs each reminder's outcome. Leave out --detail runs.")
    if study.paid:
        raise InputError("tune runs the mock. Fit one to your model with `pmsim calibrate`.")
    if out := running.get("out"):
        Files(Path(out)).claim()


def cost_of(study: Study, minimize: str | None) -> str:
    priced = study.cells[0].arm.agent.settings.get("price_in") is not None
    cost = known_metric(minimize or ("dollars" if priced else "calls"))
    if cost == "dollars" and not priced:
        raise InputError(
            "dollars are unknown. Add --model, or give the agent price_in and price_out."
        )
    return cost


def few_seeds(study: Study) -> range:
    days = timetable_of(study.cells[0].workload, 0).workload.days
    return range(min(_MOST_SEEDS, max(_FEWEST_SEEDS, round(_DAYS_SEARCHED / days))))
