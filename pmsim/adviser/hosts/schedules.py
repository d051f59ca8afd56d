"""When a job runs, in the terms that schedulers have: cron, an interval, or a single time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime

from attrs import frozen

from pmsim.clock.calendar import Calendar
from pmsim.clock.series import cron_times, rrule_parts
from pmsim.clock.times import EVERY_DAY, NEVER, WEEKDAYS
from pmsim.policies.assistant.options import HostOptions
from pmsim.triggers.trigger import Trigger, firings
from pmsim.util.durations import DAY, HOUR, MINUTE

_WEEK = 7 * DAY
_CODES = ("SU", "MO", "TU", "WE", "TH", "FR", "SA")  # as cron numbers them
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NUMBERS = {name[:3].lower(): (day + 1) % 7 for day, name in enumerate(WEEKDAYS)}
_NUMBERS |= {name: month for month, name in enumerate(_MONTHS.split(), start=1)}
_PLAIN_CRON = re.compile(r"(?:0 )?((?:[\d*,/-]+ ){4}[\d*,/-]+)")


@frozen
class Cron:
    """It has no end."""

    expression: str
    timezone: str | None = None  # None: the workload's


@frozen
class Every:
    """It counts from when the job is made."""

    minutes: int


@frozen
class Dated:
    """Local times in one month, which a cron expression names by their days."""

    times: tuple[datetime, ...]

    @property
    def expression(self) -> str:
        minutes = _field({time.minute for time in self.times}, 60)
        hours = _field({time.hour for time in self.times}, 24)
        days = _field({time.day for time in self.times}, 32, steps=False)
        return f"{minutes} {hours} {days} {self.times[0].month} *"


Schedule = Cron | Every | Dated


def beat_schedules(options: HostOptions) -> Sequence[Schedule]:
    """The beats, for a host that runs them as a job."""
    if not options.every:
        return []
    if not options.beats_fit_the_clock:
        return [Every(options.every // MINUTE)]
    start, end = options.active or (0, DAY)
    return _daily(range(start + (options.phase or 0), end, options.every))


def schedules_of(
    trigger: Trigger, told: int, end: int, *, has_zones: bool
) -> Sequence[Cron | Dated]:
    """Schedules that run at each time of a trigger, from `told` up to `end`, and at no other."""
    calendar = trigger.calendar
    dues = firings(trigger, end if trigger.recurs else NEVER)
    times = sorted({_on_the_minute(due) for due in dues if due >= told})
    is_local = trigger.timezone in (None, calendar.timezone)
    if trigger.until == NEVER and not trigger.days_off and (is_local or has_zones):
        rules = _as_cron(trigger)
        rings = (at for one in rules for at in cron_times(one.expression, one.timezone, calendar))
        if rules and sorted(at for at in rings if at < end) == [at for at in times if at < end]:
            return rules
    return by_date(calendar, times)


def by_date(calendar: Calendar, times: Iterable[int]) -> list[Dated]:
    """Few expressions for many times: hours with the same minutes, and days with the same hours."""
    single, hours = [], defaultdict(list)
    for time in map(calendar.moment, sorted(set(map(_on_the_minute, times)))):
        if time.utcoffset() != time.replace(fold=1 - time.fold).utcoffset():
            single.append([time])  # the night repeats its hour, so no expression names it
        else:
            hours[time.date(), time.hour].append(time)
    days: dict[tuple[date, frozenset[int]], list[datetime]] = defaultdict(list)
    for (day, _), own in hours.items():
        days[day, frozenset(time.minute for time in own)] += own
    months: dict[object, list[datetime]] = defaultdict(list)
    for (day, minutes), own in days.items():
        months[day.year, day.month, minutes, frozenset(time.hour for time in own)] += own
    return [Dated(tuple(own)) for own in (*months.values(), *single)]


def _on_the_minute(time: int) -> int:
    """It is rounded up, since a job must not be early."""
    return time + -time % MINUTE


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
    """One expression for each set of hours that have the same minutes."""
    minutes_of: dict[int, set[int]] = defaultdict(set)
    for clock in clocks:
        minutes_of[clock % DAY // HOUR].add(clock % HOUR // MINUTE)
    hours_of: dict[str, set[int]] = defaultdict(set)
    for hour, minutes in minutes_of.items():
        hours_of[_field(minutes, 60)].add(hour)
    days = _field({(day + 1) % 7 for day in weekdays}, 7, steps=False)
    return [Cron(f"{key} {_field(hours, 24)} * * {days}") for key, hours in hours_of.items()]


def _field(values: set[int], size: int, *, steps: bool = True) -> str:
    ordered = sorted(values)
    if len(ordered) == size:
        return "*"
    if len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}-{ordered[-1]}"
    if steps and len(ordered) > 2 and ordered == list(range(0, size, ordered[1])):
        return f"*/{ordered[1]}"
    return ",".join(map(str, ordered))
