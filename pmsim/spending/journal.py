"""A run's model calls, and the answers that it may have without paying.

The runs on one seed and repeat share their answers. If a run makes the same request several times,
as one that samples does, its nth time is given the nth answer.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import Any, Protocol

from attrs import evolve, frozen

from pmsim.util.chance import fingerprint

Request = Mapping[str, Any]
Tokens = tuple[int | None, int | None, int | None]
"""Input, cached and output tokens. None is unknown."""


@frozen
class Slot:
    """What one answer is the answer to."""

    endpoint: str  # a hash of its address
    key: str  # a hash of the request
    nth: int  # how often the run had made that request before


@frozen(kw_only=True)
class Exchange:
    """What came of one request to a model, with its retries."""

    slot: Slot
    reply: str | None
    fault: str | None
    detail: str | None
    answered: bool  # False if the provider or the budget failed, so that it must be sent again
    tokens: Tokens
    cache_writes: int | None = None  # input tokens that were written to a cache
    cost: float | None = None  # as the provider gave it
    charged: float  # dollars against the cap: the cost, or if that is unknown the most it can be
    seconds: float
    retries: int
    ledger: str | None = None  # the id of the ledger that holds the charge
    reused: bool = False  # another run paid for it
    at: int | None = None  # the simulated time of the call
    tool_calls: Any = None  # as the provider gave them
    reasoning: str | None = None
    served: str | None = None  # the model that the provider says has answered
    dropped: tuple[str, ...] = ()  # the settings of the request that were refused, and left out

    @property
    def requests(self) -> int:
        return self.retries + 1

    @property
    def is_worth_sharing(self) -> bool:
        """An overflow costs nothing to ask again, and the server may have grown since."""
        return self.answered and self.fault != "overflow"


def request_key(request: Request) -> str:
    """A hash of a request, in which a temperature of 0 is the same as one of 0.0."""
    whole = {k: int(v) for k, v in request.items() if isinstance(v, float) and v.is_integer()}
    return fingerprint({**request, **whole})


class Keeper(Protocol):
    """Where one run's exchanges go, and where those of the other runs on its seed are found."""

    def claim(self, slot: Slot) -> AbstractContextManager[object]:
        """Wait for any other run that is sending this request, and then keep the rest waiting."""

    def find(self, slot: Slot) -> Exchange | None: ...

    def record(self, exchange: Exchange, request: Request) -> None: ...


class InMemory:
    """The keeper for runs that take turns. They share `answers`, which each adds to."""

    def __init__(
        self,
        answers: dict[Slot, Exchange] | None = None,
        report: Callable[[Exchange, Request], object] = lambda exchange, request: None,
    ) -> None:
        self._answers, self._report = {} if answers is None else answers, report

    def claim(self, slot: Slot) -> AbstractContextManager[object]:
        return nullcontext()

    def find(self, slot: Slot) -> Exchange | None:
        return self._answers.get(slot)

    def record(self, exchange: Exchange, request: Request) -> None:
        if exchange.is_worth_sharing:
            self._answers.setdefault(exchange.slot, exchange)
        self._report(exchange, request)


class Journal:
    """One run's calls. `past` are those of its earlier tries."""

    def __init__(self, past: Iterable[Exchange] = (), keeper: Keeper | None = None) -> None:
        self._past = {exchange.slot: exchange for exchange in past if exchange.answered}
        self._keeper = keeper or InMemory()
        self._asked: Counter[tuple[str, str]] = Counter()
        self._counting = Lock()  # a plug-in may call from several threads

    def answer(
        self,
        endpoint: str,
        request: Request,
        send: Callable[[Slot], Exchange],
        at: int | None = None,
    ) -> Exchange:
        """An answer that has been paid for already, or else what `send` gives."""
        key = request_key(request)
        with self._counting:
            slot = Slot(endpoint, key, self._asked[endpoint, key])
            self._asked[endpoint, key] += 1
        if slot in self._past:
            return self._past[slot]
        with self._keeper.claim(slot):
            found = self._keeper.find(slot)
            exchange = evolve(found, reused=True, charged=0) if found else send(slot)
            exchange = evolve(exchange, at=at)
            if exchange.requests:
                self._keeper.record(exchange, request)
        return exchange
