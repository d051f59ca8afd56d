"""Stored runs, brought back: their specs as data, and their traces from the detail tables."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar

import pyarrow.compute as pc
from attrs import evolve, fields_dict, frozen

from pmsim.clock.times import parse_hours
from pmsim.protocol import Act, Decision, Edit, Fault, Role, Usage
from pmsim.results.frame import CellRuns
from pmsim.results.labels import Labels
from pmsim.results.results import Results, frame_of, load_results
from pmsim.scoring import log
from pmsim.scoring.trace import Status, Trace, TracedCall
from pmsim.specs.timetables import timetable_of
from pmsim.storage.details import ActionRow, CallRow, DetailRow, QueryRow, WakeRow
from pmsim.storage.runs import RunRow
from pmsim.storage.tables import DETAILS, TABLES
from pmsim.study.plan import Cell
from pmsim.study.stored import restored_cell
from pmsim.util.errors import InputError, unknown
from pmsim.util.files import Location
from pmsim.workload.timetable import Timetable

R = TypeVar("R", bound=DetailRow)
Source = Results | Location


def as_results(source: Source) -> Results:
    return source if isinstance(source, Results) else load_results(source)


class Unrepeatable(InputError):
    """A run with no stored details, whose figures come out otherwise when it is lived again."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name}: its figures now come out otherwise than they were stored, as when pmsim's "
            "rules or a plug-in's files have changed, and its details were not kept. Run it again."
        )


@frozen
class Run:
    """A stored run: its place in the results, the cell that would run it again, and its row."""

    stored: CellRuns
    cell: Cell
    row: RunRow

    @property
    def key(self) -> tuple[int, int]:
        return self.row.seed, self.row.repeat

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def active(self) -> tuple[int, int] | None:
        """The hours to which its policy kept its beats, read from the stored options."""
        options = self.cell.arm.policy.options
        if options.get("every") == "none":
            return None
        try:
            return parse_hours(options.get("active", ""))
        except InputError:  # it has none, or is a plug-in that means something else by the word
            return None


