"""All that a workload's scenes and posts show, and the firings that follow from it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter

from pmsim.clock.times import NEVER
from pmsim.protocol import Needs
from pmsim.triggers.leaves import AT, leaf_firings, watch_of
from pmsim.triggers.tracker import FiringList
from pmsim.triggers.trigger import Trigger
from pmsim.triggers.watches import Firing, Reads, Seen, Watch
from pmsim.util.errors import place
from pmsim.workload.model import Workload

_Shown = list[tuple[int, float | None]]  # when, and with what number


class Appearances:
    """What a workload's scenes and posts hold, indexed by name and in order of time."""

    def __init__(self, workload: Workload) -> None:
        self.given: dict[str, list[tuple[int, str | None, str]]] = defaultdict(list)
        """For each name, when, on which channel and as what its value is given."""
        self._calendar = workload.calendar
        self._cues: dict[tuple[str | None, str | None], _Shown] = defaultdict(list)
        self._levels: dict[str | None, _Shown] = defaultdict(list)
        self._seen: dict[Watch, list[Seen]] = {}
        self._firings: dict[object, FiringList] = {}
        for name, channel in workload.channels.items():
            if channel.initial and (value := channel.initial_value) is not None:
                self._levels[name].append((0, value))
        for scene in workload.scenes:
            for cue in scene.cues:
                self._cues[None, cue].append((scene.at, None))
            for name, text in scene.gives:
                self.given[name].append((scene.at, None, text))
        for post in workload.posts:
            self._cues[post.channel, post.cue].append((post.at, post.value))
            for name, text in post.gives:
                self.given[name].append((post.at, post.channel, text))
            if post.value is not None:
                self._levels[post.channel].append((post.at, post.value))
        for given in self.given.values():
            given.sort(key=itemgetter(0))

    @cached_property
    def cues(self) -> dict[tuple[str | None, str | None], list[int]]:
        """The times of each `(channel, cue)`. The channel of a scene is None."""
        return {key: sorted(at for at, _ in shown) for key, shown in self._cues.items()}

    def seen(self, watch: Watch) -> Sequence[Seen]:
        """Return every sighting that there is of a watch."""
        if watch not in self._seen:
            self._seen[watch] = sorted(self._sightings(watch), key=AT)
        return self._seen[watch]

    def _sightings(self, watch: Watch) -> Iterator[Seen]:
        if watch.reads is Reads.TIME:
            for at, channel, text in self.given.get(watch.name, []):
                with place(f"the {watch.name} that is given on {self._calendar.format(at)}"):
                    time = self._calendar.parse(text)
                yield Seen(watch, at, channel, time)
            return
        for channel in watch.channels:
            is_level = watch.reads is Reads.LEVEL
            shown = self._levels[channel] if is_level else self._cues.get((channel, watch.name), [])
            yield from (Seen(watch, at, channel, value) for at, value in shown)

    def first(self, trigger: Trigger, since: int, watched_from: int = 0) -> Firing | None:
        """Return the first firing from `since` on, of a trigger that depends on what is seen.

        A threshold that rearms fires at `watched_from` if it is met then, and else at a crossing.
        """
        if tracker := trigger.tracker:
            if tracker not in self._firings:
                self._firings[tracker] = FiringList(tracker.all_firings(self.seen))
            return self._firings[tracker].first(since if trigger.recurs else 0)
        if not (trigger.rearm and trigger.is_threshold):
            return next(leaf_firings(trigger, self.seen, since), None)
        if (key := (trigger, watched_from)) not in self._firings:
            self._firings[key] = FiringList(leaf_firings(trigger, self.seen, watched_from))
        return self._firings[key].first(since)

    def met_until(self, trigger: Trigger, fired: int) -> int:
        """When the value comes back, after a threshold has fired."""
        levels = self.seen(watch) if (watch := watch_of(trigger)) else []
        for index in range(bisect_right(levels, fired, key=AT), len(levels)):
            holds = index + 1 == len(levels) or levels[index + 1].at > levels[index].at
            if holds and not trigger.is_met(levels[index].value):
                return levels[index].at
        return NEVER

    def value(self, name: str, at: int) -> str | None:
        """A value as it was last given by then."""
        given = self.given.get(name, [])
        count = bisect_right(given, at, key=itemgetter(0))
        return given[count - 1][2] if count else None

    def needs(self, name: str, usual: str | None = None) -> Needs:
        """What an instruction says of a value that its act must carry.

        One that is never given is said to come on the `usual` channel, or that would give it away.
        """
        places = dict.fromkeys(channel for _, channel, _ in self.given.get(name, []))
        places = places or dict.fromkeys([usual] if usual else [])
        return Needs(name, tuple(filter(None, places)), in_scenes=None in places)
