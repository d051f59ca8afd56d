"""`tune`: the cheapest setting that is good enough, chosen on some seeds, confirmed on others."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import Unpack

from attrs import evolve, frozen

from pmsim.api.drawing import draw
from pmsim.api.findings import losses, spending
from pmsim.api.requirements import Requirement
from pmsim.api.search import Search, perfect_by_default
from pmsim.api.studies import Vary, short_study
from pmsim.basics.errors import InputError, place, unknown
from pmsim.results.table import Row, Table
from pmsim.specs.names import Name
from pmsim.specs.timetables import timetable_of
from pmsim.storage.runs import known_metric
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Seeds, Study

TRIES = 3
_EMPTY = Table("", (), ())
_WORTH_SAYING = 0.9  # the verdict names a reminder whose recall is lower, if lost twice


@frozen
class Tuning:
    choice: str | None
    """The recommended policy with its options, or None if nothing qualifies."""
    setting: dict[str, str] | None
    """The varied options' values in it."""
    verdict: str
    """The answer in words."""
    front: Table
    """Every setting on the first seeds. Those on the Pareto front have `pareto` set."""
    confirmation: Table
    profiles: Table
    """The choice under each of the mock's unfitted profiles, or for each model of the panel."""
    complete: bool
    notes: Sequence[str] = ()
    """Whose the figures are, and what they rest on."""
    losses: Table = _EMPTY
    """The reminders that the choice loses most, each with its cause and a remedy."""
    spending: Table = _EMPTY
    """The choice's dollars, by what woke the assistant."""


def tune(
    policy: Name | Sequence[Name],
    *,
    vary: Vary | None = None,
    require: Sequence[str] | str,
    minimize: str | None = None,
    workload: Name = "week",
    agent: Name = "mock",
    seeds: Seeds | None = None,
    **running: Unpack[RunOptions],
) -> Tuning:
    """Search the varied options of one policy, or of each in a list.

    A mock is perfect here unless it is fitted or given a profile. `recall.ID` is one reminder's.

    A setting qualifies if the one-sided 95% bound meets each requirement, on `seeds` and again on
    as many fresh ones. With the panel, it must do so for every model. For `latency_p95`, a miss
    counts as infinite. `minimize` is by default `dollars` if the agent has prices, or else `calls`.
    """
    needs = [
        Requirement.parse(text) for text in ([require] if isinstance(require, str) else require)
    ]
    policies = policy if isinstance(policy, Sequence) and not isinstance(policy, str) else [policy]
    study = short_study(policies, workload, agent, vary or {}, seeds)
    if not needs or len(study.seeds) < 2:
        raise InputError("tuning needs a --require, and two or more seeds for a bound. Give both.")
    _check_reminders(study, needs, running)
    study = evolve(study, cells=tuple(map(perfect_by_default, study.cells)))
    priced = study.cells[0].arm.agent.settings.get("price_in") is not None
    cost = known_metric(minimize or ("dollars" if priced else "calls"))
    if cost == "dollars" and not priced:
        raise InputError(
            "dollars are unknown. Give the agent prompt_tokens, price_in and price_out."
        )
    if study.paid:
        raise InputError("tune runs the mock. Fit one to your model with `pmsim calibrate`.")
    search = Search(study, needs, cost, running)
    rows = search.measure(study.cells, 0)
    settings = _by_setting(study.cells)
    if known := [row for row in rows if row[cost] is not None]:
        for row in rows:
            row["pareto"] = row in known and not any(search.dominates(r, row) for r in known)
    elif search.complete:
        raise InputError(
            f"{cost} is unknown in every run. Give its prices, or minimize another metric."
        )
    if search.complete and all(row["recall"] is None for row in rows):
        raise InputError(f"nothing falls due in {workload}. Check it with `pmsim validate`.")
    for need in needs:
        if need.reminder and search.complete and all(row[need.bound] is None for row in rows):
            raise InputError(
                f"{need.reminder} fell due in fewer than two runs, and a bound needs two. "
                "Check its trigger, or add seeds."
            )
    ranked = sorted(
        zip(rows, settings, strict=True),
        key=lambda pair: (_or_inf(pair[0][cost]), _or_inf(pair[0]["calls"])),
    )
    tried: list[Row] = []
    chosen = None
    for row, cells in [pair for pair in ranked if pair[0]["qualifies"]][:TRIES]:
        tried += search.measure(cells, len(tried) + 1)
        if tried[-1]["qualifies"]:
            chosen, row["chosen"] = cells[0], True
            break
    shown = tried[-1] if chosen else search.nearest(rows)
    lost = losses(search.rounds[-1]) if chosen and running.get("detail") != "runs" else _EMPTY
    spent = spending(search.rounds[-1]) if chosen else _EMPTY
    verdict = [search.verdict(chosen, tried, rows), *_of_losses(lost), *_of_edges(chosen, study)]
    profiles = search.by_model(shown) or search.by_profile(chosen, len(tried))
    tuning = Tuning(
        chosen.arm.policy.label if chosen else None,
        dict(chosen.setting) if chosen else None,
        " ".join(verdict),
        search.table("Settings, cheapest first", [row for row, _ in ranked], "pareto"),
        search.table("Confirmation on fresh seeds", tried),
        profiles,
        search.complete,
        _notes(search.sources, profiles),
        lost,
        spent,
    )
    if out := running.get("out"):
        draw(partial(_save_front, tuning.front, cost, needs, Path(out)))
        tuning.front.save(Path(out, "front.csv"))
    return tuning


