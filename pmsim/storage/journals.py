"""Journals as files: one exchange a line, each on disk before the run goes on."""

import json
import os
from pathlib import Path

import cattrs

from pmsim.basics.errors import InputError
from pmsim.basics.journal import Exchange


def read_journal(path: Path) -> list[Exchange]:
    """The exchanges in a journal file. A last line that a crash cut short is left out."""
    exchanges = []
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            exchanges.append(cattrs.structure(json.loads(line), Exchange))
        except (ValueError, cattrs.BaseValidationError):
            raise InputError(
                f"{path}, line {number}: is damaged. Delete that line; its call will be made again."
            ) from None
    return exchanges


def append_to_journal(path: Path, exchange: Exchange) -> None:
    with path.open("a+b") as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                file.truncate(path.read_bytes().rfind(b"\n") + 1)
        file.write(json.dumps(cattrs.unstructure(exchange)).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
