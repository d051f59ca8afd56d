"""A trigger's firings, worked out from what has been seen.

The truth is given every sighting, a store's notes those that the agent confirms, and the mock those
that its faults let through. The order in which they are learnt does not matter.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby, islice, takewhile
from typing import Generic, Self, TypeVar

from attrs import evolve, frozen

from pmsim.triggers.kind import Kind
from pmsim.triggers.leaves import AT, Leaf, leaf_firings, watch_of
from pmsim.triggers.watches import Firing, Firings, Seen, Sightings, Watch

L = TypeVar("L", bound=Leaf)


class FiringList:
    """Firings in order, which are worked out only as far as they are asked for."""

    def __init__(self, firings: Iterator[Firing]) -> None:
        self._coming, self._known = firings, list[Firing]()

    def first(self, since: int) -> Firing | None:
        known = self._known
        while (not known or known[-1].at < since) and (firing := next(self._coming, None)):
            known.append(firing)
        index = bisect_left(known, since, key=AT)
        return known[index] if index < len(known) else None


@frozen(slots=False)
class Tracker(Generic[L]):
    """A time or a cue inside some kinds, innermost first, with what has been seen so far."""

    base: L
    kinds: tuple[Kind, ...]
    told: int | None
    """From when it counts. It is None until a note is made of it."""
    seen: tuple[Seen, ...] = ()

    @cached_property
    def watches(self) -> tuple[Watch, ...]:
        leaf = watch_of(self.base)
        watches: Sequence[Watch] = [leaf] if leaf else []
        for kind in self.kinds:
            watches = kind.watches(watches)
        return tuple(dict.fromkeys(watches))

    def noting(self, seen: Iterable[Seen]) -> Self:
        """Return the tracker, once it has been told of these sightings too."""
        own = [one for one in seen if one.watch in self.watches]
        return evolve(self, seen=tuple(sorted([*self.seen, *own], key=AT)))

    def firing_from(self, since: int) -> Firing | None:
        """Return the next firing, delay included. One that fires once has it, even if past."""
        return self._firings.first(since if self.base.recurs else 0)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """What is cached holds a generator, which cannot be copied."""
        return type(self), (self.base, self.kinds, self.told, self.seen)

    @cached_property
    def _firings(self) -> FiringList:
        by_watch = {w: [one for one in self.seen if one.watch == w] for w in self.watches}
        return FiringList(self.all_firings(by_watch.__getitem__))

    def all_firings(self, seen: Sightings) -> Iterator[Firing]:
        """Yield the firings that these sightings give, delay included."""
        base = self.base
        firings: Firings = partial(leaf_firings, base, seen)
        for kind in self.kinds:
            firings = partial(_wrapped, kind, firings, seen, base.start if kind.is_leaf else 0)
        found: Iterator[Firing] = takewhile(
            lambda one: one.at < base.until, firings(self.told or 0)
        )
        if base.weekdays and base.cue:
            found = (next(own) for _, own in groupby(found, lambda one: base.calendar.day(one.at)))
        for firing in islice(found, None if base.recurs else 1):
            yield evolve(firing, at=firing.at + base.delay)


def _wrapped(
    kind: Kind, inner: Firings, seen: Sightings, start: int, since: int
) -> Iterator[Firing]:
    return kind.firings(inner, seen, max(since, start))