def _check_reminders(study: Study, needs: list[Requirement], running: RunOptions) -> None:
    for need in (need for need in needs if need.reminder):
        known = timetable_of(study.cells[0].workload, study.seeds[0]).intentions
        with place(f"--require {need.text[:100]}"):
            if need.reminder not in known:
                raise unknown("reminder", need.reminder, known)
            if running.get("detail") == "runs":
                raise InputError("needs each reminder's outcome. Leave out --detail runs.")


def _of_losses(lost: Table) -> Iterator[str]:
    worst = [row for row in lost if row["recall"] < _WORTH_SAYING and row["lost"] > 1]
    if named := [f"{row['reminder']} ({row['lost']} of {row['due']} times)" for row in worst]:
        yield f"But it loses {', '.join(named)}."


def _of_edges(chosen: Cell | None, study: Study) -> Iterator[str]:
    """A phase has no edge, since it goes round, and nothing lies below 0."""
    if chosen is None:
        return
    own = chosen.arm.policy.settings
    for key in (key for key in chosen.setting if key != "phase" and key in own):
        values = {cell.arm.policy.settings.get(key) for cell in study.cells}
        numbers = [
            value
            for value in values
            if isinstance(value, int | float) and not isinstance(value, bool)
        ]
        if len(numbers) > 1 and own[key] and own[key] in (min(numbers), max(numbers)):
            end = "largest" if own[key] == max(numbers) else "smallest"
            yield f"{key}={chosen.setting[key]} is the {end} value tried; a better may lie beyond."


def _notes(sources: list[str], profiles: Table) -> list[str]:
    differs = profiles and profiles.source != " ".join(sources)
    return [*sources, *([f"{profiles.title}: {profiles.source}"] if differs else [])]


def _by_setting(cells: Sequence[Cell]) -> list[list[Cell]]:
    """A setting has one cell, or one for each member of the panel."""
    return [list(own) for _, own in groupby(cells, attrgetter("arm.name", "setting"))]


def _or_inf(value: float | None) -> float:
    return inf if value is None else value


def _save_front(front: Table, cost: str, needs: list[Requirement], folder: Path) -> None:
    from pmsim.reporting import plots  # matplotlib is slow to import

    limits = {need.metric: need.limit for need in needs}
    plots.save(plots.tuning(front, cost, limits), folder / "front", front.source)
