"""A *part* is one batch of runs: a Parquet file of the same name in each table's folder.

Finished runs are in parts named `part-`, and their figures never change. The others are in parts
named `unfinished-`, until a rerun takes their place.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pmsim.scoring.trace import Status
from pmsim.storage.tables import TABLES, Layout, Tables
from pmsim.util.errors import InputError

FINISHED, UNFINISHED = "part-", "unfinished-"
PART = re.compile(r"(?:part|unfinished)-[0-9a-f]{16}\.parquet")


def is_finished(part: str) -> bool:
    return part.startswith(FINISHED)


def finished_first(parts: Iterable[str]) -> list[str]:
    return sorted(parts, key=lambda part: (not is_finished(part), part))


def parts_among(files: Iterable[str]) -> list[str]:
    """The parts that a manifest's files make up, in their order."""
    return [name.removeprefix("runs/") for name in files if name.startswith("runs/")]


def parts_on_disk(folder: Path, table: str) -> set[str]:
    return {path.name for path in (folder / table).glob("*") if PART.fullmatch(path.name)}


def encoded(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_statistics=False)
    return bytes(sink.getvalue().to_pybytes())


def read_file(
    path: Path, layout: Layout, columns: Sequence[str], data: bytes | None = None
) -> pa.Table:
    """Some columns of one file of a part. `data` is its content, if that is at hand."""
    with pq.ParquetFile(path if data is None else pa.BufferReader(data)) as file:
        table = file.read(columns, use_threads=False)
    name = path.parent.name
    for key in layout.varied.keys() & columns if name == "runs" else ():
        kind = pa.type_for_alias(layout.varied[key])
        if key not in table.column_names or table[key].type != kind:
            raise other_columns(path)
    return layout.upgraded(name, table, columns)


def other_columns(path: Path) -> InputError:
    return InputError(
        f"{path}: its columns are not those of the manifest. Restore the manifest from a copy, or "
        "upgrade pmsim if a later release made this folder."
    )


def read_unlisted(folder: Path, part: str, layout: Layout) -> Tables | None:
    """The rows of a part that has no checksums, if it is whole and fits the layout."""
    if {name for name in TABLES if (folder / name / part).exists()} != set(layout.kept):
        return None
    tables = {}
    for name in layout.kept:
        try:
            with pq.ParquetFile(folder / name / part) as file:
                table = file.read(use_threads=False)
        except (OSError, ValueError, pa.ArrowException):
            return None
        if not layout.fits(name, table.schema):
            return None
        tables[name] = layout.upgraded(name, table, layout.schema(name).names)
    statuses = {status.value for status in Status if status.finished == is_finished(part)}
    return tables if set(tables["runs"]["status"].to_pylist()) <= statuses else None
