"""Where a study's rows and journals are kept: in memory here, or in a `Folder`."""

import shutil
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa

from pmsim.storage.manifest import Manifest, Registration
from pmsim.storage.tables import TABLES, Tables, run_ids_in
from pmsim.util.errors import InputError, unknown


class Storage(ABC):
    manifest: Manifest
    """It is there once a study has begun."""
    path: Path | None = None

    @abstractmethod
    def begin(self, study: Registration) -> None:
        """Make room for a study, or refuse one that does not fit with what is here."""

    @abstractmethod
    def finished(self) -> set[str]:
        """The ids of the runs that need not be run again."""

    @abstractmethod
    def commit(self, tables: Tables) -> None:
        """Add the rows of some runs."""

    @abstractmethod
    def input(self, digest: str) -> str:
        """The text of a file that a spec names."""

    @abstractmethod
    def _parts(self, name: str, columns: Sequence[str]) -> Iterable[pa.Table]:
        """The pieces of one table."""

    def read(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        layout = self.manifest.layout
        if name not in TABLES:
            raise unknown("table", name, TABLES)
        if name not in layout.kept:
            raise InputError(f"the table {name!r} was not kept. Use --detail full and a new --out.")
        empty = layout.schema(name).empty_table()
        columns = list(columns or empty.column_names)
        return pa.concat_tables([empty.select(columns), *self._parts(name, columns)])

    def pinned(self) -> "Storage":
        """What is here now, for reading. Each row keeps its index whatever is stored later."""
        return self

    def labelled(self, tables: Tables) -> Tables:
        """Rows of the study that began last, with the names under which they are stored here."""
        return tables

    def writing(self) -> AbstractContextManager[object]:
        """Several steps, with no other writer between them."""
        return nullcontext()

    @cached_property
    def root(self) -> Path:
        """Where journals and ledgers go. With no folder, that is a temporary one."""
        if self.path:
            return self.path
        folder = mkdtemp(prefix="pmsim-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


class Memory(Storage):
    """Rows for as long as their results are held. Its manifest is that of the last study alone."""

    def __init__(self) -> None:
        self._batches: list[Tables] = []
        self._run_ids: set[str] = set()
        self._inputs: dict[str, str] = {}

    def begin(self, study: Registration) -> None:
        self.manifest = Manifest.empty(study.layout)
        self.manifest.register(study)
        self._inputs = study.inputs

    def finished(self) -> set[str]:
        return self._run_ids

    def commit(self, tables: Tables) -> None:
        self._batches.append(tables)
        self._run_ids |= run_ids_in(tables["runs"])

    def input(self, digest: str) -> str:
        return self._inputs[digest]

    def _parts(self, name: str, columns: Sequence[str]) -> Iterable[pa.Table]:
        return [tables[name].select(columns) for tables in self._batches]
