"""`follows`: a time that scenes and posts give, and may move."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import ClassVar

from attrs import evolve, frozen

from pmsim.triggers.kind import Holds, Key, Kind
from pmsim.triggers.leaves import Leaf
from pmsim.triggers.watches import Firing, Firings, Sightings, Watch
from pmsim.util.durations import format_duration
from pmsim.util.errors import InputError


@frozen
class Follows(Kind):
    keys: ClassVar[Mapping[str, Key]] = {
        "follows": Key(Holds.TIME_NAME, 'in place of "at", the name of a time that may move'),
        "lead": Key(Holds.DURATION, "how long before the time that it follows the task is due"),
    }
    is_leaf: ClassVar[bool] = True
    follows: Watch
    lead: int = 0

    def watches(self, inner: Sequence[Watch]) -> Sequence[Watch]:
        return [*inner, evolve(self.follows, undoes=True)]

    def firings(self, inner: Firings, seen: Sightings, since: int) -> Iterator[Firing]:
        times = seen(self.follows)
        for given, later in zip_longest(times, times[1:]):
            due = max(since, given.at, int(given.value or 0) - self.lead)
            if later is None or due < later.at:
                yield Firing(due, (given,))
                return

    def describe(self, inner: str) -> str:
        when = f"{format_duration(self.lead)} before" if self.lead else "at"
        return f'{when} the time last given as "{self.follows.name}" ({self.follows.places})'

    def check(self, base: Leaf, kinds: Sequence[Kind]) -> None:
        if base.recurs:
            raise InputError("`follows` falls due once. Remove the way in which it recurs.")
