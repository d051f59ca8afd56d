"""A recurring event in few words: one rule, with its days off and the instances that it lacks."""

from collections.abc import Set
from datetime import date
from typing import NamedTuple

from attrs import evolve

from pmsim.adviser.importing.events import Event, Ring
from pmsim.clock.calendar import YEARS, Calendar
from pmsim.clock.series import rrule_parts, rrule_text
from pmsim.clock.times import EVERY_DAY
from pmsim.triggers.trigger import Trigger, firings

_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_IN_EVERY_MONTH = 28  # days


class Due(NamedTuple):
    at: int
    summary: str


def as_rule(
    event: Event | None, ring: Ring, dues: Set[Due], calendar: Calendar
) -> tuple[Trigger | None, Set[Due]]:
    """A rule and some single times that together are exactly `dues`.

    There is no rule if it would take more exceptions than there are times.
    """
    if not (event and event.rules and (rule := _rule_of(event, ring, calendar))):
        return None, dues
    given = {Due(at, event.summary) for at in firings(rule, calendar.at(calendar.days))}
    days_off = {calendar.day(one.at) for one in given - dues}
    covered = {one for one in given if calendar.day(one.at) not in days_off}
    if not covered or len(days_off) + len(dues - covered) > len(dues) + 1:
        return None, dues
    return evolve(rule, days_off=tuple(sorted(days_off))), dues - covered


def _rule_of(event: Event, ring: Ring, calendar: Calendar) -> Trigger | None:
    """The event's first rule, moved to a reminder, which may be on an earlier day."""
    if event.start.year not in YEARS:
        return None
    first = ring.time(event.start, calendar)
    zone = event.zone if event.zone != calendar.timezone else None
    rings, starts = (calendar.moment(at, zone) for at in (first, calendar.time_of(event.start)))
    if rings.year not in YEARS:
        return None
    parts = rrule_parts(event.rules[0])
    if "INTERVAL" not in parts:
        parts.pop("WKST", None)
    shift = (rings.date() - starts.date()).days
    if shift and parts["FREQ"] not in ("DAILY", "WEEKLY"):
        if (moved := _moved(parts, starts.date(), rings.date())) is None:
            return None
        parts = moved
    weekdays = _weekdays(parts, starts.weekday(), shift)
    if weekdays and not zone and parts.keys() <= {"FREQ", "BYDAY"}:
        start = max(0, calendar.midnight(first))
        return Trigger(at=calendar.clock(first), weekdays=weekdays, start=start, calendar=calendar)
    if weekdays and "BYDAY" in parts:
        parts["BYDAY"] = ",".join(_CODES[day] for day in weekdays)
    return Trigger(at=first, rrule=rrule_text(parts), timezone=zone, calendar=calendar)


def _moved(parts: dict[str, str], starts: date, rings: date) -> dict[str, str] | None:
    """A monthly or yearly rule for another day. Only a plain one can be moved for good."""
    days = {key: value for key, value in parts.items() if key.startswith("BY")}
    shift = (rings - starts).days
    if not -_IN_EVERY_MONTH < shift < 0:
        return None
    if parts["FREQ"] == "YEARLY":
        meets_a_leap_day = (rings.month, rings.day) <= (2, 29) <= (starts.month, starts.day)
        return None if days or meets_a_leap_day else parts
    if days not in ({}, {"BYMONTHDAY": str(starts.day)}) or starts.day > _IN_EVERY_MONTH:
        return None
    day = starts.day + shift
    return parts | {"BYMONTHDAY": str(day if day > 0 else day - 1)}  # -1 is a month's last day


def _weekdays(parts: dict[str, str], starts_on: int, shift: int) -> tuple[int, ...]:
    """Those on which a daily or weekly rule rings, `shift` days after each event."""
    if parts["FREQ"] not in ("DAILY", "WEEKLY"):
        return ()
    if "BYDAY" in parts:
        days = [_CODES.index(code[-2:]) for code in parts["BYDAY"].split(",")]
    else:
        days = list(EVERY_DAY) if parts["FREQ"] == "DAILY" else [starts_on]
    return tuple(sorted({(day + shift) % 7 for day in days}))
