"""What a pick's figures do not show, because the workload or a perfect agent hides it."""

from collections.abc import Iterator, Sequence

from pmsim.adviser.tuning.rounds import Trial
from pmsim.clock.times import NEVER, format_clock
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile
from pmsim.util.durations import DAY
from pmsim.util.errors import listing
from pmsim.workload.timetable import Timetable


def caveats(pick: Trial) -> Iterator[str]:
    """A generated workload has none, since its reminders change with the seed."""
    cell = pick.setting.cell
    if cell.workload.cls is not WorkloadFile:
        return
    timetables = [timetable_of(cell.workload, seed) for seed in pick.seeds[:20]]
    if untested := _never_due(timetables):
        yield f"These never fell due, so they were not tested: {listing(untested)}."
    policy, intentions = cell.arm.policy, timetables[0].intentions.values()
    yield from _of_the_night(policy, timetables[0])
    if existing := [one.id for one in intentions if one.existing]:
        yield f"Your own jobs are in the cost, and are left as they are: {listing(existing)}."
    has_timed = any(one.is_timed and not one.existing for one in intentions)
    if has_timed and "cron" in policy.settings and "cron" not in policy.options:
        yield (
            "It leaves timed reminders to the beats, where a real model may overlook them. To see "
            "what jobs would cost, tune assistant:cron=true."
        )


def _never_due(timetables: Sequence[Timetable]) -> list[str]:
    due = {one.intention.id for own in timetables for one in own.everything if one.due < NEVER}
    return [name for name in timetables[0].intentions if name not in due]


def _of_the_night(policy: Spec, timetable: Timetable) -> Iterator[str]:
    """A workload's posts may keep to the day only because a sample of them did."""
    start, end = policy.settings.get("active") or (0, DAY)
    if end - start == DAY or not policy.settings.get("every"):
        return
    triggers = {name: one.versions[0].trigger for name, one in timetable.intentions.items()}
    waiting = [
        name
        for name, trigger in triggers.items()
        if any(map(timetable.is_polled, trigger.channels))
        or (trigger.cue and policy.settings.get("host"))
    ]
    if waiting:
        closes, opens = format_clock(end % DAY), format_clock(start)
        yield (
            f"From {closes} nothing is checked, so what comes then waits until {opens}: "
            f"{listing(waiting)}. If that is too late, tune with active=none."
        )
