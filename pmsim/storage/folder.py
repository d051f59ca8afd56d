"""Results in a folder that survives crashes and shares writers.

A batch is committed under a lock: its files appear whole, and then the manifest lists them. Files
that the manifest does not list are the remains of a crash, and the next writer removes them.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from pmsim.agents.accounts import Entry, append_to_journal, read_journal
from pmsim.basics.documents import load_json
from pmsim.basics.errors import InputError, RunError
from pmsim.basics.files import Location, read_text, write_whole
from pmsim.scoring.trace import Status
from pmsim.storage.store import FORMAT, NEW_FOLDER, Store
from pmsim.storage.tables import Detail
from pmsim.study.batch import STATUS, Rows
from pmsim.study.plan import Study

MANIFEST = "manifest.json"
_OURS = re.compile(r"(?:[a-z]+/(?:part|unfinished)-[0-9a-f]{16}\.parquet|inputs/[0-9a-f]{64})")
_CLUTTER = (".lock", ".draft-", ".DS_Store", ".gitkeep", "Thumbs.db")


class Folder(Store):
    """Rows in Parquet datasets. A finished run's rows are never changed."""

    path: Path

    def __init__(self, path: Location) -> None:
        super().__init__()
        self.path = Path(path)
        self._finished: set[str] = set()
        self._scanned: set[str] = set()
        self._verified: set[str] = set()

    def open(self) -> "Folder":
        """Read the manifest, and check each file against its checksum."""
        if not (self.path / MANIFEST).is_file():
            scores = (self.path / "runs/scores.parquet").exists()
            holds = "scores of logs, not runs" if scores else f"no {MANIFEST}"
            raise InputError(
                f"{self.path}: holds {holds}. Name the --out of run, sweep, compare or experiment."
            )
        self._load()
        self._verify()
        return self

    def begin(self, study: Study, detail: Detail) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            others = [path for path in self.path.iterdir() if not path.name.startswith(_CLUTTER)]
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be used ({error.strerror}). {NEW_FOLDER}"
            ) from None
        if (self.path / MANIFEST).exists():
            self._load()
        elif others:
            raise InputError(f"{self.path}: holds files that are not pmsim's results. {NEW_FOLDER}")
        with self._writing():
            files = self.manifest.get("files", {})
            self._forget_missing(files)
            self._verify()
            for path in [*self.path.glob("*/*"), *self.path.glob(".draft-*")]:
                name = path.relative_to(self.path).as_posix()
                if path.name.startswith(".draft-") or (_OURS.fullmatch(name) and name not in files):
                    path.unlink()
            self._register(study, detail)
            self._save()  # first, so that the folder is known as ours whatever happens next
            for digest, text in self._inputs.items():
                if f"inputs/{digest}" not in self.manifest["files"]:
                    self._write(f"inputs/{digest}", text.encode())
            self._save()

    def finished(self) -> set[str]:
        for name in self._files("runs/part-"):
            if name not in self._scanned:
                self._finished.update(self._read_file(name, ["run_id"])["run_id"].to_pylist())
                self._scanned.add(name)
        return self._finished

    def commit(self, rows: Rows) -> None:
        """Add runs. One that did not finish is kept apart, until a rerun takes its place."""
        with self._writing():
            finished = self.finished()
            fresh = {
                r[0]: Status(str(r[STATUS])).finished for r in rows["runs"] if r[0] not in finished
            }
            replaced = self._unfinished_with(fresh)
            for prefix, ended in (("part", True), ("unfinished", False)):
                wanted = {run_id for run_id, status in fresh.items() if status == ended}
                tables = {
                    name: self._arrow(name, [row for row in kept if row[0] in wanted])
                    for name, kept in rows.items()
                }
                if not ended:
                    tables = {
                        n: self._with_survivors(t, n, replaced, fresh) for n, t in tables.items()
                    }
                if tables["runs"].num_rows:
                    self._write_part(f"{prefix}-{uuid4().hex[:16]}.parquet", tables)
            old = [f"{table}/{part}" for part in replaced for table in rows]
            for name in old:
                self.manifest["files"].pop(name, None)
            self._save()
            for name in old:
                (self.path / name).unlink(missing_ok=True)

    def journal(self, run_id: str) -> list[Entry]:
        return read_journal(self.path / "journal" / f"{run_id}.jsonl")

    def journalled(self) -> set[str]:
        return {path.stem for path in self.path.glob("journal/*.jsonl")}

    def record(self, run_id: str, entry: Entry) -> None:
        (self.path / "journal").mkdir(exist_ok=True)
        append_to_journal(self.path / "journal" / f"{run_id}.jsonl", entry)

    def _lock_run(self, run_id: str) -> Any:
        """A second writer waits, and then replays what the first has paid for."""
        return FileLock(self.path / "journal" / f".{run_id}.lock")

    def _input(self, digest: str) -> str:
        if f"inputs/{digest}" not in self.manifest["files"]:
            raise InputError(f"{self.path}: lacks inputs/{digest}. Restore it from a copy.")
        return (self.path / "inputs" / digest).read_bytes().decode()

    def _parts(self, name: str, columns: list[str], empty: pa.Table) -> Iterator[pa.Table]:
        yield empty.select(columns)
        yield from (self._read_file(file, columns) for file in self._files(f"{name}/"))

    def _read_file(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.path / name) as file:
            return file.read(columns, use_threads=False)

    def _files(self, prefix: str) -> list[str]:
        return [name for name in self.manifest["files"] if name.startswith(prefix)]

    def _unfinished_with(self, run_ids: Mapping[object, bool]) -> list[str]:
        return [
            name.removeprefix("runs/")
            for name in self._files("runs/unfinished-")
            if not run_ids.keys().isdisjoint(
                self._read_file(name, ["run_id"])["run_id"].to_pylist()
            )
        ]

    def _with_survivors(
        self, table: pa.Table, name: str, parts: list[str], rerun: Mapping[object, bool]
    ) -> pa.Table:
        old = [self._read_file(f"{name}/{part}") for part in parts]
        keep = [
            pa.array([i not in rerun for i in t["run_id"].to_pylist()], pa.bool_()) for t in old
        ]
        return pa.concat_tables([table, *map(pa.Table.filter, old, keep)])

    def _write_part(self, part: str, tables: Mapping[str, pa.Table]) -> None:
        for name, table in tables.items():  # runs is last, so no run shows without its details
            sink = pa.BufferOutputStream()
            pq.write_table(table, sink, compression="zstd", write_statistics=False)
            self._write(f"{name}/{part}", sink.getvalue().to_pybytes())

    def _write(self, name: str, data: bytes) -> None:
        """Drafts stay out of the datasets' folders, where a reader might pick them up."""
        (self.path / name).parent.mkdir(exist_ok=True)
        write_whole(self.path / name, data, drafts=self.path)
        self.manifest["files"][name] = sha256(data).hexdigest()
        self._verified.add(name)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with FileLock(self.path / ".lock"):
                if (self.path / MANIFEST).exists():
                    self._load()
                yield
        except OSError as error:
            raise RunError(
                f"{self.path}: cannot be written ({error.strerror}). What is stored is safe: "
                "make room, and run the same command again."
            ) from None

    def _save(self) -> None:
        write_whole(self.path / MANIFEST, json.dumps(self.manifest, indent=1).encode())

    def _load(self) -> None:
        where = str(self.path / MANIFEST)
        top = load_json(read_text(where, limit=1 << 28), where)
        if top.raw("tool") != "pmsim":
            raise InputError(f"{where}: is not pmsim's. {NEW_FOLDER}")
        top.check_format(FORMAT)
        needed = ("detail", "columns", "libraries", "specs", "studies", "files")
        self.manifest = {key: top.raw(key) for key in top}
        if any(key not in top for key in needed) or not all(map(_OURS.fullmatch, top.raw("files"))):
            raise InputError(f"{where}: is damaged. Restore it from a copy.")

    def _forget_missing(self, files: dict[str, str]) -> None:
        """A part that has lost a file is dropped whole, so that its runs are done again."""
        lost = {Path(name).name for name in files if not (self.path / name).exists()}
        for name in [name for name in files if Path(name).name in lost]:
            del files[name]
        if lost and self.manifest:
            self.manifest["specs"] = {
                key: spec
                for key, spec in self.manifest["specs"].items()
                if lost.isdisjoint([spec["sha256"], *spec["files"].values()])
            }

    def _verify(self) -> None:
        for name, digest in self.manifest.get("files", {}).items():
            path = self.path / name
            if not path.exists():
                raise InputError(f"{path}: is missing. Run the study again to replace it.")
            if name not in self._verified:
                with path.open("rb") as file:
                    if file_digest(file, "sha256").hexdigest() != digest:
                        raise InputError(
                            f"{path}: is damaged: its checksum is not the manifest's "
                            f"{digest[:12]}. Restore it, or delete it and run the study again."
                        )
                self._verified.add(name)
