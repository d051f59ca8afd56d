"""When each cue appears, when each threshold is met, and which values have been given."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from pmsim.clock.times import NEVER
from pmsim.protocol import Needs
from pmsim.triggers.trigger import Trigger
from pmsim.workload.model import Workload

_Span = tuple[int, int]  # its start is included, and its end is not


class Appearances:
    """What a workload's scenes and posts hold, indexed by name and in order of time."""

    def __init__(self, workload: Workload) -> None:
        self.cues: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
        """The times of each `(channel, cue)`. The channel of a scene is None."""
        self.given: dict[str, list[tuple[int, str | None, str]]] = defaultdict(list)
        """For each name, when, on which channel and as what its value is given."""
        self._levels: dict[str | None, list[tuple[int, float]]] = defaultdict(list)
        self._spans: dict[tuple[str | None, str | None], list[_Span]] = {}
        for name, channel in workload.channels.items():
            if channel.initial and (value := channel.initial_value) is not None:
                self._levels[name].append((0, value))
        for scene in workload.scenes:
            for cue in scene.cues:
                self.cues[None, cue].append(scene.at)
            for name, text in scene.gives:
                self.given[name].append((scene.at, None, text))
        for post in workload.posts:
            self.cues[post.channel, post.cue].append(post.at)
            for name, text in post.gives:
                self.given[name].append((post.at, post.channel, text))
            if post.value is not None:
                self._levels[post.channel].append((post.at, post.value))
        for times in self.cues.values():
            times.sort()
        for given in self.given.values():
            given.sort(key=itemgetter(0))
        for levels in self._levels.values():
            levels.sort(key=itemgetter(0))

    def first(self, trigger: Trigger, since: int, before: int, watched_from: int) -> int:
        """When a cue or a threshold first fires from `since` on, or NEVER."""
        since, before = max(since, trigger.start), min(before, trigger.until)
        if trigger.is_threshold:
            times = self._met(trigger, since, before, max(watched_from, trigger.start))
            return next((time for time in times if trigger.armed(time)), NEVER)
        shown = self.cues.get((trigger.channel, trigger.cue), [])
        for index in range(bisect_left(shown, since), bisect_left(shown, before)):
            if trigger.armed(shown[index]):
                return shown[index]
        return NEVER

    def met_until(self, trigger: Trigger, fired: int) -> int:
        """When the value comes back, after a threshold has fired."""
        spans = self._spans_of(trigger)
        return spans[bisect_right(spans, fired, key=itemgetter(1))][1]

    def value(self, name: str, at: int) -> str | None:
        """A value as it was last given by then."""
        given = self.given.get(name, [])
        count = bisect_right(given, at, key=itemgetter(0))
        return given[count - 1][2] if count else None

    def needs(self, name: str) -> Needs:
        """What an instruction says of a value that its act must carry."""
        places = dict.fromkeys(channel for _, channel, _ in self.given.get(name, []))
        return Needs(name, tuple(filter(None, places)), in_scenes=None in places)

    def _met(self, trigger: Trigger, since: int, before: int, watched_from: int) -> Iterator[int]:
        """Each crossing. A value that is already past counts when the watch or a day begins."""
        spans = self._spans_of(trigger)
        for index in range(bisect_right(spans, since, key=itemgetter(1)), len(spans)):
            start, end = spans[index]
            if start >= before:
                return
            first = max(start, since)
            if first < before and (not trigger.rearm or first in (start, watched_from)):
                yield first
            if trigger.weekdays:
                calendar, last = trigger.calendar, min(end, before) - 1
                yield from map(calendar.at, range(calendar.day(first) + 1, calendar.day(last) + 1))

    def _spans_of(self, trigger: Trigger) -> list[_Span]:
        """The periods in which a threshold is met. Of two posts at one instant, the last holds."""
        key = trigger.channel, trigger.cue
        if key not in self._spans:
            edges: list[int] = []
            for at, value in dict(self._levels.get(trigger.channel, [])).items():
                is_open = len(edges) % 2 == 1
                if trigger.is_met(value) != is_open:
                    edges.append(at)
            self._spans[key] = list(zip(edges[::2], [*edges[1::2], NEVER], strict=False))
        return self._spans[key]
