"""What `tune` or `rehearse` answered, kept beside its runs so that the report can show it."""

import json
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen
from cattrs import BaseValidationError, structure, transform_error, unstructure

from pmsim.results.table import Table
from pmsim.util.documents import load_json
from pmsim.util.errors import InputError
from pmsim.util.files import read_text, write_output

FILE, FORMAT = "tuning.json", 1
REHEARSALS = "rehearsal"
"""The folder, within one of `tune`, that holds its rehearsals and the answer of the last."""
_MAX_BYTES = 256 * 1024 * 1024


@frozen
class Pick:
    """What it takes to check the pick on another workload, and to write its settings again."""

    cells: Sequence[str]
    require: Sequence[str]
    minimize: str | None
    to: str | None


@frozen
class Tried:
    setting: str
    cost: float
    figures: dict[str, float]
    """Those of the required metrics that are known and finite."""
    is_on_front: bool
    is_pick: bool


@frozen
class Front:
    """All the settings that `tune` tried, for its chart."""

    workload: str
    cost: str
    limits: dict[str, float]
    """By the required metric."""
    settings: Sequence[Tried]
    source: str


@frozen
class Answer:
    verdict: str
    notes: Sequence[str]
    tables: Sequence[Table]
    commands: str | None
    studies: int
    """How many the folder then held. With more, this is no longer its last word."""
    pick: Pick | None = None
    tried: Front | None = None


def save_answer(answer: Answer, folder: Path) -> None:
    """A table's cells are kept as the text that was shown."""
    tables = [
        unstructure(table)
        | {"rows": [dict(zip(table.columns, c, strict=True)) for c in table.cells()]}
        for table in answer.tables
    ]
    document = {"format": FORMAT, **unstructure(answer), "tables": tables}
    write_output(folder / FILE, json.dumps(document, indent=1), replace=True)


def load_answer(folder: Path) -> Answer | None:
    if not (path := folder / FILE).exists():
        return None
    top = load_json(read_text(path, _MAX_BYTES), str(path))
    top.check_format(FORMAT)
    try:
        return structure({key: top.raw(key) for key in top}, Answer)
    except BaseValidationError as error:
        raise InputError(
            f"{path}: is damaged ({transform_error(error)[0]}). Delete it, or tune again."
        ) from None
