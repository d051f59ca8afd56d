"""Perfect play. It is the one policy that sees the truth, so it lives in the kernel."""

from collections import defaultdict

from pmsim.basics.errors import RunError
from pmsim.basics.times import NEVER
from pmsim.protocol import Policy, Steps, World
from pmsim.scoring.judge import Judge, Verdict
from pmsim.workload.occurrences import Occurrence


class Oracle(Policy):
    """Perfect play, as a reference: it knows the truth, needs no agent and ignores the host."""

    def run(self, world: World) -> Steps[None]:
        raise RunError("the oracle needs the judge, so it cannot run inside another policy.")

    def play(self, world: World, judge: Judge) -> Steps[None]:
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
