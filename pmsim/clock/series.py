"""The times of a cron expression or of an iCalendar rule, as far as a calendar's last day."""

import re
from collections.abc import Iterable, Iterator
from datetime import MAXYEAR, datetime, timedelta
from functools import lru_cache
from itertools import islice

from pmsim.clock.calendar import Calendar
from pmsim.util.errors import InputError

MAX_FIRINGS = 200_000
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_UNTIL = re.compile(r";?UNTIL=(?P<day>\d{8})(?:T(?P<clock>\d{6})(?P<utc>Z)?)?")
_RULE = re.compile(r"[A-Z]+=[A-Z0-9,+-]+(;[A-Z]+=[A-Z0-9,+-]+)*")
_CYCLE = 400  # years, after which dates fall on the same weekdays


def parse_cron(text: str) -> str:
    """An expression of five fields, or of six with the seconds first."""
    from cronsim import CronSim, CronSimError

    tidy = " ".join(text.split())
    tidy = _MACROS.get(tidy.lower(), tidy)
    try:
        CronSim(tidy, datetime(2000, 1, 1))
    except (CronSimError, ValueError) as error:
        raise InputError(
            f"{text[:100]!r} is no cron expression ({str(error).lower()}). Write minute, hour, "
            'day, month and weekday in quotes, like "0 9 1 * *".'
        ) from None
    return tidy


def parse_rrule(text: str) -> str:
    """A rule such as `FREQ=MONTHLY;BYDAY=2TU`. One that could take hours to follow is refused."""
    rule = "".join(text.upper().split()).removeprefix("RRULE:").strip(";")
    if re.search(r"FREQ=(SECONDLY|MINUTELY)|INTERVAL=(-|\+?0+\b)", rule) or (
        "FREQ=HOURLY" in rule and "BYSETPOS" in rule
    ):
        raise InputError(f"{text[:100]!r} has steps of under an hour. Use `every` or `cron`.")
    try:
        if not _RULE.fullmatch(rule):
            raise ValueError("it has no parts such as FREQ=WEEKLY")
        _without_end(rule, datetime(2000, 1, 1))
        last_moment(rule)
    except (ValueError, TypeError, KeyError):
        cause = "it has no FREQ" if "FREQ=" not in rule else "a part is unknown or out of range"
        raise InputError(
            f'{text[:100]!r} is no rule ({cause}). Write it like "FREQ=MONTHLY;BYDAY=2TU".'
        ) from None
    return rule


def rrule_parts(rule: str) -> dict[str, str]:
    """The parts of a parsed rule, without an interval of 1, which says nothing."""
    return dict(part.split("=") for part in rule.split(";") if part != "INTERVAL=1")


def rrule_text(parts: dict[str, str]) -> str:
    return ";".join(f"{key}={value}" for key, value in parts.items())


@lru_cache(maxsize=4096)
def cron_times(cron: str, timezone: str | None, calendar: Calendar) -> list[int]:
    from cronsim import CronSim

    before = calendar.moment(0, timezone).replace(tzinfo=None) - timedelta(seconds=1)
    return _times(CronSim(cron, before), timezone, calendar, calendar.at(calendar.days))


@lru_cache(maxsize=4096)
def rrule_times(rule: str, first: int, timezone: str | None, calendar: Calendar) -> list[int]:
    """The rule counts from `first`, which is among its times only if it fits."""
    end = calendar.at(calendar.days)
    if last := last_moment(rule):
        end = min(end, calendar.time_of(last, timezone) + 1)
    if first >= end:
        return []
    anchor, limit = (calendar.moment(time, timezone).replace(tzinfo=None) for time in (first, end))
    moments = rrule_moments(rule, anchor, limit + timedelta(days=1))
    return _times(moments, timezone, calendar, end)


def rrule_moments(rule: str, first: datetime, last: datetime) -> Iterator[datetime]:
    """Yield the times on the clock from `first` to `last`. The rule's UNTIL is not heeded."""
    # dateutil looks for the next time until the year 9999. Moved up close to that year, a rule
    # that never fires again ends in a moment.
    shift = (MAXYEAR - last.year - 1) // _CYCLE * _CYCLE
    if first.year > 1928 and last.year < 2100:  # between two centuries' ends, 28 years repeat too
        back = -((1999 - last.year) // 28) * 28
        shift = 8000 - back if first.year - back > 1900 else shift
    moved, parts = first.replace(year=first.year + shift), rrule_parts(rule)
    try:
        times = _hourly(parts, moved) if parts["FREQ"] == "HOURLY" else _without_end(rule, moved)
        for count, time in enumerate(times):
            if time.year - shift > last.year or (time := time.replace(time.year - shift)) > last:
                return
            if count >= MAX_FIRINGS:
                raise _too_many()
            yield time
    except InputError:
        raise
    except (ValueError, IndexError):
        raise InputError(f"{rule[:100]!r} has parts that never fit together. Correct it.") from None


def _hourly(parts: dict[str, str], first: datetime) -> Iterable[datetime]:
    """dateutil would list an hour's minutes and seconds anew on each day that it passes over."""
    minutes = sorted(set(map(int, parts.pop("BYMINUTE", str(first.minute)).split(","))))
    seconds = sorted(set(map(int, parts.pop("BYSECOND", str(first.second)).split(","))))
    count = int(parts.pop("COUNT")) if "COUNT" in parts else None
    hours = _without_end(rrule_text(parts), first.replace(minute=0, second=0))
    times = (hour.replace(minute=m, second=s) for hour in hours for m in minutes for s in seconds)
    return islice((time for time in times if time >= first), count)


def _too_many() -> InputError:
    return InputError(
        f"fires more than the limit of {MAX_FIRINGS:,} times. Use fewer days or times."
    )


def _without_end(rule: str, first: datetime) -> Iterable[datetime]:
    from dateutil.rrule import rrulestr

    parts = rrule_parts(_UNTIL.sub("", rule).strip(";"))
    days = parts.get("BYDAY", "").split(",")
    if not all(day.isalpha() for day in days):  # dateutil takes 1MO,FR for a day that is both
        in_a_year = parts.get("FREQ") == "YEARLY" and "BYMONTH" not in parts
        weeks = range(1, 54 if in_a_year else 6)
        days = [",".join(f"{n}{day}" for n in weeks) if day.isalpha() else day for day in days]
        parts |= {"BYDAY": ",".join(days)} if "BYDAY" in parts else {}
    return rrulestr(rrule_text(parts), dtstart=first)


def last_moment(rule: str) -> datetime | None:
    """Its UNTIL, which is included. A bare date is included whole."""
    if not (until := _UNTIL.search(rule)):
        return None
    day = min(until["day"], "90000101")  # some programs write the last day that there is
    return datetime.fromisoformat(f"{day}T{until['clock'] or 235959}{until['utc'] or ''}")


def _times(
    moments: Iterator[datetime], timezone: str | None, calendar: Calendar, end: int
) -> list[int]:
    """Those from day 1 up to `end`. Several in an hour that the night skips become one."""
    found: dict[int, None] = {}
    for count, moment in enumerate(moments):
        if (time := calendar.time_of(moment, timezone)) >= end:
            break
        if count >= MAX_FIRINGS:
            raise _too_many()
        if time >= 0:
            found[time] = None
    return list(found)
