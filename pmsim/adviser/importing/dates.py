"""The times in a column of a spreadsheet."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from dateutil import parser

from pmsim.clock.calendar import YEARS
from pmsim.clock.times import parse_clock
from pmsim.util.durations import HOUR
from pmsim.util.errors import InputError

_LOCAL = re.compile(r"(?:[A-Za-z]+,? )?(\d\d?|\d{4})([./-])(\d\d?)\2(\d{4}|\d\d?),? +(\d.*)")
_WITH_A_MONTH = re.compile(
    r"(?=.*\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec))(?=.*\b\d{4}\b)", re.I
)
_HOURS_EAST = {
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}
"""The names of zones that a mail's header may have, but for UTC's."""
_MONTHS = 12


def is_a_time(text: str) -> bool:
    return bool(_LOCAL.fullmatch(text) or _standard(text))


class Dates:
    """Dots have the day first. With slashes, some date in the column must settle the order."""

    def __init__(self, column: Sequence[str]) -> None:
        short = [m for text in column if (m := _LOCAL.fullmatch(text)) and len(m[1]) < 4]
        day_first = any(int(match[1]) > _MONTHS for match in short)
        month_first = any(int(match[3]) > _MONTHS for match in short)
        self._day_first = day_first if day_first != month_first else None

    def parse(self, text: str) -> datetime:
        match = _LOCAL.fullmatch(text)
        moment = _standard(text) or (match and self._local(match))
        if ":" in text and moment and moment.year in YEARS:
            return moment
        raise InputError(
            f"{text[:60]!r} is not a date and a time, or is ambiguous. "
            "Write it like 2027-03-01 09:00."
        )

    def _local(self, match: re.Match[str]) -> datetime | None:
        first, second, third = int(match[1]), int(match[3]), int(match[4])
        year = third if third > 99 else 2000 + third
        if len(match[1]) == 4:
            year, month, day = first, second, third
        elif match[2] == "-" and third <= 99:  # its year may come first or last
            return None
        elif match[2] == "." or self._day_first or first == second:
            day, month = first, second
        elif self._day_first is False:
            month, day = first, second
        else:
            raise InputError(
                f"{match[0][:60]!r} is ambiguous, and the file's other dates do not settle the "
                f"order. Write {year}-{first:02}-{second:02} or {year}-{second:02}-{first:02}."
            )
        with suppress(ValueError):
            return datetime(year, month, day) + timedelta(seconds=parse_clock(match[5]))
        return None


def _standard(text: str) -> datetime | None:
    """An ISO time, or one that names its month, as a mail's header does."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if _WITH_A_MONTH.match(text := text[:100]):
        with suppress(ValueError, KeyError, OverflowError):
            return parser.parse(text.partition("(")[0], tzinfos=_offset)
    return None


def _offset(name: str | None, seconds: int | None) -> int | None:
    """Raise KeyError for a name such as IST, which means several zones."""
    return _HOURS_EAST[name] * HOUR if name and seconds is None else seconds
