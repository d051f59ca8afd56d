"""`armed_by`: a trigger that counts only once another cue has come."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from attrs import frozen

from pmsim.triggers.kind import Holds, Key, Kind
from pmsim.triggers.watches import Firing, Firings, Sightings, Watch


@frozen
class ArmedBy(Kind):
    keys: ClassVar[Mapping[str, Key]] = {
        "armed_by": Key(Holds.CUE, "a cue that must come first, before which nothing counts"),
    }
    armed_by: Watch

    def firings(self, inner: Firings, seen: Sightings, since: int) -> Iterator[Firing]:
        if arming := next((one for one in seen(self.armed_by) if one.at >= since), None):
            for firing in inner(arming.at):
                yield Firing(firing.at, (arming, *firing.because))

    def describe(self, inner: str) -> str:
        return f"{inner}, counting only from when {self.armed_by.text}"
