"""Stored runs, arranged for analysis: by cell, with one value for each seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any
from warnings import catch_warnings

import numpy as np
from attrs import define, evolve

from pmsim.results.statistics import Values
from pmsim.storage.manifest_schema import CellOutline, StoredSpec, StudyOutline, joined
from pmsim.storage.names import named
from pmsim.storage.storage import Storage

_LAST_SEED = np.iinfo(np.int64).max  # a study may have planned a later one, but none can be stored


@define(eq=False)
class CellRuns:
    """One cell of a study, as the manifest has it, and where its rows are."""

    outline: CellOutline
    workload: StoredSpec
    policy: StoredSpec
    agent: StoredSpec
    planned: Any  # its seeds, in order
    repeats: int  # the most that any seed has
    expected: Any  # for each planned seed, the number of its runs
    rows: Any = None  # indexes into the runs table

    @property
    def arm(self) -> str:
        return self.outline.arm

    @property
    def name(self) -> str:
        """Its arm, and its setting if it has one."""
        return ", ".join([self.arm, *self.place[1:]])

    @property
    def setting(self) -> dict[str, str]:
        return self.outline.setting

    @property
    def place(self) -> tuple[str, ...]:
        return self.outline.place

    @property
    def key(self) -> tuple[str, ...]:
        return self.arm, *self.place, self.member or ""

    @property
    def member(self) -> str | None:
        return self.outline.member

    def extend(self, other: "CellRuns") -> None:
        """Add the runs that another study planned for this cell."""
        planned = np.union1d(self.planned, other.planned)
        expected = np.zeros(len(planned), np.int32)
        for cell in (self, other):
            places = np.searchsorted(planned, cell.planned)
            expected[places] = np.maximum(expected[places], cell.expected)
        self.planned, self.expected = planned, expected
        self.repeats = max(self.repeats, other.repeats)

    def give_up(self, rows: Any, seeds: Any, arm: str) -> "CellRuns":
        """Move some of its rows, which are on these seeds, to a cell of another arm."""
        planned, expected = np.unique(seeds, return_counts=True)
        outline = evolve(self.outline, arm=arm, matched=None)
        other = evolve(self, outline=outline, planned=planned, expected=expected, rows=rows)
        self.rows = self.rows[~np.isin(self.rows, rows)]
        self.expected[np.searchsorted(self.planned, planned)] -= expected.astype(np.int32)
        self.planned, self.expected = (a[self.expected > 0] for a in (self.planned, self.expected))
        return other


def cells_of_model(cells: Sequence[CellRuns], model: str | None) -> list[CellRuns]:
    """Return the cells of one of a panel's models."""
    return [cell for cell in cells if cell.member == model]


def _merged(studies: Sequence[StudyOutline], specs: Mapping[str, StoredSpec]) -> list[CellRuns]:
    """The cells of several studies, each once."""
    found: dict[tuple[str, ...], CellRuns] = {}
    for study in studies:
        for outline in study.cells:
            cell = _planned(outline, study, specs)
            if (known := found.setdefault(cell.key, cell)) is not cell:
                known.extend(cell)
    return list(found.values())


def _planned(
    outline: CellOutline, study: StudyOutline, specs: Mapping[str, StoredSpec]
) -> CellRuns:
    """A replay has seeds of its own, and on each only the repeats that were recorded."""
    spans = joined(study.seeds if outline.seeds is None else outline.seeds)
    spans = [(first, min(last, _LAST_SEED)) for first, last in spans if first <= _LAST_SEED]
    seeds = [first + np.arange(last - first + 1) for first, last in spans]
    planned = np.concatenate([np.arange(0), *seeds])
    expected = study.repeats if outline.seeds is None else outline.repeats or 1
    return CellRuns(
        outline,
        workload=specs[outline.workload.id],
        policy=specs[outline.policy.id],
        agent=specs[outline.agent.id],
        planned=planned,
        repeats=study.repeats,
        expected=np.full(len(planned), expected, np.int32),
    )


