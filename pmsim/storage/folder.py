"""Results in a folder: a Parquet dataset for each table, and a journal for each run of a model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from pmsim.scoring.trace import Status
from pmsim.storage import parts
from pmsim.storage.files import MANIFEST, Files
from pmsim.storage.manifest import Manifest, Registration
from pmsim.storage.manifest_schema import CellOutline, StudyOutline
from pmsim.storage.names import with_earlier
from pmsim.storage.parts import FINISHED, UNFINISHED
from pmsim.storage.pinned import Pinned
from pmsim.storage.storage import Storage
from pmsim.storage.tables import TABLES, Tables, only_runs, relabelled, run_ids_in
from pmsim.util.errors import InputError, place
from pmsim.util.files import Location

_UPGRADED_AT_ONCE = 100  # files; each lot is held in memory, and costs a writing of the manifest
_UNFIT = "some parts are not whole, or do not fit the tables here, so their runs are left out"
_DOUBLED = "some unlisted parts repeat runs that are stored already; each run is kept once"


class Folder(Storage):
    path: Path

    def __init__(self, path: Location) -> None:
        self.path = Path(path)
        self._files = Files(self.path)
        self.vouched: set[str] = set()
        """The runs that were made or checked through this object, and so are up to date."""
        self._has_begun = self._is_writing = False
        self._left_as: tuple[int, int] | None = None  # the stamp after this object's last writing
        self._labels: dict[str, dict[str, str]] = {}  # the marked names, by column and by cell
        self._scanned_revision = -1
        self._runs_in: dict[str, set[str]] = {}  # the ids of the runs in each part
        self._finished: set[str] = set()
        self._unfinished_parts: set[str] = set()

    @property
    def manifest(self) -> Manifest:  # type: ignore[override]
        return self._files.manifest

    def pinned(self) -> Pinned:
        if not self._files.exists:
            scores = (self.path / "runs/scores.parquet").exists()
            holds = "scores of logs, not runs" if scores else f"no {MANIFEST}"
            raise InputError(
                f"{self.path}: holds {holds}. Name the --out of run, sweep, compare or experiment."
            )
        return Pinned(self._files)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The folder is tidied first, unless nobody else has touched it."""
        if self._is_writing:
            yield
            return
        left_as, self._left_as, self._is_writing = self._left_as, None, True
        try:
            with self._files.writing():
                if self._files.exists and self._stamp() != left_as:
                    self._tidy()
                yield
                stamp = self._stamp()
            self._left_as = stamp
        finally:
            self._is_writing = False

    def begin(self, study: Registration) -> None:
        files = self._files
        if not self._has_begun:
            files.claim()
        with self.writing():
            if is_new := not files.exists:
                files.adopt(Manifest.empty(study.layout))
            with place(self.path):
                self._labels = _marked_labels(self.manifest.register(study))
            if is_new:
                files.save()  # first, so that the folder is known as ours whatever happens next
            for digest, text in study.inputs.items():
                if f"inputs/{digest}" not in self.manifest.files:
                    files.add(f"inputs/{digest}", text.encode())
        self._has_begun = True

    def stored_cells(self) -> list[CellOutline]:
        if not self._files.exists:
            return []
        self._files.load()
        return [cell for study in self.manifest.studies for cell in study.cells]

    def mark_earlier(self, ids: set[str]) -> None:
        """Give these cells marked names, in the manifest and in their rows."""
        with self.writing():
            studies = self.manifest.studies = with_earlier(self.manifest.studies, ids)
            arms = {c.id: c.arm for study in studies for c in reversed(study.cells) if c.id in ids}
            columns, renamed = self.manifest.layout.schema("runs").names, {}
            for part in self._listed():
                runs = self._read_file("runs", part, columns)
                if not ids.isdisjoint(runs["cell"].to_pylist()):
                    renamed[f"runs/{part}"] = parts.encoded(relabelled(runs, {"arm": arms}))
            self._files.replace(renamed)

    def finished(self) -> set[str]:
        self._scan()
        return self._finished

    def labelled(self, tables: Tables) -> Tables:
        return tables | {"runs": relabelled(tables["runs"], self._labels)}

    def commit(self, tables: Tables) -> None:
        tables = self.labelled(tables)
        with self.writing():
            runs = tables["runs"].select(["run_id", "status"]).to_pylist()
            fresh = run_ids_in(tables["runs"]) - self.finished()
            done = {run["run_id"] for run in runs if Status(run["status"]).finished}
            self.vouched |= fresh
            self._drop_unfinished(fresh)
            self._add_part(FINISHED, only_runs(tables, fresh & done))
            self._add_part(UNFINISHED, only_runs(tables, fresh - done))

    def input(self, digest: str) -> str:
        return self._files.input(digest)

    def _parts(self, name: str, columns: Sequence[str]) -> Iterable[pa.Table]:
        return [self.pinned().read(name, columns)]

    def _listed(self) -> list[str]:
        return parts.parts_among(self.manifest.files)

    def _stamp(self) -> tuple[int, int]:
        """It changes when another writer saves the manifest, or adds a part and then dies."""
        runs = self.path / "runs"
        return self._files.revision, runs.stat().st_mtime_ns if runs.exists() else 0

    def _tidy(self) -> None:
        self._files.tidy()
        if not self._has_begun:
            self._files.verify()
            self._upgrade(self._listed())
        on_disk = {part for name in TABLES for part in parts.parts_on_disk(self.path, name)}
        for part in parts.finished_first(on_disk.difference(self._listed())):
            self._take_in(part)

    def _take_in(self, part: str) -> None:
        """Keep the new runs of a part that a crash or a copy has left unlisted."""
        names = [f"{name}/{part}" for name in TABLES if (self.path / name / part).exists()]
        if not (tables := parts.read_unlisted(self.path, part, self.manifest.layout)):
            self._files.set_aside(reversed(names), _UNFIT)
            return
        run_ids = run_ids_in(tables["runs"])
        fresh = run_ids - self.finished()
        if parts.is_finished(part):
            self._drop_unfinished(fresh)
        else:
            fresh = fresh.difference(*(self._runs_in[other] for other in self._unfinished_parts))
        if fresh == run_ids:
            for name in names:
                self._files.take_in(name)
            self._note(part, run_ids)
            self._upgrade([part])
        else:
            prefix = FINISHED if parts.is_finished(part) else UNFINISHED
            self._add_part(prefix, only_runs(tables, fresh))
            self._files.set_aside(reversed(names), _DOUBLED)

    def _drop_unfinished(self, replaced: set[str]) -> None:
        for part in sorted(self._unfinished_parts):
            if (run_ids := self._runs_in[part]) & replaced:
                self._add_part(UNFINISHED, only_runs(self._read_part(part), run_ids - replaced))
                self._remove_part(part)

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
        if parts.is_finished(part):
            self._finished |= run_ids
        else:
            self._unfinished_parts.add(part)

    def _read_file(self, name: str, part: str, columns: Sequence[str]) -> pa.Table:
        return parts.read_file(self.path / name / part, self.manifest.layout, columns)

    def _read_part(self, part: str) -> Tables:
        layout = self.manifest.layout
        return {n: self._read_file(n, part, layout.schema(n).names) for n in layout.kept}

    def _add_part(self, prefix: str, tables: Tables) -> None:
        if not tables["runs"].num_rows:
            return
        part = f"{prefix}{uuid4().hex[:16]}.parquet"
        for name, table in tables.items():
            self._files.add(f"{name}/{part}", parts.encoded(table))
        self._note(part, run_ids_in(tables["runs"]))

    def _remove_part(self, part: str) -> None:
        self._unfinished_parts.discard(part)
        for name in reversed(self.manifest.layout.kept):  # no run shows without its details
            self._files.remove(f"{name}/{part}")

    def _upgrade(self, listed: Sequence[str]) -> None:
        """Give an earlier release's parts the columns added since, before any part joins them.

        Polars and DuckDB refuse a dataset whose files differ in their columns.
        """
        layout = self.manifest.layout
        for name in layout.kept:
            schema, old = layout.schema(name), []
            for part in listed:
                if (stored := pq.read_schema(self.path / name / part)) != schema:
                    if not layout.fits(name, stored):
                        raise parts.other_columns(self.path / name / part)
                    old.append(part)
            for start in range(0, len(old), _UPGRADED_AT_ONCE):
                self._files.replace(
                    {
                        f"{name}/{part}": parts.encoded(self._read_file(name, part, schema.names))
                        for part in old[start : start + _UPGRADED_AT_ONCE]
                    }
                )


def _marked_labels(study: StudyOutline) -> dict[str, dict[str, str]]:
    """Of cells that are the same in all but name, it is the first that is run."""
    cells = {cell.id: cell for cell in reversed(study.cells)}.values()
    labels = {
        "arm": {cell.id: cell.arm for cell in cells if cell.given_arm},
        "workload": {cell.id: cell.workload.label for cell in cells if cell.given_workload},
    }
    return {column: by_cell for column, by_cell in labels.items() if by_cell}
