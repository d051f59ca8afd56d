"""Stored runs, arranged for analysis: by cell, with one value for each seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import define, evolve

from pmsim.results.statistics import Values
from pmsim.storage.manifest import CellOutline, StoredSpec, StudyOutline
from pmsim.storage.storage import Storage


@define(eq=False)
class CellRuns:
    """One cell of a study, as the manifest has it, and where its rows are."""

    outline: CellOutline
    workload: StoredSpec
    policy: StoredSpec
    agent: StoredSpec
    planned: Any  # its seeds, in order
    repeats: int
    rows: Any = None  # indexes into the runs table

    @property
    def arm(self) -> str:
        return self.outline.arm

    @property
    def setting(self) -> dict[str, str]:
        return self.outline.setting

    @property
    def place(self) -> tuple[str, ...]:
        """Cells with the same place differ only in their arm, and can be compared."""
        return self.outline.base, *(f"{key}={text}" for key, text in self.setting.items())

    @property
    def key(self) -> tuple[str, ...]:
        return self.arm, *self.place


def _merged(studies: Sequence[StudyOutline], specs: Mapping[str, StoredSpec]) -> list[CellRuns]:
    """The cells of several studies, merged. A name whose meaning has changed is marked."""
    found: dict[tuple[str, ...], CellRuns] = {}
    weeks: dict[tuple[str, ...], str] = {}
    for study in studies:
        for outline in study.cells:
            cell, week = _planned(outline, study, specs), outline.workload.id
            while weeks.setdefault(cell.place, week) != week:
                cell.outline = evolve(cell.outline, base=f"{cell.outline.base} (changed)")
            while (known := found.setdefault(cell.key, cell)).outline.id != outline.id:
                cell.outline = evolve(
                    cell.outline, arm=f"{cell.arm} ({_change(known.outline, outline)})"
                )
            known.planned = np.union1d(known.planned, cell.planned)
            known.repeats = max(known.repeats, cell.repeats)
    return list(found.values())


def _planned(
    outline: CellOutline, study: StudyOutline, specs: Mapping[str, StoredSpec]
) -> CellRuns:
    spans = study.seeds if outline.seeds is None else outline.seeds
    seeds = [np.arange(first, last + 1) for first, last in spans]
    return CellRuns(
        outline,
        workload=specs[outline.workload.id],
        policy=specs[outline.policy.id],
        agent=specs[outline.agent.id],
        planned=np.concatenate([np.arange(0), *seeds]),
        repeats=study.repeats,
    )


def _change(old: CellOutline, new: CellOutline) -> str:
    pairs = (old.policy, new.policy), (old.agent, new.agent)
    return ", ".join(now.label for then, now in pairs if now.label != then.label) or "changed"


class Frame:
    def __init__(self, storage: Storage, studies: Sequence[StudyOutline]) -> None:
        self.storage = storage
        self.cells = _merged(studies, storage.manifest.specs)

        keys = storage.read("runs", ["cell", "seed", "repeat", "status"])
        self.seed, repeat = keys["seed"].to_numpy(), keys["repeat"].to_numpy()
        self.status, self._statuses = _codes(keys["status"])
        cells, names = _codes(keys["cell"])
        self.finished = self.has("ok") | self.has("degraded")
        # Sorted, so that sums, and so every digit, do not depend on the order of arrival.
        order = np.lexsort((repeat, self.seed, cells))
        ends = np.searchsorted(cells[order], np.arange(len(names) + 1))
        by_cell = {name: order[ends[n] : ends[n + 1]] for n, name in enumerate(names)}
        for cell in self.cells:
            rows = by_cell.get(cell.outline.id, order[:0])
            cell.rows = rows[np.isin(self.seed[rows], cell.planned) & (repeat[rows] < cell.repeats)]
        distinct = np.concatenate([cell.rows for cell in self.cells])
        self.rows = distinct[np.sort(np.unique(distinct, return_index=True)[1])]
        self._columns: dict[str, Values] = {}

    def has(self, status: str) -> Any:
        return self.status == (self._statuses.index(status) if status in self._statuses else -1)

    def column(self, metric: str) -> Values:
        if metric not in self._columns:
            values = self.storage.read("runs", [metric])[metric].cast("double")
            self._columns[metric] = values.fill_null(np.nan).to_numpy()
        return self._columns[metric]

    def groups(self, *, pooled: bool = False) -> dict[tuple[str, ...], dict[str, list[CellRuns]]]:
        """The cells of each arm at each place; pooled, on each workload over all its settings."""
        groups: dict[tuple[str, ...], dict[str, list[CellRuns]]] = defaultdict(dict)
        for cell in self.cells:
            place = cell.place[:1] if pooled else cell.place
            groups[place].setdefault(cell.arm, []).append(cell)
        return groups

    def per_seed(self, cells: Sequence[CellRuns], metric: str, seeds: Any) -> Values:
        """The mean over repeats and cells for each seed. It is NaN if any run did not finish."""
        rows, places = self._rows(cells, seeds)
        values = self.column(metric)[rows]
        known = ~np.isnan(values)
        total = np.bincount(places[known], values[known], len(seeds))
        count = np.bincount(places[known], minlength=len(seeds))
        usable = (count > 0) & ~self.failed(cells, seeds)
        means: Values = np.divide(total, count, out=np.full(len(seeds), np.nan), where=usable)
        return means

    def failed(self, cells: Sequence[CellRuns], seeds: Any) -> Any:
        """For each seed, whether a run did not finish, or a cell has none."""
        failed = np.zeros(len(seeds), bool)
        for cell in cells:
            rows, places = self._rows([cell], seeds)
            failed |= ~np.isin(seeds, self.seed[rows])
            failed[places[~self.finished[rows]]] = True
        return failed

    def started(self, cells: Sequence[CellRuns]) -> Any:
        return np.unique(self.seed[np.concatenate([cell.rows for cell in cells])])

    def _rows(self, cells: Sequence[CellRuns], seeds: Any) -> tuple[Any, Any]:
        rows = np.concatenate([cell.rows for cell in cells])
        rows = rows[np.isin(self.seed[rows], seeds)]
        return rows, np.searchsorted(seeds, self.seed[rows])


def _codes(column: Any) -> tuple[Any, list[str]]:
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
