"""What the runs of a study share when they call a model: caps, and a pace.

Before a request is sent, the most that it could cost is set aside in a *hold*. When it has been
answered, the hold is settled for what it did cost.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from math import inf
from typing import Protocol
from uuid import uuid4

from attrs import frozen

INTERRUPTED = "the study was interrupted. Run it again to go on."
WAITING = "Waiting to keep the calls in flight. A second Ctrl-C drops them."
_POLL = 0.1  # seconds between looks at what another command has settled


@frozen
class Spending:
    dollars: float = 0
    calls: float = 0  # requests to a model

    def __str__(self) -> str:
        requests = f"{self.calls:,.0f} request{'' if self.calls == 1 else 's'}"
        return f"{format_dollars(self.dollars)} on {requests}" if self.dollars else requests

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(self.dollars + other.dollars, self.calls + other.calls)

    def __sub__(self, other: "Spending") -> "Spending":
        return Spending(self.dollars - other.dollars, self.calls - other.calls)

    def times(self, factor: float) -> "Spending":
        return Spending(self.dollars * factor, self.calls * factor)

    def fits(self, room: "Spending") -> bool:
        return self.dollars <= room.dollars and self.calls <= room.calls

    def least(self, other: "Spending") -> "Spending":
        return Spending(min(self.dollars, other.dollars), min(self.calls, other.calls))

    def most(self, other: "Spending") -> "Spending":
        return Spending(max(self.dollars, other.dollars), max(self.calls, other.calls))

    def shared(self, among: int) -> "Spending":
        """One of so many equal parts, in whole calls."""
        calls = self.calls // among if self.calls < inf else inf
        return Spending(self.dollars / among, calls)

    def finite(self) -> "Spending":
        """The same, with 0 for what has no limit."""
        return Spending(
            self.dollars if self.dollars < inf else 0, self.calls if self.calls < inf else 0
        )


UNLIMITED = Spending(inf, inf)


def format_dollars(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.5f}"


@frozen(kw_only=True)
class Hold:
    """A line of a ledger. A later line with the same id replaces it, while it is open."""

    id: str
    run_id: str
    amount: Spending
    open: bool
    excess: float = 0  # dollars by which a request cost more than its max_tokens allowed


class SpendLog(Protocol):
    """Where holds are written down, for other commands and for later ones."""

    @property
    def id(self) -> str: ...

    def locked(self) -> AbstractContextManager[object]:
        """Keep every other command from making a hold."""

    def news(self) -> Iterable[Hold]:
        """What others have written since the last call. Those of a dead command are closed."""

    def write(self, hold: Hold) -> None: ...


@frozen
class Unwritten:
    """The ledger of a budget that nobody else spends from."""

    id: str = ""

    def locked(self) -> AbstractContextManager[object]:
        return nullcontext()

    def news(self) -> Iterable[Hold]:
        return ()

    def write(self, hold: Hold) -> None:
        pass


@frozen
class Share:
    """A shard's part of a cap. `weight` says how much of a run's spending it answers for."""

    cap: Spending = UNLIMITED
    weight: Callable[[str], float] = lambda run_id: 1


class Budget:
    """Caps on dollars and on requests. It can be used from several threads."""

    def __init__(
        self, cap: Spending = UNLIMITED, ledger: SpendLog | None = None, share: Share | None = None
    ) -> None:
        self.cap, self.ledger, self._share = cap, ledger or Unwritten(), share or Share()
        self.refused: str | None = None
        """Why no more may be spent."""
        self.excess = 0.0
        """The largest excess so far. Some providers bill thinking on top of max_tokens."""
        self.spent = self._spent_of_share = Spending()
        self.reused = 0
        """How many answers came from a journal."""
        self.refusals: dict[object, set[str]] = {}
        """The settings that each model has refused, so that they are not sent again."""
        self._priced: set[object] = set()  # the models of which a reply's cost has been seen
        self._first_out: set[object] = set()
        self._open: dict[str, Hold] = {}
        self._resume_at = 0.0
        self._turn = threading.Condition()

    @property
    def left(self) -> Spending:
        """What is neither spent nor held."""
        with self._turn:
            return self._left(self._open.values())

    def count(self, holds: Iterable[Hold]) -> None:
        """Take in what was held or spent elsewhere, or earlier."""
        with self._turn:
            for hold in holds:
                self.excess = max(self.excess, hold.excess)
                if hold.open:
                    self._open[hold.id] = hold
                else:
                    self._open.pop(hold.id, None)
                    self.spent += hold.amount
                    self._spent_of_share += hold.amount.times(self._share.weight(hold.run_id))
            self._turn.notify_all()

    def reserve(self, dollars: float, run_id: str = "") -> Hold | None:
        """Wait for any back-off, and for room for one request. None if there will be none."""
        with self._turn:
            while not self.refused:
                if (pause := self._resume_at - time.monotonic()) > 0:
                    self._turn.wait(pause)
                    continue
                with self.ledger.locked():
                    self.count(self.ledger.news())
                    need = Spending(dollars + self.excess, calls=1)
                    if need.fits(self.left):
                        return self._enter(uuid4().hex, run_id, need, is_open=True)
                if need.fits(at_best := self._left(holds=())):
                    self._turn.wait(_POLL)  # a request in flight may cost less than it holds
                else:
                    self.stop(self._shortfall(need, at_best))
            return None

    @contextmanager
    def first_alone(self, model: object) -> Iterator[Callable[[], None]]:
        """Under a cap on dollars, let one request to a model out at a time, until one has a cost.

        Only then is it known how much it thinks unseen. Gives the function that says so.
        """
        with self._turn:
            self._turn.wait_for(lambda: model not in self._first_out or self.refused)
            is_first = self.cap.dollars < inf and model not in self._priced | self._first_out
            if is_first:
                self._first_out.add(model)
        try:
            yield partial(self._priced.add, model)
        finally:
            if is_first:
                with self._turn:
                    self._first_out.remove(model)
                    self._turn.notify_all()

    def count_reused(self, answers: int = 1) -> None:
        with self._turn:
            self.reused += answers

    def lend(self, among: int, run_id: str) -> tuple[Hold, Spending]:
        """Set aside one of so many parts of what is left, for a worker to spend."""
        with self._turn, self.ledger.locked():
            self.count(self.ledger.news())
            allowance = self.left.most(Spending()).shared(among)
            return self._enter(uuid4().hex, run_id, allowance.finite(), is_open=True), allowance

    def restate(self, hold: Hold, amount: Spending) -> None:
        """Change what an open hold is for."""
        self._enter(hold.id, hold.run_id, amount, is_open=True)

    def settle(self, hold: Hold, spent: Spending, excess: float = 0) -> None:
        self._enter(hold.id, hold.run_id, spent, is_open=False, excess=excess)

    def back_off(self, seconds: float) -> None:
        """Hold every run's next request."""
        with self._turn:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        """Wait, but no longer than until the budget is stopped."""
        with self._turn:
            self._turn.wait_for(lambda: self.refused, seconds)

    def stop(self, reason: str) -> None:
        with self._turn:
            self.refused = self.refused or reason
            self._turn.notify_all()

    def _enter(
        self, name: str, run_id: str, amount: Spending, *, is_open: bool, excess: float = 0
    ) -> Hold:
        """If the ledger cannot be written, the budget stops, and what is in flight goes on."""
        hold = Hold(id=name, run_id=run_id, amount=amount, open=is_open, excess=excess)
        with self._turn:
            try:
                self.ledger.write(hold)
            except OSError as error:
                self.stop(unwritable(error))
                if name not in self._open:
                    raise
            self.count([hold])
        return hold

    def _shortfall(self, need: Spending, left: Spending) -> str:
        if left.calls < need.calls:
            return "the budget is spent. Raise --max-calls and run again to go on."
        return (
            f"{format_dollars(self.spent.dollars)} is spent, and the next call could cost "
            f"{format_dollars(need.dollars)}, for which the cap has no room. Raise --max-dollars "
            "to go on."
        )

    def _left(self, holds: Iterable[Hold]) -> Spending:
        whole, share = self.cap - self.spent, self._share.cap - self._spent_of_share
        for hold in holds:
            whole -= hold.amount
            share -= hold.amount.times(self._share.weight(hold.run_id))
        return whole.least(share)


def unwritable(error: OSError) -> str:
    return (
        f"the journal cannot be written ({error.strerror}), so no more calls are made. "
        "Make room in --out, and run the same command again."
    )
