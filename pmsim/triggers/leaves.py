"""The firings of a time, a cue and a threshold, which the other kinds wrap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Protocol

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import NEVER
from pmsim.triggers.watches import Firing, Reads, Seen, Sightings, Watch

AT = attrgetter("at")


class Leaf(Protocol):
    """The parts of a `Trigger` that these need. They are explained there."""

    @property
    def at(self) -> int | None: ...
    @property
    def cue(self) -> str | None: ...
    @property
    def channel(self) -> str | None: ...
    @property
    def start(self) -> int: ...
    @property
    def until(self) -> int: ...
    @property
    def delay(self) -> int: ...
    @property
    def weekdays(self) -> tuple[int, ...]: ...
    @property
    def calendar(self) -> Calendar: ...
    @property
    def recurs(self) -> bool: ...
    @property
    def is_threshold(self) -> bool: ...

    def next_time(self, since: int) -> int | None: ...
    def armed(self, time: int) -> bool: ...
    def is_met(self, value: float | None) -> bool: ...


def watch_of(leaf: Leaf) -> Watch | None:
    """Return what a cue or a threshold watches for."""
    if leaf.cue is None:
        return None
    if leaf.is_threshold:
        return Watch("value", (leaf.channel,), Reads.LEVEL)
    return Watch(leaf.cue, (leaf.channel,))


def leaf_firings(leaf: Leaf, seen: Sightings, since: int) -> Iterator[Firing]:
    """Yield the firings from `since` on that are within its bounds, with no delay."""
    if (watch := watch_of(leaf)) is None:
        return _of_time(leaf, since)
    of_kind = _of_threshold if leaf.is_threshold else _of_cue
    return of_kind(leaf, seen(watch), max(since, leaf.start))


def _of_time(leaf: Leaf, since: int) -> Iterator[Firing]:
    due = leaf.next_time(since)
    while due is not None and due >= since:
        yield Firing(due)
        due = leaf.next_time(due + 1) if leaf.recurs else None


def _of_cue(leaf: Leaf, sightings: Sequence[Seen], since: int) -> Iterator[Firing]:
    first, last = (bisect_left(sightings, time, key=AT) for time in (since, leaf.until))
    for index in range(first, last):
        if leaf.armed(sightings[index].at):
            yield Firing(sightings[index].at, (sightings[index],))


def _of_threshold(leaf: Leaf, levels: Sequence[Seen], since: int) -> Iterator[Firing]:
    """Each crossing. A value that is already past counts when the watch or a day begins."""
    calendar, was_met = leaf.calendar, False
    for index in range(max(0, bisect_right(levels, since, key=AT) - 1), len(levels)):
        level, is_last = levels[index], index + 1 == len(levels)
        begins, ends = max(level.at, since), NEVER if is_last else levels[index + 1].at
        if begins >= leaf.until:
            return
        if begins == ends:  # of two posts at one instant, the last holds
            continue
        is_met, at = leaf.is_met(level.value), begins
        if was_met:
            at = calendar.next_midnight(begins - 1) if leaf.weekdays else NEVER
        while is_met and at < min(ends, leaf.until):
            if leaf.armed(at):
                yield Firing(at, (level,))
            at = calendar.next_midnight(at) if leaf.weekdays else NEVER
        was_met = is_met
