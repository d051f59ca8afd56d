"""One event or to-do of a calendar: its words, its times, and when its reminders are due."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from attrs import frozen
from icalendar import vDDDTypes

from pmsim.adviser.importing.components import Component, Line
from pmsim.adviser.importing.zones import Zones
from pmsim.clock.calendar import Calendar
from pmsim.clock.series import last_moment, parse_rrule, rrule_parts, rrule_text
from pmsim.util.errors import InputError

_CALLED_OFF = re.compile(
    r"(cancell?ed|declined|abgesagt|annul[ée]+|cancelad[oa]|annullato|geannuleerd)\s?:\s*", re.I
)
"""Outlook keeps such a meeting, with this before its title, and shows the time as free."""


@frozen
class Preferences:
    """What the owner says of all the calendars."""

    lead: int
    all_day: int | None  # the time of day at which an all-day event with no alarm is due
    me: Collection[str]


@frozen(order=True)
class Ring:
    """A reminder, by how long after an instance's start it comes."""

    after: timedelta
    by_the_clock: bool  # whole days and all-day events go by it. The rest elapses.

    def time(self, start: datetime, calendar: Calendar) -> int:
        if self.by_the_clock:
            return calendar.time_of(start + self.after)
        return calendar.time_of(start) + int(self.after.total_seconds())


@frozen(kw_only=True)
class Event:
    """An event, or one changed instance of a series. All-day times are the owner's midnights."""

    summary: str
    sequence: int
    start: datetime
    rings: tuple[Ring, ...]
    off: str | None  # why it has no reminder
    rules: tuple[str, ...]
    exrules: tuple[str, ...]
    rdates: tuple[date, ...]  # a bare date stands for the instance on that day
    exdates: frozenset[date]
    replaces: date | None
    and_later: bool  # it changes the later instances too

    @property
    def zone(self) -> str | None:
        """None for a zone that only its file defines."""
        return getattr(self.start.tzinfo, "key", None)


