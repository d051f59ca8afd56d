"""Time as people write it. Inside, it is whole seconds from Monday 00:00 of day 1."""

import re
from functools import lru_cache

from pmsim.basics.errors import InputError

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
NEVER = 2**30 - 1  # past any time plus two durations, and still one of Python's fast integers
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVERY_DAY = tuple(range(7))
MAX_DAYS = 3660

_LONGEST = 4000 * DAY
_UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w week weeks",
    }.items()
    for name in names.split()
}
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,9})?) ?([a-z]+) ?")
_CLOCK = re.compile(
    r"(?P<hours>\d{1,2})(?::(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = re.compile(r"[\dm](?: ?z| ?[+-]\d\d:?\d\d| ?(?:utc|gmt)\S*| [a-z]{1,3}t| \w+/\w+)$")
_DAY_AND_CLOCK = re.compile(
    r"(?:(?:[a-z]+ \()?d(?:ay)? ?(?P<day>\d{1,5})\)?"  # d9, day 9, tuesday (day 9)
    r"|(?P<weekday>[a-z]+)\.?)"  # tue, tue., tuesday
    r",? (?:at )?(?P<clock>.+)"
)


def _tidy(text: str) -> str:
    return " ".join(text[:200].lower().split())


def _refuse_zone(text: str) -> None:
    if _ZONE.search(_tidy(text)):
        raise InputError(f"{text!r} has a time zone. pmsim has none: write the local time alone.")


def parse_duration(text: str) -> int:
    """Seconds in `90s`, `30 min` or `1h30m`. A bare number is refused as ambiguous."""
    tidy = _tidy(text)
    if re.fullmatch(r"\d+(\.\d+)?", tidy):
        raise InputError(f"{text!r} has no unit, so it is ambiguous. Write {tidy}s or {tidy}m.")
    parts = _AMOUNT.findall(tidy)
    if not parts or _AMOUNT.sub("", tidy) or any(unit not in _UNITS for _, unit in parts):
        raise InputError(f"{text[:100]!r} is not a duration. Write it like 90s, 30m or 1h30m.")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if abs(seconds - round(seconds)) > 1e-6 or seconds > _LONGEST:
        raise InputError(f"{text!r} is out of range. Use whole seconds, up to 4000d.")
    return round(seconds)


@lru_cache(maxsize=2048)
def parse_clock(text: str) -> int:
    """Seconds since midnight in `09:00`, `9:00 pm` or `07:30:15`. `24:00` ends the day."""
    _refuse_zone(text)
    match = _CLOCK.fullmatch(_tidy(text))
    if match and (match["minutes"] or match["half"]):
        hours = int(match["hours"])
        minutes, seconds = int(match["minutes"] or 0), int(match["seconds"] or 0)
        fits = minutes < 60 and seconds < 60
        if match["half"]:
            fits = fits and 1 <= hours <= 12
            hours %= 12
            if match["half"] == "p":
                hours += 12
        total = hours * HOUR + minutes * MINUTE + seconds
        if fits and total <= DAY:
            return total
    raise InputError(f"{text[:100]!r} is not a time of day. Write it like 09:00 or 9:00 pm.")


def parse_weekday(text: str) -> int:
    """0 for `Mon` or `monday`, up to 6."""
    tidy = _tidy(text)
    for number, name in enumerate(WEEKDAYS):
        if len(tidy) >= 3 and name.lower().startswith(tidy):
            return number
    raise InputError(f"{text[:100]!r} is not a weekday. Write Mon, Tue, Wed, Thu, Fri, Sat or Sun.")


def parse_time(text: str) -> int:
    """Seconds from the start in `Mon 21:00` (the first week) or `d9 07:30:15`."""
    tidy = _tidy(text)
    match = _DAY_AND_CLOCK.fullmatch(tidy)
    if match and (match["weekday"] or 0 < int(match["day"]) <= _LONGEST // DAY):
        day = parse_weekday(match["weekday"]) if match["weekday"] else int(match["day"]) - 1
        return day * DAY + parse_clock(match["clock"])
    _refuse_zone(text)
    cause = "names no day" if _CLOCK.fullmatch(tidy) else "is not a time"
    raise InputError(f"{text[:100]!r} {cause}. Write it like Mon 21:00, or d9 07:30 for day 9.")


def parse_hours(text: str) -> tuple[int, int]:
    """Start and end of `08:00-22:00`. Past midnight, as in `22:00-07:00`, the end exceeds a day."""
    parts = re.split(r"\s*(?:-|\u2013|\bto\b)\s*", text[:200].strip())
    if len(parts) != 2:
        raise InputError(f"{text[:100]!r} is not a span of hours. Write it like 08:00-22:00.")
    start, end = parse_clock(parts[0]) % DAY, parse_clock(parts[1])
    if start == end:
        raise InputError(f"{text!r} is empty or a whole day. For a whole day write 00:00-24:00.")
    if end < start:
        end += DAY
    return start, end


def within(hours: tuple[int, int], time: int) -> bool:
    """Whether `time` falls in the daily span `hours`, end excluded."""
    start, end = hours
    return (time - start) % DAY < end - start


def next_midnight(time: int) -> int:
    return (time // DAY + 1) * DAY


def format_duration(seconds: int) -> str:
    parts = ""
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1)):
        amount, seconds = divmod(seconds, size)
        if amount:
            parts += f"{amount}{unit}"
    return parts or "0s"


def format_clock(time: int) -> str:
    minutes, seconds = divmod(time % DAY, MINUTE)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


def format_time(time: int) -> str:
    day = time // DAY
    name = WEEKDAYS[day][:3] if day < 7 else f"d{day + 1}"
    return f"{name} {format_clock(time)}"


def format_hours(hours: tuple[int, int]) -> str:
    start, end = hours
    until = "24:00" if end == DAY else format_clock(end)
    return f"{format_clock(start)}-{until}"


def say_day(time: int) -> str:
    """`Tuesday`, or after the first week `Tuesday (day 9)`."""
    day = time // DAY
    return WEEKDAYS[day] if day < 7 else f"{WEEKDAYS[day % 7]} (day {day + 1})"


def say_time(time: int) -> str:
    """The form for prose, which `parse_time` reads too: `Tuesday at 14:05`."""
    return f"{say_day(time)} at {format_clock(time)}"
