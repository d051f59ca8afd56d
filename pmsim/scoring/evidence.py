"""Evidence: whether the assistant could have known that a hidden trigger had fired."""

from bisect import bisect_right
from enum import StrEnum

from attrs import define

from pmsim.protocol import Reading
from pmsim.workload.occurrences import Term
from pmsim.workload.timetable import Timetable


class Grade(StrEnum):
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
        # By channel and cue, or None for the time: when, and by which query, or None by an alarm.
        self._sights: dict[tuple[str, str | None] | None, tuple[int, int | None]] = {}

    def read(self, at: int, reading: Reading) -> None:
        sight = at, len(self.queries)
        self.queries.append((at, reading))
        if reading.time is not None:
            self._sights[None] = sight
        for post in reading.posts:
            self._sights[reading.channel, post.cue] = sight

    def alarm(self, at: int) -> None:
        self._sights[None] = at, None

    def evidence(self, term: Term, at: int) -> Evidence | None:
        """What stands behind doing `term` at `at`. None if its trigger was in plain view."""
        trigger = term.version.trigger
        if not self._timetable.hides(trigger):
            return None
        sight = self._sights.get((trigger.channel, trigger.cue) if trigger.channel else None)
        if sight:
            seen_at, query = sight
            if seen_at >= term.due:
                source = "alarm" if query is None else "query"
                return Evidence(Grade.VERIFIED, source, seen_at, query)
        scenes = self._timetable.appearances.get((None, trigger.cue), [])
        if (seen := bisect_right(scenes, at)) and scenes[seen - 1] >= term.due:
            return Evidence(Grade.INFORMED, "scene", scenes[seen - 1])
        return Evidence(Grade.LUCKY)
