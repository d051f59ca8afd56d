"""The record of one run's model calls."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any

from attrs import frozen

Tokens = tuple[int | None, int | None, int | None]
"""Input, cached and output tokens. None is unknown."""


@frozen(kw_only=True)
class Exchange:
    """One request to a model, with its retries, and what came of it."""

    key: str  # a hash of the request
    request: dict[str, Any]
    reply: str | None
    fault: str | None
    detail: str | None
    answered: bool  # False if the provider or the budget failed, so that it must be sent again
    tokens: Tokens
    charged: float  # dollars against the cap: the cost, or if that is unknown the most it can be
    seconds: float
    retries: int

    @property
    def requests(self) -> int:
        return self.retries + 1


class Journal:
    """One run's model calls. A rerun is given their answers, each once, and pays for the rest."""

    def __init__(
        self,
        past: Iterable[Exchange] = (),
        record: Callable[[Exchange], object] = lambda exchange: None,
    ) -> None:
        self._record = record
        self._answers: dict[str, deque[Exchange]] = defaultdict(deque)
        self.exchanges = list(past)
        for exchange in self.exchanges:
            if exchange.answered:
                self._answers[exchange.key].append(exchange)

    def replay(self, key: str) -> Exchange | None:
        return self._answers[key].popleft() if self._answers.get(key) else None

    def add(self, exchange: Exchange) -> None:
        self.exchanges.append(exchange)
        self._record(exchange)
