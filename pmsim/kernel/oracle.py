"""Perfect play. It sees the truth, so it lives in the kernel."""

from collections import defaultdict
from typing import ClassVar

from pmsim.basics.times import NEVER
from pmsim.kernel.privileged import Privileged
from pmsim.protocol import Steps, World
from pmsim.scoring.judge import Verdict
from pmsim.scoring.trace import Trace
from pmsim.workload.occurrences import Occurrence


class Oracle(Privileged):
    """Perfect play, as a reference: it knows the truth, needs no agent and ignores the host."""

    meets_host: ClassVar[bool] = False

    def play(self, world: World, trace: Trace) -> Steps[None]:
        judge = trace.judge
        coming: dict[int, list[Occurrence]] = defaultdict(list)
        for occurrence in judge.timetable.everything:
            for term in occurrence.terms:
                if term.due < NEVER:
                    coming[max(term.due, term.version.told)].append(occurrence)
        times = sorted(coming, reverse=True)
        for time in times:
            world.alarm(time)
        while True:
            yield world.wait()
            ready = []
            while times and times[-1] <= world.now:
                ready += coming[times.pop()]
            for occurrence in ready:  # grows as prerequisites are done
                if judge.verdict(occurrence, world.now) is Verdict.HIT:
                    judge.act(world.now, occurrence.intention.id)
                    ready += occurrence.dependents
