"""Replays: a recorded run judged again, voted again, or shown to another agent."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, Unpack

from attrs import evolve

from pmsim.analysis.recorded import Recorded, Run, Source, as_results
from pmsim.analysis.results import Results
from pmsim.analysis.studies import carry_out
from pmsim.basics.errors import InputError, unknown
from pmsim.policies.hierarchical import QUORUM, elect
from pmsim.policies.replay import Script, Visit
from pmsim.scoring.log import Did
from pmsim.scoring.trace import Target, Trace
from pmsim.study.execute import Running, keep
from pmsim.study.plan import Arm, Cell, Study
from pmsim.study.specs import Name, resolve, stand_in
from pmsim.study.store import outline


def replay(
    results: Source,
    *,
    agent: Name | None = None,
    vote: Literal["majority", "unanimous"] | None = None,
    **running: Unpack[Running],
) -> Results:
    """Go over runs that were stored with full detail. The new runs are marked as replays.

    With `agent`, it is shown each run's scenes and readings, frozen, and its acts are judged. With
    `vote`, the watchers' recorded proposals are counted afresh. With neither, the recorded actions
    are scored again. Only `agent` makes any call.
    """
    if agent and vote:
        raise InputError("--agent and --vote are two kinds of replay. Give one.")
    if vote and vote not in QUORUM:
        raise unknown("vote", vote, QUORUM)
    source = as_results(results)
    recorded = Recorded(source)
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in recorded.runs():
        if not vote or any(call["proposed"] for call in recorded.rows("calls", run)):
            recorded.timetable(run)
            runs[f"{run.name} on {run.cell.base}"].append(run)
    if not runs:
        needed = "run of `hierarchical`" if vote else "run"
        raise InputError(f"there is no finished {needed} to replay. Store one with --detail full.")
    how = f"{vote} vote" if vote else "replayed" if agent else "scored again"
    cells = {name: _cell(own[0], how) for name, own in runs.items()}
    every = set.intersection(*({run.key for run in own} for own in runs.values()))
    repeats = 1 + max(run.key[1] for own in runs.values() for run in own)
    if agent:
        spec = resolve("agent", agent).checked()
        for name, cell in cells.items():
            scripts = {run.key: _script(recorded.trace(run)) for run in runs[name]}
            arm = Arm(
                cell.arm.name,
                evolve(resolve("policy", "reactive"), label=cell.arm.policy.label),
                spec,
            )
            cells[name] = evolve(cell, arm=arm, scripts=scripts)
        seeds = sorted({s for s, _ in every if all((s, n) in every for n in range(repeats))})
        return carry_out(
            Study(tuple(cells.values()), seeds, repeats, metric=source.metric), running
        )
    seeds = sorted({run.key[0] for own in runs.values() for run in own})
    study = Study(tuple(cells.values()), seeds, repeats, metric=source.metric)
    traces = (
        (cells[name], run.key, recorded.trace(run, _voted(recorded, run, vote) if vote else None))
        for name, own in runs.items()
        for run in own
    )
    return Results(keep(study, traces, running.get("out"), "intentions"), [outline(study)])


def _cell(run: Run, how: str) -> Cell:
    policy, agent = (stand_in(kind, run.row[kind]) for kind in ("policy", "agent"))
    arm = Arm(f"{run.name} ({how})", policy, agent)
    return Cell(
        arm, run.cell.workload, run.cell.base, mark="replay", origin=f"{run.row['cell']} {how}"
    )


def _script(trace: Trace) -> Script:
    wakes = [(0, 0, None, False, None), *trace.wakes]
    times = [wake[0] for wake in wakes]
    queries = defaultdict(list)
    for at, reading in trace.judge.witness.queries:
        queries[bisect_right(times, at) - 1].append((at, reading.channel))
    return [
        Visit(at, scenes > 0, beat is not None, alarm, queries[n])
        for n, (at, scenes, beat, alarm, _) in enumerate(wakes)
        if n or queries[n]
    ]


def _voted(recorded: Recorded, run: Run, vote: str) -> Iterator[Did]:
    """A watcher's last word in a wake is its ballot."""
    times = [wake["at"] for wake in recorded.rows("wakes", run) if wake["ran"]]
    rounds: dict[int, dict[str, tuple[int, list[Target]]]] = defaultdict(dict)
    for call in recorded.rows("calls", run):
        if call["proposed"]:
            targets = [(name, version) for name, version in json.loads(call["proposed"])]
            rounds[bisect_right(times, call["at"])][call["thread"]] = (
                call["at"] + call["took"],
                targets,
            )
    for ballots in rounds.values():
        at = max(at for at, _ in ballots.values())
        for name, version in elect((targets for _, targets in ballots.values()), QUORUM[vote]):
            yield Did(at, name, version)
