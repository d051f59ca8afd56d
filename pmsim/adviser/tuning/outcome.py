"""What `tune` gives back, put together from a search."""

from collections.abc import Sequence

from attrs import evolve, frozen

from pmsim.adviser.hosts.program import Program
from pmsim.adviser.tuning import agents, verdict
from pmsim.adviser.tuning.caveats import caveats
from pmsim.adviser.tuning.findings import losses, spending
from pmsim.adviser.tuning.rounds import Rounds, Trial
from pmsim.adviser.tuning.search import Search
from pmsim.results.table import NO_TABLE, Table
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile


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
    panel: Table = NO_TABLE
    """What each fitted mock loses on top, if the search had an unfitted one."""
    commands: str | None = None
    """With `host`, the choice as the text to paste."""


def outcome(
    rounds: Rounds, search: Search, program: Program | None, *, has_details: bool
) -> Tuning:
    tried = search.confirmations
    if tried and tried[-1].qualifies:
        found = _of_the_pick(rounds, search, tried[-1], has_details=has_details)
        found = evolve(found, commands=_commands(program, tried[-1]) if program else None)
    else:
        found = _of_the_nearest(rounds, search, has_details=has_details)
    whose = found.front.source
    others = [table for table in (found.profiles, found.panel) if table and table.source != whose]
    notes = [*found.notes, *(f"{table.title}: {table.source}" for table in others), *search.notes]
    if rounds.problems:
        found = evolve(found, verdict=verdict.of_problems(rounds), complete=False, commands=None)
    return evolve(found, notes=notes)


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
    panel = agents.with_the_panel(rounds, pick)
    words = [
        *verdict.of_the_pick(rounds, pick),
        *verdict.of_losses(lost),
        *caveats(pick),
        *verdict.of_edges(pick.setting, search.candidates),
        *([agents.of_the_panel(panel, pick)] if panel else []),
    ]
    return evolve(
        _without_a_pick(rounds, search),
        choice=pick.setting.cell.arm.policy.label,
        setting=pick.setting.options,
        verdict=" ".join(words),
        profiles=profiles,
        losses=lost,
        spending=spending(pick.results),
        panel=panel,
    )


def _commands(program: Program, pick: Trial) -> str:
    cell = pick.setting.cell
    is_own = cell.workload.cls is WorkloadFile
    workload = timetable_of(cell.workload, pick.seeds[0]).workload if is_own else None
    return program.settings(cell.arm.policy.build(), workload)


def tables_of(tuning: Tuning) -> dict[str, Table]:
    """In the order in which they are shown."""
    return {
        "front": _shortened(tuning.front),
        "confirmation": tuning.confirmation,
        "profiles": tuning.profiles,
        "panel": tuning.panel,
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
