"""Running a study: which runs are missing, in what batches, and where they go."""

import re
import signal
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from itertools import groupby
from operator import attrgetter

from attrs import evolve
from loky import cpu_count

from pmsim.agents.accounts import NeedsAccounts
from pmsim.basics.budget import UNLIMITED, Spending
from pmsim.basics.errors import InputError, warn
from pmsim.basics.files import Location
from pmsim.scoring.trace import Trace
from pmsim.storage.folder import Folder
from pmsim.storage.storage import Memory, Storage
from pmsim.storage.tables import KEPT, Detail, Rows, Tables
from pmsim.study import cluster, estimate, processes, threads
from pmsim.study.accounts import StudyAccounts, caps_of, open_accounts, share_of
from pmsim.study.batch import Batch, PlannedRun, add_run, run_batch
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Study
from pmsim.study.progress import progress
from pmsim.study.stored import registration

BATCH_SIZE: dict[Detail, int] = {"runs": 200, "intentions": 100, "full": 20}
MAX_JOBS = 1024
_BATCHES_A_WORKER = 4  # at least, so that the workers finish at about the same time
_WORTH_A_POOL = 60  # fewer runs than this are done before workers would have started
_PAID_JOBS = 4


def storage_at(out: Location | None) -> Storage:
    return Folder(out) if out else Memory()


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs {jobs}: is out of range. Use 1 to {MAX_JOBS}.")


def execute(
    study: Study, running: RunOptions, storage: Storage | None = None
) -> tuple[Storage, Study]:
    """Do the runs that are missing. Returns the storage, and this shard's part of the study.

    A `storage` stands in for `out`.
    """
    if stray := running.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(stray)!r}")
    check_jobs(running.get("jobs"))
    detail = running.get("detail") or ("full" if study.paid else "runs")
    if detail not in KEPT:
        raise InputError(f"--detail {detail}: is unknown. Use {', '.join(KEPT)}.")
    own, shards = _shard(study, running.get("shard"))
    cap = caps_of(study, running)
    storage = storage or storage_at(running.get("out"))
    storage.begin(registration(study, detail))
    _warn_of_old_rules(study, storage)
    if not study.paid:
        try:
            _run_missing(own, storage, running, accounts=None)
            return storage, own
        except NeedsAccounts:
            pass  # a plug-in calls a model, and had not said so
    with open_accounts(storage, cap, share_of(cap, study, own, shards)) as accounts:
        _run_missing(own, storage, running, accounts)
    return storage, own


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
        (*(spec.identity for spec in cell.specs), bool(cell.arm.matched)): cell.id
        for cell in study.cells
        if not cell.mark
    }
    for old in (cell for stored in storage.manifest.studies for cell in stored.cells):
        key = old.workload.id, old.policy.id, old.agent.id, bool(old.matched)
        if not old.mark and ours.get(key, old.id) != old.id:
            warn(
                f"{storage.path}: holds runs of {old.arm} from before pmsim's rules were "
                "corrected. They are kept, and are done again under names that end in (changed). "
                "A model's answers are not paid for again. To keep the old runs out of reports, "
                "use a new --out, at the price of asking any model again."
            )
            return


def _run_missing(
    study: Study, storage: Storage, running: RunOptions, accounts: StudyAccounts | None
) -> None:
    finished = storage.finished()
    if not (total := sum(run_id not in finished for run_id in study.run_ids())):
        return
    if accounts:
        batches = _paid_batches(study, storage, running, accounts)
    else:
        batches = _free_batches(study, storage, running, total)
    with (
        _sigterm_as_ctrl_c(),
        progress(total, running.get("progress")) as advance,
        redirect_stdout(sys.stderr),  # what a plug-in prints would spoil the tables and the JSON
        closing(batches),
    ):
        for tables in batches:
            storage.commit(tables)
            advance(tables["runs"].num_rows)


def _free_batches(
    study: Study, storage: Storage, running: RunOptions, total: int
) -> Generator[Tables, None, None]:
    """Runs that only compute go to processes, in batches of whole seeds on one workload."""
    is_worth_a_pool = total > _WORTH_A_POOL or processes.are_kept()
    workers = running.get("jobs") or (cpu_count() if is_worth_a_pool else 1)
    size = max(1, min(BATCH_SIZE[storage.manifest.detail], total // workers // _BATCHES_A_WORKER))
    layout, by_workload = storage.manifest.layout, groupby(_in_order(study), _workload_of)
    batches = (
        Batch(runs, layout)
        for _, cells in by_workload
        for runs in _gathered(_missing(study, list(cells), storage), size)
    )
    if address := running.get("scheduler"):
        yield from cluster.on_dask(address, batches)
    elif workers > 1:
        yield from processes.on_processes(batches, workers)
    else:
        yield from map(run_batch, batches)


def _paid_batches(
    study: Study, storage: Storage, running: RunOptions, accounts: StudyAccounts
) -> Generator[Tables, None, None]:
    """Runs that wait for a model go to threads, one by one, with one seed's before the next's."""
    layout = storage.manifest.layout
    seeds = _missing(study, _in_order(study), storage)
    if address := running.get("scheduler"):
        # The runs of a seed and repeat share their answers, so they go to one worker.
        repeats = (list(own) for runs in seeds for _, own in groupby(runs, attrgetter("repeat")))
        yield from cluster.paid_on_dask(address, [Batch(r, layout) for r in repeats], accounts)
        return
    # A plug-in that has not said that it calls a model may not expect to be run on threads.
    workers = running.get("jobs") or (_PAID_JOBS if study.paid else 1)
    guess = Spending() if accounts.budget.cap == UNLIMITED else estimate.per_seed(study)
    batches = (Batch([run], layout) for runs in seeds for run in runs)
    yield from threads.on_threads(batches, workers, accounts, guess)


def _workload_of(cell: Cell) -> str:
    return cell.workload.identity


def _in_order(study: Study) -> list[Cell]:
    """By workload, and with each cost-matched cell after the one whose queries it needs."""
    return sorted(study.distinct, key=lambda cell: (_workload_of(cell), bool(cell.arm.matched)))


def _missing(study: Study, cells: list[Cell], storage: Storage) -> Iterator[list[PlannedRun]]:
    """For each seed, the runs of these cells that are still to do."""
    finished = storage.finished()
    for seed in study.seeds:
        runs = (
            PlannedRun(cell, seed, repeat)
            for repeat in range(study.repeats)
            for cell in cells
            if cell.covers(seed, repeat)
        )
        yield [run for run in runs if run.id not in finished]


def _gathered(seeds: Iterable[list[PlannedRun]], size: int) -> Iterator[list[PlannedRun]]:
    """Lists of about `size` runs. A seed is split only if a list would be twice that."""
    runs: list[PlannedRun] = []
    for own in seeds:
        runs += own
        while len(runs) >= size:
            cut = len(runs) if len(runs) < 2 * size else size
            yield runs[:cut]
            runs = runs[cut:]
    if runs:
        yield runs


def _shard(study: Study, shard: str | None) -> tuple[Study, int]:
    """Shards split the seeds, so that each holds whole pairs."""
    if shard is None:
        return study, 1
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard}: is not understood. Write I/N, with I from 1 to N.")
    return evolve(study, seeds=study.seeds[int(match[1]) - 1 :: int(match[2])]), int(match[2])


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """So that a scheduler's time limit, like Ctrl-C, waits for the calls in flight."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
