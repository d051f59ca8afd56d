"""Batches on a Dask cluster. Everything travels with the batch, so no disk is shared."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any
from uuid import uuid4

from pmsim.spending.budget import WAITING
from pmsim.storage.tables import Tables
from pmsim.study.accounts import StudyAccounts
from pmsim.study.batch import Batch, failed_batch, run_batch
from pmsim.study.cluster_budget import Lender, PaidBatch
from pmsim.util.errors import InputError, RunError, require_extra

_WORKER_DIED = "its Dask worker died. Run the study again to go on."


def on_dask(address: str, batches: Iterable[Batch]) -> Iterator[Tables]:
    """Each thread of the cluster has a batch to run, and one waiting."""
    with _connect(address) as client:
        waiting, flying, done = iter(batches), dict[Any, Batch](), _as_completed(client)
        while True:
            for batch in islice(waiting, max(0, 2 * _threads(client) - len(flying))):
                flying[_submit(client, done, partial(run_batch, batch))] = batch
            if not flying:
                return
            batch = flying.pop(future := next(done))
            yield _result(future) or failed_batch(batch, _WORKER_DIED)


def paid_on_dask(
    address: str, batches: Sequence[Batch], accounts: StudyAccounts
) -> Iterator[Tables]:
    """No batch waits on a worker, since it would hold a part of the budget while it did."""
    with _connect(address) as client:
        lender, waiting = Lender(client, accounts), list(reversed(batches))
        flying, done = dict[Any, PaidBatch](), _as_completed(client)
        try:
            while flying or (waiting and not lender.is_spent):
                free = _threads(client) - len(flying)
                if free > 0 and waiting and not lender.is_spent:
                    paid = lender.lend(waiting.pop(), among=min(free, len(waiting) + 1))
                    flying[_submit(client, done, paid)] = paid
                    continue
                paid = flying.pop(future := next(done))
                tables = lender.collect(paid, _result(future))
                yield tables or failed_batch(paid.batch, _WORKER_DIED)
        finally:
            if flying:
                lender.recall()
                print(WAITING, file=sys.stderr)
            for future, paid in flying.items():
                lender.collect(paid, _result(future))
    if accounts.budget.refused:
        raise RunError(accounts.budget.refused)


def _connect(address: str) -> Any:
    distributed = require_extra("distributed", "dask")
    try:
        return distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no answer ({error}). Check the address."
        ) from None


def _threads(client: Any) -> int:
    return max(1, int(sum(client.nthreads().values())))


def _as_completed(client: Any) -> Any:
    return require_extra("distributed", "dask").as_completed(loop=client.loop)


def _submit(client: Any, done: Any, task: Any) -> Any:
    future = client.submit(task, key=f"pmsim-{uuid4().hex}")
    done.add(future)
    return future


def _result(future: Any) -> Any:
    """None if its worker died."""
    try:
        return future.result()
    except require_extra("distributed", "dask").KilledWorker:
        return None