@frozen
class Entry:
    """An event or a to-do as one file has it, not yet read."""

    path: str
    part: Component
    file: Component
    zones: Zones

    @property
    def summary(self) -> str:
        return self.part.text("SUMMARY")

    @property
    def title(self) -> str:
        """The summary, without any word that calls it off."""
        prefix = _CALLED_OFF.match(self.summary)
        return self.summary[prefix.end() :] if prefix else self.summary

    @property
    def method(self) -> str:
        return self.file.text("METHOD").upper()

    @property
    def calendar_name(self) -> str:
        return self.file.text("X-WR-CALNAME")

    @property
    def sequence(self) -> int:
        text = self.part.text("SEQUENCE")[:9]
        return int(text) if text.isdecimal() else 0

    def why_off(self, me: Collection[str]) -> str | None:
        part, status = self.part, self.part.text("STATUS").upper()
        is_marked = self.title != self.summary and part.text("TRANSP").upper() == "TRANSPARENT"
        if status == "CANCELLED" or self.method == "CANCEL" or is_marked:
            return "It is cancelled."
        if part.name == "VTODO" and (
            status == "COMPLETED"
            or part.text("COMPLETED")
            or part.text("PERCENT-COMPLETE") == "100"
        ):
            return "It is done."
        owners = set(me) or {self.calendar_name.lower()}
        return "You have declined it." if owners.intersection(self.declined_by()) else None

    def declined_by(self) -> list[str]:
        guests = self.part.lines["ATTENDEE"]
        declined = [one for one in guests if one.parameter("PARTSTAT").upper() == "DECLINED"]
        addresses = [text for one in declined for text in (one.value, one.parameter("EMAIL"))]
        return [text.strip().lower().removeprefix("mailto:") for text in addresses if text]

    def instance(self) -> date | None:
        """Which instance of its series it changes, if it is not the series itself."""
        line = self.part.first("RECURRENCE-ID")
        return line and next(self._times(line, None))

    def read(self, preferences: Preferences, calendar: Calendar) -> Event:
        part, off = self.part, self.why_off(preferences.me)
        changed = part.first("RECURRENCE-ID")
        stated = [line for _, line in self._alarms() if not _is_offset(line)]
        starts = part.first("DTSTART") or part.first("DUE") or changed or next(iter(stated), None)
        if starts is None:
            raise InputError(off or "It has no time.")
        given = next(self._times(starts, None))
        if isinstance(given, datetime) and not self._is_marked_all_day():
            start, is_all_day = given, False
        else:
            start, is_all_day = _midnight(given, ZoneInfo(str(calendar.timezone))), True

        def times(name: str) -> list[date]:
            found = [one for line in part.lines[name] for one in self._times(line, start.tzinfo)]
            return [_day_of(one) for one in found] if is_all_day else found

        def rules(name: str) -> tuple[str, ...]:
            found = self._rules(name)
            return tuple(_until_a_day(rule, given) for rule in found) if is_all_day else found

        rings = set(self._rings(start, is_all_day)) or self._usual(start, is_all_day, preferences)
        if not rings:
            off = off or "It lasts all day and has no alarm, and --all-day is none."
        return Event(
            summary=self.summary,
            sequence=self.sequence,
            start=start,
            rings=tuple(sorted(rings)),
            off=off,
            rules=rules("RRULE"),
            exrules=rules("EXRULE"),
            rdates=tuple(times("RDATE")),
            exdates=frozenset(times("EXDATE")),
            replaces=next(iter(times("RECURRENCE-ID")), None),
            and_later=bool(changed and changed.parameter("RANGE").upper() == "THISANDFUTURE"),
        )

    def _alarms(self) -> list[tuple[Component, Line]]:
        """Return each with its trigger. Apple adds dummies, and alarms that ring at a place."""
        return [
            (alarm, line)
            for alarm in self.part.parts
            if alarm.text("ACTION").upper() != "NONE" and not alarm.text("X-APPLE-PROXIMITY")
            for line in alarm.lines["TRIGGER"][:1]
        ]

    def _rings(self, start: datetime, is_all_day: bool) -> Iterator[Ring]:
        for alarm, line in self._alarms():
            if not _is_offset(line):
                elapsed = self._moment(line, start).timestamp() - start.timestamp()
                first = Ring(timedelta(seconds=elapsed), by_the_clock=False)
            elif line.parameter("RELATED").upper() == "END":
                after = self._length(start, is_all_day) + _parse(line.value, timedelta)
                first = Ring(after, by_the_clock=True)
            else:
                after = _parse(line.value, timedelta)
                first = Ring(after, by_the_clock=is_all_day or not after.seconds)
            yield first
            if (repeats := alarm.text("REPEAT")[:2]).isdecimal() and alarm.text("DURATION"):
                gap = _parse(alarm.text("DURATION"), timedelta)
                for number in range(1, int(repeats) + 1):
                    yield Ring(first.after + number * gap, first.by_the_clock)

    def _usual(self, start: datetime, is_all_day: bool, preferences: Preferences) -> set[Ring]:
        """The reminder of what has no alarm. That of a to-do goes by its deadline."""
        after, has_a_time = timedelta(), not is_all_day
        if due := self.part.first("DUE"):
            after = self._length(start, is_all_day)
            has_a_time = isinstance(next(self._times(due, start.tzinfo)), datetime)
        if has_a_time:
            return {Ring(after - timedelta(seconds=preferences.lead), by_the_clock=bool(after))}
        if preferences.all_day is None:
            return set()
        return {Ring(after + timedelta(seconds=preferences.all_day), by_the_clock=True)}

    def _length(self, start: datetime, is_all_day: bool) -> timedelta:
        """From its start to its end or its deadline, by the clock."""
        if not (line := self.part.first("DTEND") or self.part.first("DUE")):
            text = self.part.text("DURATION")
            length: timedelta = _parse(text, timedelta) if text else timedelta(days=is_all_day)
            return length
        end = self._moment(line, start)
        if self._is_marked_all_day():
            return _midnight(end, start.tzinfo) - start
        return end.astimezone(start.tzinfo) - start

    def _is_marked_all_day(self) -> bool:
        return self.part.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE"

    def _rules(self, name: str) -> tuple[str, ...]:
        texts = [re.sub(r"(?i);X-[^;]*", "", line.value) for line in self.part.lines[name]]
        return tuple(dict.fromkeys(parse_rrule(text) for text in texts if text.strip()))

    def _moment(self, line: Line, start: datetime) -> datetime:
        found = next(self._times(line, start.tzinfo))
        return found if isinstance(found, datetime) else _midnight(found, start.tzinfo)

    def _times(self, line: Line, usual: tzinfo | None) -> Iterator[date]:
        """Yield each date as it is, and each time with its zone."""
        name = line.parameter("TZID")
        for text in line.value.strip(" ,").split(","):
            found = _parse(text.partition("/")[0], date)  # a period counts by its start
            if isinstance(found, datetime) and found.tzinfo is None:
                found = found.replace(tzinfo=self.zones.named(name) if name or not usual else usual)
            yield found


def _is_offset(trigger: Line) -> bool:
    return "P" in trigger.value.upper()


def _parse(text: str, kind: type) -> Any:
    try:
        if isinstance(found := vDDDTypes.from_ical(text.strip().upper()), kind):
            return found
    except ValueError:
        pass
    what = "length of time" if kind is timedelta else "date"
    raise InputError(f"It has {text[:40]!r} where a {what} should be.")


def _until_a_day(rule: str, start: date) -> str:
    """An all-day series ends on a day, which is that of the zone in which it was written."""
    until = last_moment(rule)
    if until is None or until.tzinfo is None:
        return rule
    day = until.astimezone(getattr(start, "tzinfo", UTC))
    return rrule_text(rrule_parts(rule) | {"UNTIL": f"{day.year:04}{day:%m%d}"})


def _day_of(when: date) -> date:
    return when.date() if isinstance(when, datetime) else when


def _midnight(when: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(_day_of(when), time(), zone)
