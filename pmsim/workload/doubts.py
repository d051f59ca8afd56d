"""Conditions that can be played, and are probably not what was meant."""

from collections.abc import Iterator

from pmsim.protocol import Change
from pmsim.workload.hindsight import fewest_queries
from pmsim.workload.model import ChannelKind, Intention
from pmsim.workload.timetable import Timetable


def doubts_of(timetable: Timetable) -> Iterator[str]:
    workload = timetable.workload
    for intention in workload.intentions:
        if intention.has_conditions:
            for doubt in (*_of_skips(intention, timetable), *_of_channels(intention, timetable)):
                yield f"{intention.id}: {doubt}"
    if workload.query_budget is not None:
        cost = sum(timetable.channels[channel].cost for _, channel in fewest_queries(timetable))
        if cost > workload.query_budget * workload.days:
            yield (
                f"query_budget: even with hindsight, catching every post costs {cost:g} in all, "
                "which is more than the days allow. Raise it."
            )


def _of_skips(intention: Intention, timetable: Timetable) -> Iterator[str]:
    cancels = {one.cancel for one in timetable.occurrences[intention.id]}
    for skip in intention.adjustments:
        if skip.change is Change.SKIP and skip.told not in cancels:
            told = timetable.workload.calendar.format(skip.told)
            yield (
                f"the skip told on {told} does nothing: no occurrence follows, "
                "or the next is off already. Correct `told`."
            )


def _of_channels(intention: Intention, timetable: Timetable) -> Iterator[str]:
    shown, looked_at = timetable.appearances.cues, set[str | None]()
    for watch in dict.fromkeys(
        w for version in intention.versions for w in version.trigger.watches
    ):
        looked_at.update(watch.channels if watch.undoes else ())
        elsewhere = any((place, watch.name) in shown for place in (None, *timetable.channels))
        if elsewhere and not timetable.appearances.seen(watch):
            yield f"{watch.name!r} appears, but not {watch.places}. Check the channel."
    for needs in {version.needs for version in intention.versions if version.needs}:
        looked_at.update(timetable.appearances.needs(needs).channels)
    for name in sorted(filter(None, looked_at)):
        if timetable.channels[name].kind is ChannelKind.GAUGE:
            yield (
                f"what calls it off, moves it or gives its value is on the gauge {name!r}, where a "
                "later post hides it from a look just before the act. Make that a feed."
            )
