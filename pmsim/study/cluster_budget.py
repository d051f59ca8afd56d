"""Paid batches on a cluster. Each is lent a part of the budget, and sends its calls home."""

from contextlib import nullcontext
from threading import Lock, Thread
from typing import Any
from uuid import uuid4

import cattrs
from attrs import define, field, frozen

from pmsim.spending.budget import INTERRUPTED, Budget, Hold, Spending, Unwritten, unwritable
from pmsim.spending.journal import Exchange, InMemory, Journal, Request, Slot
from pmsim.spending.journal_format import Line, LineWriter
from pmsim.spending.lines import append_line
from pmsim.storage.tables import Tables
from pmsim.study.accounts import StudyAccounts, spent_on
from pmsim.study.batch import Batch, run_batch
from pmsim.util.errors import RunError, require_extra


@frozen
class Outcome:
    tables: Tables
    lines: list[tuple[str, Line]]  # for the journals, each with its run's id
    excess: float
    reused: int


@frozen(kw_only=True)
class PaidBatch:
    """The runs of one seed and repeat, with all that a worker needs to pay for them."""

    batch: Batch
    allowance: Spending
    excess: float
    ledger: str
    answers: dict[Slot, Exchange]
    past: dict[str, list[Exchange]]  # by the run's id
    topic: str
    loan: str

    def __call__(self) -> Outcome | None:
        """Dask starts a task again if its worker dies. Then it spends nothing, and gives None."""
        distributed = require_extra("distributed", "dask")
        worker, started = distributed.get_worker(), distributed.Event(self.loan)
        if started.is_set():
            return None
        started.set()
        budget, stopped = (
            Budget(self.allowance, Unwritten(self.ledger)),
            distributed.Event(self.topic),
        )
        budget.excess = self.excess
        lines: list[tuple[str, Line]] = []
        answers, past = dict(self.answers), {run: list(own) for run, own in self.past.items()}

        def journal(run_id: str, seed: int, repeat: int) -> nullcontext[Journal]:
            writer = LineWriter()

            def send_home(exchange: Exchange, request: Request) -> None:
                past[run_id].append(exchange)
                lines.append((run_id, writer.line(exchange, request)))
                worker.log_event(self.topic, [self.loan, len(lines) - 1, *lines[-1]])
                if stopped.is_set():
                    budget.stop(INTERRUPTED)

            return nullcontext(Journal(past[run_id], InMemory(answers, send_home)))

        return Outcome(run_batch(self.batch, budget, journal), lines, budget.excess, budget.reused)


@define
class _Loan:
    hold: Hold
    seed: int
    repeat: int
    spent: Spending = field(factory=Spending)
    received: int = 0  # how many lines have come home


class Lender:
    """Shares a budget out among the batches in flight, and writes their calls to the journals."""

    def __init__(self, client: Any, accounts: StudyAccounts) -> None:
        self._budget, self._journals = accounts.budget, accounts.journals
        self._topic = f"pmsim-{uuid4().hex}"
        self._loans: dict[str, _Loan] = {}
        self._lock = Lock()
        self._stopped = require_extra("distributed", "dask").Event(self._topic, client)
        client.subscribe_topic(self._topic, self._on_event)

    @property
    def is_spent(self) -> bool:
        left = self._budget.left
        return bool(self._budget.refused) or left.dollars <= 0 or left.calls < 1

    def recall(self) -> None:
        """Tell the workers to make no more calls."""
        self._stopped.set()

    def lend(self, batch: Batch, among: int) -> PaidBatch:
        seed, repeat = batch.runs[0].seed, batch.runs[0].repeat
        try:
            hold, allowance = self._budget.lend(among, batch.runs[0].id)
        except OSError as error:
            raise RunError(unwritable(error)) from None
        self._loans[hold.id] = _Loan(hold, seed, repeat)
        return PaidBatch(
            batch=batch,
            allowance=allowance,
            excess=self._budget.excess,
            ledger=self._budget.ledger.id,
            answers=self._journals.answers(seed, repeat),
            past={run: self._journals.past(run, seed, repeat) for run in batch.run_ids()},
            topic=self._topic,
            loan=hold.id,
        )

    def collect(self, paid: PaidBatch, outcome: Outcome | None) -> Tables | None:
        """What a batch did not spend comes back, unless its worker died."""
        for number, (run_id, line) in enumerate(outcome.lines if outcome else ()):
            self._receive(paid.loan, number, run_id, line)
        with self._lock:
            loan = self._loans.pop(paid.loan)
        if outcome is None:
            self._budget.settle(loan.hold, loan.spent.most(loan.hold.amount))
            return None
        self._budget.settle(loan.hold, loan.spent, outcome.excess)
        self._budget.count_reused(outcome.reused)
        return outcome.tables

    def _on_event(self, event: tuple[float, list[Any]]) -> None:
        _, arguments = event
        self._receive(*arguments)

    def _receive(self, name: str, number: int, run_id: str, line: Line) -> None:
        """A line comes twice: as an event when its call returns, and with its batch's rows."""
        with self._lock:
            if (loan := self._loans.get(name)) is None or number != loan.received:
                return
            loan.received += 1
            loan.spent += spent_on(cattrs.structure(line, Exchange))
            if not loan.spent.fits(loan.hold.amount):
                self._budget.restate(loan.hold, loan.spent.most(loan.hold.amount))
            try:
                append_line(self._journals.enrol(run_id, loan.seed, loan.repeat), line)
            except OSError as error:
                self._budget.stop(unwritable(error))
                Thread(target=self.recall).start()  # the client's own loop must not wait for it
