"""Replays: a recorded run judged again, voted again, or shown to another agent."""

from bisect import bisect_right
from collections import defaultdict
from typing import Literal, Unpack

from attrs import evolve

from pmsim.api.studies import carry_out
from pmsim.diagnosis.recorded import Recorded, Run, Source, as_results
from pmsim.pmbench.votes import recount
from pmsim.policies.hierarchical import QUORUM
from pmsim.policies.replay import Script, Visit
from pmsim.results.provenance import whose_of
from pmsim.results.results import Results
from pmsim.scoring.trace import Trace
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec, outsider
from pmsim.storage.details import CallRow
from pmsim.study.batch import PlannedRun
from pmsim.study.execute import keep, storage_at
from pmsim.study.options import RunOptions
from pmsim.study.plan import Arm, Cell, Study
from pmsim.study.stored import outline
from pmsim.util.errors import InputError, unknown


def replay(
    results: Source,
    *,
    agent: Name | None = None,
    vote: Literal["majority", "unanimous"] | None = None,
    **running: Unpack[RunOptions],
) -> Results:
    """Go over runs that were stored with full detail. The new runs are marked as replays.

    With neither option, the recorded actions are scored again.

    Args:
        results: Results, or their folder.
        agent: It is shown each run's scenes and readings, frozen, and its acts are judged.
        vote: Count the watchers' recorded proposals afresh by this rule. That makes no call.

    Example:
        >>> replay(run("oracle", workload="week:days=1")).row["set_f1"]
        1.0
    """
    if agent and vote:
        raise InputError("--agent and --vote are two kinds of replay. Give one.")
    if vote and vote not in QUORUM:
        raise unknown("vote", vote, QUORUM)
    source = as_results(results)
    recorded = Recorded(source)
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in recorded.runs():
        if not vote or any(call.proposed for call in recorded.rows(CallRow, run)):
            recorded.timetable(run)
            runs[f"{run.name} on {run.cell.base} {run.stored.member}"].append(run)
    if not runs:
        needed = "run with watchers" if vote else "run"
        raise InputError(f"there is no finished {needed} to replay. Store one with --detail full.")
    player = resolve("agent", agent).checked() if agent else None
    how = f"replayed by {player.label}" if player else f"{vote} vote" if vote else "scored again"
    cells = {name: _cell(recorded, own, how, player) for name, own in runs.items()}
    seeds, repeats = zip(*(run.key for own in runs.values() for run in own), strict=True)
    study = Study(tuple(cells.values()), sorted(set(seeds)), 1 + max(repeats), metric=source.metric)
    if player or running.get("dry_run"):
        return carry_out(study, {**running, "detail": running.get("detail") or "full"})
    traces = (
        (
            PlannedRun(cells[name], *run.key),
            recount(trace, vote) if vote else trace,
        )
        for name, own in runs.items()
        for run, trace in zip(own, map(recorded.trace, own), strict=True)
    )
    storage = storage_at(running.get("out"))
    keep(storage, study, traces)
    return Results(storage, [outline(study)])


def _cell(recorded: Recorded, runs: list[Run], how: str, player: Spec | None) -> Cell:
    run = runs[0]
    policy, agent = outsider("policy", run.row.policy), outsider("agent", run.row.agent)
    if player:  # the script takes the policy's place, but the cell must have one that builds
        policy, agent = evolve(resolve("policy", "reactive"), label=policy.label), player
    name = f"{run.name}, as {run.stored.member}" if player and run.stored.member else run.name
    helped = f"{run.row.mark}, " if run.row.mark in ("hinted", "facts") and not player else ""
    return Cell(
        Arm(f"{name} ({helped}{how})", policy, agent, member=None if player else run.stored.member),
        run.cell.workload,
        run.cell.base,
        mark="replay",
        origin=f"{run.row.cell} {'replayed' if player else how}",
        recorded={one.key: _script(recorded.trace(one)) if player else () for one in runs},
        recorded_by=None if player else whose_of(recorded.frame, run.stored),
    )


def _script(trace: Trace) -> Script:
    start = (0, 0, None, False, None)  # not a wake, but a policy may query before its first
    wakes = [start, *trace.wakes]
    times = [at for at, *_ in wakes]
    queries = defaultdict(list)
    for at, reading in trace.judge.witness.queries:
        queries[bisect_right(times, at) - 1].append((at, reading.channel))
    pushes = trace.pushes
    return [
        Visit(at, scenes > 0 or at in pushes, beat is not None, alarm, queries[n])
        for n, (at, scenes, beat, alarm, _) in enumerate(wakes)
        if n or queries[n]
    ]