class Frame:
    def __init__(self, storage: Storage, studies: Sequence[StudyOutline]) -> None:
        self.storage = storage = storage.pinned()
        stored = storage.manifest.studies
        self.studies = named([*stored, *studies])[len(stored) :]
        """The studies, with the names that they have in the storage."""
        self.cells = _merged(self.studies, storage.manifest.specs)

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
        self._texts: dict[str, tuple[Any, list[str]]] = {}
        self.parted: dict[str, list[str]] = {}
        """For each arm whose runs were served by different models, those models."""
        self._part_by_served_model()

    def _part_by_served_model(self) -> None:
        """The first model keeps the arm's name, and each of the others gets an arm of its own."""
        if len(self.texts("served", self.rows)) < 2:
            return
        codes, names = self._texts["served"]
        alike = defaultdict(list)
        for cell in self.cells:
            alike[cell.arm, cell.outline.agent.id].append(cell)
        for (arm, _), cells in alike.items():
            found = dict.fromkeys(codes[np.concatenate([cell.rows for cell in cells])])
            served = [code for code in found if names[code]]
            for code, cell in product(served[1:], cells):
                self.parted[arm] = [names[code] for code in served]
                if len(rows := cell.rows[codes[cell.rows] == code]):
                    name = f"{arm} (served by {names[code]})"
                    self.cells.append(cell.give_up(rows, self.seed[rows], name))

    def has(self, status: str) -> Any:
        return self.status == (self._statuses.index(status) if status in self._statuses else -1)

    def column(self, metric: str) -> Values:
        if metric not in self._columns:
            values = self.storage.read("runs", [metric])[metric].cast("double")
            self._columns[metric] = values.fill_null(np.nan).to_numpy()
        return self._columns[metric]

    def texts(self, key: str, rows: Any) -> list[str]:
        """The distinct values of a column of text in these rows, nulls aside."""
        if key not in self._texts:
            self._texts[key] = _codes(self.storage.read("runs", [key])[key].fill_null(""))
        codes, names = self._texts[key]
        return [names[code] for code in np.unique(codes[rows]) if names[code]]

    def groups(self, *, pooled: bool = False) -> dict[tuple[str, ...], dict[str, list[CellRuns]]]:
        """The cells of each arm at each place; pooled, on each workload over all its settings.

        An arm has several at one place if its agent is the panel.
        """
        groups: dict[tuple[str, ...], dict[str, list[CellRuns]]] = defaultdict(dict)
        for cell in self.cells:
            place = cell.place[:1] if pooled else cell.place
            groups[place].setdefault(cell.arm, []).append(cell)
        return groups

    def per_seed(self, cells: Sequence[CellRuns], metric: str, seeds: Any) -> Values:
        """The mean over repeats and cells for each seed. It is NaN if any run did not finish.

        Of a panel it is the median of its models' means, so that no one model rules it.
        """
        models = dict.fromkeys(cell.member for cell in cells)
        if len(models) == 1:
            return self._mean_per_seed(cells, metric, seeds)
        means = [
            self._mean_per_seed(cells_of_model(cells, model), metric, seeds) for model in models
        ]
        with catch_warnings(action="ignore", category=RuntimeWarning):  # of a seed with no value
            medians: Values = np.nanmedian(means, axis=0)
        medians[self.failed(cells, seeds)] = np.nan
        return medians

    def _mean_per_seed(self, cells: Sequence[CellRuns], metric: str, seeds: Any) -> Values:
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

    def absent(self, cell: CellRuns) -> int:
        """How many of a cell's planned runs have no row."""
        places = np.searchsorted(cell.planned, self.seed[cell.rows])
        present = np.bincount(places, minlength=len(cell.planned))
        return int(np.maximum(cell.expected - present, 0).sum())

    def started(self, cells: Sequence[CellRuns]) -> Any:
        return np.unique(self.seed[np.concatenate([cell.rows for cell in cells])])

    def _rows(self, cells: Sequence[CellRuns], seeds: Any) -> tuple[Any, Any]:
        rows = np.concatenate([cell.rows for cell in cells])
        rows = rows[np.isin(self.seed[rows], seeds)]
        return rows, np.searchsorted(seeds, self.seed[rows])


def _codes(column: Any) -> tuple[Any, list[str]]:
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
