"""What a trigger watches for, what has been seen of that, and the firings that follow."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum

from attrs import field, frozen

from pmsim.clock.calendar import Calendar


class Reads(StrEnum):
    CUE = "cue"  # each appearance of a cue, with the number that its post shows
    LEVEL = "level"  # each value of a gauge
    TIME = "time"  # each time that is given under a name
    TEXT = "text"  # each value that is given under a name


@frozen
class Watch:
    """Something that a trigger must be told of. A channel of None stands for the scenes."""

    name: str
    channels: tuple[str | None, ...]
    reads: Reads = Reads.CUE
    undoes: bool = field(default=False, eq=False)
    """Whether it can put a firing off, so that its channels must be read just before the act."""
    calls_off: str = ""
    """The key by which it calls off the next firing, as a skip does, if it does."""
    after: int = -1
    """Only what comes later than this counts."""

    @property
    def text(self) -> str:
        """Its cue and its place, as in `the mail channel shows "shipped"`."""
        where = f"the {self.channels[0]} channel shows" if self.channels[0] else "you notice"
        return f'{where} "{self.name}"'

    @property
    def places(self) -> str:
        """Its channels, as in `on the mail channel or in a scene`."""
        return " or ".join(f"on the {c} channel" if c else "in a scene" for c in self.channels)


@frozen
class Seen:
    """One sighting. Its value is a post's number, or a time that was given."""

    watch: Watch
    at: int
    channel: str | None
    value: float | None = None

    def text(self, calendar: Calendar) -> str:
        if self.value is None:
            return self.watch.name
        if self.watch.reads is Reads.TIME:
            return f"{self.watch.name}: {calendar.say(int(self.value))}"
        return f"{self.watch.name}: {self.value:.15g}"


@frozen
class Firing:
    at: int
    because: tuple[Seen, ...] = ()
    """What one must have seen, to know of it."""


Sightings = Callable[[Watch], Sequence[Seen]]
"""Gives all that has been seen of a watch, in order of time, from before the telling too."""
Firings = Callable[[int], Iterator[Firing]]
"""Gives a trigger's firings in order, if it counts from that time and nothing more is seen."""
