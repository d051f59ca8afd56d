"""Batches on this machine: processes for runs that compute, threads for runs that wait."""

import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import groupby, islice
from math import inf

from loky import BrokenProcessPool, ProcessPoolExecutor

from pmsim.agents.accounts import Budget
from pmsim.scoring.trace import Status
from pmsim.storage.store import Store
from pmsim.study.batch import STATUS, Batch, Rows, failed_rows, run_batch

_IDLE_SECONDS = 10  # after which a worker whose parent was killed ends itself
_MOST_STOPS = 3  # runs in a row that a provider may stop before no more are started


def _start_worker() -> None:
    """Ctrl-C and stdout are left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr


def on_processes(batches: Iterable[Batch], workers: int) -> Iterator[Rows]:
    """If a worker dies, what was in flight is tried again alone, in halves, down to one run."""
    waiting, suspects = iter(batches), list[Batch]()
    while True:
        pool = ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_start_worker)
        flying: dict[Future[Rows], Batch] = {}
        sent: list[Batch] = []
        alone = False
        try:
            while True:
                alone = bool(suspects)
                room = 2 * workers - len(flying)
                sent = [suspects.pop()] if alone else list(islice(waiting, room))
                while sent:
                    flying[pool.submit(run_batch, sent[0])] = sent[0]
                    del sent[0]
                if not flying:
                    return
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    yield future.result()
                    del flying[future]
        except BrokenProcessPool:
            lost = [*flying.values(), *sent]
            if alone and len(lost[0].runs) == 1:
                yield failed_rows(
                    lost[0], "the run killed its worker process, by a crash or an exit"
                )
            else:
                suspects += lost[0].halves() if alone else lost
        finally:
            pool.shutdown(kill_workers=bool(flying))


def on_threads(
    batches: Iterable[Batch], workers: int, store: Store, budget: Budget, guess: tuple[float, float]
) -> Iterator[Rows]:
    """Under a cap, a seed starts beside others only if there is room for all of them to finish.

    `guess` is the dollars and calls that one seed takes. What seeds have really taken replaces it.
    """
    seeds = (list(own) for _, own in groupby(batches, key=lambda batch: batch.runs[0][0]))
    flying: dict[Future[Rows], int] = {}
    start, need = (budget.dollars, budget.calls), (3 * guess[0], 3 * guess[1])
    started = stops = 0
    with ThreadPoolExecutor(workers) as pool:
        try:
            while True:
                while len(flying) < workers and not budget.refused and stops < _MOST_STOPS:
                    beside = len(set(flying.values()))
                    room = all(
                        left >= (beside + 1) * each
                        for left, each in zip((budget.dollars, budget.calls), need, strict=True)
                    )
                    if (beside and not room) or (own := next(seeds, None)) is None:
                        break
                    started += 1
                    for batch in own:
                        flying[pool.submit(run_batch, batch, budget, store.journalling)] = started
                if not flying:
                    return
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    del flying[future]
                    rows = future.result()
                    stops = stops + 1 if rows["runs"][0][STATUS] == Status.INCOMPLETE else 0
                    yield rows
                if ended := started - len(set(flying.values())):
                    used = [
                        a - b if a < inf else 0
                        for a, b in zip(start, (budget.dollars, budget.calls), strict=True)
                    ]
                    need = 1.5 * used[0] / ended, 1.5 * used[1] / ended
        finally:
            budget.stop("the study was interrupted. Run it again to go on.")
            if flying:
                print("Waiting to keep the calls in flight. Ctrl-C drops them.", file=sys.stderr)
