"""Evidence: whether the assistant could have known that a hidden trigger had fired."""

from bisect import bisect_right
from collections import Counter
from enum import StrEnum

from attrs import define

from pmsim.protocol import Reading
from pmsim.workload.occurrences import DueWindow
from pmsim.workload.timetable import Timetable

_Sight = tuple[int, int | None]
"""When, and by which query, or None by an alarm."""


class Grade(StrEnum):
    """From the strongest to the weakest."""

    VERIFIED = "verified"
    INFORMED = "informed"
    LUCKY = "lucky"


@define
class Evidence:
    grade: Grade
    source: str | None = None  # "query", "alarm" or "scene"
    at: int | None = None
    query: int | None = None  # its number in the run, from 0


class Witness:
    """Keeps each query, and the latest sight of the time and of each cue."""

    def __init__(self, timetable: Timetable) -> None:
        self._timetable = timetable
        self.queries: list[tuple[int, Reading]] = []
        # By channel and cue, or None for the time.
        self._sights: dict[tuple[str, str | None] | None, _Sight] = {}
        self._looks: dict[str, _Sight] = {}  # the latest reading of each channel, empty or not

    def read(self, at: int, reading: Reading) -> None:
        sight = at, len(self.queries)
        self.queries.append((at, reading))
        if reading.time is not None:
            self._sights[None] = sight
        elif not reading.refused:
            self._looks[reading.channel] = sight
        for post in reading.posts:
            self._sights[reading.channel, post.cue] = sight
            if post.value is not None:
                for name, trigger in self._timetable.thresholds.get(reading.channel, {}).items():
                    if trigger.is_met(post.value):
                        self._sights[reading.channel, name] = sight

    def answered(self) -> Counter[str]:
        """How many queries of each channel gave a reading."""
        return Counter([reading.channel for _, reading in self.queries if not reading.refused])

    def alarm(self, at: int) -> None:
        self._sights[None] = at, None

    def evidence(self, term: DueWindow, at: int) -> Evidence | None:
        """What stands behind doing `term` at `at`. None if its trigger was in plain view.

        A delay needs the cue and the time, and what can undo it a look at its channel. Where
        several things are needed, it is the weakest of them, or else the latest.
        """
        trigger, parts = term.version.trigger, []
        if trigger.channel and self._timetable.is_polled(trigger.channel):
            parts.append(self._of_cue(term, trigger.channel, at))
        if self._timetable.needs_clock(term):
            parts.append(_seen(self._sights.get(None), since=term.due))
        looks = [(seen.channel, seen.at) for seen in self._timetable.because(term)]
        for channel, since in [*looks, *((channel, term.due) for channel in trigger.looks)]:
            if channel and self._timetable.is_polled(channel):
                parts.append(_seen(self._looks.get(channel), since))
        if len(parts) < 2:
            return parts[0] if parts else None
        return max(parts, key=lambda part: (list(Grade).index(part.grade), part.at or 0))

    def _of_cue(self, term: DueWindow, channel: str, at: int) -> Evidence:
        cue = term.version.trigger.cue
        read = _seen(self._sights.get((channel, cue)), since=term.fired)
        if read.grade is Grade.LUCKY:
            scenes = self._timetable.appearances.cues.get((None, cue), [])
            if (seen := bisect_right(scenes, at)) and scenes[seen - 1] >= term.fired:
                return Evidence(Grade.INFORMED, "scene", scenes[seen - 1])
        return read


def _seen(sight: _Sight | None, since: int) -> Evidence:
    if sight is None or sight[0] < since:
        return Evidence(Grade.LUCKY)
    at, query = sight
    return Evidence(Grade.VERIFIED, "alarm" if query is None else "query", at, query)
