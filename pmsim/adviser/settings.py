"""`settings`: a stored pick's settings for another month, checked on it, with no search."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from pmsim.adviser.hosts.script import parse_recipient
from pmsim.adviser.tune import check_question, cost_of, few_seeds
from pmsim.adviser.tuning.outcome import Tuning, outcome
from pmsim.adviser.tuning.question import dated
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.adviser.tuning.rounds import Rounds, Setting
from pmsim.adviser.tuning.saving import check_script, load_pick, save
from pmsim.adviser.tuning.search import Search
from pmsim.results.answer import load_answer
from pmsim.specs.names import Name, resolve
from pmsim.specs.timetables import timetable_of
from pmsim.storage.folder import Folder
from pmsim.study.options import RunOptions
from pmsim.study.plan import Study
from pmsim.util.errors import place, warn
from pmsim.util.files import Location


def settings(
    folder: Location,
    *,
    workload: Name | None = None,
    to: str | None = None,
    require: Sequence[str] = (),
) -> Tuning:
    """Write the settings of the pick in a folder of `tune` again, for a new workload.

    The pick is first run on it. If it still meets its requirements, the folder's script and answer
    are replaced. Otherwise they stay, and `commands` is None.

    Args:
        to: The recipient, as for `tune`.
        require: Requirements in place of the stored ones.

    Example:
        >>> settings("results/tune", workload="february.yaml").commands  # doctest: +SKIP
    """
    stored = load_pick(Path(folder))
    with place("--to"):
        owner = evolve(stored.owner, to=parse_recipient(to)) if to else stored.owner
    check_script(owner, Path(folder))
    cells = stored.cells
    if workload:
        zone = timetable_of(cells[0].workload, 0).workload.calendar.timezone
        spec = dated(resolve("workload", workload).checked(), zone)
        cells = tuple(evolve(cell, workload=spec, base=spec.label) for cell in cells)
    else:
        cells = tuple(evolve(cell, workload=dated(cell.workload)) for cell in cells)
    study = Study(cells, ())
    study = evolve(study, seeds=few_seeds(study))
    needs = [Requirement.parse(text) for text in require or stored.record.require]
    if not require:
        needs = _still_apply(needs, study)
    running: RunOptions = {"out": folder, "detail": Folder(folder).pinned().manifest.detail}
    check_question(study, needs, running)

    rounds = Rounds(study, needs, cost_of(study, stored.record.minimize), running)
    trials = rounds.measure([Setting(cells[0].arm.name, cells, {})], study.seeds)
    search = Search(trials, trials, candidates=(), notes=(), is_race=True)
    found = outcome(rounds, search, owner, running)
    if found.commands:
        searched = load_answer(Path(folder))  # one setting makes no front, so its search's stays
        save(
            evolve(found, tried=searched.tried if searched else None),
            rounds,
            search.pick,
            owner,
            Path(folder),
        )
    return found


def _still_apply(needs: list[Requirement], study: Study) -> list[Requirement]:
    """One month's flight is not in the next."""
    known = {"", *timetable_of(study.cells[0].workload, 0).intentions}
    for need in needs:
        if need.reminder not in known:
            warn(f"{need.text} is left out, since the workload has no such reminder.")
    return [need for need in needs if need.reminder in known]
