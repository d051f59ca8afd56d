"""The calendar of a run: which day a time falls on, what the clock shows, and how both are written.

A time is the seconds that have elapsed since 00:00 of day 1. A wall time is the same as the clock
counts it, so the two differ by an hour once daylight saving has begun or ended. Days count from 0.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache, cached_property, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from attrs import frozen

from pmsim.clock import times
from pmsim.clock.times import CLOCK_TIME, WEEKDAYS, format_clock, parse_clock
from pmsim.util.durations import DAY, tidied
from pmsim.util.errors import InputError, refuse_guess

YEARS = range(1900, 2200)
_LAST_DAY = 4000
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DATE = r"(?P<date>\d{4}-\d\d?-\d\d?)"
_DATE_AND_CLOCK = re.compile(
    rf"(?:(?P<name>[a-z]+)\.?,? )?{_DATE}(?:t|,? (?:at )?)(?P<clock>.+?)(?:[.,]\d+)?"
    r" ?(?P<offset>z|utc|[+-]\d\d(?::?\d\d)?)?"
)
_DAY_AND_CLOCK = re.compile(
    r"(?:(?:(?P<name>[^()]+) \()?d(?:ay)? ?(?P<day>\d{1,5})\)?"  # d9, day 9, tuesday (day 9)
    r"|(?P<weekday>[a-z]+)\.?)"  # tue, tue., tuesday
    r",? (?:at )?(?P<clock>.+)"
)
_NAME_AND_CLOCK = re.compile(rf"(?P<name>.+?),? (?:at )?(?P<clock>{CLOCK_TIME.pattern})")


def parse_date(text: str) -> date:
    try:
        found = datetime.strptime(tidied(text), "%Y-%m-%d").date()
    except ValueError:
        raise InputError(
            f"{text[:100]!r} is not a date. Write year, month and day, like 2027-03-01."
        ) from None
    if found.year not in YEARS:
        raise InputError(f"{text!r} is out of range. Use a year from 1900 to 2199.")
    return found


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def parse_zone(text: str) -> str:
    """The standard spelling of a time zone's name."""
    if name := _zones().get(tidied(text).replace(" ", "_")):
        return name
    city = f"/{tidied(text).replace(' ', '_')}"
    near = [name for folded, name in _zones().items() if folded.endswith(city)]
    hint = f"Did you mean {near[0]!r}? " if near else ""
    raise InputError(f"unknown time zone {text[:100]!r}. {hint}Write it like Europe/Berlin or UTC.")


def _moment(stamp: int, zone: tzinfo) -> datetime:
    """Unlike `fromtimestamp`, this reaches back before 1970 on Windows too."""
    return (_UNIX_EPOCH + timedelta(seconds=stamp)).astimezone(zone)


@lru_cache(maxsize=4096)
def _timestamp(wall: datetime, zone: tzinfo) -> int:
    """A time that the night repeats is its first passing. One that it skips is the jump."""
    first, second = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    if first <= second:
        return first
    gap = range(second, first)

    def has_jumped(stamp: int) -> bool:
        return _moment(stamp, zone).replace(tzinfo=None) >= wall

    return second + bisect_left(gap, True, key=has_jumped)


