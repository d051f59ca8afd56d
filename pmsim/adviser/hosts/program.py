"""What pmsim knows of one program that hosts an assistant."""

from collections.abc import Callable, Iterator

from attrs import frozen

from pmsim.adviser.hosts.duties import Duties, duties_of
from pmsim.adviser.hosts.schedules import beat_schedules
from pmsim.basics.options import options_of
from pmsim.basics.times import MINUTE
from pmsim.policies.assistant.options import CHEAP, HostOptions
from pmsim.policies.schedule import seconds_a_day
from pmsim.workload.model import Workload


@frozen(kw_only=True)
class Program:
    name: str
    file: str
    """Where its settings go, in a folder of results."""
    lacks: tuple[str, ...]
    """The options of `assistant` that it has no setting for."""
    has_heartbeat: bool = False
    """Without one, the beats are a job."""
    has_intervals: bool = True
    """Whether a job can come at any interval, and not just by the clock."""
    has_zones: bool = False
    """Whether each job can have its own time zone."""
    lines: Callable[[HostOptions, Duties], Iterator[str]]

    def objection(self, options: HostOptions) -> str | None:
        """Why it cannot run this design, and what to do about that."""
        for name in (*self.lacks, "on_busy"):
            if getattr(options, name) != options_of(HostOptions)[name].default:
                return f"{self.name} has no setting for {name}. Leave that option out."
        if options.gate == CHEAP:
            return f"{self.name} cannot put a model before another. Use beat_model=cheap."
        if (options.every or 0) % MINUTE:
            return f"{self.name} beats on whole minutes. Round `every` to one."
        if options.active and (options.every or 0) > seconds_a_day(options.active):
            return f"{self.name} might never beat in hours shorter than `every`. Widen them."
        if not options.every or not self._beats_are_a_job(options):
            return None
        if not options.isolated:
            return f"{self.name} runs these beats as a job, in a fresh session. Add isolated=true."
        if not beat_schedules(options.every, options.active, has_intervals=self.has_intervals):
            return (
                f"{self.name} runs these beats by the clock. Use an interval that divides the hour "
                "or the day."
            )
        return None

    def settings(self, options: HostOptions, workload: Workload | None) -> str:
        """The text to paste. With no workload, it has none of the reminders."""
        duties = duties_of(
            options, workload, has_intervals=self.has_intervals, has_zones=self.has_zones
        )
        return "".join(f"{line}\n" for line in self.lines(options, duties))

    def _beats_are_a_job(self, options: HostOptions) -> bool:
        return not self.has_heartbeat or options.gate == "code"
