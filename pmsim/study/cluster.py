"""Batches on a Dask cluster. Everything travels with the batch, so no disk is shared."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from math import inf
from threading import Lock
from typing import Any
from uuid import uuid4

import cattrs

from pmsim.basics.budget import Budget
from pmsim.basics.errors import InputError, require_extra
from pmsim.basics.journal import Exchange, Journal
from pmsim.storage.storage import Storage
from pmsim.storage.tables import Tables
from pmsim.study.batch import Batch, failed_batch, run_batch

_Journals = Mapping[str, list[Exchange]]


def _run_paid(
    batch: Batch, allowance: tuple[float, float], past: _Journals, topic: str, token: str
) -> tuple[Tables, _Journals] | None:
    """Run on an allowance, sending each call home as it returns.

    Dask starts a task again if its worker dies. The allowance may be spent by then, so a second
    start gives None and spends nothing.
    """
    distributed = require_extra("distributed", "dask")
    worker, started = distributed.get_worker(), distributed.Event(token)
    if started.is_set():
        return None
    started.set()

    def send(run_id: str, exchange: Exchange) -> None:
        worker.log_event(
            topic, [run_id, len(journals[run_id].exchanges) - 1, cattrs.unstructure(exchange)]
        )

    journals = {run_id: Journal(past[run_id], partial(send, run_id)) for run_id in past}
    rows = run_batch(batch, Budget(*allowance), lambda run_id: nullcontext(journals[run_id]))
    return rows, {run_id: journal.exchanges for run_id, journal in journals.items()}


class _Purse:
    """Shares a budget out among the batches in flight, and writes their calls to the journals."""

    def __init__(self, client: Any, storage: Storage, budget: Budget) -> None:
        self._client, self._storage, self.budget = client, storage, budget
        self._topic = f"pmsim-{uuid4().hex}"
        self._lent: dict[Any, tuple[float, float, dict[str, int]]] = {}
        self._written: dict[str, int] = {}
        self._lock = Lock()
        client.subscribe_topic(self._topic, self._receive)

    def submit(self, batch: Batch, shares: int) -> Any:
        budget = self.budget
        dollars, calls = budget.dollars / shares, budget.calls / shares
        calls = calls if calls == inf else calls // 1
        self._adjust(-dollars, -calls)
        past = {run_id: self._storage.journal(run_id) for run_id in batch.run_ids()}
        sizes = {run_id: len(exchanges) for run_id, exchanges in past.items()}
        self._written |= sizes
        arguments = batch, (dollars, calls), past, self._topic, uuid4().hex
        future = self._client.submit(partial(_run_paid, *arguments), key=f"pmsim-{uuid4().hex}")
        self._lent[future] = dollars, calls, sizes
        return future

    def collect(self, future: Any) -> Tables | None:
        """A batch's rows. What it did not spend comes back, unless its worker died."""
        dollars, calls, sizes = self._lent.pop(future)
        if (result := future.result()) is None:
            return None
        self._adjust(dollars, calls)
        rows: Tables = result[0]
        journals: _Journals = result[1]
        for run_id, exchanges in journals.items():
            self.budget.deduct(exchanges[sizes[run_id] :])
            for number, exchange in enumerate(exchanges):
                self._write(run_id, number, exchange)
        return rows

    def _receive(self, event: tuple[float, list[Any]]) -> None:
        _, (run_id, number, exchange) = event
        self._write(run_id, number, cattrs.structure(exchange, Exchange))

    def _adjust(self, dollars: float, calls: float) -> None:
        self.budget.dollars += dollars if abs(dollars) < inf else 0
        self.budget.calls += calls if abs(calls) < inf else 0

    def _write(self, run_id: str, number: int, exchange: Exchange) -> None:
        with self._lock:
            if number == self._written[run_id]:
                self._storage.record(run_id, exchange)
                self._written[run_id] += 1


def on_dask(
    address: str, batches: Iterable[Batch], storage: Storage, budget: Budget | None, total: int
) -> Iterator[Tables]:
    distributed = require_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no answer ({error}). Check the address."
        ) from None
    with client:
        purse = budget and _Purse(client, storage, budget)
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
            yield rows or failed_batch(batch, "its Dask worker died. Run the study again to go on.")
