"""A batch of runs: the unit that a worker is given, on this machine or another."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from attrs import evolve, frozen

from pmsim.agents import ModelAgent
from pmsim.agents.accounts import Budget, Journal
from pmsim.agents.llm.model import connect
from pmsim.basics.errors import blame
from pmsim.kernel.simulation import simulate
from pmsim.policies.random_queries import RandomQueries
from pmsim.policies.replay import Replay
from pmsim.protocol import Agent
from pmsim.scoring.judge import Judge
from pmsim.scoring.metrics import measure
from pmsim.scoring.trace import Status, Trace
from pmsim.specs.spec import timetable_of
from pmsim.storage.rows import DETAILS, Values
from pmsim.storage.tables import KEPT, RUNS, Detail
from pmsim.study.plan import Cell
from pmsim.workload.model import Host
from pmsim.workload.timetable import Timetable

Rows = dict[str, list[Values]]
"""By table. The first value of each row is its `run_id`."""
Journals = Callable[[str], AbstractContextManager[Journal]]
_YOUNG_OBJECTS = 50_000  # with the default 700, the collector takes an eighth of a run's time
STATUS = list(RUNS).index("status")


@frozen
class Batch:
    """Runs in order of seed, so that each week is generated once for all that run on it."""

    cells: Sequence[Cell]
    runs: Sequence[tuple[int, int, int]]  # seed, repeat, and the index of the cell
    detail: Detail
    columns: Sequence[str]  # the varied options

    def halves(self) -> list["Batch"]:
        middle = len(self.runs) // 2
        return [evolve(self, runs=part) for part in (self.runs[:middle], self.runs[middle:])]

    def run_ids(self) -> Iterator[str]:
        """The runs whose journals it may need: its own, and those that it matches in cost."""
        for seed, repeat, index in self.runs:
            cell = self.cells[index]
            yield from {cell.run_id(seed, repeat), _unmatched(cell).run_id(seed, repeat)}


def _unmatched(cell: Cell) -> Cell:
    return evolve(cell, arm=evolve(cell.arm, matched=None))


def run_batch(
    batch: Batch,
    budget: Budget | None = None,
    journals: Journals = lambda run_id: nullcontext(Journal()),
) -> Rows:
    """Run a batch. A run that fails gives a row that says so, and the rest go on."""
    rows: Rows = {table: [] for table in KEPT[batch.detail]}
    runner = Runner(budget or Budget(), journals)
    thresholds = gc.get_threshold()
    gc.set_threshold(_YOUNG_OBJECTS, *thresholds[1:])
    try:
        for seed, repeat, index in batch.runs:
            cell = batch.cells[index]
            add_rows(rows, cell, (seed, repeat), runner.run(cell, seed, repeat), batch.columns)
    finally:
        gc.set_threshold(*thresholds)
    return rows


def failed_rows(batch: Batch, error: str) -> Rows:
    rows: Rows = {table: [] for table in KEPT[batch.detail]}
    for seed, repeat, index in batch.runs:
        cell = batch.cells[index]
        trace = _failure(timetable_of(cell.workload, seed), error)
        add_rows(rows, cell, (seed, repeat), trace, batch.columns)
    return rows


def add_rows(
    rows: Rows, cell: Cell, run: tuple[int, int], trace: Trace, columns: Sequence[str]
) -> None:
    """Add one run, by its seed and repeat, to each of the tables in `rows`."""
    run_id, arm = cell.run_id(*run), cell.arm
    row: Mapping[str, Any] = measure(trace) | {
        "run_id": run_id,
        "cell": cell.id,
        "arm": arm.name,
        "workload": cell.workload.label,
        "policy": arm.policy.label,
        "agent": arm.agent.label,
        "seed": run[0],
        "repeat": run[1],
        "facts": getattr(arm.agent.cls, "facts", False),
        "mark": "cost-matched" if arm.matched else cell.mark,
    }
    for table, kept in rows.items():
        if table == "runs":
            kept.append((*map(row.get, RUNS), *map(cell.value, columns)))
        else:
            kept += [(run_id, *values) for values in DETAILS[table](trace)]


def _failure(timetable: Timetable, error: str | None) -> Trace:
    return Trace(Judge(timetable), status=Status.FAILED, error=error)


class Runner:
    """Builds a cell's policy and agent, and runs them. `watch` may wrap the agent."""

    def __init__(
        self,
        budget: Budget,
        journals: Journals,
        watch: Callable[[Agent], Agent] = lambda agent: agent,
    ) -> None:
        self._budget, self._journals, self._watch = budget, journals, watch
        self._spent: dict[tuple[str, int, int], Counter[str]] = {}
        self._stuck: dict[str, str | None] = {}  # cells that have hung, and never done otherwise
        self._sound: set[str] = set()

    def run(self, cell: Cell, seed: int, repeat: int) -> Trace:
        timetable = timetable_of(cell.workload, seed)
        if cell.id in self._stuck:
            return _failure(timetable, self._stuck[cell.id])
        try:
            policy, agent = cell.arm.policy.build(), cell.arm.agent.build()
            if cell.arm.matched:
                model = _unmatched(cell)
                if (model.id, seed, repeat) not in self._spent:
                    trace = self.run(model, seed, repeat)
                    if not trace.status.finished:
                        return Trace(Judge(timetable), status=trace.status, error=trace.error)
                policy = _matching(timetable, self._spent[model.id, seed, repeat], policy)
            if cell.recorded:
                policy, timetable = Replay(cell.recorded[seed, repeat]), _without_delays(timetable)
            with ExitStack() as stack:
                if isinstance(agent, ModelAgent):
                    journal = stack.enter_context(self._journals(cell.run_id(seed, repeat)))
                    connect(agent, self._budget, journal)
                trace = simulate(timetable, policy, self._watch(agent), seed, repeat)
        except Exception as error:
            return _failure(timetable, blame(error))
        if trace.status.finished:
            self._sound.add(cell.id)
            queries = trace.judge.witness.queries
            self._spent[cell.id, seed, repeat] = Counter([read.channel for _, read in queries])
        elif trace.stuck and cell.id not in self._sound:
            self._stuck[cell.id] = trace.error
        return trace


def _matching(timetable: Timetable, counts: Counter[str], policy: object) -> RandomQueries:
    """The baseline for a policy, within its active hours, and early enough to be delivered."""
    workload = timetable.workload
    end = timetable.scenes[-1].at + 1 if workload.lockstep and timetable.scenes else workload.end
    return RandomQueries(counts, min(end, workload.end), getattr(policy, "active", None))


def _without_delays(timetable: Timetable) -> Timetable:
    """A replay's times already hold what the host and the channels' latency did to them."""
    workload = timetable.workload
    channels = {name: evolve(channel, latency=0) for name, channel in workload.channels.items()}
    return Timetable(evolve(workload, host=Host(), channels=channels))
