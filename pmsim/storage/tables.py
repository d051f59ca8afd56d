"""The six tables: which of them are kept, and how their records become Arrow."""

from collections.abc import Mapping, Sequence
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from attrs import field, frozen

from pmsim.scoring.trace import Trace
from pmsim.storage.columns import columns_of
from pmsim.storage.details import ActionRow, CallRow, DetailRow, IntentionRow, QueryRow, WakeRow
from pmsim.storage.runs import RunRow

DETAILS: dict[str, type[DetailRow]] = {
    "intentions": IntentionRow,
    "actions": ActionRow,
    "queries": QueryRow,
    "wakes": WakeRow,
    "calls": CallRow,
}
RECORDS: dict[str, type] = {**DETAILS, "runs": RunRow}
"""`runs` is last, and is written last, so that no run shows without its details."""
TABLES = {name: columns_of(record) for name, record in RECORDS.items()}

Detail = Literal["runs", "intentions", "full"]
KEPT: dict[Detail, tuple[str, ...]] = {
    "runs": ("runs",),
    "intentions": ("intentions", "runs"),
    "full": tuple(TABLES),
}

_RUN_KEYS = ("cell", "arm", "workload", "seed", "repeat", "status")

Tables = dict[str, pa.Table]
"""Some runs' rows, by the name of the table."""


@frozen
class Layout:
    """Which tables are kept, and the Arrow type of each varied option's column in `runs`."""

    detail: Detail
    varied: Mapping[str, str] = field(factory=dict)

    @property
    def kept(self) -> tuple[str, ...]:
        return KEPT[self.detail]

    def schema(self, name: str) -> pa.Schema:
        types = {key: column.type for key, column in TABLES[name].items()}
        if name == "runs":
            types |= self.varied
        return pa.schema({key: pa.type_for_alias(kind) for key, kind in types.items()})

    def fits(self, name: str, stored: pa.Schema) -> bool:
        """Whether a file has this table's columns, but for any that may have been added since."""
        needed = {"run_id", *_RUN_KEYS, *self.varied} if name == "runs" else {"run_id"}
        known = {column.name: column.type for column in self.schema(name)}
        return needed <= set(stored.names) and all(known.get(c.name) == c.type for c in stored)

    def upgraded(self, name: str, table: pa.Table, columns: Sequence[str]) -> pa.Table:
        """These columns of a stored table. One that was added since it was written is filled in."""
        for key in set(columns) - set(table.column_names):
            column = TABLES[name][key]
            filler = pa.scalar(column.default, pa.type_for_alias(column.type))
            table = table.append_column(key, pa.repeat(filler, table.num_rows))
        return table.select(columns)


class Rows:
    """Collects the records of some runs."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._records: dict[str, list[RunRow | DetailRow]] = {name: [] for name in layout.kept}
        self._varied: dict[str, list[object]] = {key: [] for key in layout.varied}

    def add(self, run: RunRow, varied: Mapping[str, object], trace: Trace) -> None:
        for name, records in self._records.items():
            records += [run] if name == "runs" else DETAILS[name].of(trace, run.run_id)
        for key, values in self._varied.items():
            values.append(varied[key])

    def tables(self) -> Tables:
        tables = {}
        for name, records in self._records.items():
            columns = {key: [getattr(record, key) for record in records] for key in TABLES[name]}
            if name == "runs":
                columns |= self._varied
            tables[name] = pa.table(columns, schema=self.layout.schema(name))
        return tables


def only_runs(tables: Tables, run_ids: set[str]) -> Tables:
    wanted = pa.array(run_ids, pa.string())
    return {name: t.filter(pc.is_in(t["run_id"], wanted)) for name, t in tables.items()}


def relabelled(runs: pa.Table, labels: Mapping[str, Mapping[str, str]]) -> pa.Table:
    """The runs with other text in some columns. `labels` has it by the column, then by the cell."""
    for key, by_cell in labels.items():
        pairs = zip(runs["cell"].to_pylist(), runs[key].to_pylist(), strict=True)
        texts = pa.array([by_cell.get(cell, text) for cell, text in pairs], pa.string())
        runs = runs.set_column(runs.column_names.index(key), key, texts)
    return runs


def run_ids_in(runs: pa.Table) -> set[str]:
    return set(runs["run_id"].to_pylist())
