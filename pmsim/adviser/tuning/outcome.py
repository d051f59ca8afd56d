"""What `tune` gives back, put together from a search."""

from collections.abc import Sequence
from math import isfinite

from attrs import evolve, frozen

from pmsim.adviser.tuning import agents, verdict
from pmsim.adviser.tuning.caveats import caveats
from pmsim.adviser.tuning.findings import losses, spending
from pmsim.adviser.tuning.question import Owner
from pmsim.adviser.tuning.rounds import Rounds, Trial
from pmsim.adviser.tuning.search import Search
from pmsim.results.answer import Front, Tried
from pmsim.results.table import NO_TABLE, Table
from pmsim.study.options import RunOptions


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
    """With `vary`, the choice under each unfitted profile. With the panel, for each model."""
    complete: bool
    notes: Sequence[str] = ()
    """Whose the figures are, what they rest on, and what was not tried."""
    losses: Table = NO_TABLE
    """The reminders that the choice loses most, each with its cause and a remedy."""
    spending: Table = NO_TABLE
    """The choice's dollars, by what woke the assistant."""
    present: Table = NO_TABLE
    """With `current`, the present config beside the choice, on the same seeds."""
    commands: str | None = None
    """With `host`, the choice as the text to paste."""
    tried: Front | None = None
    """`front` as numbers, which `pmsim.plot` draws."""


def outcome(rounds: Rounds, search: Search, owner: Owner, running: RunOptions) -> Tuning:
    pick, has_details = search.pick, running.get("detail") != "runs"
    if pick:
        found = _of_the_pick(rounds, search, pick, has_details=has_details)
        steps = " ".join(verdict.of_the_next_steps(pick, owner, running.get("out")))
        commands = owner.settings(pick.setting.cell)
        found = evolve(found, verdict=f"{found.verdict}\n{steps}", commands=commands)
    else:
        found = _of_the_nearest(rounds, search, has_details=has_details)
    if owner.current and (setting := owner.present(rounds.study.cells)):
        seeds = pick.seeds if pick else rounds.study.seeds
        (present,) = rounds.measure([setting], seeds, stored=False)
        opening = " ".join(verdict.of_the_present(owner.current, present, pick))
        rows = [trial.row for trial in (present, pick) if trial]
        table = rounds.table("Your present config", rows, present.sources)
        found = evolve(found, verdict=f"{opening}\n{found.verdict}", present=table)
    notes = list(found.notes)
    if found.profiles and found.profiles.source != found.front.source:
        notes.append(f"{found.profiles.title}: {found.profiles.source}")
    if rounds.problems:
        found = evolve(found, verdict=verdict.of_problems(rounds), complete=False, commands=None)
    return evolve(found, notes=[*notes, *search.notes], tried=_tried(found.front, rounds, pick))


def _tried(front: Table, rounds: Rounds, pick: Trial | None) -> Front:
    limits, settings = {need.metric: need.limit for need in rounds.needs}, []
    for row in (row for row in front if _is_finite(row[rounds.cost])):
        figures = {metric: row[metric] for metric in limits if _is_finite(row[metric])}
        is_pick = pick is not None and row["setting"] == pick.row["setting"]
        settings.append(Tried(row["setting"], row[rounds.cost], figures, row["pareto"], is_pick))
    return Front(rounds.study.cells[0].base, rounds.cost, limits, settings, front.source)


def _is_finite(figure: float | None) -> bool:
    return figure is not None and isfinite(figure)


def _without_a_pick(rounds: Rounds, search: Search) -> Tuning:
    front = {trial.setting.name for trial in rounds.front(search.trials)}
    rows = [trial.row | {"pareto": trial.setting.name in front} for trial in search.trials]
    whose = max((trial.sources for trial in search.trials), key=len)
    more = ["n", "pareto"] if search.is_race else ["pareto"]
    tried = [trial.row for trial in search.confirmations]
    return Tuning(
        choice=None,
        setting=None,
        verdict="",
        front=rounds.table("Settings, cheapest first", rows, whose, *more),
        confirmation=rounds.table("Confirmation on fresh seeds", tried, whose),
        profiles=NO_TABLE,
        complete=True,
        notes=whose,
    )


def _of_the_nearest(rounds: Rounds, search: Search, *, has_details: bool) -> Tuning:
    (nearest,) = rounds.measure([rounds.nearest(search.trials).setting], rounds.study.seeds)
    return evolve(
        _without_a_pick(rounds, search),
        verdict=verdict.of_nothing(
            rounds, nearest, any_tried=bool(search.confirmations), has_vary=not search.is_race
        ),
        profiles=agents.by_model(rounds, nearest),
        losses=losses(nearest, is_pick=False) if has_details else NO_TABLE,
    )


def _of_the_pick(rounds: Rounds, search: Search, pick: Trial, *, has_details: bool) -> Tuning:
    lost = losses(pick, is_pick=True) if has_details else NO_TABLE
    profiles = agents.by_model(rounds, pick)
    if not (profiles or search.is_race):
        profiles = agents.by_profile(rounds, pick)
    words = [
        *verdict.of_the_pick(rounds, pick),
        *verdict.of_losses(lost),
        *caveats(pick),
        *verdict.of_edges(pick.setting, search.candidates),
    ]
    return evolve(
        _without_a_pick(rounds, search),
        choice=pick.setting.cell.arm.policy.label,
        setting=pick.setting.options,
        verdict=" ".join(words),
        profiles=profiles,
        losses=lost,
        spending=spending(pick.results),
    )


def tables_of(tuning: Tuning) -> dict[str, Table]:
    """In the order in which they are shown."""
    return {
        "present": tuning.present,
        "front": _shortened(tuning.front),
        "confirmation": tuning.confirmation,
        "profiles": tuning.profiles,
        "spending": tuning.spending,
        "losses": tuning.losses,
    }


def _shortened(front: Table) -> Table:
    """A race, whose settings each have their own number of seeds, shows only its Pareto front."""
    if "n" not in front.columns:
        return front
    return evolve(
        front,
        title=f"The front of the {len(front)} designs that were tried, cheapest first",
        rows=[row for row in front if row["pareto"] or row.get("chosen")],
        columns=[column for column in front.columns if column != "pareto"],
    )
