"""What `tune` says of its pick: the reminders that it loses, and where its dollars go."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pmsim.adviser.tuning.remedies import remedy
from pmsim.adviser.tuning.rounds import Trial
from pmsim.diagnosis.causes import Cause
from pmsim.diagnosis.probing import examine, trace_of
from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.protocol import Role
from pmsim.results.provenance import sources
from pmsim.results.results import Results
from pmsim.results.table import Row, Table
from pmsim.scoring.judge import Outcome
from pmsim.scoring.trace import Trace
from pmsim.specs.timetables import timetable_of
from pmsim.util.errors import InputError

_MOST_REMINDERS = 5
_RUNS_EXAMINED = 3  # for each reminder, and for the dollars


def losses(trial: Trial, *, is_pick: bool) -> Table:
    """The reminders with the lowest recall. The trial was alone in its round."""
    results, cell = trial.results, trial.setting.cell
    due, lost = Counter[str](), Counter[str]()
    losing: dict[str, dict[str, None]] = defaultdict(dict)  # the ids of the runs that lost each
    table = results.table("intentions").select(["run_id", "intention", "outcome"])
    for run_id, name, outcome in zip(*table.to_pydict().values(), strict=True):
        due[name] += outcome != "void"
        if Outcome(outcome).is_lost:
            lost[name] += 1
            losing[name][run_id] = None
    # Two imagined hits keep what fell due just once from outranking what is often lost.
    worst = sorted(lost, key=lambda name: -lost[name] / (due[name] + 2))
    recorded, rows = Recorded(results, run_code=True), []
    known: dict[str, list[tuple[str, Cause]]] = {}
    for name in worst[:_MOST_REMINDERS]:
        run_ids = list(losing[name])[:_RUNS_EXAMINED]
        known |= {one: _causes(recorded, one) for one in run_ids if one not in known}
        causes = Counter(cause for one in run_ids for own, cause in known[one] if own == name)
        row: Row = {"reminder": name, "due": due[name], "lost": lost[name]}
        row |= {"recall": 1 - lost[name] / due[name], "cause": None, "remedy": None}
        if causes:
            cause = max(causes, key=causes.__getitem__)
            intention = timetable_of(cell.workload, trial.seeds[0]).intentions.get(name)
            row |= {"cause": cause.value, "remedy": remedy(cause, intention, cell.arm.policy)}
        rows.append(row)
    method = (
        f"The worst {len(rows)} of the {len(lost)} that were ever late or missed on seeds "
        f"{trial.row['seeds']}. The cause is the commonest in up to {_RUNS_EXAMINED} runs that "
        "lost it."
    )
    if any(row["cause"] is None for row in rows):
        method += " A class that is in no file cannot be run again, so it gives no causes."
    columns = ["reminder", "due", "lost", "recall", "cause", "remedy"]
    title = "What the pick loses" if is_pick else f"What {trial.setting.name} loses"
    return Table(title, rows, columns, method, " ".join(sources(recorded.frame)))


def _causes(recorded: Recorded, run_id: str) -> list[tuple[str, Cause]]:
    """None are known for a class that is in no file, since its run cannot be lived again."""
    with suppress(InputError):
        _, examiner = examine(recorded, next(recorded.with_id(run_id)))
        return [(loss[0].intention.id, examiner.cause(*loss)) for loss in examiner.losses()]
    return []


def spending(results: Results) -> Table:
    """A setting's dollars, by what woke the assistant. It is empty if the agent has no prices."""
    recorded = Recorded(results, run_code=True)
    runs = [run for run in recorded.runs(most=_RUNS_EXAMINED) if run.row.dollars]
    calls, dollars = Counter[str](), defaultdict[str, float](float)
    for trace in _traces(recorded, runs):
        for kind, cost in _costs(trace):
            calls[kind] += 1
            dollars[kind] += cost
    rows = [
        {"woken by": kind, "calls": calls[kind] / len(runs), "dollars": cost / len(runs)}
        | {"share": cost / sum(dollars.values())}
        for kind, cost in sorted(dollars.items(), key=lambda pair: -pair[1])
    ]
    columns, method = ["woken by", "calls", "dollars", "share"], f"Means over {len(runs)} runs."
    return Table("Where the dollars go", rows, columns, method, " ".join(sources(recorded.frame)))


def _traces(recorded: Recorded, runs: Sequence[Run]) -> list[Trace]:
    with suppress(InputError):
        return [trace_of(recorded, run)[0] for run in runs]
    return []


def _costs(trace: Trace) -> Iterator[tuple[str, float]]:
    """Each call, with the last wake before it."""
    times = [at for at, *_ in trace.wakes]
    acted = {bisect_right(times, action.at) for action in trace.judge.actions}
    for at, _, role, _, decision, _, _ in trace.calls:
        count = bisect_right(times, at)
        woke, scenes, beat, alarm, _ = trace.wakes[count - 1] if count else (0, 0, None, False, "")
        if role is Role.SUMMARISE:
            kind = "a full history"
        elif scenes:
            kind = "a scene"
        elif alarm:
            kind = "an alarm or a job"
        elif beat is not None:
            kind = "a beat with an act" if count in acted else "a beat with no act"
        else:
            kind = "a pushed post" if woke in trace.pushes else "a start or a restart"
        yield kind, (decision.usage and decision.usage.dollars) or 0
