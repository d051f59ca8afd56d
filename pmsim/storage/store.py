"""Where rows are kept, and the manifest that says what they are the rows of."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import pyarrow as pa

from pmsim.agents.accounts import Entry, Journal
from pmsim.basics.errors import InputError, unknown
from pmsim.basics.options import FileText
from pmsim.specs.spec import Spec, describe
from pmsim.storage.tables import KEPT, TABLES, Detail
from pmsim.study.batch import Rows
from pmsim.study.plan import Study

FORMAT = 1
_LIBRARIES = ("pmsim", "simpy", "networkx", "numpy", "pyarrow")
_TYPES = {bool: "bool", int: "int64", float: "double", str: "string"}
NEW_FOLDER = "Use a new folder for --out."


class Store:
    """Rows in memory. `manifest` says what they are the rows of."""

    def __init__(self) -> None:
        self.manifest: dict[str, Any] = {}
        self.path: Path | None = None
        self._tables: dict[str, list[pa.Table]] = {name: [] for name in TABLES}
        self._inputs: dict[str, str] = {}
        self._journals: dict[str, list[Entry]] = {}

    def begin(self, study: Study, detail: Detail) -> None:
        """Make room for a study, or refuse one that does not fit with what is here."""
        self._register(study, detail)

    def finished(self) -> set[str]:
        """The ids of the runs that need not be run again."""
        return set()

    def commit(self, rows: Rows) -> None:
        for name, kept in rows.items():
            self._tables[name].append(self._arrow(name, kept))

    def read(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        if name not in TABLES:
            raise unknown("table", name, TABLES)
        if name not in KEPT[self.manifest["detail"]]:
            raise InputError(f"the table {name!r} was not kept. Use --detail full and a new --out.")
        empty = self._arrow(name, [])
        return pa.concat_tables(self._parts(name, list(columns or empty.column_names), empty))

    def journal(self, run_id: str) -> list[Entry]:
        return list(self._journals.get(run_id, ()))

    def journalled(self) -> set[str]:
        """The ids of the runs that have called a model."""
        return set(self._journals)

    def record(self, run_id: str, entry: Entry) -> None:
        self._journals.setdefault(run_id, []).append(entry)

    @contextmanager
    def journalling(self, run_id: str) -> Iterator[Journal]:
        with self._lock_run(run_id):
            yield Journal(self.journal(run_id), partial(self.record, run_id))

    def spec(self, identity: str, label: str) -> Spec:
        """A stored spec, as data. Nothing that it names is run."""
        stored = self.manifest["specs"][identity]
        files = {
            name: FileText(stored["options"][name], self._input(digest))
            for name, digest in stored["files"].items()
        }
        source = stored["sha256"] and self._input(stored["sha256"])
        return Spec(stored["kind"], stored["name"], label, stored["options"], source, files)

    def _lock_run(self, run_id: str) -> Any:
        return nullcontext()

    def _input(self, digest: str) -> str:
        return self._inputs[digest]

    def _keep_input(self, text: str) -> None:
        self._inputs[sha256(text.encode()).hexdigest()] = text

    def _parts(self, name: str, columns: list[str], empty: pa.Table) -> Iterable[pa.Table]:
        return [table.select(columns) for table in (empty, *self._tables[name])]

    def _arrow(self, name: str, rows: Sequence[Sequence[object]]) -> pa.Table:
        types = {column: kind for column, (kind, _) in TABLES[name].items()}
        types |= self.manifest["columns"] if name == "runs" else {}
        columns = zip(*rows, strict=True) if rows else [()] * len(types)
        arrays = [
            pa.array(values, pa.type_for_alias(kind))
            for values, kind in zip(columns, types.values(), strict=True)
        ]
        return pa.table(arrays, names=list(types))

    def _register(self, study: Study, detail: Detail) -> None:
        columns = {key: _column_type(study, key) for cell in study.cells for key in cell.setting}
        manifest = self.manifest = self.manifest or {
            "format": FORMAT,
            "tool": "pmsim",
            "detail": detail,
            "columns": columns,
            "libraries": [],
            "specs": {},
            "studies": [],
            "files": {},
        }
        if not set(KEPT[detail]) <= set(KEPT[manifest["detail"]]):
            raise InputError(f"{self.path}: keeps only --detail {manifest['detail']}. {NEW_FOLDER}")
        if new := columns.keys() - manifest["columns"].keys():
            raise InputError(f"{self.path}: its runs have no column for {min(new)!r}. {NEW_FOLDER}")
        for cell in study.cells:
            for spec in (cell.workload, cell.arm.policy, cell.arm.agent):
                if spec.identity not in manifest["specs"]:
                    manifest["specs"][spec.identity] = describe(spec)
                    files = [f.text for f in spec.settings.values() if isinstance(f, FileText)]
                    for text in filter(None, [spec.source, *files]):
                        self._keep_input(text)
        libraries = {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
        for key, item in (("libraries", libraries), ("studies", outline(study))):
            manifest[key] = [*(other for other in manifest[key] if other != item), item]


def _column_type(study: Study, key: str) -> str:
    kinds = {type(value) for cell in study.cells if (value := cell.value(key)) is not None}
    return _TYPES[next((kind for kind in (str, float, int, bool) if kind in kinds), str)]


def _spans(seeds: Iterable[int]) -> list[list[int]]:
    spans: list[list[int]] = []
    for seed in sorted(seeds):
        if spans and spans[-1][1] == seed - 1:
            spans[-1][1] = seed
        else:
            spans.append([seed, seed])
    return spans


def outline(study: Study) -> dict[str, Any]:
    """A study as the manifest keeps it: all that an analysis needs, and no code."""
    cells = [
        {
            "id": cell.id,
            "arm": cell.arm.name,
            "matched": cell.arm.matched,
            "mark": cell.mark,
            "base": cell.base,
            "seeds": cell.recorded and _spans({seed for seed, _ in cell.recorded} & {*study.seeds}),
            "setting": dict(cell.setting),
            "values": {key: cell.value(key) for key in cell.setting},
            **{
                spec.kind: {"id": spec.identity, "label": spec.label}
                for spec in (cell.workload, cell.arm.policy, cell.arm.agent)
            },
        }
        for cell in study.cells
    ]
    return {
        "name": study.name,
        "baseline": study.baseline,
        "metric": study.metric,
        "seeds": _spans(study.seeds),
        "repeats": study.repeats,
        "notes": list(study.notes),
        "cells": cells,
    }
