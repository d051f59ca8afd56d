"""The `host` of a workload file: the spans in which it is busy or down."""

from collections.abc import Iterator, Mapping

from attrs import evolve

from pmsim.clock.calendar import Calendar
from pmsim.triggers.trigger import firings
from pmsim.util.documents import Section
from pmsim.util.durations import parse_duration
from pmsim.workload.calendar_keys import parse_at, read_recurrence
from pmsim.workload.model import MAX_EVENTS, Host
from pmsim.workload.rates import RATE_KEYS, Rates

_Span = tuple[int, int]


def read_host(section: Section, calendar: Calendar, rates: Rates, end: int) -> Host:
    def spans(key: str) -> Iterator[_Span]:
        for item in section.items(key):
            if isinstance(item, Mapping):
                entry = Section(item, section.at(key))
                entry.only("for", "at", "daily", "every", "cron", "rrule", "except", *RATE_KEYS)
                length = entry.get("for", parse_duration)
                starts = _drawn(entry, rates) if "rate" in entry else _timed(entry, calendar, end)
                yield from ((at, at + length) for at in starts)
            else:
                yield _span(section, key, item, calendar)

    section.only("busy", "down")
    return Host(busy=tuple(spans("busy")), down=tuple(spans("down")))


def _span(section: Section, key: str, item: object, calendar: Calendar) -> _Span:
    ends = Section({key: item}, section.where).values(key, calendar.parse)
    if len(ends) != 2 or not max(0, ends[0]) < ends[1]:
        raise section.error(
            "a span is a start and a later end, as in [[Mon 09:00, Mon 09:30]]. Correct it.", key
        )
    return max(0, ends[0]), ends[1]


def _drawn(entry: Section, rates: Rates) -> list[int]:
    for key in entry.others("for", *RATE_KEYS):
        raise entry.error(f"has both `rate` and `{key}`. Keep one.")
    return rates.draw(entry)


def _timed(entry: Section, calendar: Calendar, end: int) -> list[int]:
    """A span recurs as an intention does."""
    if "within" in entry or not ("at" in entry or "cron" in entry):
        raise entry.error("says not when. Give `rate` and any `within`, or else `at` or `cron`.")
    rule = read_recurrence(entry, calendar)
    trigger = evolve(rule, at=entry.get("at", lambda text: parse_at(text, rule), rule.at))
    if len(starts := list(firings(trigger, end, most=MAX_EVENTS + 1))) > MAX_EVENTS:
        raise entry.error(f"recurs over the limit of {MAX_EVENTS:,} times. Make it rarer.")
    return starts
