"""A folder's rows as they were at one moment, whatever is written there afterwards.

It takes no lock and writes nothing. A finished part keeps its name and the order of its rows, so it
is read when it is needed. Any other part may be replaced, so its bytes are held.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path

import pyarrow as pa

from pmsim.storage import parts
from pmsim.storage.files import MANIFEST, Files
from pmsim.storage.manifest import Registration
from pmsim.storage.storage import Storage
from pmsim.storage.tables import Tables, only_runs, run_ids_in
from pmsim.util.errors import InputError, warn


class Pinned(Storage):
    path: Path

    def __init__(self, files: Files) -> None:
        """Check each file against its checksum. Start again if a writer has changed the list."""
        self.path = files.path
        while True:
            on_disk = parts.parts_on_disk(self.path, "runs")  # first, so that none is too new
            files.load()
            try:
                self._pin(files, on_disk)
                return
            except (InputError, OSError) as error:
                if files.is_current:
                    raise self._unreadable(error) from None

    def finished(self) -> set[str]:
        finished = filter(parts.is_finished, self._names)
        return {run_id for part in finished for run_id in self._run_ids(part)}

    def begin(self, study: Registration) -> None:
        raise TypeError("pinned rows can only be read")

    def commit(self, tables: Tables) -> None:
        raise TypeError("pinned rows can only be read")

    def input(self, digest: str) -> str:
        return self._files.input(digest)

    def _parts(self, name: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        try:
            yield from (self._read(name, part, columns) for part in self._names)
        except OSError as error:
            raise self._unreadable(error) from None

    def _pin(self, files: Files, on_disk: set[str]) -> None:
        files.verify()
        self._files, self.manifest = files, copy(files.manifest)
        self._names = parts.parts_among(self.manifest.files)
        self._held: dict[str, dict[str, bytes]] = {}
        self._only: dict[str, set[str]] = {}  # for parts that may share runs, those that count
        for part in self._names:
            if not parts.is_finished(part):
                self._hold(part)
        if unlisted := on_disk.difference(self._names):
            self._include(unlisted)

    def _hold(self, part: str) -> None:
        kept = self.manifest.layout.kept
        self._held[part] = {name: (self.path / name / part).read_bytes() for name in kept}

    def _include(self, unlisted: set[str]) -> None:
        """Add the runs that a writer would take in, each once, and a finished one for choice."""
        seen, layout = self.finished(), self.manifest.layout
        usable, unusable = [], []
        for part in sorted(unlisted):
            if parts.read_unlisted(self.path, part, layout):
                with suppress(FileNotFoundError):  # a writer has just replaced it
                    self._hold(part)
                    usable.append(part)
            elif (self.path / "runs" / part).exists():
                unusable.append(part)
        if not self._files.is_current and len(usable) < len(unlisted):
            raise InputError("a writer has moved some runs")
        unfinished = [part for part in self._names if not parts.is_finished(part)]
        for part in sorted([*unfinished, *usable], key=parts.is_finished, reverse=True):
            self._only[part] = self._run_ids(part) - seen
            seen |= self._only[part]
        self._names += usable
        if unusable:
            warn(
                f"{self.path}: some runs are left out, because {MANIFEST} does not list their "
                f"files, which are not whole or do not fit its tables. Such parts: "
                f"{len(unusable)}. The first is runs/{unusable[0]}."
            )

    def _run_ids(self, part: str) -> set[str]:
        return run_ids_in(self._read("runs", part, ["run_id"]))

    def _read(self, name: str, part: str, columns: Sequence[str]) -> pa.Table:
        path, layout = self.path / name / part, self.manifest.layout
        data = self._held[part][name] if part in self._held else None
        if part not in self._only:
            return parts.read_file(path, layout, columns, data)
        table = parts.read_file(path, layout, list(dict.fromkeys(["run_id", *columns])), data)
        return only_runs({name: table}, self._only[part])[name].select(columns)

    def _unreadable(self, error: Exception) -> Exception:
        if isinstance(error, InputError):
            return error
        return InputError(f"{self.path}: cannot be read ({error}). Load the results again.")
