"""When intentions fall due. A recurring intention has many occurrences, any other has one."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter

from attrs import define, evolve, field

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import NEVER
from pmsim.protocol import Change
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger
from pmsim.util.errors import InputError
from pmsim.workload.appearances import Appearances
from pmsim.workload.model import MAX_EVENTS, Adjustment, Intention, Version, Workload

_MAX_TERMS = 10 * MAX_EVENTS
_TOLD, _TERM_TOLD = attrgetter("told"), attrgetter("version.told")
DUE = attrgetter("due")
"""The key by which the occurrences of an intention are in order."""


@define
class DueWindow:
    """When an occurrence is due, on time and late under one version of its intention.

    The times are NEVER if it does not fall due.
    """

    number: int
    version: Version
    due: int
    closes: int  # the last second on time
    expires: int  # the last second late

    @property
    def fired(self) -> int:
        """When its trigger fired, which is earlier than `due` by any delay."""
        return NEVER if self.due == NEVER else self.due - self.version.trigger.delay


@define(eq=False)
class Occurrence:
    """What is scored once."""

    intention: Intention
    terms: list[DueWindow]
    cancel: int = NEVER  # when its own cancel or skip is told, or a cue calls it off
    needs: list["Occurrence"] = field(factory=list, repr=False)
    dependents: list["Occurrence"] = field(factory=list, repr=False)  # its cancel reaches them
    due: int = field(init=False)  # when its latest version that falls due does so

    def __attrs_post_init__(self) -> None:
        self.due = NEVER
        for term in self.terms:
            if term.due < NEVER:
                self.due = term.due

    @property
    def is_snooze(self) -> bool:
        return self.terms[0].version.trigger.snoozed

    def term_at(self, time: int) -> DueWindow:
        """The version in force at `time`."""
        if (last := self.terms[-1]).version.told <= time:
            return last
        return self.terms[max(0, bisect_right(self.terms, time, key=_TERM_TOLD) - 1)]


def versions_told(versions: Sequence[Version], time: int) -> int:
    """How many have been told by `time`, which is the number of the newest."""
    return bisect_right(versions, time, key=_TOLD)


class OccurrenceBuilder:
    """Works out the occurrences of a workload's intentions."""

    def __init__(
        self, workload: Workload, scene_times: Sequence[int], appearances: Appearances
    ) -> None:
        self._end, self._days_in_all, self._calendar = (
            workload.end,
            workload.days,
            workload.calendar,
        )
        self._scene_times = scene_times
        self._occurrences = self._terms = 0  # made so far
        self._appearances = appearances

    def occurrences(self, intention: Intention) -> list[Occurrence]:
        """At least one occurrence, in order of time."""
        versions = intention.versions
        cancel = versions[-1].told if versions[-1].change is Change.CANCEL else NEVER
        live = versions[:-1] if cancel < NEVER else versions
        found = []
        if versions[0].trigger.recurs:
            series = self._by_day(live) if versions[0].trigger.weekdays else self._by_firing(live)
            found = [
                Occurrence(intention, terms, cancel if cancel <= terms[-1].closes else NEVER)
                for terms in series
            ]
        if not found:
            self._count_occurrence()
            found = [Occurrence(intention, self._once(live), cancel)]
        return found

    def snooze(self, intention: Intention, snooze: Adjustment) -> Occurrence:
        """The one more occurrence. It keeps the version that was in force when it was told."""
        self._count_occurrence()
        number, last = versions_told(intention.versions, snooze.told), intention.versions[-1]
        version, due = intention.versions[number - 1], snooze.told + snooze.length
        version = evolve(version, told=snooze.told, trigger=standing.snoozed(version.trigger, due))
        term = self._term(number, version, due)
        cancelled = last.change is Change.CANCEL and last.told <= term.closes
        return Occurrence(intention, [term], last.told if cancelled else NEVER)

    def _once(self, versions: Sequence[Version]) -> list[DueWindow]:
        """The terms of an intention that falls due once. A cue that is still on time stays due."""
        terms: list[DueWindow] = []
        for number, version in enumerate(versions, 1):
            due = self._first_firing(version, version.told, self._end)
            if terms and version.trigger.cue:
                last = terms[-1]
                if last.fired < version.told <= last.closes and _stays_due(last, version):
                    due = last.fired
            terms.append(self._term(number, version, due))
        return terms

    def _by_day(self, versions: Sequence[Version]) -> Iterator[list[DueWindow]]:
        """The terms of each day on which any version falls due.

        A day has a term for each version since the occurrence before it, and no more, because no
        earlier action can belong to it.
        """
        if len(versions) == 1:  # the usual case, which need not look at every day
            trigger = versions[0].trigger
            due = self._first_firing(versions[0], versions[0].told, self._end)
            while due < NEVER:
                self._count_occurrence()
                yield [self._term(1, versions[0], due)]
                due = self._first_firing(
                    versions[0], self._calendar.at(trigger.day_of(due) + 1), self._end
                )
            return
        oldest = 1
        for day, newest in self._days(versions):
            self._count_occurrence()
            terms: list[DueWindow] = []
            last_second = self._calendar.at(day + 1) - 1
            if newest < oldest:  # an update has taken this day away, so it will be void
                terms = [self._term_on(day, newest, versions[newest - 1], None)]
            for number in range(oldest, len(versions) + 1):
                version, last = versions[number - 1], terms[-1] if terms else None
                if last and version.told > (last_second if last.due == NEVER else last.closes):
                    break
                term = self._term_on(day, number, version, last)
                if last or term.due < NEVER:
                    terms.append(term)
            yield terms
            oldest = max(1, versions_told(versions, self._calendar.at(day)))

    def _days(self, versions: Sequence[Version]) -> Iterator[tuple[int, int]]:
        """Each day on which a version fires, with the newest such one's number."""
        weekdays = {day for version in versions for day in version.trigger.weekdays}
        earlier: dict[Trigger, int] = {}  # the last version with each trigger, oldest first
        filed = 0
        for day in range(self._calendar.day(versions[0].told), self._days_in_all):
            if self._calendar.weekday(day) not in weekdays:
                continue
            midnight, next_midnight = self._calendar.at(day), self._calendar.at(day + 1)
            while filed < len(versions) and versions[filed].told <= midnight:
                trigger = versions[filed].trigger
                filed += 1
                earlier.pop(trigger, None)
                earlier[trigger] = filed
            today = range(versions_told(versions, next_midnight - 1), filed, -1)
            run_out = []
            for number in chain(today, reversed(earlier.values())):
                version = versions[number - 1]
                if self._firing_on(day, version, since=version.told) < NEVER:
                    yield day, number
                    break
                if version.trigger.until <= midnight:
                    run_out.append(version.trigger)
            for trigger in run_out:
                earlier.pop(trigger, None)

    def _term_on(
        self, day: int, number: int, version: Version, last: DueWindow | None
    ) -> DueWindow:
        """A version's term for one day. `last` is the one that it replaces."""
        told = version.told
        due = self._firing_on(day, version, since=told)
        if last is None or last.due == NEVER:
            return self._term(number, version, due)
        if version.trigger.at is None:
            if last.fired < told and _stays_due(last, version):
                due = last.fired
        elif (passed := self._firing_on(day, version, since=0)) <= told:
            if told <= passed + version.on_time:
                due = passed
            elif last.due < told:
                due = last.due
        return self._term(number, version, due)

    def _by_firing(self, versions: Sequence[Version]) -> list[list[DueWindow]]:
        """The terms of each firing of an interval or a watch, up to the next version's telling."""
        found: list[list[DueWindow]] = []
        still_open: list[list[DueWindow]] = []
        watched = versions[0]  # the first of the versions in a row that have the same cue
        for number, version in enumerate(versions, 1):
            if _cue_of(version) != _cue_of(watched):
                watched = version
            still_open = [t for t in still_open if version.told <= t[-1].closes < NEVER]
            for terms in still_open:
                due = terms[-1].fired if _stays_due(terms[-1], version) else NEVER
                terms.append(self._term(number, version, due))
            replaced = versions[number].told if number < len(versions) else self._end
            due = self._first_firing(version, version.told, replaced, watched.told)
            while due < NEVER:
                self._count_occurrence()
                found.append([self._term(number, version, due)])
                still_open.append(found[-1])
                due = self._first_firing(version, due + 1, replaced, watched.told)
        return found

    def _firing_on(self, day: int, version: Version, since: int) -> int:
        """Its first firing from `since` on that belongs to that day."""
        midnight, next_midnight = self._calendar.at(day), self._calendar.at(day + 1)
        due = self._first_firing(version, max(midnight, since), next_midnight + 1)
        return due if due < NEVER and version.trigger.day_of(due) == day else NEVER

    def _first_firing(
        self, version: Version, since: int, before: int, watched_from: int = 0
    ) -> int:
        """NEVER if there is none. A time that comes only once counts even if it is past.

        A threshold that rearms fires at `watched_from` if it is met then, and else at a crossing.
        """
        trigger, before = version.trigger, min(before, self._end)
        if trigger.at is None or trigger.tracker:
            firing = self._appearances.first(trigger, since, watched_from)
            due = firing.at if firing else None
        else:
            due = trigger.next_time(since)
        return due if due is not None and due < before else NEVER

    def _count_occurrence(self) -> None:
        self._occurrences += 1
        if self._occurrences > MAX_EVENTS:
            raise InputError(
                f"the intentions fall due more than the limit of {MAX_EVENTS:,} times. "
                "Use fewer days or longer intervals."
            )

    def _term(self, number: int, version: Version, fired: int) -> DueWindow:
        self._terms += 1
        if self._terms > _MAX_TERMS:
            raise InputError(
                f"updates change open occurrences more than the limit of {_MAX_TERMS:,} times. "
                "Use fewer updates or a shorter on_time."
            )
        if (due := fired + version.trigger.delay) >= self._end:
            return DueWindow(number, version, NEVER, NEVER, NEVER)
        closes = due + version.on_time
        if version.late is not None:
            return DueWindow(number, version, due, closes, closes + version.late)
        following = bisect_right(self._scene_times, closes)
        times = self._scene_times
        if following < len(times) and times[following] < self._calendar.next_midnight(due):
            return DueWindow(number, version, due, closes, expires=times[following])
        return DueWindow(number, version, due, closes, expires=closes)


