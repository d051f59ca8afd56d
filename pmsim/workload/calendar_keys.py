"""The keys of a workload file that set its calendar, and those by which an entry recurs."""

from attrs import evolve

from pmsim.clock import times
from pmsim.clock.calendar import PLAIN, Calendar, parse_date, parse_zone
from pmsim.clock.series import parse_cron, parse_rrule
from pmsim.triggers.trigger import Trigger, series_of
from pmsim.util.documents import Section, parse_flag, parse_text
from pmsim.util.durations import parse_duration, tidied
from pmsim.util.errors import InputError, place

CALENDAR_KEYS = ("start", "timezone", "day_names")
_WAYS = ("daily", "weekdays", "every", "rearm", "cron", "rrule")
RECURRENCE_KEYS = (*_WAYS, "timezone", "except")


def read_calendar(top: Section, settings: Section, days: int, reach: int) -> Calendar:
    """`days` is the file's own length, and `reach` the longer of that and the run's."""
    start = settings.get("start", parse_date, top.get("start", parse_date, None))
    zone = settings.get("timezone", parse_zone, top.get("timezone", parse_zone, None))
    names = [] if "start" in settings else top.values("day_names", parse_text)
    if zone and not start:
        raise top.error("needs the date of day 1. Add it, like start: 2027-03-01.", "timezone")
    if names and start:
        raise top.error("with `start`, days go by their dates. Keep one of the two.", "day_names")
    if names and (len(names) < days or not all(names)):
        cause = f"needs a name for each of the {days} days"
        raise top.error(f"{cause}. List them like [May 1, May 2].", "day_names")
    if start:
        return Calendar(start=start, timezone=zone, days=reach)
    return Calendar(names=tuple(names)) if names else PLAIN


def read_weekdays(entry: Section) -> tuple[int, ...]:
    listed = entry.values("weekdays", times.parse_weekdays)
    return tuple(sorted({day for days in listed for day in days}))


def read_recurrence(entry: Section, calendar: Calendar) -> Trigger:
    """How an intention recurs. With `cron`, the trigger has its first time too."""
    daily, weekdays = entry.get("daily", parse_flag, False), read_weekdays(entry)
    trigger = Trigger(
        weekdays=times.EVERY_DAY if daily else weekdays,
        every=entry.get("every", parse_duration, None),
        rearm=entry.get("rearm", parse_flag, False),
        cron=entry.get("cron", parse_cron, None),
        rrule=entry.get("rrule", parse_rrule, None),
        timezone=entry.get("timezone", parse_zone, None),
        days_off=tuple(sorted(set(entry.values("except", calendar.parse_day)))),
        calendar=calendar,
    )
    ways = [daily, weekdays, trigger.every, trigger.rearm, trigger.cron, trigger.rrule]
    if sum(map(bool, ways)) > 1:
        raise entry.error(f"recurs in two ways. Keep one of: {', '.join(_WAYS)}.")
    if trigger.every == 0:
        raise entry.error("an interval cannot be 0s. Use 1s or more.", "every")
    if trigger.days_off and not trigger.recurs:
        raise entry.error("is for an intention that recurs. Remove it.", "except")
    _check_series(entry, trigger)
    return _from_first_time(entry, trigger) if trigger.cron else trigger


def _check_series(entry: Section, trigger: Trigger) -> None:
    key = "cron" if trigger.cron else "rrule" if trigger.rrule else None
    if key and not trigger.calendar.start:
        raise entry.error("needs dates. Give the file one, like start: 2027-03-01.", key)
    if trigger.timezone and not (key and trigger.calendar.timezone):
        raise entry.error(
            "goes with `cron` or `rrule`, in a file that has its own `timezone`. Remove it.",
            "timezone",
        )
    if trigger.rrule and "at" not in entry:
        raise entry.error("counts from a first time. Add it as `at`.", "rrule")


def _from_first_time(entry: Section, trigger: Trigger) -> Trigger:
    with place(entry.at("cron")):
        firings = series_of(trigger)
    return evolve(trigger, at=firings[0] if firings else trigger.calendar.at(trigger.calendar.days))


def parse_at(text: str, trigger: Trigger) -> int:
    """An intention's `at`, which means something else for each way in which it can recur."""
    calendar = trigger.calendar
    if trigger.cron:
        raise InputError("`cron` gives the times. To move them, cancel it and add another.")
    if trigger.weekdays:
        return times.parse_clock(text)
    if trigger.rrule and times.CLOCK_TIME.fullmatch(tidied(text)):
        text = f"d1 {text}"
    try:
        at = calendar.parse(text, trigger.timezone)
    except InputError as error:
        hint = " For every day, add daily: true." if "names no day" in str(error) else ""
        raise InputError(f"{error}{hint}") from None
    if at < 0 and not trigger.recurs:
        raise InputError(f"{text!r} is before `start`, {calendar.start}. Move one of them.")
    if trigger.rrule:
        series_of(evolve(trigger, at=at))  # so that a rule's error names this place
    return at
