"""Runs that wait for a model, on threads of this process."""

import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import groupby

from pmsim.scoring.trace import Status
from pmsim.spending.budget import INTERRUPTED, WAITING, Spending
from pmsim.storage.tables import Tables
from pmsim.study.accounts import StudyAccounts
from pmsim.study.batch import Batch, run_batch

_GUESS_MARGIN, _MEASURED_MARGIN = 3, 1.5  # by how much a seed may exceed what is expected of it
_MOST_STOPS = 3  # runs in a row that a provider may stop before no more are started


def on_threads(
    batches: Iterable[Batch], workers: int, accounts: StudyAccounts, guess: Spending
) -> Iterator[Tables]:
    """Under a cap, a seed starts beside others only if there is room for all of them to finish.

    `guess` is what one seed takes. What seeds have really taken replaces it.
    """
    seeds = (list(own) for _, own in groupby(batches, key=lambda batch: batch.runs[0].seed))
    flying: dict[Future[Tables], int] = {}  # with the number of its seed, in order of starting
    budget = accounts.budget
    at_start, need = budget.left, guess.times(_GUESS_MARGIN)
    started = stops = 0
    with ThreadPoolExecutor(workers) as pool:
        try:
            while True:
                while len(flying) < workers and not budget.refused and stops < _MOST_STOPS:
                    beside = len(set(flying.values()))
                    if beside and not need.times(beside + 1).fits(budget.left):
                        break
                    if (own := next(seeds, None)) is None:
                        break
                    started += 1
                    for batch in own:
                        flying[pool.submit(run_batch, batch, budget, accounts.journals.open)] = (
                            started
                        )
                if not flying:
                    return
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    del flying[future]
                    tables = future.result()
                    stopped = Status.INCOMPLETE in tables["runs"]["status"].to_pylist()
                    stops = stops + 1 if stopped else 0
                    yield tables
                if ended := started - len(set(flying.values())):
                    spent = at_start.finite() - budget.left.finite()
                    need = spent.times(_MEASURED_MARGIN / ended)
        finally:
            if flying:
                budget.stop(INTERRUPTED)
                print(WAITING, file=sys.stderr)
