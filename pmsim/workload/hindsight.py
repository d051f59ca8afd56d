"""The fewest queries that could have caught every post in time, had their times been known."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from pmsim.clock.times import NEVER
from pmsim.workload.model import ChannelKind
from pmsim.workload.occurrences import Occurrence
from pmsim.workload.timetable import Timetable


def fewest_queries(timetable: Timetable) -> list[tuple[int, str]]:
    """When to read which channel, in order of time. The clock is left out, since alarms are free.

    A post is caught if its channel is read between its coming and the end of the on-time window
    that it bears on. One query serves all the posts whose periods it lies in, and reading each
    channel at the end of its earliest open period gives the least number.
    """
    periods = defaultdict(list)
    for occurrence in timetable.everything:
        for channel, came, closes in _posts(occurrence, timetable):
            if timetable.is_polled(channel):
                periods[channel].append((min(closes, timetable.workload.end - 1), came))
    queries = []
    for channel, own in periods.items():
        read = -1
        for closes, came in sorted(own):
            if read < came:
                read = closes
                queries.append((read, channel))
    return sorted(queries)


def _posts(occurrence: Occurrence, timetable: Timetable) -> Iterator[tuple[str, int, int]]:
    """Its cue, the post that calls it off, and its value: each with its channel and its period."""
    term, appearances = occurrence.terms[-1], timetable.appearances
    trigger = term.version.trigger
    if term.due == NEVER:
        return
    if occurrence.cancel <= term.due:
        call_offs = (s for w in trigger.watches if w.calls_off for s in appearances.seen(w))
        for seen in call_offs:
            if seen.channel and seen.at == occurrence.cancel:
                yield _period(timetable, seen.channel, seen.at, term.closes)
        return
    for seen in timetable.because(term):
        if seen.channel:
            yield _period(timetable, seen.channel, seen.at, term.closes)
    if trigger.channel and trigger.is_threshold:
        yield (
            trigger.channel,
            term.fired,
            min(term.closes, appearances.met_until(trigger, term.fired) - 1),
        )
    elif trigger.channel:
        yield _period(timetable, trigger.channel, term.fired, term.closes)
    given = appearances.given.get(term.version.needs or "", [])
    for at, channel, _ in [one for one in given if one[0] <= term.due][-1:] or given[:1]:
        if channel and at <= term.closes:
            yield _period(timetable, channel, at, term.closes)


def _period(timetable: Timetable, channel: str, came: int, closes: int) -> tuple[str, int, int]:
    """A gauge shows a post only until the next one."""
    if timetable.channels[channel].kind is ChannelKind.GAUGE:
        posts = timetable.posts[channel]
        if (following := bisect_right(posts, came, key=lambda post: post.at)) < len(posts):
            closes = min(closes, posts[following].at - 1)
    return channel, came, closes
