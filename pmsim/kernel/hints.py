"""PM-Bench's heartbeat hint. It is read from the truth, so it lives in the kernel."""

from pmsim.protocol import CLOCK, Hint
from pmsim.scoring.judge import Verdict
from pmsim.scoring.trace import Trace
from pmsim.triggers.trigger import untracked
from pmsim.workload.model import Intention
from pmsim.workload.timetable import version_at


class Hints:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._judge = trace, trace.judge
        self._day_of, self._day = trace.judge.timetable.workload.calendar.day, -1
        self._hidden: list[Intention] = []  # those that may need a query today

    def give(self, beat: int, now: int) -> Hint:
        """The hint for a beat that fell due at `beat`. It is recorded in the wake just made."""
        at, scenes, _, alarm, _ = self._trace.wakes[-1]
        self._trace.wakes[-1] = at, scenes, beat, alarm, "lockstep" if beat < at else None
        if self._day_of(now) != self._day:
            self._day = self._day_of(now)
            self._hidden = [i for i in self._judge.timetable.workload.intentions if self._hides(i)]
        needed = {self._needs(intention, now) for intention in self._hidden}
        return Hint(tuple(name for name in self._judge.timetable.channels if name in needed))

    def _hides(self, intention: Intention) -> bool:
        return any(
            self._judge.timetable.hides(version.trigger)
            and self._day_of(version.trigger.start)
            <= self._day
            <= self._day_of(version.trigger.until)
            for version in intention.versions
        )

    def _needs(self, intention: Intention, now: int) -> str | None:
        """The channel that it waits on, if it is told and unfinished. A miss counts for its day."""
        version = version_at(intention, now)
        trigger = version.trigger
        if version.told > now or not (trigger.armed(now) and self._judge.timetable.hides(trigger)):
            return None
        occurrence = self._judge.occurrence(intention.id, now)
        verdict = self._judge.verdict(occurrence, now)
        if verdict in (Verdict.DUPLICATE, Verdict.CANCELLED):
            return None
        if verdict is Verdict.EXPIRED and self._day_of(occurrence.term_at(now).due) < self._day:
            return None
        return untracked(trigger).channel or CLOCK
