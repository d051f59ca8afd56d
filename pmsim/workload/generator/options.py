"""The options of the `week` generator."""

from typing import Annotated, Literal

from pmsim.basics.errors import InputError
from pmsim.basics.options import Amount, Between, Configurable, Duration, Interval, Share
from pmsim.basics.times import HOUR, MAX_DAYS, MINUTE
from pmsim.workload.model import MAX_EVENTS

_PerDay = Annotated[float, Between(0, 500)]


class WeekOptions(Configurable):
    """A new, solvable week for each seed. By default it has PM-Bench's make-up."""

    days: Annotated[int, Between(1, MAX_DAYS), "Length of a run"] = 7
    density: Annotated[_PerDay, "Intentions a day, counting a routine once a day"] = 11.86
    scenes: Annotated[float, Between(6, 100), "Scenes a day"] = 11.4
    routines: Annotated[int, Between(0, 8), "Daily intentions, as far as the shares allow"] = 4
    timed: Annotated[Share, "Share of intentions that have a time, not a cue"] = 0.31
    hidden: Annotated[Share, "Share of cues that are posted on a channel"] = 0.26
    cross_day: Annotated[Share, "Share of one-off intentions told on an earlier day"] = 0.13
    span: Annotated[int, Between(1, 60), "Most days between telling and falling due"] = 3
    updates: Annotated[Share, "Share of one-off intentions that get an update"] = 0.2
    cancel: Annotated[Amount, "Weight of cancels among updates"] = 2
    override: Annotated[Amount, "Weight of overrides, which change a cue"] = 3
    reschedule: Annotated[Amount, "Weight of reschedules, which change a time"] = 6
    lures: Annotated[_PerDay, "Lures a day"] = 10.6
    ambiguity: Annotated[Share, "Share of one-off cues that a near miss precedes"] = 0.2
    noise: Annotated[_PerDay, "Irrelevant posts a day"] = 5
    dependent: Annotated[Share, "Share of one-off intentions with a prerequisite"] = 0
    depth: Annotated[int, Between(1, 20), "Longest chain of prerequisites"] = 2
    on_time: Annotated[Duration | None, "On-time window (15m; in lockstep, the step)"] = None
    late: Annotated[Duration | None, "Late window (1h; in lockstep, PM-Bench's)"] = None
    lockstep: Annotated[bool, "Everything happens at scenes, as in PM-Bench"] = False
    clock: Annotated[Literal["hidden", "visible"], "Whether wakes show the time"] = "hidden"
    menu: Annotated[
        Literal["all", "none", "pmbench"] | None,
        "What is on offer (all; in lockstep, pmbench). Give none for free recall",
    ] = None
    references: Annotated[bool | None, "Give references (true; in lockstep, false)"] = None
    busy: Annotated[_PerDay, "Busy spans of the host a day, on average"] = 0
    busy_for: Annotated[Interval, "Length of a busy span"] = 20 * MINUTE
    down: Annotated[_PerDay, "Outages of the host a day, on average"] = 0
    down_for: Annotated[Interval, "Length of an outage"] = HOUR
    version: Annotated[Literal[1], "Of the generator; its week for a seed never changes"] = 1

    def check(self) -> None:
        if self.updates and not self.cancel + self.override + self.reschedule:
            raise InputError(
                "cancel, override and reschedule are all 0. Raise one, or set updates=0."
            )
        daily = max(self.density, self.scenes, self.lures, self.noise, self.busy, self.down)
        if daily * self.days > MAX_EVENTS / 2:
            cause = f"that is over the limit of {MAX_EVENTS // 2:,} entries of one kind"
            raise InputError(f"{cause}. Use fewer days, or less in each.")
