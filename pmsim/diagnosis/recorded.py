"""Stored runs, brought back: their specs as data, and their traces from the detail tables."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
from attrs import frozen

from pmsim.basics.errors import InputError
from pmsim.basics.files import Location
from pmsim.protocol import Act, Decision, Edit, Fault, Role, Usage
from pmsim.results.frame import Entry
from pmsim.results.results import Results, frame_of, load_results
from pmsim.results.table import Row
from pmsim.scoring import log
from pmsim.scoring.trace import CallRow, Status, Trace
from pmsim.specs.spec import timetable_of
from pmsim.study.plan import Arm, Cell
from pmsim.workload.timetable import Timetable

Source = Results | Location


def as_results(source: Source) -> Results:
    return source if isinstance(source, Results) else load_results(source)


@frozen
class Run:
    entry: Entry
    cell: Cell
    row: Row

    @property
    def key(self) -> tuple[int, int]:
        return self.row["seed"], self.row["repeat"]

    @property
    def name(self) -> str:
        """Its arm, and its setting if it has one."""
        return ", ".join([self.entry.arm, *self.entry.place[1:]])


class Recorded:
    """The finished runs of some results. With `run_code`, the plug-ins that they name may run."""

    def __init__(self, results: Results, *, run_code: bool = False) -> None:
        self.frame = frame_of(results)
        self.store, self._run_code = self.frame.store, run_code
        self.detailed = self.store.manifest["detail"] == "full"
        self._tables: dict[str, pa.Table] = {}

    @cached_property
    def _runs(self) -> pa.Table:
        return self.store.read("runs")

    def cell(self, entry: Entry) -> Cell:
        about = entry.about
        workload, policy, agent = (
            self.store.spec(about[kind]["id"], about[kind]["label"])
            for kind in ("workload", "policy", "agent")
        )
        return Cell(Arm(entry.arm, policy, agent, about["matched"]), workload, about["base"])

    def runs(
        self, entries: Iterable[Entry] | None = None, most: int | None = None
    ) -> Iterator[Run]:
        """The first `most` of each cell."""
        for entry in self.frame.entries if entries is None else entries:
            cell, rows = self.cell(entry), entry.rows[self.frame.finished[entry.rows]][:most]
            yield from (Run(entry, cell, row) for row in self._runs.take(rows).to_pylist())

    def can_rerun(self, run: Run) -> bool:
        specs = run.cell.workload, run.cell.arm.policy, run.cell.arm.agent
        loadable = all(
            not spec.is_code or (self._run_code and not spec.name.startswith("<")) for spec in specs
        )
        return loadable and not run.entry.about["mark"]

    def timetable(self, run: Run) -> Timetable:
        if run.cell.workload.is_code and not self._run_code:
            raise InputError(
                f"the workload {run.cell.workload.label} is code, which reading results never "
                "runs. Write its weeks with `pmsim generate`, and run on those files."
            )
        return timetable_of(run.cell.workload, run.row["seed"])

    def rows(self, table: str, run: Run) -> list[Row]:
        if table not in self._tables:
            self._tables[table] = self.store.read(table)
        whole = self._tables[table]
        return list(whole.filter(pc.equal(whole["run_id"], run.row["run_id"])).to_pylist())

    def trace(self, run: Run, acts: Iterable[log.Did] | None = None) -> Trace:
        """The run as its tables have it, judged afresh. With `acts`, they replace its own."""
        wakes = self.rows("wakes", run)
        if acts is None:
            acts = [
                log.Did(row["at"], row["intention"], row["version"], row["text"])
                for row in self.rows("actions", run)
            ]
        entries: list[log.Logged] = [log.Alarmed(wake["at"]) for wake in wakes if wake["alarm"]]
        entries += [log.Queried(row["at"], row["channel"]) for row in self.rows("queries", run)]
        entries += acts
        trace = log.judge_log(self.timetable(run), sorted(entries, key=lambda entry: entry.at))
        trace.live, trace.status = True, Status(run.row["status"])
        trace.skipped = [(wake["at"], wake["reason"]) for wake in wakes if not wake["ran"]]
        trace.wakes = [
            (w["at"], w["scenes"], w["beat"], w["alarm"], w["reason"]) for w in wakes if w["ran"]
        ]
        trace.calls = list(map(_call, self.rows("calls", run)))
        return trace


def _call(row: Row) -> CallRow:
    """The table keeps how many queries, acts and edits a decision had, and not which."""
    keys = ("tokens_in", "tokens_cached", "tokens_out", "dollars", "seconds", "requests")
    decision = Decision(
        queries=[""] * row["queries"],
        acts=[Act()] * row["acts"],
        edits=[Edit()] * row["edits"],
        usage=Usage(**{key: row[key] for key in keys}),
        fault=row["fault"] and Fault(row["fault"]),
        detail=row["detail"],
        took=row["took"],
    )
    proposed = row["proposed"] and [tuple(pair) for pair in json.loads(row["proposed"])]
    return row["at"], row["thread"], Role(row["role"]), row["trimmed"], decision, proposed