@frozen(kw_only=True, cache_hash=True)
class Calendar:
    """With no `start`, day 1 is a Monday that has no date, and every day has 24 hours."""

    start: date | None = None
    timezone: str | None = None
    days: int = 0  # with `start`: how far rules such as cron's are followed
    names: tuple[str, ...] = ()  # without `start`: what agents hear the days called

    def day(self, time: int) -> int:
        return (self.wall(time) if self.timezone else time) // DAY

    def clock(self, time: int) -> int:
        """The time of day that the clock shows, in seconds."""
        return self.wall(time) % DAY

    def weekday(self, day: int) -> int:
        """0 is Monday."""
        return (day + self.start.weekday() if self.start else day) % 7

    def at(self, day: int, clock: int = 0) -> int:
        """When the clock shows `clock` on that day. A `clock` past 24:00 is on the next."""
        if self.timezone:
            return self.time_of(self._first_midnight + timedelta(day, clock))
        return day * DAY + clock

    def midnight(self, time: int) -> int:
        """The start of the day that `time` is on."""
        return self.at(self.day(time))

    def next_midnight(self, time: int) -> int:
        return self.at(self.day(time) + 1)

    def within(self, hours: tuple[int, int], time: int) -> bool:
        """Whether `time` falls in the daily span `hours`, end excluded."""
        start, end = hours
        return (self.wall(time) - start) % DAY < end - start

    def wall(self, time: int) -> int:
        if not self.timezone:
            return time
        shift = _shift_all_day(self, time // DAY)
        return time + (self._shift(time) if shift is None else shift)

    def _shift(self, time: int) -> int:
        """By how much the clock is ahead of the seconds that have elapsed."""
        shown = self.moment(time).replace(tzinfo=None) - self._first_midnight
        return int(shown.total_seconds()) - time

    def unnamed(self) -> "Calendar":
        """Files and logs count from Monday, whatever the days are called."""
        return PLAIN if self.names else self

    def date_of(self, day: int) -> date:
        return (self._first_midnight + timedelta(day)).date()

    def moment(self, time: int, timezone: str | None = None) -> datetime:
        """A time as a date and a clock, here or in another zone. It needs `start`."""
        return _moment(self._epoch + time, self._zone(timezone))

    def time_of(self, moment: datetime, timezone: str | None = None) -> int:
        """The reverse of `moment`. One that has no zone of its own is taken to be local."""
        if moment.tzinfo:
            return int(moment.timestamp()) - self._epoch
        return _timestamp(moment, self._zone(timezone)) - self._epoch

    def _zone(self, timezone: str | None) -> tzinfo:
        name = timezone or self.timezone
        return ZoneInfo(name) if name else UTC

    @cached_property
    def _first_midnight(self) -> datetime:
        assert self.start
        return datetime.combine(self.start, datetime.min.time())

    @cached_property
    def _epoch(self) -> int:
        return _timestamp(self._first_midnight, self._zone(None))

    def parse(self, text: str, timezone: str | None = None) -> int:
        """The time in `Mon 21:00` (the first Monday), `d9 07:30:15` or `2027-03-11 13:15`.

        Where days have names of their own, one of those may stand for the day, and comes first.
        """
        tidy = tidied(text)
        if not self.names and (dated := _DATE_AND_CLOCK.fullmatch(tidy)):
            return self._parse_dated(text, dated, timezone)
        day, clock = self._day_and_clock(text, tidy)
        if timezone:
            return self.time_of(self._first_midnight + timedelta(day, clock), timezone)
        return self.at(day, clock)

    def parse_day(self, text: str) -> int:
        """The day in `2027-03-11`, `d9` or `Mon`."""
        try:
            return self.day(self.parse(f"{text} 12:00"))
        except InputError:
            example = self.start or "d9"
            raise InputError(f"{text[:100]!r} is not a day. Write it like {example}.") from None

    def _parse_dated(self, text: str, match: re.Match[str], timezone: str | None) -> int:
        if not self.start:
            raise InputError(
                f"{text[:100]!r} has a date, and the workload has none. Give the workload "
                "`start`, or write it like Mon 21:00."
            )
        midnight = datetime.combine(parse_date(match["date"]), datetime.min.time())
        if times.is_weekday(match["name"] or ""):
            _check_name(text, match["name"], WEEKDAYS[midnight.weekday()], match["date"])
        moment = midnight + timedelta(seconds=parse_clock(match["clock"]))
        if offset := match["offset"]:
            if not self.timezone:
                raise InputError(
                    f"{text[:100]!r} has a time zone, and the workload has none. Give the "
                    "workload `timezone`, or write the local time alone."
                )
            try:
                moment = datetime.fromisoformat(f"{moment}{'Z' if offset.isalpha() else offset}")
            except ValueError:
                raise InputError(f"{offset!r} is no offset. Write it like +01:00.") from None
        if self.day(time := self.time_of(moment, timezone)) >= _LAST_DAY:
            raise InputError(f"{text!r} is over {_LAST_DAY} days after `start`. Leave it out.")
        return time

    def _day_and_clock(self, text: str, tidy: str) -> tuple[int, int]:
        match = _DAY_AND_CLOCK.fullmatch(tidy)
        if self.names and (named := _NAME_AND_CLOCK.fullmatch(tidy)):
            if (day := _day_called(named["name"], self.names)) is not None:
                return day, parse_clock(named["clock"])
            if not (match and match["day"]):
                _check_stranger(text, named["name"], self.names[0])
        if match and match["weekday"]:
            day = (times.parse_weekday(match["weekday"]) - self.weekday(0)) % 7
            return day, parse_clock(match["clock"])
        if match and 0 < int(match["day"]) <= _LAST_DAY:
            day = int(match["day"]) - 1
            if match["name"] and (not self.names or day < len(self.names)):
                own = self.names[day] if self.names else WEEKDAYS[self.weekday(day)]
                _check_name(text, match["name"], own, f"d{day + 1}")
            return day, parse_clock(match["clock"])
        times.refuse_zone(text)
        cause = "names no day" if CLOCK_TIME.fullmatch(tidy) else "is not a time"
        example = f"{self.start} 21:00" if self.start else "Mon 21:00"
        raise InputError(f"{text[:100]!r} {cause}. Write it like {example}, or d9 07:30 for day 9.")

    def format(self, time: int) -> str:
        """The short form: `Tue 14:05`, `d9 14:05` or `2027-03-09 14:05`."""
        day = self.day(time)
        if self.start:
            name = str(self.date_of(day))
        elif self.names:
            name = self.say_day(day)
        else:
            name = WEEKDAYS[day][:3] if day < 7 else f"d{day + 1}"
        return f"{name} {self._format_clock(time)}"

    def say(self, time: int) -> str:
        """The form for prose, which `parse` reads too: `Tuesday at 14:05`."""
        return f"{self.say_day(self.day(time))} at {self._format_clock(time)}"

    def say_day(self, day: int) -> str:
        """`Tuesday`, with any date. A name that comes again has a number: `Tuesday (day 9)`."""
        if self.start:
            return f"{WEEKDAYS[self.weekday(day)]} {self.date_of(day)}"
        if not self.names:
            return WEEKDAYS[day] if day < 7 else f"{WEEKDAYS[day % 7]} (day {day + 1})"
        if not 0 <= day < len(self.names):
            return f"day {day + 1}"
        name = self.names[day]
        return name if self.names.index(name) == day else f"{name} (day {day + 1})"

    def _format_clock(self, time: int) -> str:
        """The second passing of a repeated hour carries its offset, so that it reads back."""
        clock = format_clock(self.wall(time))
        if self.timezone and (moment := self.moment(time)).fold:
            return f"{clock}{moment:%z}"
        return clock


PLAIN = Calendar()


def _day_called(name: str, names: Sequence[str]) -> int | None:
    """The first day of that name. A weekday may be cut short, and `April 1` is `April 01`."""

    def plain(written: str) -> str:
        word = re.sub(r"\b0+(?=\d)", "", tidied(written)).rstrip(".")
        return word[:3] if times.is_weekday(word) else word

    wanted = plain(name)
    return next((day for day, own in enumerate(names) if plain(own) == wanted), None)


def _check_name(text: str, name: str, own: str, day: str) -> None:
    """Refuse a weekday that is not that of the date or the number beside it."""
    if times.is_weekday(name.rstrip(".")) and _day_called(name, [own]) is None:
        refuse_guess(
            f"{text[:100]!r} names two days, since {day} is {own}. Write {day} or "
            f"{name.capitalize()} alone."
        )


def _check_stranger(text: str, name: str, example: str) -> None:
    """Refuse a day that is given neither by its own name nor by its number."""
    message = (
        f"{text[:100]!r} names no day of this run. Write it like {example} 21:00, or d9 07:30."
    )
    if not times.is_weekday(name.rstrip(".")):
        raise InputError(message)
    refuse_guess(message)


@lru_cache(maxsize=4096)
def _shift_all_day(calendar: Calendar, day: int) -> int | None:
    """None if the clock changes within that day. Remembering the others saves a tenth of a run."""
    first, last = calendar._shift(day * DAY), calendar._shift((day + 1) * DAY)
    return first if first == last else None
