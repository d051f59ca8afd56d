"""Results in a folder: a Parquet dataset for each table, and a journal for each run of a model.

A *part* is one batch of runs: a file of the same name in each table's folder. Finished runs are in
parts named `part-`, and their rows never change. The others are in parts named `unfinished-`, until
a rerun takes their place.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from pmsim.basics.errors import InputError, place
from pmsim.basics.files import Location
from pmsim.scoring.trace import Status
from pmsim.storage.files import MANIFEST, Files
from pmsim.storage.manifest import Manifest, Registration
from pmsim.storage.storage import Storage
from pmsim.storage.tables import Tables, only_runs, run_ids_in

_FINISHED, _UNFINISHED = "part-", "unfinished-"


class Folder(Storage):
    path: Path

    def __init__(self, path: Location) -> None:
        self.path = Path(path)
        self._files = Files(self.path)
        self._is_tidy = False
        self._scanned_revision = -1
        self._runs_in: dict[str, set[str]] = {}  # the ids of the runs in each part
        self._finished: set[str] = set()
        self._unfinished_parts: set[str] = set()

    @property
    def manifest(self) -> Manifest:  # type: ignore[override]
        return self._files.manifest

    def open(self) -> "Folder":
        """Read the manifest, and check each file against its checksum."""
        if not self._files.exists:
            scores = (self.path / "runs/scores.parquet").exists()
            holds = "scores of logs, not runs" if scores else f"no {MANIFEST}"
            raise InputError(
                f"{self.path}: holds {holds}. Name the --out of run, sweep, compare or experiment."
            )
        self._files.load()
        self._files.verify()
        return self

    def writing(self) -> AbstractContextManager[object]:
        return self._files.writing()

    def begin(self, study: Registration) -> None:
        files = self._files
        if not self._is_tidy:
            files.claim()
        with files.writing():
            if is_new := not files.exists:
                files.adopt(Manifest.empty(study.layout))
            if not self._is_tidy:
                files.tidy()
            with place(self.path):
                self.manifest.register(study)
            if is_new:
                files.save()  # first, so that the folder is known as ours whatever happens next
            for digest, text in study.inputs.items():
                if f"inputs/{digest}" not in self.manifest.files:
                    files.add(f"inputs/{digest}", text.encode())
            if not self._is_tidy:
                self._upgrade()
        self._is_tidy = True

    def finished(self) -> set[str]:
        self._scan()
        return self._finished

    def commit(self, tables: Tables) -> None:
        with self.writing():
            runs = tables["runs"].select(["run_id", "status"]).to_pylist()
            fresh = run_ids_in(tables["runs"]) - self.finished()
            done = {run["run_id"] for run in runs if Status(run["status"]).finished}
            for part in sorted(self._unfinished_parts):
                if (run_ids := self._runs_in[part]) & fresh:
                    self._add_part(_UNFINISHED, only_runs(self._read_part(part), run_ids - fresh))
                    self._remove_part(part)
            self._add_part(_FINISHED, only_runs(tables, fresh & done))
            self._add_part(_UNFINISHED, only_runs(tables, fresh - done))

    def input(self, digest: str) -> str:
        if f"inputs/{digest}" not in self.manifest.files:
            raise InputError(f"{self.path}: lacks inputs/{digest}. Restore it from a copy.")
        return (self.path / "inputs" / digest).read_bytes().decode()

    def _parts(self, name: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        return (self._read_file(name, part, columns) for part in self._listed())

    def _listed(self) -> list[str]:
        """The names of the parts."""
        files = self.manifest.files
        return [name.removeprefix("runs/") for name in files if name.startswith("runs/")]

    def _scan(self) -> None:
        """Learn which runs are in the parts that other writers have added."""
        if self._scanned_revision == self._files.revision:
            return
        known, self._runs_in = self._runs_in, {}
        self._finished, self._unfinished_parts = set(), set()
        for part in self._listed():
            run_ids = known.get(part) or run_ids_in(self._read_file("runs", part, ["run_id"]))
            self._note(part, run_ids)
        self._scanned_revision = self._files.revision

    def _note(self, part: str, run_ids: set[str]) -> None:
        self._runs_in[part] = run_ids
        if part.startswith(_FINISHED):
            self._finished |= run_ids
        else:
            self._unfinished_parts.add(part)

    def _read_file(self, name: str, part: str, columns: Sequence[str]) -> pa.Table:
        with pq.ParquetFile(self.path / name / part) as file:
            table = file.read(columns, use_threads=False)
        return self.manifest.layout.upgraded(name, table, columns)

    def _read_part(self, part: str) -> Tables:
        layout = self.manifest.layout
        return {n: self._read_file(n, part, layout.schema(n).names) for n in layout.kept}

    def _add_part(self, prefix: str, tables: Tables) -> None:
        if not tables["runs"].num_rows:
            return
        part = f"{prefix}{uuid4().hex[:16]}.parquet"
        for name, table in tables.items():
            sink = pa.BufferOutputStream()
            pq.write_table(table, sink, compression="zstd", write_statistics=False)
            self._files.add(f"{name}/{part}", sink.getvalue().to_pybytes())
        self._note(part, run_ids_in(tables["runs"]))

    def _remove_part(self, part: str) -> None:
        self._unfinished_parts.discard(part)
        for name in self.manifest.layout.kept:
            self._files.remove(f"{name}/{part}")

    def _upgrade(self) -> None:
        """Give an earlier release's parts the columns added since, before any part joins them.

        Polars and DuckDB refuse a dataset whose files differ in their columns.
        """
        layout = self.manifest.layout
        names = {name: layout.schema(name).names for name in layout.kept}
        for part in self._listed():
            if any(pq.read_schema(self.path / n / part).names != names[n] for n in names):
                prefix = _FINISHED if part.startswith(_FINISHED) else _UNFINISHED
                self._add_part(prefix, self._read_part(part))
                self._remove_part(part)
