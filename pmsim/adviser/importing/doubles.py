"""Jobs of the host that remind of what the calendar has too."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from pmsim.adviser.importing.draft import Timed
from pmsim.agents.mock.wake_summary import stems
from pmsim.triggers.trigger import firings
from pmsim.util.durations import HOUR

_NEAR = HOUR
_TIMES_COMPARED = 10  # of each job
_OF_ANY_JOB = stems("remind reminder check tell")


def doubles(timed: Sequence[Timed], end: int) -> Iterator[str]:
    """Those whose words are alike, where half of the job's times are near the event's."""
    jobs = [one for one in timed if one.existing]
    events = [one for one in timed if not one.existing] if jobs else []
    dues = sorted((at, n) for n, one in enumerate(events) for at in firings(one.trigger, end))
    for job in jobs:
        times, near = list(firings(job.trigger, end, _TIMES_COMPARED)), Counter[int]()
        for time in times:
            first = bisect_left(dues, (time - _NEAR, 0))
            last = bisect_right(dues, (time + _NEAR, len(events)))
            near.update({number for _, number in dues[first:last]})
        for number, count in near.items():
            event = events[number]
            if 2 * count >= len(times) and _are_alike(job.words, event.words):
                yield (
                    f"The job {job.id} seems to be in the calendar too, as {event.id}. To be "
                    f"reminded only once, delete {event.id} from the workload."
                )


def _are_alike(job: str, event: str) -> bool:
    """Whether most of the words of the shorter are in the longer."""
    shorter, longer = sorted([stems(job) - _OF_ANY_JOB, stems(event)], key=len)
    return 2 * len(shorter & longer) > len(shorter)
