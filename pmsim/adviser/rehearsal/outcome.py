"""What `rehearse` gives back: the simulation beside the real host."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from attrs import frozen

from pmsim.adviser.rehearsal.requests import Kind
from pmsim.results.table import Row, Table
from pmsim.scoring.judge import Outcome
from pmsim.scoring.trace import Trace
from pmsim.util.errors import listing

_FIGURES = {
    "on time": "hit",
    "late": "late",
    "missed": "miss",
    "wrong": "false_alarms",
    "calls": "calls",
    "tokens in": "tokens_in",
    "dollars": "dollars",
}
_KINDS = {"judge": Kind.JOB, **{kind.value: kind for kind in Kind}}  # by the thread


@frozen(kw_only=True)
class Rehearsal:
    verdict: str
    """The answer in words."""
    passed: bool
    """Whether the host did on time all that the simulation did, and nothing more that is wrong."""
    simulated: Row
    real: Row
    """Each has the columns of a run."""
    figures: Table
    calls: Table
    """The calls and their tokens, by what woke the assistant."""
    notes: Sequence[str]


def outcome(traces: Sequence[Trace], rows: Sequence[Row], notes: Sequence[str]) -> Rehearsal:
    """The simulated run comes first in each."""
    (simulated, real), lost = rows, list(_lost(*traces))
    is_finished = traces[1].status.finished
    wrong = is_finished and real["false_alarms"] > simulated["false_alarms"]
    if not is_finished:
        verdict = f"The rehearsal did not finish: {real['error']}"
    elif lost or wrong:
        faults = [f"Not on time: {listing(lost)}."] if lost else []
        faults += [f"Wrong messages: {real['false_alarms']}."] if wrong else []
        verdict = " ".join(["The real host fell short of the simulation.", *faults])
    else:
        verdict = (
            f"The real host delivered on time all {simulated['hit']} reminders that the simulation "
            "did, and made no mistake that the simulation did not."
        )
    named = {"simulated": simulated, "real": real}
    figures = [
        {"run": run, **{words: row[key] for words, key in _FIGURES.items()}}
        for run, row in named.items()
    ]
    return Rehearsal(
        verdict=verdict,
        passed=is_finished and not (lost or wrong),
        simulated=simulated,
        real=real,
        figures=Table("The simulation beside the real OpenClaw", figures, ["run", *_FIGURES]),
        calls=_calls(*traces),
        notes=notes,
    )


def _lost(simulated: Trace, real: Trace) -> Iterator[str]:
    """An existing job may have had nothing to say, so it does not count."""
    timetable = real.judge.timetable
    for one, twin in zip(timetable.everything, simulated.judge.timetable.everything, strict=True):
        was_hit = simulated.judge.outcome(twin) is Outcome.HIT
        if was_hit and real.judge.outcome(one) is not Outcome.HIT and not one.intention.existing:
            yield f"{one.intention.id} at {timetable.workload.calendar.format(one.due)}"


def _calls(simulated: Trace, real: Trace) -> Table:
    counts: dict[Kind, Counter[str]] = defaultdict(Counter)
    scenes = {at for at, count, *_ in simulated.wakes if count}
    for run, trace in (("simulated", simulated), ("real", real)):
        for at, thread, _, _, decision, _, _ in trace.calls:
            kind = _KINDS.get(thread) or (Kind.CHAT if at in scenes else Kind.BEAT)
            counts[kind][f"{run} calls"] += 1
            counts[kind][f"{run} tokens"] += (decision.usage and decision.usage.tokens_in) or 0
    columns = ["simulated calls", "real calls", "simulated tokens", "real tokens"]
    rows = [
        {"woken by": f"a {kind}", **{column: counts[kind][column] for column in columns}}
        for kind in Kind
        if kind in counts
    ]
    return Table("Calls and their input tokens", rows, ["woken by", *columns])
