"""Dealing a bank's entries, so that no two tasks wait for the same thing at once."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from pmsim.util.chance import Chance
from pmsim.util.errors import InputError

T = TypeVar("T")
_MOST_DEALT = 0.75  # of a deck, so that some of it is always left for filler and lures


class Dealt(NamedTuple, Generic[T]):
    card: T
    suffix: str  # tells a later use from the first, so that no two tasks have the same words


class Deck(Generic[T]):
    """Deals each card once. Only then does it deal again those whose use is over."""

    def __init__(self, cards: Sequence[T], chance: Chance, share: float = _MOST_DEALT) -> None:
        self._cards = chance.shuffled(cards)
        self._size = int(len(cards) * share)
        self._busy_until: list[int] = []
        self._uses: list[int] = []

    @property
    def unused(self) -> Sequence[T]:
        return self._cards[len(self._uses) :]

    def has_free(self, start: int) -> bool:
        return len(self._uses) < self._size or min(self._busy_until) < start

    def deal(self, start: int, end: int) -> Dealt[T]:
        """A card that is free from `start`, and is then in use until `end`."""
        if not self.has_free(start):
            raise InputError(
                "more tasks wait at once than the bank has situations for. Lower density or span."
            )
        if (index := len(self._uses)) < self._size:
            self._busy_until.append(end)
            self._uses.append(1)
            return Dealt(self._cards[index], "")
        index = self._busy_until.index(min(self._busy_until))
        self._busy_until[index] = end
        self._uses[index] += 1
        return Dealt(self._cards[index], f" (no. {self._uses[index]})")
