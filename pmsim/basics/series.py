"""The times of a cron expression or of an iCalendar rule, as far as a calendar's last day."""

import re
from collections.abc import Iterable, Iterator
from datetime import MAXYEAR, datetime, timedelta
from functools import lru_cache

from pmsim.basics.calendar import Calendar
from pmsim.basics.errors import InputError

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
        _last_moment(rule)
    except (ValueError, TypeError, KeyError) as error:
        cause = "it has no FREQ" if "FREQ=" not in rule else error
        raise InputError(
            f'{text[:100]!r} is no rule ({cause}). Write it like "FREQ=MONTHLY;BYDAY=2TU".'
        ) from None
    return rule


def rrule_parts(rule: str) -> dict[str, str]:
    """The parts of a parsed rule, without an interval of 1, which says nothing."""
    return dict(part.split("=") for part in rule.split(";") if part != "INTERVAL=1")


@lru_cache(maxsize=4096)
def cron_times(cron: str, timezone: str | None, calendar: Calendar) -> list[int]:
    from cronsim import CronSim

    before = calendar.moment(0, timezone).replace(tzinfo=None) - timedelta(seconds=1)
    return _times(CronSim(cron, before), timezone, calendar, calendar.at(calendar.days))


@lru_cache(maxsize=4096)
def rrule_times(rule: str, first: int, timezone: str | None, calendar: Calendar) -> list[int]:
    """The rule counts from `first`, which is among its times only if it fits."""
    end = calendar.at(calendar.days)
    if last := _last_moment(rule):
        end = min(end, calendar.time_of(last, timezone) + 1)
    # dateutil looks for the next time until the year 9999. Moved up close to that year, a rule
    # that never fires again ends in a moment.
    shift = (MAXYEAR - calendar.date_of(calendar.days).year - 1) // _CYCLE * _CYCLE
    anchor = calendar.moment(first, timezone).replace(tzinfo=None)
    if first >= end:
        return []
    try:
        moved = _without_end(rule, anchor.replace(year=anchor.year + shift))
        moments = (moment.replace(year=moment.year - shift) for moment in moved)
        return _times(moments, timezone, calendar, end)
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        raise InputError(f"{rule[:100]!r} cannot be followed ({error}). Correct it.") from None


def _without_end(rule: str, first: datetime) -> Iterable[datetime]:
    from dateutil.rrule import rrulestr

    return rrulestr(_UNTIL.sub("", rule).strip(";"), dtstart=first)


def _last_moment(rule: str) -> datetime | None:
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
            raise InputError(
                f"fires more than the limit of {MAX_FIRINGS:,} times. Use fewer days or times."
            )
        if time >= 0:
            found[time] = None
    return list(found)