class Recorded:
    """The finished runs of some results. With `run_code`, the plug-ins that they name may run."""

    def __init__(self, results: Results, *, run_code: bool = False) -> None:
        self.frame = frame_of(results)
        self.storage, self._run_code = self.frame.storage, run_code
        self.detailed = self.storage.manifest.detail == "full"
        self._table = cache(lambda name: self.storage.read(name, list(TABLES[name])))

    def runs(
        self, cells: Iterable[CellRuns] | None = None, most: int | None = None
    ) -> Iterator[Run]:
        """The first `most` of each cell.

        A panel's members share them, with at least one each, and take the seeds in turn.
        """
        members = list(dict.fromkeys(cell.member for cell in self.frame.cells if cell.member))
        for stored in self.frame.cells if cells is None else cells:
            rows, own = self._finished(stored), most
            if most and stored.member and rows:
                own = max(1, most // len(members))
                first = members.index(stored.member) * own % len(rows)
                rows = rows[first:] + rows[:first]
            yield from self._restored(stored, rows[:own])

    def cells_named(self, arm: str) -> list[CellRuns]:
        """Those with this name or arm, given whole or as its short label."""
        cells = self.frame.cells
        short = Labels(cell.name for cell in cells)
        names = {cell: (cell.name, cell.arm, short(cell.name), short(cell.arm)) for cell in cells}
        if not (found := [cell for cell in cells if arm in names[cell]]):
            raise unknown("arm", arm, {name for own in names.values() for name in own})
        return found

    def by_seed(self, cells: Iterable[CellRuns], seed: int | None = None) -> Iterator[Run]:
        """Each seed's runs before the next's, so that the first few are paired."""
        seeds = self.frame.seed
        found = [(row, cell) for cell in cells for row in self._finished(cell)]
        for row, cell in sorted(found, key=lambda pair: seeds[pair[0]]):
            if seed in (None, seeds[row]):
                yield from self._restored(cell, [row])

    def with_id(self, start: str) -> Iterator[Run]:
        """Cells that differ only in name share their runs, and each run comes once."""
        fits = pc.starts_with(self._table("runs")["run_id"], start).to_numpy()
        found = {
            row: cell
            for cell in reversed(self.frame.cells)
            for row in self._finished(cell)
            if fits[row]
        }
        for row, cell in found.items():
            yield from self._restored(cell, [row])

    def _finished(self, stored: CellRuns) -> list[int]:
        return list(stored.rows[self.frame.finished[stored.rows]])

    def _restored(self, stored: CellRuns, rows: list[int]) -> Iterator[Run]:
        cell = evolve(restored_cell(self.storage, stored.outline), setting={})
        for row in self._table("runs").take(rows).to_pylist() if rows else ():
            yield Run(stored, cell, RunRow(**row))

    def can_rerun(self, run: Run) -> bool:
        code = [spec for own in run.cell.specs for spec in own.family() if spec.is_code]
        loadable = all(self._run_code and not spec.name.startswith("<") for spec in code)
        return loadable and not run.stored.outline.mark

    def timetable(self, run: Run) -> Timetable:
        if run.cell.workload.is_code and not self._run_code:
            raise InputError(
                f"the workload {run.cell.workload.label} is code, which reading results never "
                "runs. Write its weeks with `pmsim generate`, and run on those files."
            )
        return timetable_of(run.cell.workload, run.row.seed)

    def rows(self, record: type[R], run: Run) -> list[R]:
        """A run's rows in one of the tables of details."""
        table = self._table(next(name for name in DETAILS if DETAILS[name] is record))
        own = table.filter(pc.equal(table["run_id"], run.row.run_id))
        return [record(**row) for row in own.to_pylist()]

    def trace(self, run: Run) -> Trace:
        """The run as its tables have it, judged afresh."""
        wakes = self.rows(WakeRow, run)
        acts = [
            log.Did(row.at, row.intention, row.version, row.text, value=row.value)
            for row in self.rows(ActionRow, run)
        ]
        events: list[log.Logged] = [log.Alarmed(wake.at) for wake in wakes if wake.alarm]
        events += [log.Queried(row.at, row.channel) for row in self.rows(QueryRow, run)]
        events += acts
        trace = log.judge_log(self.timetable(run), sorted(events, key=lambda event: event.at))
        trace.live, trace.status = True, Status(run.row.status)
        trace.policy_had_facts = run.row.mark == "facts"
        trace.skipped = [(wake.at, wake.reason or "") for wake in wakes if not wake.ran]
        trace.wakes = [(w.at, w.scenes, w.beat, w.alarm, w.reason) for w in wakes if w.ran]
        trace.pushes = _pushes(trace)
        trace.calls = list(map(_traced, self.rows(CallRow, run)))
        return trace


def _pushes(trace: Trace) -> set[int]:
    """No table keeps them, but a pushed post comes with the first wake from its time on."""
    timetable, times = trace.judge.timetable, [at for at, *_ in trace.wakes]
    posts = (post for name in timetable.pushed for post in timetable.posts[name])
    return {times[wake] for post in posts if (wake := bisect_left(times, post.at)) < len(times)}


def _traced(row: CallRow) -> TracedCall:
    """The table keeps how many queries, acts and edits a decision had, and not which."""
    decision = Decision(
        queries=[""] * row.queries,
        acts=[Act()] * row.acts,
        edits=[Edit()] * row.edits,
        usage=Usage(**{key: getattr(row, key) for key in fields_dict(Usage)}),
        fault=Fault(row.fault) if row.fault else None,
        detail=row.detail,
        took=row.took,
    )
    proposed = [tuple(pair) for pair in json.loads(row.proposed)] if row.proposed else None
    return row.at, row.thread, Role(row.role), row.trimmed, decision, proposed, row.agent
