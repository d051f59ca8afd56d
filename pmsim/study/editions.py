"""Plug-ins with no `version`: their stored runs are done again, and kept apart if they differ.

What such code reads cannot be known, so nothing is assumed. An arm's stored runs are done as its
next *edition*. If they all come out as before, that edition is dropped. Otherwise it takes over the
arm's name, and the earlier runs get a marked one.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from pmsim.scoring.trace import Status
from pmsim.spending.journal_files import drop_if_unpaid
from pmsim.storage.folder import Folder
from pmsim.storage.tables import TABLES, Tables, only_runs
from pmsim.study.batch import PlannedRun
from pmsim.study.plan import Cell, Study
from pmsim.study.stored import registration
from pmsim.study.work import Work
from pmsim.util.chance import fingerprint
from pmsim.util.errors import RunError, listing, tell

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

    Returns the study, with a new edition of each arm that has changed, and how many of the runs on
    these seeds were done.
    """
    doubted = _doubted(whole)
    stored = {arm: _to_check(cells, whole, seeds, folder) for arm, cells in doubted.items()}
    if not (stored := {arm: runs for arm, runs in stored.items() if runs}):
        return whole, 0
    tell(
        f"Running {listing(list(stored))} again, since a plug-in with no `version` may have "
        "changed. A model's answers come from the journal, but a client of its own pays again.",
        is_urgent=True,
    )
    following = {arm: doubted[arm][0].edition + 1 for arm in stored}
    earlier = {_next_id(run): run for runs in stored.values() for run in runs}
    tried = sorted({run.seed for run in earlier.values()})
    batches = list(work.batches(_in_editions(whole, following), tried, earlier.__contains__))
    changed = _changed_arms(earlier, batches, folder)

    asked = {run_id for run_id, run in earlier.items() if run.seed in seeds}
    kept = {run_id for run_id in asked if _arm_of(earlier[run_id].cell) in changed}
    folder.vouched.update(run.id for run in earlier.values())
    for run_id in earlier.keys() - kept:
        drop_if_unpaid(folder.root, run_id)
    if changed:
        whole = _in_editions(whole, {arm: following[arm] for arm in changed})
        with folder.writing():
            folder.mark_earlier({cell.id for arm in changed for cell in doubted[arm]})
            folder.begin(registration(whole, folder.manifest.detail))
            for batch in batches:
                folder.commit(only_runs(batch, kept))
        tell(f"The runs of {listing(sorted(changed))} differ now. The old are marked (earlier).")
    return whole, len(asked)


def _to_check(
    cells: Sequence[Cell], whole: Study, seeds: Sequence[int], folder: Folder
) -> list[PlannedRun]:
    """Return an arm's stored runs on these seeds, or else one that the new ones would join.

    A shard leaves the runs of other shards alone.
    """
    finished, vouched = folder.finished(), folder.vouched
    runs = (PlannedRun(c, s, r) for c in cells for s in seeds for r in range(whole.repeats))
    if (own := [run for run in runs if run.id in finished]) or seeds != whole.seeds:
        return [run for run in own if run.id not in vouched]
    by_id = {cell.id: cell for cell in cells}
    rows = folder.read("runs", ["run_id", "cell", "seed", "repeat"]).to_pylist() if finished else []
    others = [r for r in rows if r["cell"] in by_id and r["run_id"] in finished and not r["repeat"]]
    if not others or any(row["run_id"] in vouched for row in others):
        return []
    return [PlannedRun(by_id[others[0]["cell"]], others[0]["seed"], 0)]


def _next_id(run: PlannedRun) -> str:
    return evolve(run.cell, edition=run.cell.edition + 1).run_id(run.seed, run.repeat)


def _changed_arms(
    earlier: Mapping[str, PlannedRun], batches: Sequence[Tables], folder: Folder
) -> set[str]:
    """Raise RunError for an arm whose runs did not all finish, unless the rest show a change."""
    snapshot = folder.pinned()
    tables = {name: snapshot.read(name) for name in folder.manifest.layout.kept}
    before = _outcomes([only_runs(tables, {run.id for run in earlier.values()})])
    after = _outcomes(batches)
    rows = [row for batch in batches for row in batch["runs"].to_pylist()]
    finished = {row["run_id"] for row in rows if Status(row["status"]).finished}
    differing = [run_id for run_id in finished if after[run_id] != before[earlier[run_id].id]]
    changed = {_arm_of(earlier[run_id].cell) for run_id in differing}
    for run_id in sorted(earlier.keys() - finished):
        if (arm := _arm_of(earlier[run_id].cell)) not in changed:
            error = next(row["error"] for row in rows if row["error"])
            raise RunError(f"{arm} could not be run again, and its runs are as they were: {error}")
    return changed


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


def _outcomes(batches: Iterable[Tables]) -> dict[str, str]:
    """Return a hash of each run's rows, without the names that it goes by."""
    hashes: dict[str, str] = defaultdict(str)
    for name, table in (item for tables in batches for item in tables.items()):
        columns = [key for key in TABLES[name] if key not in _NAMES]
        for row in table.select(columns).to_pylist():
            run_id = row.pop("run_id")
            hashes[run_id] = fingerprint(hashes[run_id], repr(row))
    return hashes
