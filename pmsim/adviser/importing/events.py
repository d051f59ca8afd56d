"""One event of a calendar: its words, its zone, and when its reminder is due."""

from datetime import date, datetime, timedelta
from typing import Any

from pmsim.basics.calendar import Calendar
from pmsim.basics.series import parse_rrule


def summary_of(event: Any) -> str:
    return str(event.get("SUMMARY", ""))


def zone_of(event: Any) -> str | None:
    """None for one that floats, lasts all day, or has a zone that only its file defines."""
    zone = getattr(event["DTSTART"].dt, "tzinfo", None)
    return getattr(zone, "key", None)


def rule_text(event: Any) -> str:
    return parse_rrule(event["RRULE"].to_ical().decode())


def alarms_of(event: Any) -> list[Any]:
    """Apple adds a dummy whose action is NONE."""
    return [
        part
        for part in event.subcomponents
        if part.name == "VALARM" and "TRIGGER" in part
        if str(part.get("ACTION", "")).upper() != "NONE"
    ]


def start_of(event: Any, calendar: Calendar) -> int:
    return calendar.time_of(_with_clock(event["DTSTART"].dt))


def due_of(event: Any, calendar: Calendar, lead: int) -> int | None:
    """At its alarm that is nearest to its start, or else `lead` before that start.

    One that lasts all day and has no alarm has no time.
    """
    start = start_of(event, calendar)
    if rings := [_ring(alarm, event, calendar) for alarm in alarms_of(event)]:
        return min(rings, key=lambda ring: (ring > start, abs(ring - start)))
    return start - lead if isinstance(event["DTSTART"].dt, datetime) else None


def _ring(alarm: Any, event: Any, calendar: Calendar) -> int:
    """Whole days go by the clock, as does any offset from an all-day event. The rest elapses."""
    offset = alarm.TRIGGER
    if not isinstance(offset, timedelta):
        return calendar.time_of(offset)
    base = event.end if alarm.TRIGGER_RELATED == "END" else event["DTSTART"].dt
    if not isinstance(base, datetime) or not offset.seconds:
        return calendar.time_of(_with_clock(base) + offset)
    return calendar.time_of(base) + int(offset.total_seconds())


def _with_clock(when: date) -> datetime:
    return when if isinstance(when, datetime) else datetime.combine(when, datetime.min.time())
