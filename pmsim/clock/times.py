"""Times of day and weekdays, as people write them. Inside, they are whole seconds."""

import re
from functools import lru_cache
from typing import Annotated

from pmsim.util.durations import DAY, HOUR, MINUTE, tidied
from pmsim.util.errors import InputError, refuse_guess
from pmsim.util.options import Codec

NEVER = 2**30 - 1  # past any time plus two durations, and still one of Python's fast integers
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVERY_DAY = tuple(range(7))
MAX_DAYS = 3660

_HALF_DAY = 12 * HOUR
CLOCK_TIME = re.compile(
    r"(?P<hours>\d{1,2})(?::(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = re.compile(r"[\dm](?: ?z| ?[+-]\d\d:?\d\d| ?(?:utc|gmt)\S*| [a-z]{1,3}t| \w+/\w+)$")


def refuse_zone(text: str) -> None:
    if _ZONE.search(tidied(text)):
        raise InputError(f"{text!r} has a time zone. Write the local time alone.")


@lru_cache(maxsize=2048)
def parse_clock(text: str) -> int:
    """Seconds since midnight in `09:00`, `9:00 pm` or `07:30:15`. `24:00` ends the day."""
    refuse_zone(text)
    match = CLOCK_TIME.fullmatch(tidied(text))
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


def _stands_for(word: str, weekday: str) -> bool:
    return len(word) >= 3 and weekday.lower().startswith(word)


def parse_weekday(text: str) -> int:
    """0 for `Mon` or `monday`, up to 6."""
    tidy = tidied(text)
    for number, name in enumerate(WEEKDAYS):
        if _stands_for(tidy, name):
            return number
    raise InputError(f"{text[:100]!r} is not a weekday. Write Mon, Tue, Wed, Thu, Fri, Sat or Sun.")


def parse_weekdays(text: str) -> list[int]:
    """`Wed`, `Mon-Fri`, or several of these with commas."""
    days = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        start = parse_weekday(first)
        count = (parse_weekday(last or first) - start) % 7 + 1
        days += [(start + offset) % 7 for offset in range(count)]
    return days


def is_weekday(word: str) -> bool:
    return any(_stands_for(word, name) for name in WEEKDAYS)


def parse_hours(text: str) -> tuple[int, int]:
    """Start and end of `08:00-22:00`. Past midnight, as in `22:00-07:00`, the end exceeds a day.

    If only one end says am or pm, the span is the shorter one: `7-9 pm`, `11:00-1:00 pm`.
    """
    parts = re.split(r"\s*(?:-|\u2013|\bto\b)\s*", text[:200].strip(), flags=re.I)
    if len(parts) != 2:
        raise InputError(f"{text[:100]!r} is not a span of hours. Write it like 08:00-22:00.")
    first, last = parts
    spans = [
        _span(start, end) for start in _readings(first, last) for end in _readings(last, first)
    ]
    if not (spans := [(start, end) for start, end in spans if start != end]):
        raise InputError(f"{text!r} is empty or a whole day. For a whole day write 00:00-24:00.")
    start, end = min(spans, key=lambda span: span[1] - span[0])
    if end - start > _HALF_DAY and _may_lack_pm(first, last):
        shorter = (start + _HALF_DAY, end) if _says_half(last) else (start, end - _HALF_DAY)
        refuse_guess(
            f"{text!r} may mean {format_hours((start, end))} or {format_hours(_span(*shorter))}. "
            "Write one of those."
        )
    return start, end


def _span(start: int, end: int) -> tuple[int, int]:
    start %= DAY
    return start, end + DAY if end < start else end


def _bare_hour(text: str) -> str | None:
    """The hour as written, if it is from 1 to 12 and has neither am nor pm."""
    match = CLOCK_TIME.fullmatch(tidied(text))
    bare = match and not match["half"] and 1 <= int(match["hours"]) <= 12
    return match["hours"] if match and bare else None


def _says_half(text: str) -> bool:
    match = CLOCK_TIME.fullmatch(tidied(text))
    return bool(match and match["half"])


def _readings(text: str, other_end: str) -> list[int]:
    """What one end of a span may mean. A leading zero marks the 24-hour clock."""
    hour = _bare_hour(text)
    if hour and not hour.startswith("0") and _says_half(other_end):
        return [parse_clock(f"{text} am"), parse_clock(f"{text} pm")]
    return [parse_clock(text)]


def _may_lack_pm(first: str, last: str) -> bool:
    """Whether a long span may be meant as a short one, as `07:00-09:00 pm` and `9:00-5:00` may."""
    opening, closing = _bare_hour(first), _bare_hour(last)
    if opening and closing:
        return len(closing) == 1
    return bool((opening and _says_half(last)) or (closing and _says_half(first)))


def format_clock(time: int) -> str:
    minutes, seconds = divmod(time % DAY, MINUTE)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


def format_time_of_day(seconds: int) -> str:
    """As `format_clock`, but the end of a day is `24:00`."""
    return "24:00" if seconds == DAY else format_clock(seconds)


def format_weekdays(days: tuple[int, ...]) -> str:
    """`Mon-Fri`, or `Mon,Wed` where there is a gap."""
    names = [WEEKDAYS[day][:3] for day in days]
    is_a_run = len(days) > 1 and days[-1] - days[0] == len(days) - 1
    return f"{names[0]}-{names[-1]}" if is_a_run else ",".join(names)


def format_hours(hours: tuple[int, int]) -> str:
    start, end = hours
    return f"{format_clock(start)}-{format_time_of_day(end)}"


Hours = Annotated[tuple[int, int], Codec("hours", parse_hours, format_hours)]
"""The type of an option such as `08:00-22:00`."""
