"""One event or to-do of a calendar: its words, its times, and when its reminders are due."""

import re
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from attrs import frozen
from icalendar import vDDDTypes

from pmsim.adviser.importing.components import Component, Line
from pmsim.adviser.importing.zones import Zones
from pmsim.basics.calendar import Calendar
from pmsim.basics.errors import InputError
from pmsim.basics.series import parse_rrule

_CALLED_OFF = re.compile(r"(cancell?ed|declined|abgesagt|annul[ée]+|cancelad[oa]) ?: *", re.I)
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

    def why_off(self, me: Collection[str]) -> str | None:
        part, status = self.part, self.part.text("STATUS").upper()
        is_marked = self.title != self.summary and part.text("TRANSP").upper() == "TRANSPARENT"
        if status == "CANCELLED" or self.method == "CANCEL" or is_marked:
            return "It is cancelled."
        if part.name == "VTODO" and (status == "COMPLETED" or part.text("COMPLETED")):
            return "It is done."
        owners = {*me, self.file.text("X-WR-CALNAME").lower()}
        return "You have declined it." if owners.intersection(self.declined_by()) else None

    def declined_by(self) -> list[str]:
        guests = self.part.lines["ATTENDEE"]
        declined = [one for one in guests if one.parameter("PARTSTAT").upper() == "DECLINED"]
        return [one.value.strip().lower().removeprefix("mailto:") for one in declined]

    def instance(self) -> date | None:
        """Which instance of its series it changes, if it is not the series itself."""
        line = self.part.first("RECURRENCE-ID")
        return line and next(self._times(line, None))

    def read(self, preferences: Preferences, calendar: Calendar) -> Event:
        part, local = self.part, ZoneInfo(str(calendar.timezone))
        off, changed = self.why_off(preferences.me), part.first("RECURRENCE-ID")
        alarms = [
            one for one in part.parts if one.text("ACTION").upper() != "NONE"
        ]  # Apple's dummy
        triggers = [line for one in alarms if (line := one.first("TRIGGER"))]
        stated = [line for line in triggers if not _is_offset(line)]
        starts = part.first("DTSTART") or part.first("DUE") or changed or next(iter(stated), None)
        if starts is None:
            raise InputError(off or "It has no time.")
        given = next(self._times(starts, None))
        is_all_day = not isinstance(given, datetime) or self._is_marked_all_day()
        start = _midnight(given, local) if is_all_day else given
        assert isinstance(start, datetime)

        def times(*names: str) -> list[date]:
            lines = [line for name in names for line in part.lines[name]]
            found = [one for line in lines for one in self._times(line, start.tzinfo)]
            return [_day_of(one) for one in found] if is_all_day else found

        def end() -> datetime:
            if ends := times("DTEND", "DUE"):
                return (
                    ends[0] if isinstance(ends[0], datetime) else _midnight(ends[0], start.tzinfo)
                )
            length = part.text("DURATION")
            return start + (_parse(length, timedelta) if length else timedelta(days=is_all_day))

        rings = set()
        for line in triggers:
            if not _is_offset(line):
                after = self._moment(line, start).timestamp() - start.timestamp()
                rings.add(Ring(timedelta(seconds=after), by_the_clock=False))
                continue
            offset = _parse(line.value, timedelta)
            if line.parameter("RELATED").upper() == "END":
                offset += end().astimezone(start.tzinfo) - start
            rings.add(Ring(offset, by_the_clock=is_all_day or not offset.seconds))
        if not rings:
            due = end() - start if part.first("DUE") else timedelta()
            if not is_all_day:
                rings.add(Ring(due - timedelta(seconds=preferences.lead), by_the_clock=False))
            elif preferences.all_day is not None:
                rings.add(Ring(due + timedelta(seconds=preferences.all_day), by_the_clock=True))
            else:
                off = off or "It lasts all day and has no alarm, and --all-day is none."
        return Event(
            summary=self.summary,
            start=start,
            rings=tuple(sorted(rings)),
            off=off,
            rules=self._rules("RRULE"),
            exrules=self._rules("EXRULE"),
            rdates=tuple(times("RDATE")),
            exdates=frozenset(times("EXDATE")),
            replaces=next(iter(times("RECURRENCE-ID")), None),
            and_later=bool(changed and changed.parameter("RANGE").upper() == "THISANDFUTURE"),
        )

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


def _day_of(when: date) -> date:
    return when.date() if isinstance(when, datetime) else when


def _midnight(when: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(_day_of(when), time(), zone)
