"""Stored runs, arranged for analysis: by cell, with one value for each seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import define

from pmsim.results.statistics import Values
from pmsim.storage.store import Store


@define(eq=False)
class Entry:
    """One cell of a study, as the manifest has it, and where its rows are."""

    about: dict[str, Any]
    planned: Any  # its seeds, in order
    repeats: int
    rows: Any = None  # indexes into the runs table

    @property
    def arm(self) -> str:
        return str(self.about["arm"])

    @property
    def place(self) -> tuple[str, ...]:
        """Cells with the same place differ only in their arm, and can be compared."""
        return self.about["base"], *(f"{k}={v}" for k, v in self.about["setting"].items())

    @property
    def key(self) -> tuple[str, ...]:
        return self.arm, *self.place


def _entries(studies: Sequence[Mapping[str, Any]]) -> list[Entry]:
    """The cells of several studies, merged. A name whose meaning has changed is marked."""
    found: dict[tuple[str, ...], Entry] = {}
    weeks: dict[tuple[str, ...], str] = {}
    for study in studies:
        for about in study["cells"]:
            spans = study["seeds"] if about["seeds"] is None else about["seeds"]
            seeds = [np.arange(first, last + 1) for first, last in spans]
            entry = Entry(dict(about), np.concatenate([np.arange(0), *seeds]), study["repeats"])
            while weeks.setdefault(entry.place, about["workload"]["id"]) != about["workload"]["id"]:
                entry.about["base"] += " (changed)"
            while (known := found.setdefault(entry.key, entry)).about["id"] != about["id"]:
                labels = [(about[k]["label"], known.about[k]["label"]) for k in ("policy", "agent")]
                differs = ", ".join(new for new, old in labels if new != old)
                entry.about["arm"] += f" ({differs or 'changed'})"
            known.planned = np.union1d(known.planned, entry.planned)
            known.repeats = max(known.repeats, entry.repeats)
    return list(found.values())


class Frame:
    def __init__(self, store: Store, studies: Sequence[Mapping[str, Any]]) -> None:
        self.store = store
        self.entries = _entries(studies)

        keys = store.read("runs", ["cell", "seed", "repeat", "status"])
        self.seed, repeat = keys["seed"].to_numpy(), keys["repeat"].to_numpy()
        self.status, self._statuses = _codes(keys["status"])
        cells, names = _codes(keys["cell"])
        self.finished = self.has("ok") | self.has("degraded")
        # Sorted, so that sums, and so every digit, do not depend on the order of arrival.
        order = np.lexsort((repeat, self.seed, cells))
        ends = np.searchsorted(cells[order], np.arange(len(names) + 1))
        by_cell = {name: order[ends[n] : ends[n + 1]] for n, name in enumerate(names)}
        for entry in self.entries:
            rows = by_cell.get(entry.about["id"], order[:0])
            entry.rows = rows[
                np.isin(self.seed[rows], entry.planned) & (repeat[rows] < entry.repeats)
            ]
        distinct = np.concatenate([entry.rows for entry in self.entries])
        self.rows = distinct[np.sort(np.unique(distinct, return_index=True)[1])]
        self._columns: dict[str, Values] = {}

    def has(self, status: str) -> Any:
        return self.status == (self._statuses.index(status) if status in self._statuses else -1)

    def column(self, metric: str) -> Values:
        if metric not in self._columns:
            values = self.store.read("runs", [metric])[metric].cast("double")
            self._columns[metric] = values.fill_null(np.nan).to_numpy()
        return self._columns[metric]

    def groups(self, *, pooled: bool = False) -> dict[tuple[str, ...], dict[str, list[Entry]]]:
        """The cells of each arm at each place; pooled, on each workload over all its settings."""
        groups: dict[tuple[str, ...], dict[str, list[Entry]]] = defaultdict(dict)
        for entry in self.entries:
            groups[entry.place[:1] if pooled else entry.place].setdefault(entry.arm, []).append(
                entry
            )
        return groups

    def per_seed(self, entries: Sequence[Entry], metric: str, seeds: Any) -> Values:
        """The mean over repeats and cells for each seed. It is NaN if any run did not finish."""
        rows, places = self._rows(entries, seeds)
        values = self.column(metric)[rows]
        known = ~np.isnan(values)
        total = np.bincount(places[known], values[known], len(seeds))
        count = np.bincount(places[known], minlength=len(seeds))
        usable = (count > 0) & ~self.failed(entries, seeds)
        means: Values = np.divide(total, count, out=np.full(len(seeds), np.nan), where=usable)
        return means

    def failed(self, entries: Sequence[Entry], seeds: Any) -> Any:
        """For each seed, whether a run did not finish, or a cell has none."""
        failed = np.zeros(len(seeds), bool)
        for entry in entries:
            rows, places = self._rows([entry], seeds)
            failed |= ~np.isin(seeds, self.seed[rows])
            failed[places[~self.finished[rows]]] = True
        return failed

    def started(self, entries: Sequence[Entry]) -> Any:
        return np.unique(self.seed[np.concatenate([entry.rows for entry in entries])])

    def _rows(self, entries: Sequence[Entry], seeds: Any) -> tuple[Any, Any]:
        rows = np.concatenate([entry.rows for entry in entries])
        rows = rows[np.isin(self.seed[rows], seeds)]
        return rows, np.searchsorted(seeds, self.seed[rows])


def _codes(column: Any) -> tuple[Any, list[str]]:
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
