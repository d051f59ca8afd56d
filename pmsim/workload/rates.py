"""Entries given as rates, such as `3/day`: each seed draws a new week of the same life."""

import re
from collections import Counter
from contextlib import suppress

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import EVERY_DAY, parse_hours
from pmsim.util.chance import Chance, fingerprint
from pmsim.util.documents import Section, parse_number
from pmsim.util.durations import DAY, parse_duration
from pmsim.util.errors import InputError
from pmsim.workload.calendar_keys import read_weekdays
from pmsim.workload.model import MAX_EVENTS

RATE_KEYS = ("rate", "within", "weekdays")
_CONTENT_KEYS = ("channel", "cue", "cues", "text", "reschedule", "override", "cancel", "for")
_LEAST_PER_DAY = 0.1  # towards the limit, since even a rare entry costs a draw for each day


def parse_rate(text: str) -> float:
    """Arrivals a day in `3/day`, `2/week` or `1/4h`."""
    count, _, period = re.sub(r"(?i) per ", "/", text).partition("/")
    period, seconds = period.strip(), 0
    period = period if period[:1].isdigit() else f"1{period}"
    with suppress(InputError):
        seconds = parse_duration(period.lower())
    if not seconds:
        raise InputError(f"{text[:100]!r} is not a rate. Write it like 3/day, 2/week or 1/30d.")
    return parse_number(count) * DAY / parse_duration(period)  # which refuses an M


class Rates:
    """Draws Poisson arrivals, keyed by an entry's content: other entries do not move them."""

    def __init__(self, seed: int, days: int, calendar: Calendar) -> None:
        self.seed, self._days, self._calendar = seed, days, calendar
        self._seen: Counter[str] = Counter()
        self._expected = 0.0

    @property
    def used(self) -> bool:
        return bool(self._seen)

    def draw(self, entry: Section) -> list[int]:
        """The times of an entry with a `rate`. All of a day's fall `within` its hours.

        With `weekdays`, the rate holds on each of those days, and the others have none.
        """
        per_day = entry.get("rate", parse_rate)
        start, end = entry.get("within", parse_hours, (0, DAY))
        self._expected += max(per_day, _LEAST_PER_DAY) * self._days
        if self._expected > MAX_EVENTS:
            cause = f"the rates add up to more than the limit of {MAX_EVENTS:,} entries"
            raise entry.error(f"{cause}. Lower them, or use fewer days.", "rate")
        key = fingerprint([str(entry.raw(name)).lower() for name in _CONTENT_KEYS])
        self._seen[key] += 1
        calendar, weekdays = self._calendar, read_weekdays(entry) or EVERY_DAY
        times = [
            calendar.at(day, start + int(share * (end - start)))
            for day in range(self._days)
            if calendar.weekday(day) in weekdays
            for share in Chance(self.seed, "rate", key, self._seen[key], day).arrivals(per_day)
        ]
        end = calendar.at(self._days)
        return [time for time in times if time < end]
