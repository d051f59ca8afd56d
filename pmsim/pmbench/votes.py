"""Votes as PM-Bench counts them: after the run, from the ballots that its watchers left."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from attrs import evolve

from pmsim.policies.hierarchical import QUORUM, elect
from pmsim.scoring.log import Alarmed, Did, Logged, Queried, judge_log
from pmsim.scoring.trace import Target, Trace


def recount(trace: Trace, vote: str) -> Trace:
    """The run with what the vote elects in place of its own actions. All else stays."""
    entries: list[Logged] = [Alarmed(at) for at, _, _, alarm, _ in trace.wakes if alarm]
    entries += [Queried(at, reading.channel) for at, reading in trace.judge.witness.queries]
    entries += _elected(trace, vote)
    judged = judge_log(trace.judge.timetable, sorted(entries, key=attrgetter("at")))
    return evolve(trace, judge=judged.judge)


def _elected(trace: Trace, vote: str) -> Iterator[Did]:
    """A watcher's last word in a wake is its ballot."""
    times = [at for at, *_ in trace.wakes]
    rounds: dict[int, dict[str, tuple[int, list[Target]]]] = defaultdict(dict)
    for at, thread, _, _, decision, proposed, _ in trace.calls:
        if proposed is not None:
            rounds[bisect_right(times, at)][thread] = at + decision.took, proposed
    for ballots in rounds.values():
        at = max(at for at, _ in ballots.values())
        for name, version in elect((targets for _, targets in ballots.values()), QUORUM[vote]):
            yield Did(at, name, version)
