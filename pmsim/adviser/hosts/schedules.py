"""When a job runs, in the terms that schedulers have: cron, an interval, or a single time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from attrs import evolve, frozen

from pmsim.basics.calendar import Calendar
from pmsim.basics.series import cron_times, rrule_parts
from pmsim.basics.times import DAY, EVERY_DAY, HOUR, MINUTE, NEVER, WEEKDAYS, format_clock
from pmsim.basics.triggers import Trigger, firings

MOST_SINGLE_TIMES = 100  # for one reminder
_MOST_EXPRESSIONS = 3  # for one interval
_WEEK = 7 * DAY
_CODES = ("SU", "MO", "TU", "WE", "TH", "FR", "SA")  # as cron numbers them
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NUMBERS = {name[:3].lower(): (day + 1) % 7 for day, name in enumerate(WEEKDAYS)}
_NUMBERS |= {name: month for month, name in enumerate(_MONTHS.split(), start=1)}
_PLAIN_CRON = re.compile(r"(?:0 )?((?:[\d*,/-]+ ){4}[\d*,/-]+)")


@frozen
class Cron:
    expression: str
    timezone: str | None = None  # None: the workload's


@frozen
class Every:
    """It counts from when the job is made."""

    minutes: int


@frozen
class Once:
    day: date | None  # None: the workload has no dates
    clock: int

    @property
    def iso(self) -> str:
        """In local time."""
        return f"{self.day or 'YYYY-MM-DD'}T{format_clock(self.clock)}"


Schedule = Cron | Every | Once


class Translation(NamedTuple):
    schedules: Sequence[Schedule]
    remark: str | None = None  # what the schedules do not say
    is_ready: bool = True  # to be pasted as it is


def beat_schedules(
    every: int, active: tuple[int, int] | None, *, has_intervals: bool
) -> Sequence[Schedule]:
    """None are given for beats that would take too many expressions."""
    start, end = active or (0, DAY)
    if end - start == DAY and has_intervals:
        return [Every(every // MINUTE)]
    if end - start == DAY and DAY % every:
        return []
    return _daily(range(start, end, every))


def translate(trigger: Trigger, end: int, *, has_intervals: bool, has_zones: bool) -> Translation:
    """A timed trigger. With dates, a rule that ends or that cron cannot say is its single times."""
    is_local = trigger.timezone in (None, trigger.calendar.timezone)
    rule = _as_cron(trigger) if is_local or has_zones else []
    if trigger.calendar.start:
        times = list(firings(trigger, end if trigger.recurs else NEVER, MOST_SINGLE_TIMES + 1))
        are_all = not trigger.recurs or (trigger.until <= end and len(times) <= MOST_SINGLE_TIMES)
        if are_all or not rule:
            return _single_times(times[:MOST_SINGLE_TIMES], trigger.calendar, are_all=are_all)
    if rule:
        return Translation(rule, _of_bounds(trigger, rule[0]))
    return _undated(trigger, has_intervals=has_intervals)


def _single_times(times: Sequence[int], calendar: Calendar, *, are_all: bool) -> Translation:
    schedules = [_once(time, calendar) for time in times]
    if are_all or not schedules:
        return Translation(schedules)
    remark = f"single jobs stand in for its rule, and the last is on {schedules[-1].day}."
    return Translation(schedules, remark)


def _undated(trigger: Trigger, *, has_intervals: bool) -> Translation:
    calendar, at = trigger.calendar, trigger.at or 0
    if trigger.every and has_intervals and not trigger.every % MINUTE:
        remark = f"it counts from when it is made, so make it at {format_clock(at)}."
        return Translation([Every(trigger.every // MINUTE)], remark, is_ready=False)
    more = ", and add a job for each later time" if trigger.recurs else ""
    remark = f"fill in the date of day {calendar.day(at) + 1}{more}."
    return Translation([_once(at, calendar)], remark, is_ready=False)


def _on_the_minute(time: int) -> int:
    """It is rounded up, since a job must not be early."""
    return time + -time % MINUTE


def _once(time: int, calendar: Calendar) -> Once:
    time = _on_the_minute(time)
    day = calendar.date_of(calendar.day(time)) if calendar.start else None
    return Once(day, calendar.clock(time))


def _as_cron(trigger: Trigger) -> list[Cron]:
    """Expressions that every scheduler reads: five fields, of numbers alone."""
    calendar, at = trigger.calendar, _on_the_minute(trigger.at or 0)
    if trigger.cron:
        numeric = re.sub(
            r"[a-z]{3}", lambda name: str(_NUMBERS.get(name[0], name[0])), trigger.cron.lower()
        )
        plain = _PLAIN_CRON.fullmatch(numeric)
        return [Cron(plain[1], trigger.timezone)] if plain and _is_unambiguous(plain[1]) else []
    if trigger.rrule:
        return _rule_as_cron(trigger)
    if trigger.weekdays:
        days_on = 1 if at == DAY else 0
        clock = calendar.clock(at) if at > DAY else at % DAY
        return _daily([clock], [day + days_on for day in trigger.weekdays])
    if trigger.every == _WEEK:
        return _daily([calendar.clock(at)], [calendar.weekday(calendar.day(at))])
    if trigger.every and not DAY % trigger.every and not trigger.every % MINUTE:
        first = calendar.clock(at)
        return _daily(range(first, first + DAY, trigger.every))
    return []


def _is_unambiguous(expression: str) -> bool:
    """Schedulers differ on `5/20`, and on a day and a weekday of which one starts with a star."""
    _, _, day, _, weekday = expression.split()
    has_both = "*" not in (day, weekday)
    has_bare_step = re.search(r"(^|[ ,])\d+/", expression)
    return not (has_bare_step or (has_both and "*" in (day[0], weekday[0])))


def _rule_as_cron(trigger: Trigger) -> list[Cron]:
    """A rule with no end that comes each day, week, month or year, on plainly named days."""
    first = trigger.calendar.moment(_on_the_minute(trigger.at or 0), trigger.timezone)
    parts = rrule_parts(trigger.rrule or "")
    match parts.pop("FREQ"), *parts.items():
        case ("DAILY",):
            days = "* * *"
        case ("WEEKLY",):
            days = f"* * {first.isoweekday() % 7}"
        case "DAILY" | "WEEKLY", ("BYDAY", codes) if set(codes.split(",")) <= set(_CODES):
            days = f"* * {_field(set(map(_CODES.index, codes.split(','))), 7, steps=False)}"
        case ("MONTHLY",):
            days = f"{first.day} * *"
        case "MONTHLY", ("BYMONTHDAY", numbers) if numbers.replace(",", "").isdigit():
            days = f"{numbers} * *"
        case ("YEARLY",):
            days = f"{first.day} {first.month} *"
        case _:
            return []
    return [Cron(f"{first.minute} {first.hour} {days}", trigger.timezone)]


def _daily(clocks: Iterable[int], weekdays: Iterable[int] = EVERY_DAY) -> list[Cron]:
    """One expression for each set of hours that have the same minutes; or none, if too many."""
    minutes_of: dict[int, set[int]] = defaultdict(set)
    for clock in clocks:
        minutes_of[clock % DAY // HOUR].add(clock % HOUR // MINUTE)
    hours_of: dict[str, set[int]] = defaultdict(set)
    for hour, minutes in minutes_of.items():
        hours_of[_field(minutes, 60)].add(hour)
    days = _field({(day + 1) % 7 for day in weekdays}, 7, steps=False)
    found = [Cron(f"{key} {_field(hours, 24)} * * {days}") for key, hours in hours_of.items()]
    return found if len(found) <= _MOST_EXPRESSIONS else []


def _field(values: set[int], size: int, *, steps: bool = True) -> str:
    ordered = sorted(values)
    if len(ordered) == size:
        return "*"
    if len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}-{ordered[-1]}"
    if steps and len(ordered) > 2 and ordered == list(range(0, size, ordered[1])):
        return f"*/{ordered[1]}"
    return ",".join(map(str, ordered))


def _of_bounds(trigger: Trigger, rule: Cron) -> str | None:
    """Where a cron expression fires and the trigger does not."""
    calendar = trigger.calendar

    def day(number: int) -> str:
        return str(calendar.date_of(number)) if calendar.start else f"day {number + 1}"

    unbroken = evolve(trigger, days_off=())
    first = unbroken.next_time(0) or 0
    if trigger.every:
        earliest = first % trigger.every
    elif trigger.weekdays:
        earliest = evolve(unbroken, start=0).next_time(0) or 0
    else:
        earliest = min(cron_times(rule.expression, rule.timezone, calendar), default=first)
    pauses = [f"before {day(calendar.day(first))}"] if earliest < first else []
    pauses += [f"on {day(number)}" for number in trigger.days_off]
    if trigger.until < NEVER:
        pauses.append(f"after {day(calendar.day(trigger.until - 1))}")
    return f"cron knows no exceptions, so pause it {', '.join(pauses)}." if pauses else None
