"""Skips, and cues that call off: each reaches the first occurrence that is due from then."""

from bisect import bisect_left
from collections.abc import Iterator

from pmsim.clock.times import NEVER
from pmsim.protocol import Change
from pmsim.workload.appearances import Appearances
from pmsim.workload.model import Intention
from pmsim.workload.occurrences import DUE, Occurrence, versions_told


def apply_call_offs(own: list[Occurrence], appearances: Appearances) -> None:
    """Set `cancel` on those of one intention's occurrences, in order of time, that are off."""
    # One that recurs may have a day that an update took away, or never fall due at all.
    standing = [
        one for one in own if one.terms[-1].due < NEVER or not one.terms[0].version.trigger.recurs
    ]
    for at, earliest in _call_offs(own[0].intention, appearances):
        for index in range(bisect_left(standing, earliest, key=DUE), len(standing)):
            one = standing[index]
            if not (one.is_snooze and one.terms[0].version.told >= earliest):
                one.cancel = min(one.cancel, at)
                break


def _call_offs(intention: Intention, appearances: Appearances) -> Iterator[tuple[int, int]]:
    """When each comes, and the earliest due time that it reaches."""
    for adjustment in intention.adjustments:
        if adjustment.change is Change.SKIP:
            yield adjustment.told, adjustment.told + 1
    versions = intention.versions
    for watch in {watch for one in versions for watch in one.trigger.watches if watch.calls_off}:
        for seen in appearances.seen(watch):
            told_before = versions_told(versions, seen.at - 1)
            if told_before and watch in versions[told_before - 1].trigger.watches:
                yield seen.at, seen.at
