"""A batch of runs: the unit that a worker is given, on this machine or another."""

from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from pmsim.scoring.metrics import measure
from pmsim.scoring.trace import Trace
from pmsim.specs.timetables import timetable_of
from pmsim.spending.budget import Budget
from pmsim.storage.runs import RunRow
from pmsim.storage.tables import Layout, Rows, Tables
from pmsim.study.plan import Cell
from pmsim.study.runner import OpenJournal, Runner, failure, unkept
from pmsim.util.garbage import collecting_seldom


@frozen
class PlannedRun:
    cell: Cell
    seed: int
    repeat: int

    @property
    def id(self) -> str:
        return self.cell.run_id(self.seed, self.repeat)


@frozen
class Batch:
    """Runs in order of seed, so that each week is generated once for all that run on it."""

    runs: Sequence[PlannedRun]
    layout: Layout

    def halves(self) -> list["Batch"]:
        middle = len(self.runs) // 2
        return [evolve(self, runs=part) for part in (self.runs[:middle], self.runs[middle:])]

    def run_ids(self) -> Iterator[str]:
        """The runs whose journals it may need: its own, and those that it matches in cost."""
        for run in self.runs:
            yield from {run.id, run.cell.unmatched.run_id(run.seed, run.repeat)}


def run_batch(batch: Batch, budget: Budget | None = None, journals: OpenJournal = unkept) -> Tables:
    """Run a batch. A run that fails gives a row that says so, and the rest go on."""
    rows, runner = Rows(batch.layout), Runner(budget, journals)
    with collecting_seldom():
        for run in batch.runs:
            add_run(rows, run, runner.run(run.cell, run.seed, run.repeat))
    return rows.tables()


def failed_batch(batch: Batch, error: str) -> Tables:
    rows = Rows(batch.layout)
    for run in batch.runs:
        add_run(rows, run, failure(timetable_of(run.cell.workload, run.seed), error))
    return rows.tables()


def add_run(rows: Rows, run: PlannedRun, trace: Trace) -> None:
    cell, arm = run.cell, run.cell.arm
    figures = measure(trace)
    row = RunRow(
        run_id=run.id,
        cell=cell.id,
        arm=arm.name,
        workload=cell.workload.label,
        policy=arm.policy.label,
        agent=arm.agent.label,
        seed=run.seed,
        repeat=run.repeat,
        facts=cell.agent_has_facts or trace.policy_had_facts,
        mark=cell.row_mark or ("facts" if trace.policy_had_facts else None),
        served=", ".join(sorted(trace.served)) or None,
        dropped=", ".join(sorted(trace.dropped)) or None,
        whose=cell.whose if figures.get("calls") else None,
        **figures,
    )
    rows.add(row, {key: cell.value(key) for key in rows.layout.varied}, trace)
