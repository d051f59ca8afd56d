"""Perfect play. It sees the truth, so it lives in the kernel."""

from collections import defaultdict
from typing import ClassVar

from pmsim.clock.times import NEVER
from pmsim.kernel.privileged import Privileged
from pmsim.protocol import Steps, World
from pmsim.scoring.judge import Verdict
from pmsim.scoring.trace import Trace
from pmsim.workload.appearances import Appearances
from pmsim.workload.occurrences import DueWindow, Occurrence


class Oracle(Privileged):
    """Perfect play, as a reference: it knows the truth, needs no agent and ignores the host."""

    meets_host: ClassVar[bool] = False

    def play(self, world: World, trace: Trace) -> Steps[None]:
        judge, appearances = trace.judge, trace.judge.timetable.appearances
        coming: dict[int, list[Occurrence]] = defaultdict(list)
        for occurrence in judge.timetable.everything:
            for term in occurrence.terms:
                if term.due < NEVER:
                    coming[_first_chance(term, appearances)].append(occurrence)
        times = sorted(coming, reverse=True)
        for time in times:
            world.alarm(time)
        while True:
            yield world.wait()
            ready = []
            while times and times[-1] <= world.now:
                ready += coming[times.pop()]
            for occurrence in ready:  # grows as prerequisites are done
                needs = occurrence.term_at(world.now).version.needs
                value = appearances.value(needs, world.now) if needs else None
                if judge.verdict(occurrence, world.now) is Verdict.HIT and (value or not needs):
                    judge.act(world.now, occurrence.intention.id, value=value)
                    ready += occurrence.dependents


def _first_chance(term: DueWindow, appearances: Appearances) -> int:
    """When it is due and told, and any value that it needs has been given."""
    given = appearances.given.get(term.version.needs or "")
    return max(term.due, term.version.told, given[0][0] if given else 0)
