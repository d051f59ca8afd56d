"""When intentions fall due. A recurring intention has many occurrences, any other has one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import define, field

from pmsim.basics.errors import InputError
from pmsim.basics.times import DAY, NEVER, next_midnight
from pmsim.protocol import Change
from pmsim.workload.model import MAX_EVENTS, Intention, Version, Workload


@define
class Term:
    """One version's hold on one occurrence. The times are NEVER if it does not fall due."""

    number: int
    version: Version
    due: int
    closes: int  # the last second on time
    expires: int  # the last second late


@define(eq=False)
class Occurrence:
    """What is scored once."""

    intention: Intention
    terms: list[Term]
    cancel: int = NEVER  # when its own cancel is told
    needs: list["Occurrence"] = field(factory=list, repr=False)
    dependents: list["Occurrence"] = field(factory=list, repr=False)

    def term_at(self, time: int) -> Term:
        """The version in force at `time`."""
        for term in reversed(self.terms):
            if term.version.told <= time:
                return term
        return self.terms[0]

    @property
    def due(self) -> int:
        """When its latest version that falls due does so."""
        return next((term.due for term in reversed(self.terms) if term.due < NEVER), NEVER)


class Calendar:
    """Works out the occurrences of a workload's intentions."""

    def __init__(self, workload: Workload, scene_times: Sequence[int]) -> None:
        self._end = workload.end
        self._scene_times = scene_times
        self._room = MAX_EVENTS
        self.appearances: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
        """The times of each `(channel, cue)`, in order. The channel of a scene is None."""
        for scene in workload.scenes:
            for cue in scene.cues:
                self.appearances[None, cue].append(scene.at)
        for post in workload.posts:
            self.appearances[post.channel, post.cue].append(post.at)
        for times in self.appearances.values():
            times.sort()

    def occurrences(self, intention: Intention) -> list[Occurrence]:
        """At least one occurrence, in order of time."""
        versions = intention.versions
        cancel = versions[-1].told if versions[-1].change is Change.CANCEL else NEVER
        live = list(enumerate(versions[:-1] if cancel < NEVER else versions, 1))
        found = self._recurring(intention, live, cancel) if versions[0].trigger.recurs else []
        if not found:
            terms = [self._term(n, v, next(self._firings(v), NEVER)) for n, v in live]
            found = [Occurrence(intention, terms, cancel)]
        return found

    def _recurring(
        self, intention: Intention, live: list[tuple[int, Version]], cancel: int
    ) -> list[Occurrence]:
        """An update applies to each occurrence whose on-time window has not closed."""
        by_day = bool(intention.versions[0].trigger.weekdays)
        closed: dict[int, list[Term]] = {}
        slots: dict[int, list[Term]] = {}
        for number, version in live:
            for slot, terms in list(slots.items()):
                if terms[-1].closes < version.told or (
                    by_day and (slot + 1) * DAY <= version.told and terms[-1].due == NEVER
                ):
                    closed[slot] = slots.pop(slot)
                elif not by_day and terms[-1].due > version.told:
                    del slots[slot]  # an interval or a watch that is replaced leaves no trace
            dues: dict[int, int] = {}
            for due in self._firings(version):
                dues.setdefault(due // DAY if by_day else due, due)
            for slot in (slots.keys() | dues.keys()) - closed.keys():
                term = self._term(number, version, dues.get(slot, NEVER))
                slots.setdefault(slot, []).append(term)
        return [
            Occurrence(intention, terms, cancel if cancel <= terms[-1].closes else NEVER)
            for _, terms in sorted((closed | slots).items())
        ]

    def _firings(self, version: Version) -> Iterator[int]:
        trigger = version.trigger
        if trigger.at is None:
            times = self.appearances.get((trigger.channel, trigger.cue), [])
            for index in range(bisect_left(times, max(version.told, trigger.start)), len(times)):
                if times[index] < self._end and trigger.armed(times[index]):
                    yield self._counted(times[index])
            return
        due = trigger.next_time(version.told)
        while due is not None and due < self._end:
            yield self._counted(due)
            due = trigger.next_time(due + 1) if trigger.recurs else None

    def _counted(self, due: int) -> int:
        self._room -= 1
        if self._room < 0:
            raise InputError(
                f"the intentions fall due more than the limit of {MAX_EVENTS:,} times. "
                "Use fewer days or longer intervals."
            )
        return due

    def _term(self, number: int, version: Version, due: int) -> Term:
        if due == NEVER:
            return Term(number, version, NEVER, NEVER, NEVER)
        closes = due + version.on_time
        if version.late is not None:
            return Term(number, version, due, closes, closes + version.late)
        following = bisect_right(self._scene_times, closes)
        times = self._scene_times
        if following < len(times) and times[following] < next_midnight(due):
            return Term(number, version, due, closes, expires=times[following])
        return Term(number, version, due, closes, expires=closes)


def link_prerequisites(occurrences: dict[str, list[Occurrence]]) -> None:
    """Each occurrence needs its prerequisite's latest occurrence by its own day, else the first."""
    for own in occurrences.values():
        for name in own[0].intention.after:
            firsts = occurrences[name]
            dues = [first.due for first in firsts]
            by_day = firsts[0].terms[0].version.trigger.weekdays
            for occurrence in own:
                latest = next_midnight(occurrence.due) - 1 if by_day else occurrence.due
                first = firsts[max(0, bisect_right(dues, latest) - 1)]
                occurrence.needs.append(first)
                first.dependents.append(occurrence)
