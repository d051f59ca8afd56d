"""Plug-ins with no `version`: their stored runs are done again, and kept apart if they differ.

What such code reads cannot be known, so nothing is assumed. An arm's stored runs are done as its
next *edition*. If they all come out as before, that edition is dropped. Otherwise it takes over the
arm's name, and the earlier runs get a marked one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from attrs import evolve

from pmsim.basics.chance import fingerprint
from pmsim.basics.errors import listing, tell
from pmsim.storage.folder import Folder
from pmsim.storage.journals import drop_if_unpaid
from pmsim.storage.tables import TABLES, Tables, only_runs
from pmsim.study.batch import PlannedRun
from pmsim.study.plan import Cell, Study
from pmsim.study.stored import registration
from pmsim.study.work import Work

_NAMES = ("cell", "arm", "workload", "policy", "agent", "whose")


def latest_editions(study: Study, folder: Folder) -> Study:
    """Return the study, with each arm in the latest edition that the folder has of it."""
    stored = folder.stored_cells() if _doubted(study) else []
    known, editions = {cell.id for cell in stored}, {cell.edition for cell in stored}
    latest = {
        arm: max(
            [n for n in editions for c in cells if evolve(c, edition=n).id in known], default=0
        )
        for arm, cells in _doubted(study).items()
    }
    return _in_editions(study, latest)


def run_again(whole: Study, seeds: Sequence[int], folder: Folder, work: Work) -> tuple[Study, int]:
    """Do again the stored runs on these seeds that nothing vouches for.

    Returns the study, with a new edition of each arm that has changed, and how many runs were done.
    """
    doubted = _doubted(whole)
    stored = {
        arm: [one for one in _runs(cells, seeds, whole.repeats) if one.id in folder.finished()]
        for arm, cells in doubted.items()
    }
    if not (stored := {arm: runs for arm, runs in stored.items() if runs}):
        return whole, 0
    tell(
        f"Running {listing(list(stored))} again, since a plug-in with no `version` may have "
        "changed. A model's answers come from the journal, but a client of its own pays again.",
        is_urgent=True,
    )
    following = {arm: doubted[arm][0].edition + 1 for arm in stored}
    earlier = _earlier_runs(stored)
    batches = list(work.batches(_in_editions(whole, following), earlier.__contains__))

    snapshot, old_ids = folder.pinned(), {old for _, old in earlier.values()}
    tables = {name: snapshot.read(name) for name in folder.manifest.layout.kept}
    before, after = _outcomes([only_runs(tables, old_ids)]), _outcomes(batches)
    differing = {run_id for run_id, (_, old) in earlier.items() if after.get(run_id) != before[old]}
    changed = {earlier[run_id][0] for run_id in differing}
    kept = {run_id for run_id, (arm, _) in earlier.items() if arm in changed}
    for run_id in earlier.keys() - kept:
        drop_if_unpaid(folder.root, run_id)
    if changed:
        whole = _in_editions(whole, {arm: following[arm] for arm in changed})
        with folder.writing():
            folder.mark_earlier({cell.id for arm in changed for cell in doubted[arm]})
            folder.begin(registration(whole, folder.manifest.detail))
            for batch in batches:
                folder.commit(only_runs(batch, kept))
        tell(
            f"The runs of {listing(sorted(changed))} differ now. The old ones are marked (earlier)."
        )
    return whole, len(earlier)


def _arm_of(cell: Cell) -> str:
    """A cost-matched arm goes with the one whose queries it spends."""
    return cell.arm.matched or cell.arm.name


def _doubted(study: Study) -> dict[str, list[Cell]]:
    by_arm = defaultdict(list)
    for cell in study.cells:
        if any(spec.may_have_changed for spec in cell.plug_ins):
            by_arm[_arm_of(cell)].append(cell)
    return by_arm


def _in_editions(study: Study, editions: dict[str, int]) -> Study:
    doubted = {id(cell) for cells in _doubted(study).values() for cell in cells}
    cells = (
        evolve(cell, edition=editions.get(_arm_of(cell), cell.edition))
        if id(cell) in doubted
        else cell
        for cell in study.cells
    )
    return evolve(study, cells=tuple(cells))


def _runs(cells: Sequence[Cell], seeds: Sequence[int], repeats: int) -> Iterable[PlannedRun]:
    return (PlannedRun(cell, s, r) for cell in cells for s in seeds for r in range(repeats))


def _earlier_runs(stored: dict[str, list[PlannedRun]]) -> dict[str, tuple[str, str]]:
    """For the id of each run of the next edition, its arm and the id of the stored run."""
    found = {}
    for arm, runs in stored.items():
        for run in runs:
            following = evolve(run.cell, edition=run.cell.edition + 1)
            found[following.run_id(run.seed, run.repeat)] = arm, run.id
    return found


def _outcomes(batches: Iterable[Tables]) -> dict[str, str]:
    """Return a hash of each run's rows, without the names that it goes by."""
    hashes: dict[str, str] = defaultdict(str)
    for name, table in (item for tables in batches for item in tables.items()):
        columns = [key for key in TABLES[name] if key not in _NAMES]
        for row in table.select(columns).to_pylist():
            run_id = row.pop("run_id")
            hashes[run_id] = fingerprint(hashes[run_id], repr(row))
    return hashes
