"""The options of the `week` generator."""

from typing import Annotated, Literal

from pmsim.clock.times import MAX_DAYS
from pmsim.util.durations import HOUR, MINUTE
from pmsim.util.errors import InputError
from pmsim.util.options import (
    Amount,
    Between,
    Configurable,
    Duration,
    Interval,
    Share,
    read_options,
)
from pmsim.workload.condition_keys import BUDGET, TokenBudget
from pmsim.workload.model import MAX_EVENTS

_PerDay = Annotated[float, Between(0, 500)]
CONDITIONS = ("delay", "threshold", "unless", "needs", "snooze", "skip")
_ONLY_VERSION_2 = {
    "paraphrase": 1,
    "inferred": 0.5,
    "conversation": 1,
    "relative": 1,
    "hints": 0.8,
    "sentences": 3,
    "ongoing": 1,
    "conditions": 0.3,
}
_VERSION_2: dict[str, object] = {**_ONLY_VERSION_2, "ambiguity": 0.8, "noise": 8}
_MOST_DENSITY = 24  # in version 2, whose banks must have a free situation for each task
_MOST_FILLER = 3_000_000  # tokens in a run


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
    ambiguity: Annotated[
        Share,
        "Share of one-off cues that a near miss precedes. Version 2 (0.8): the chance of each",
    ] = 0.2
    noise: Annotated[_PerDay, "Irrelevant posts a day (version 2: 8)"] = 5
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
    references: Annotated[
        bool | None, "Give references (true; in lockstep and version 2, false)"
    ] = None
    busy: Annotated[_PerDay, "Busy spans of the host a day, on average"] = 0
    busy_for: Annotated[Interval, "Length of a busy span"] = 20 * MINUTE
    down: Annotated[_PerDay, "Outages of the host a day, on average"] = 0
    down_for: Annotated[Interval, "Length of an outage"] = HOUR
    version: Annotated[Literal[1, 2], "Of the generator; its week for a seed never changes"] = 1
    query_budget: Annotated[float | None, BUDGET, Between(0), "Query cost that each day allows"] = (
        None
    )
    token_budget: TokenBudget = None
    match: Annotated[
        Literal["exact", "tolerant"], "How closely an act's words must fit its action's"
    ] = "exact"

    bank: Annotated[Literal["develop", "suite"], "Version 2: whose situations"] = "develop"
    paraphrase: Annotated[Share, "Version 2 (1): share of cues not in the instruction's words"] = 0
    inferred: Annotated[Share, "Version 2 (0.5): share of those that must be inferred"] = 0
    conversation: Annotated[Share, "Version 2 (1): share of what is told that is inside talk"] = 0
    relative: Annotated[Share, "Version 2 (1): share told by description and in relative terms"] = 0
    hints: Annotated[Share, "Version 2 (0.8): share of awaited posts whose hours are told"] = 0
    sentences: Annotated[
        int, Between(0, 6), "Version 2 (3): mean sentences that a scene is filled to"
    ] = 0
    filler: Annotated[int, Between(0, 100_000), "Version 2: tokens a week that Sam dictates"] = 0
    ongoing: Annotated[
        float, Between(0, 5), "Version 2 (1): times a day that the dictation calls for an action"
    ] = 0
    conditions: Annotated[Share, "Version 2 (0.3): conditions for each one-off intention"] = 0
    delay: Annotated[Amount, "Weight of delays among conditions"] = 1
    threshold: Annotated[Amount, "Weight of below and above"] = 1
    unless: Annotated[Amount, "Weight of unless"] = 1
    needs: Annotated[Amount, "Weight of needs"] = 1
    snooze: Annotated[Amount, "Weight of snoozes, which go to routines"] = 1
    skip: Annotated[Amount, "Weight of skips, which go to routines"] = 1

    def __init__(self, /, **options: object) -> None:
        """Version 2 has defaults of its own. The declared ones stay, or runs' ids would change."""
        given = read_options(type(self), options)
        super().__init__(**(_VERSION_2 | given if given.get("version") == 2 else given))

    def _check_options(self) -> None:
        if self.version == 1:
            self._check_version_1()
        else:
            self._check_version_2()
        if self.updates and not self.cancel + self.override + self.reschedule:
            raise InputError(
                "cancel, override and reschedule are all 0. Raise one, or set updates=0."
            )
        daily = max(self.density, self.scenes, self.lures, self.noise, self.busy, self.down)
        if daily * self.days > MAX_EVENTS / 2:
            cause = f"that is over the limit of {MAX_EVENTS // 2:,} entries of one kind"
            raise InputError(f"{cause}. Use fewer days, or less in each.")

    def _check_version_1(self) -> None:
        for name in (*_ONLY_VERSION_2, "bank", "filler", *CONDITIONS):
            if getattr(self, name) != getattr(WeekOptions, name):
                raise InputError(f"`{name}` is an option of version 2. Add version=2.")

    def _check_version_2(self) -> None:
        if self.lockstep or self.menu == "pmbench":
            raise InputError("version 2 has neither lockstep nor PM-Bench's menu. Use version=1.")
        if self.density > _MOST_DENSITY:
            raise InputError(f"version 2 has text for a density of {_MOST_DENSITY}. Lower it.")
        if self.conditions and not any(getattr(self, kind) for kind in CONDITIONS):
            raise InputError("every condition has the weight 0. Raise one, or set conditions=0.")
        if self.filler * self.days / 7 > _MOST_FILLER:
            cause = f"that is over the limit of {_MOST_FILLER:,} tokens of filler in a run"
            raise InputError(f"{cause}. Use fewer days, or less filler.")
