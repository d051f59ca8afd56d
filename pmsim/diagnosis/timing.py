"""When a run's calls were in flight."""

from bisect import bisect_left, bisect_right

from pmsim.protocol import Fault
from pmsim.scoring.trace import Trace


class CallTiming:
    def __init__(self, trace: Trace) -> None:
        self._starts: list[int] = []  # of each stretch of calls that follow each other at once
        self._ends: list[int] = []
        self._crashes: list[tuple[int, int]] = []  # when each lost call ended, and began
        takes_time = not trace.judge.timetable.workload.lockstep
        for at, _, _, _, decision, _, _ in trace.calls if takes_time else ():
            end = at + decision.took
            if decision.fault is Fault.CRASH:
                self._crashes.append((end, at))
            if self._ends and at <= self._ends[-1]:
                self._ends[-1] = max(end, self._ends[-1])
            elif decision.took:
                self._starts.append(at)
                self._ends.append(end)

    def crashed(self, start: int, end: int) -> bool:
        """Whether a call that was in flight in that time was lost with its host."""
        first = bisect_left(self._crashes, (start, 0))
        return first < len(self._crashes) and self._crashes[first][1] <= end

    def busy_since(self, time: int) -> int | None:
        """When the calls began that were still going on at `time`. None if none was."""
        stretch = bisect_right(self._starts, time) - 1
        return self._starts[stretch] if stretch >= 0 and time < self._ends[stretch] else None
