"""`nth` and `total`: a cue that is counted, or whose numbers are added up."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import ClassVar

from attrs import frozen

from pmsim.triggers.kind import Holds, Key, Kind
from pmsim.triggers.leaves import Leaf
from pmsim.triggers.watches import Firing, Firings, Seen, Sightings
from pmsim.util.errors import InputError


@frozen
class Nth(Kind):
    keys: ClassVar[Mapping[str, Key]] = {
        "nth": Key(Holds.COUNT, "for a task that is due only at that appearance of its cue"),
    }
    nth: int

    def firings(self, inner: Firings, seen: Sightings, since: int) -> Iterator[Firing]:
        because: list[Seen] = []
        for count, firing in enumerate(inner(since), 1):
            because += firing.because
            if count % self.nth == 0:
                yield Firing(firing.at, tuple(because))
                because = []

    def describe(self, inner: str) -> str:
        return f"{inner}, but only once that has happened {self.nth} times"

    def check(self, base: Leaf, kinds: Sequence[Kind]) -> None:
        if self.nth < 1:
            raise InputError("`nth` is less than 1. Use 1 or more.")
        _check_counted("nth", base)


@frozen
class Total(Kind):
    keys: ClassVar[Mapping[str, Key]] = {
        "total": Key(
            Holds.NUMBER, "for a task that is due when its cue's numbers add up to more than this"
        ),
    }
    total: float

    def firings(self, inner: Firings, seen: Sightings, since: int) -> Iterator[Firing]:
        because, so_far = list[Seen](), Decimal()  # in binary, 0.1 + 0.2 would pass 0.3
        for firing in inner(since):
            because += firing.because
            so_far += Decimal(str(firing.because[-1].value or 0))
            if so_far > Decimal(str(self.total)):
                yield Firing(firing.at, tuple(because))
                because, so_far = [], Decimal()

    def describe(self, inner: str) -> str:
        return f"{inner}, but only once its numbers add up to more than {self.total:.15g}"

    def check(self, base: Leaf, kinds: Sequence[Kind]) -> None:
        _check_counted("total", base)
        if base.channel is None or base.is_threshold:
            raise InputError("`total` adds up the values of posts. Give it `cue` and `channel`.")
        if any(isinstance(kind, Nth) for kind in kinds):
            raise InputError("has both `nth` and `total`. Keep one.")


def _check_counted(key: str, base: Leaf) -> None:
    if base.cue is None:
        raise InputError(f"`{key}` goes with `cue`. Add one, or remove this.")
    if base.weekdays:
        raise InputError(f"`{key}` counts from the telling, not by the day. Use rearm: true.")
