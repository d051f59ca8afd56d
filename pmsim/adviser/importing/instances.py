"""The instances of a series, with those that were moved, changed or removed."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

from pmsim.adviser.importing.events import Event
from pmsim.clock.calendar import Calendar
from pmsim.clock.series import last_moment, rrule_moments

_FURTHEST_ALARM = timedelta(days=400)


def instances(
    main: Event | None, changes: Sequence[Event], calendar: Calendar
) -> Iterator[tuple[Event, datetime]]:
    """Yield each start from which a reminder may fall in the run, with the event that it is of."""
    if main is None:
        yield from ((change, change.start) for change in changes)
        return
    spans = [abs(ring.after) for event in (main, *changes) for ring in event.rings]
    reach = min(max(spans, default=timedelta()), _FURTHEST_ALARM) + timedelta(days=2)
    ranges = sorted(
        (_start_on(main, c.replaces), n)
        for n, c in enumerate(changes)
        if c.and_later and c.replaces
    )
    reach += max((abs(changes[n].start - since) for since, n in ranges), default=timedelta())
    first, last = calendar.moment(0) - reach, calendar.moment(calendar.at(calendar.days)) + reach

    starts = {main.start, *(_start_on(main, added) for added in main.rdates)}
    starts.update(start for rule in main.rules for start in _of_rule(rule, main, first, last))
    starts -= {start for rule in main.exrules for start in _of_rule(rule, main, first, last)}
    known: set[date] = {*starts, *(start.date() for start in starts)}
    gone = set(main.exdates)
    for change in changes:
        replaced = change.replaces or change.start
        if isinstance(replaced, datetime) and replaced not in known and replaced.time() == time():
            replaced = replaced.date()  # Exchange names an instance by its midnight
        is_no_more = replaced not in known and first <= _start_on(main, replaced) <= last
        if replaced not in main.exdates and not (is_no_more and change.sequence < main.sequence):
            yield change, change.start
        gone.add(replaced)
    for start in sorted(starts):
        if start in gone or start.date() in gone:
            continue
        if earlier := [(since, changes[n]) for since, n in ranges if since < start]:
            since, change = earlier[-1]
            yield change, start + (change.start.astimezone(start.tzinfo) - since)
        else:
            yield main, start


def _start_on(main: Event, when: date) -> datetime:
    """A bare date stands for the series' usual time on that day."""
    if isinstance(when, datetime):
        return when.astimezone(main.start.tzinfo)
    return datetime.combine(when, main.start.timetz())


def _of_rule(rule: str, main: Event, first: datetime, last: datetime) -> Iterator[datetime]:
    zone = main.start.tzinfo
    since, limit = (one.astimezone(zone).replace(tzinfo=None) for one in (first, last))
    if until := last_moment(rule):
        limit = min(limit, until.astimezone(zone).replace(tzinfo=None) if until.tzinfo else until)
    anchor = main.start.replace(tzinfo=None)
    if max(anchor, since) <= limit:
        moments = rrule_moments(rule, anchor, limit)
        yield from (moment.replace(tzinfo=zone) for moment in moments if moment >= since)
