"""Running a study: which runs are to be done, and where they go."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing

from attrs import evolve, frozen

from pmsim.scoring.trace import Trace
from pmsim.specs.loading import start_new_load
from pmsim.storage.folder import Folder
from pmsim.storage.storage import Memory, Storage
from pmsim.storage.tables import KEPT, Rows, Tables
from pmsim.study.accounts import caps_of
from pmsim.study.batch import PlannedRun, add_run
from pmsim.study.editions import latest_editions, run_again
from pmsim.study.options import RunOptions
from pmsim.study.plan import Study
from pmsim.study.stored import registration
from pmsim.study.work import Work
from pmsim.util.errors import InputError, warn
from pmsim.util.files import Location

MAX_JOBS = 1024


def storage_at(out: Location | None) -> Storage:
    return Folder(out) if out else Memory()


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs {jobs}: is out of range. Use 1 to {MAX_JOBS}.")


@frozen
class Executed:
    storage: Storage
    study: Study
    """With each plug-in in the edition that its runs have."""
    own: Study
    """This shard's part of it."""
    reused: int
    """How many of its runs came from the storage."""


def execute(study: Study, running: RunOptions, storage: Storage | None = None) -> Executed:
    """Do the runs that are missing, or may have changed. A `storage` stands in for `out`."""
    if stray := running.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(stray)!r}")
    check_jobs(running.get("jobs"))
    detail = running.get("detail") or ("full" if study.paid else "runs")
    if detail not in KEPT:
        raise InputError(f"--detail {detail}: is unknown. Use {', '.join(KEPT)}.")
    seeds, shards = _shard(study, running.get("shard"))
    cap = caps_of(study, running)
    storage = storage or storage_at(running.get("out"))
    start_new_load()
    if isinstance(storage, Folder):
        study = latest_editions(study, storage)
    storage.begin(registration(study, detail))
    _warn_of_old_rules(study, storage)
    done = storage.finished()
    stored = sum(run_id in done for run_id in evolve(study, seeds=seeds).run_ids()) if done else 0

    with closing(Work(storage, running, cap, seeds, shards)) as work:
        again = 0
        if isinstance(storage, Folder):
            study, again = run_again(study, seeds, storage, work)
        finished = storage.finished()
        with closing(work.batches(study, seeds, lambda run_id: run_id not in finished)) as batches:
            for tables in batches:
                storage.commit(tables)
    return Executed(storage, study, evolve(study, seeds=seeds), stored - again)


def keep(storage: Storage, study: Study, traces: Iterable[tuple[PlannedRun, Trace]]) -> Tables:
    """Store runs that were played elsewhere, in full detail. Returns their rows."""
    storage.begin(registration(study, "full"))
    rows = Rows(storage.manifest.layout)
    for run, trace in traces:
        add_run(rows, run, trace)
    storage.commit(tables := storage.labelled(rows.tables()))
    return tables


def _warn_of_old_rules(study: Study, storage: Storage) -> None:
    """A stored cell with the same specs as one of ours, but another id, had other RULES."""
    ours = {
        (*(spec.identity for spec in cell.specs), bool(cell.arm.matched), cell.edition): cell.id
        for cell in study.cells
        if not cell.mark
    }
    for old in (cell for stored in storage.manifest.studies for cell in stored.cells):
        key = old.workload.id, old.policy.id, old.agent.id, bool(old.matched), old.edition
        if not old.mark and ours.get(key, old.id) != old.id:
            warn(
                f"{storage.path}: holds runs of {old.arm} from before pmsim's rules were "
                "corrected. They are kept, and are done again under names that end in (changed). "
                "A model's answers are not paid for again. To keep the old runs out of reports, "
                "use a new --out, at the price of asking any model again."
            )
            return


def _shard(study: Study, shard: str | None) -> tuple[Sequence[int], int]:
    """Return its seeds, and the number of shards. Each holds whole pairs."""
    if shard is None:
        return study.seeds, 1
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard}: is not understood. Write I/N, with I from 1 to N.")
    return study.seeds[int(match[1]) - 1 :: int(match[2])], int(match[2])
