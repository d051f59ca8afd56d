"""What a pick's figures do not show, because the workload or a perfect agent hides it."""

from collections.abc import Iterator, Sequence

from pmsim.adviser.hosts.duties import is_timed
from pmsim.adviser.tuning.rounds import Trial
from pmsim.basics.errors import listing
from pmsim.basics.times import NEVER
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile
from pmsim.workload.timetable import Timetable


def caveats(pick: Trial) -> Iterator[str]:
    """A generated workload has none, since its reminders change with the seed."""
    cell, chosen = pick.setting.cell, pick.setting.options
    if cell.workload.cls is not WorkloadFile:
        return
    timetables = [timetable_of(cell.workload, seed) for seed in pick.seeds[:20]]
    if untested := _never_due(timetables):
        yield f"These never fell due, so they were not tested: {listing(untested)}."
    if "active" in chosen and _has_the_same_cues(timetables):
        yield (
            "Its hours fit posts that come at the same times on every seed. If real ones may come "
            "at other times, give the posts a rate."
        )
    has_timed = any(map(is_timed, timetables[0].intentions.values()))
    policy = cell.arm.policy
    if has_timed and "cron" in policy.settings and "cron" not in policy.options:
        yield (
            "It leaves timed reminders to the beats, where a real model may overlook them. To see "
            "what jobs would cost, tune assistant:cron=true."
        )


def _never_due(timetables: Sequence[Timetable]) -> list[str]:
    due = {one.intention.id for own in timetables for one in own.everything if one.due < NEVER}
    return [name for name in timetables[0].intentions if name not in due]


def _has_the_same_cues(timetables: Sequence[Timetable]) -> bool:
    first, *others = ([post.at for post in own.workload.posts if post.cue] for own in timetables)
    return bool(first) and all(other == first for other in others)
