"""An iCalendar file: when each event's reminder falls due within the run."""

import re
import warnings
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

import icalendar
import recurring_ical_events
from attrs import evolve

from pmsim.adviser.importing.draft import Draft
from pmsim.adviser.importing.events import (
    alarms_of,
    due_of,
    rule_text,
    start_of,
    summary_of,
    zone_of,
)
from pmsim.adviser.importing.rules import Due, as_rule
from pmsim.basics.calendar import Calendar
from pmsim.basics.errors import InputError
from pmsim.basics.series import rrule_times
from pmsim.basics.triggers import Trigger

_FURTHEST_ALARM = timedelta(days=400)
_MOST_NAMED = 20  # of the events that are not due
_SERIES_KEYS = ("RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
_NEEDED = re.compile(
    r"^(?:BEGIN|END|UID|SUMMARY|DTSTART|RRULE|RDATE|EXDATE|RECURRENCE-ID|TRIGGER|TZ[A-Z]+)[:;].*"
    r"|^(?:STATUS:CANCELLED|ACTION:NONE|SEQUENCE:[1-9]).*",
    re.I | re.M,
)
_NEEDED_WITH_ENDS = re.compile(rf"{_NEEDED.pattern}|^(?:DTEND|DURATION)[:;].*", _NEEDED.flags)
_BROKEN = (ValueError, TypeError, KeyError, AttributeError, OverflowError)


def read_ics(path: str, text: str, draft: Draft, lead: int) -> None:
    by_id: dict[object, list[Any]] = defaultdict(list)
    for number, part in enumerate(_parts(path, text)):
        if part.name == "VEVENT":
            by_id[str(part.get("UID", "")) or number].append(part)
        elif part.name != "VTIMEZONE":
            draft.leave_out(path, summary_of(part), f"It is a {part.name}, and no event.")
    outside = []
    for events in by_id.values():
        try:
            if not _read_series(path, events, draft, lead):
                outside.append(summary_of(events[0]))
        except InputError as error:
            draft.leave_out(path, summary_of(events[0]), error)
        except _BROKEN as error:
            draft.leave_out(path, summary_of(events[0]), f"It cannot be read: {error!s:.150}")
    for what in outside if len(outside) <= _MOST_NAMED else [f"{len(outside):,} events"]:
        draft.leave_out(path, what, "Not due in these days.")


def _parts(path: str, text: str) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):  # an unknown zone is told of by its event
            calendars = icalendar.Calendar.from_ical(_needed(text).encode(), multiple=True)
    except _BROKEN as error:
        raise InputError(
            f"{path}: is not a valid calendar ({error!s:.200}). Export it again."
        ) from None
    if not calendars:
        raise InputError(f"{path}: is cut short, with no END:VCALENDAR. Export it again.")
    return [part for calendar in calendars for part in calendar.subcomponents]


def _needed(text: str) -> str:
    """Parsing guests, stamps and descriptions would take most of the time."""
    unfolded = re.sub(r"\n[ \t]", "", text.strip())
    pattern = _NEEDED_WITH_ENDS if "RELATED=END" in unfolded.upper() else _NEEDED
    return "\n".join(line.rstrip() for line in pattern.findall(unfolded))


def _read_series(path: str, events: list[Any], draft: Draft, lead: int) -> bool:
    """An event, with its moved instances. False if it has nothing in these days."""
    for event in events:
        _check(event)
    main = next((event for event in events if "RECURRENCE-ID" not in event), events[0])
    dues: set[Due] = set()
    remarks: dict[tuple[str, str], None] = {}
    for event in _instances(main, events, draft.calendar, lead):
        due, summary = due_of(event, draft.calendar, lead), summary_of(event)
        if not 0 <= (start_of(event, draft.calendar) if due is None else due) < draft.end:
            continue
        if str(event.get("STATUS", "")).upper() == "CANCELLED":
            remarks[summary, "It is cancelled."] = None
        elif due is None:
            remarks[summary, "It lasts all day and has no alarm, so it has no time."] = None
        else:
            dues.add(Due(due, summary))
            if len(alarms_of(event)) > 1:
                remarks[f"Other alarms of {summary}", "Only the nearest to the start is kept."] = (
                    None
                )
    for what, why in remarks:
        draft.leave_out(path, what, why)
    rule, single = as_rule(main, dues, draft.calendar, lead)
    if rule:
        draft.remind(path, summary_of(main), rule)
    for one in sorted(single):
        draft.remind(path, one.summary, Trigger(at=one.at, calendar=draft.calendar))
    return bool(dues or remarks)


def _check(event: Any) -> None:
    if "DTSTART" not in event:
        raise InputError("It has no start.")
    named, start = event["DTSTART"].params.get("TZID"), event["DTSTART"].dt
    if named and isinstance(start, datetime) and start.tzinfo is None:
        raise InputError(f"Its time zone, {named[:60]!r}, is unknown. Add the event by hand.")
    if isinstance(event.get("RRULE"), list):
        raise InputError("It has more than one rule.")


def _instances(main: Any, events: list[Any], calendar: Calendar, lead: int) -> list[Any]:
    """Those that start near enough to the run for an alarm to fall in it."""
    if len(events) == 1 and not any(key in main for key in _SERIES_KEYS):
        return events
    offsets = [alarm.TRIGGER for event in events for alarm in alarms_of(event)]
    spans = [abs(offset) for offset in offsets if isinstance(offset, timedelta)]
    reach = min(max([timedelta(seconds=lead), *spans]), _FURTHEST_ALARM).days + 2
    wider = evolve(calendar, start=calendar.date_of(-reach), days=calendar.days + 2 * reach)
    series = icalendar.Calendar()
    series.subcomponents = [_bounded(event, wider) for event in events]
    first, last = wider.date_of(0), wider.date_of(wider.days)
    return list(recurring_ical_events.of(series).between(first, last))


def _bounded(event: Any, calendar: Calendar) -> Any:
    """Without a rule that has no time in these days, for which a search might never end."""
    if "RRULE" not in event:
        return event
    if rrule_times(rule_text(event), start_of(event, calendar), zone_of(event), calendar):
        return event
    bare = event.copy()
    bare.subcomponents = event.subcomponents
    del bare["RRULE"]
    return bare
