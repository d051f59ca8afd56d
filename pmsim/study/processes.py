"""Runs that only compute, on worker processes of this machine."""

import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from threading import Thread
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor

from pmsim.storage.tables import Tables
from pmsim.study.batch import Batch, failed_batch, run_batch

_IDLE_SECONDS = 10  # after which a worker whose parent was killed ends itself, even on Windows
_WATCH_SECONDS = 0.25
_kept: ContextVar[dict[int, Any] | None] = ContextVar("kept", default=None)  # pools, by size


def _end_with(parent: int) -> None:
    """An orphan gets a new parent. loky's helpers end by themselves when the last worker has."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)


def _start_worker(parent: int) -> None:
    """Ctrl-C and stdout are left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    if os.name == "posix":
        Thread(target=_end_with, args=[parent], daemon=True).start()


def pool_of(workers: int) -> Any:
    return ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),)
    )


@contextmanager
def keeping_workers() -> Iterator[None]:
    """The studies in here share their workers, so that many small ones are worth a pool."""
    kept: dict[int, Any] = {}
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)
        for pool in kept.values():
            pool.shutdown()


def are_kept() -> bool:
    return _kept.get() is not None


def on_processes(batches: Iterable[Batch], workers: int) -> Iterator[Tables]:
    """If a worker dies, what was in flight is tried again alone, in halves, down to one run."""
    waiting, suspects = iter(batches), list[Batch]()
    kept = _kept.get()
    while True:
        pool = (kept or {}).pop(workers, None) or pool_of(workers)
        is_sound = False
        flying: dict[Future[Tables], Batch] = {}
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
                    is_sound = True
                    return
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    yield future.result()
                    del flying[future]
        except BrokenProcessPool:
            lost = [*flying.values(), *sent]
            if alone and len(lost[0].runs) == 1:
                yield failed_batch(
                    lost[0], "the run killed its worker process, by a crash or an exit"
                )
            else:
                suspects += lost[0].halves() if alone else lost
        finally:
            if is_sound and kept is not None:
                kept[workers] = pool
            else:
                pool.shutdown(kill_workers=bool(flying))