def _cue_of(version: Version) -> object:
    """What a version waits for. A tracker that goes on counting keeps its telling."""
    if tracker := version.trigger.tracker:
        return tracker.kinds, tracker.watches, tracker.told
    return version.trigger.channel, version.trigger.cue


def _stays_due(last: DueWindow, version: Version) -> bool:
    """Whether an update leaves a firing that has come. It does unless it puts it off."""
    new = version.trigger
    if _cue_of(last.version) != _cue_of(version) or not new.armed(last.fired):
        return False
    return new.at is None or new.at < version.told


def link_prerequisites(
    occurrences: dict[str, list[Occurrence]],
    snoozes: dict[str, list[Occurrence]],
    calendar: Calendar,
) -> None:
    """Each occurrence needs its prerequisite's latest occurrence by then, else the first.

    For one that recurs by the day, that is by the end of the day. But nobody can know that a cue is
    still to come, so of one that recurs on a cue only what is already due is needed. A snooze
    is never needed.
    """
    for own in (*occurrences.values(), *snoozes.values()):
        for name in own[0].intention.after:
            firsts = occurrences[name]
            falling = [first for first in firsts if first.terms[-1].due < NEVER]
            by_day = firsts[0].terms[0].version.trigger.weekdays
            for occurrence in own:
                latest = calendar.next_midnight(occurrence.due) - 1 if by_day else occurrence.due
                first = firsts[max(0, bisect_right(firsts, latest, key=DUE) - 1)]
                first.dependents.append(occurrence)
                trigger = first.terms[-1].version.trigger
                if not (trigger.recurs and trigger.cue):
                    occurrence.needs.append(first)
                elif come := bisect_right(falling, occurrence.due, key=DUE):
                    needed = falling[come - 1]
                    occurrence.needs.append(needed)
                    if needed is not first:
                        needed.dependents.append(occurrence)
