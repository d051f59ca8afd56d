"""Doing runs: in what batches, and on which processes, threads or cluster."""

import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from itertools import groupby
from operator import attrgetter

from attrs import evolve
from loky import cpu_count

from pmsim.agents.accounts import NeedsAccounts
from pmsim.spending.budget import UNLIMITED, Spending
from pmsim.storage.storage import Storage
from pmsim.storage.tables import Detail, Tables, run_ids_in
from pmsim.study import cluster, estimate, processes, threads
from pmsim.study.accounts import StudyAccounts, open_accounts, share_of
from pmsim.study.batch import Batch, PlannedRun, run_batch
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Study
from pmsim.study.progress import progress

BATCH_SIZE: dict[Detail, int] = {"runs": 200, "intentions": 100, "full": 20}
_BATCHES_A_WORKER = 4  # at least, so that the workers finish at about the same time
_WORTH_A_POOL = 60  # fewer runs than this are done before workers would have started
_PAID_JOBS = 4

Wanted = Callable[[str], bool]
"""Whether the run with this id is to be done."""
Batches = Generator[Tables, None, None]


class Work:
    """Does one shard's runs. It opens the storage's accounts once a model is to be called."""

    def __init__(
        self,
        storage: Storage,
        running: RunOptions,
        cap: Spending,
        seeds: Sequence[int],
        shards: int,
    ) -> None:
        self._storage, self._running, self._cap = storage, running, cap
        self._seeds, self._shards = seeds, shards
        self._accounts: StudyAccounts | None = None
        self._opened = ExitStack()

    def close(self) -> None:
        self._opened.close()

    def batches(self, whole: Study, seeds: Sequence[int], wanted: Wanted) -> Batches:
        """Yield the rows of the wanted runs, as they are done."""
        own, done = evolve(whole, seeds=seeds), set[str]()
        may_call = own.has_own_players
        if not (self._accounts or own.paid or (may_call and self._cap != UNLIMITED)):
            try:
                with closing(self._watched(own, wanted)) as batches:
                    for tables in batches:
                        if may_call:
                            done |= run_ids_in(tables["runs"])
                        yield tables
                return
            except NeedsAccounts:
                pass  # a plug-in calls a model, and had not said so
        if not self._accounts:
            share = share_of(self._cap, whole, evolve(whole, seeds=self._seeds), self._shards)
            accounts = open_accounts(self._storage, self._cap, share)
            self._accounts = self._opened.enter_context(accounts)
        yield from self._watched(own, lambda run_id: wanted(run_id) and run_id not in done)

    def _watched(self, study: Study, wanted: Wanted) -> Batches:
        if not (total := sum(map(wanted, study.run_ids()))):
            return
        if self._accounts:
            batches = self._paid(study, wanted, self._accounts)
        else:
            batches = self._free(study, wanted, total)
        with (
            _sigterm_as_ctrl_c(),
            progress(total, self._running.get("progress")) as advance,
            redirect_stdout(sys.stderr),  # what a plug-in prints would spoil the tables and JSON
            closing(batches),
        ):
            for tables in batches:
                yield tables
                advance(tables["runs"].num_rows)

    def _free(self, study: Study, wanted: Wanted, total: int) -> Batches:
        """Runs that only compute go to processes, in batches of whole seeds on one workload."""
        layout, is_worth_a_pool = self._storage.manifest.layout, total > _WORTH_A_POOL
        usual = cpu_count() if is_worth_a_pool or processes.are_kept() else 1
        workers = self._running.get("jobs") or usual
        size = max(1, min(BATCH_SIZE[layout.detail], total // workers // _BATCHES_A_WORKER))
        batches = (
            Batch(runs, layout)
            for _, cells in groupby(_in_order(study), _workload_of)
            for runs in _gathered(_missing(study, list(cells), wanted), size)
        )
        if address := self._running.get("scheduler"):
            yield from cluster.on_dask(address, batches)
        elif workers > 1:
            yield from processes.on_processes(batches, workers)
        else:
            yield from map(run_batch, batches)

    def _paid(self, study: Study, wanted: Wanted, accounts: StudyAccounts) -> Batches:
        """Runs that wait for a model go to threads, with one seed's before the next's."""
        layout, seeds = self._storage.manifest.layout, _missing(study, _in_order(study), wanted)
        if address := self._running.get("scheduler"):
            # The runs of a seed and repeat share their answers, so they go to one worker.
            pairs = (list(own) for runs in seeds for _, own in groupby(runs, attrgetter("repeat")))
            yield from cluster.paid_on_dask(address, [Batch(p, layout) for p in pairs], accounts)
            return
        # A plug-in that has not said that it calls a model may not expect to be run on threads.
        workers = self._running.get("jobs") or (_PAID_JOBS if study.paid else 1)
        guess = Spending() if self._cap == UNLIMITED else estimate.per_seed(study)
        batches = (Batch([run], layout) for runs in seeds for run in runs)
        yield from threads.on_threads(batches, workers, accounts, guess)


def _workload_of(cell: Cell) -> str:
    return cell.workload.identity


def _in_order(study: Study) -> list[Cell]:
    """By workload, and with each cost-matched cell after the one whose queries it needs."""
    return sorted(study.distinct, key=lambda cell: (_workload_of(cell), bool(cell.arm.matched)))


def _missing(study: Study, cells: list[Cell], wanted: Wanted) -> Iterator[list[PlannedRun]]:
    """For each seed, the runs of these cells that are still to do."""
    for seed in study.seeds:
        runs = (
            PlannedRun(cell, seed, repeat)
            for repeat in range(study.repeats)
            for cell in cells
            if cell.covers(seed, repeat)
        )
        yield [run for run in runs if wanted(run.id)]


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
