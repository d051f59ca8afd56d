"""Keyed randomness: a draw depends on its key, never on the draws before it."""

import json
from collections.abc import Sequence
from hashlib import blake2b, sha256
from math import log
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")
State = TypeVar("State", int, "NDArray[Any]")
_MASK = (1 << 64) - 1


def split_mix(state: State, index: int) -> State:
    """Return 64 random bits for the state of a `Chance`, or for each in an array of uint64."""
    z = (state + (index * 0x9E3779B97F4A7C15 & _MASK)) & _MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & _MASK
    return z ^ z >> 31  # type: ignore[no-any-return]  # NumPy's stubs lose the type


class Chance:
    """A family of draws, named by a key of strings and whole numbers, and indexed by a counter.

    The key is hashed once; each draw is then one round of SplitMix64.
    """

    __slots__ = ("state",)

    def __init__(self, *key: str | int) -> None:
        self.state = int.from_bytes(blake2b(repr(key).encode(), digest_size=8).digest())

    def bits(self, index: int = 0) -> int:
        """64 random bits."""
        return split_mix(self.state, index)

    def uniform(self, index: int = 0) -> float:
        """A number strictly between 0 and 1."""
        return ((split_mix(self.state, index) >> 12) + 0.5) / (1 << 52)

    def between(self, index: int, low: int, high: int) -> int:
        """A whole number from `low` up to, but not including, `high`."""
        return low + self.bits(index) % (high - low)

    def choice(self, index: int, items: Sequence[T]) -> T:
        return items[self.bits(index) % len(items)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return [items[i] for i in sorted(range(len(items)), key=self.bits)]

    def arrivals(self, expected: float) -> list[float]:
        """A Poisson process on (0, 1) with `expected` points on average, in order."""
        points: list[float] = []
        at = 0.0
        while expected and (at := at - log(self.uniform(len(points))) / expected) < 1:
            points.append(at)
        return points


def fingerprint(*parts: object) -> str:
    """A stable 16-digit hash of JSON data."""
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
