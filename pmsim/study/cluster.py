"""Batches on a Dask cluster. Everything travels with the batch, so no disk is shared."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from math import inf
from threading import Lock
from typing import Any
from uuid import uuid4

from pmsim.agents.accounts import Budget, Entry, Journal
from pmsim.basics.errors import InputError, require_extra
from pmsim.storage.store import Store
from pmsim.study.batch import Batch, Rows, failed_rows, run_batch

_Journals = Mapping[str, list[Entry]]


def _run_paid(
    batch: Batch, allowance: tuple[float, float], past: _Journals, topic: str, token: str
) -> tuple[Rows, _Journals] | None:
    """Run on an allowance, sending each call home as it returns.

    Dask starts a task again if its worker dies. The allowance may be spent by then, so a second
    start gives None and spends nothing.
    """
    distributed = require_extra("distributed", "dask")
    worker, started = distributed.get_worker(), distributed.Event(token)
    if started.is_set():
        return None
    started.set()

    def send(run_id: str, entry: Entry) -> None:
        worker.log_event(topic, [run_id, len(journals[run_id].entries) - 1, entry])

    journals = {run_id: Journal(past[run_id], partial(send, run_id)) for run_id in past}
    rows = run_batch(batch, Budget(*allowance), lambda run_id: nullcontext(journals[run_id]))
    return rows, {run_id: journal.entries for run_id, journal in journals.items()}


class _Purse:
    """Shares a budget out among the batches in flight, and writes their calls to the journals."""

    def __init__(self, client: Any, store: Store, budget: Budget) -> None:
        self._client, self._store, self.budget = client, store, budget
        self._topic = f"pmsim-{uuid4().hex}"
        self._lent: dict[Any, tuple[float, float, dict[str, int]]] = {}
        self._written: dict[str, int] = {}
        self._lock = Lock()
        client.subscribe_topic(self._topic, lambda event: self._write(*event[1]))

    def submit(self, batch: Batch, shares: int) -> Any:
        budget = self.budget
        dollars, calls = budget.dollars / shares, budget.calls / shares
        calls = calls if calls == inf else calls // 1
        self._adjust(-dollars, -calls)
        past = {run_id: self._store.journal(run_id) for run_id in batch.run_ids()}
        sizes = {run_id: len(entries) for run_id, entries in past.items()}
        self._written |= sizes
        arguments = batch, (dollars, calls), past, self._topic, uuid4().hex
        future = self._client.submit(partial(_run_paid, *arguments), key=f"pmsim-{uuid4().hex}")
        self._lent[future] = dollars, calls, sizes
        return future

    def collect(self, future: Any) -> Rows | None:
        """A batch's rows. What it did not spend comes back, unless its worker died."""
        dollars, calls, sizes = self._lent.pop(future)
        if (result := future.result()) is None:
            return None
        self._adjust(dollars, calls)
        for run_id, entries in result[1].items():
            self.budget.deduct(entries[sizes[run_id] :])
            for number, entry in enumerate(entries):
                self._write(run_id, number, entry)
        rows: Rows = result[0]
        return rows

    def _adjust(self, dollars: float, calls: float) -> None:
        self.budget.dollars += dollars if abs(dollars) < inf else 0
        self.budget.calls += calls if abs(calls) < inf else 0

    def _write(self, run_id: str, number: int, entry: Entry) -> None:
        with self._lock:
            if number == self._written[run_id]:
                self._store.record(run_id, entry)
                self._written[run_id] += 1


def on_dask(
    address: str, batches: Iterable[Batch], store: Store, budget: Budget | None, total: int
) -> Iterator[Rows]:
    distributed = require_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no answer ({error}). Check the address."
        ) from None
    with client:
        purse = budget and _Purse(client, store, budget)
        waiting, flying = iter(batches), dict[Any, Batch]()
        done = distributed.as_completed(loop=client.loop)
        while True:
            threads = max(1, sum(client.nthreads().values()))
            slots = threads if purse else 2 * threads
            while len(flying) < slots and (batch := next(waiting, None)):
                if purse and min(purse.budget.dollars, purse.budget.calls) <= 0 and not flying:
                    return
                if purse:
                    future = purse.submit(batch, min(slots - len(flying), total))
                else:
                    future = client.submit(partial(run_batch, batch), key=f"pmsim-{uuid4().hex}")
                flying[future], total = batch, total - len(batch.runs)
                done.add(future)
            if not flying:
                return
            batch = flying.pop(future := next(done))
            try:
                rows = purse.collect(future) if purse else future.result()
            except distributed.KilledWorker:
                rows = None
            yield rows or failed_rows(batch, "its Dask worker died. Run the study again to go on.")
