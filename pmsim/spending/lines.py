"""Files of JSON lines that only grow, and that can be read while they do."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

from cattrs import BaseValidationError

from pmsim.util.errors import InputError

T = TypeVar("T")
_LINE_ENDS = (b"\n", b"\r")


def append_line(path: Path, data: object, *, durably: bool = True) -> None:
    """Add a line. A last line that a crash cut short is dropped first."""
    with path.open("a+b") as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) not in _LINE_ENDS:
                last = path.read_bytes().splitlines()[-1]
                if _is_whole(last):
                    file.write(b"\n")
                else:
                    file.truncate(size - len(last))
        file.write(json.dumps(data).encode() + b"\n")
        file.flush()
        if durably:
            os.fsync(file.fileno())


def _is_whole(line: bytes) -> bool:
    """Whether a last line lacks only its line end, as an editor may leave it."""
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


class Tail(Generic[T]):
    """Reads each whole line once. `remedy` says what to do about one that `parse` cannot read."""

    def __init__(self, path: Path, parse: Callable[[Any], T], remedy: str) -> None:
        self._path, self._parse, self._remedy = path, parse, remedy
        self._bytes = self._lines = 0

    def news(self) -> Iterator[T]:
        if not self._path.exists() or self._path.stat().st_size <= self._bytes:
            return
        # Latin-1 keeps each byte as it is, while text mode finds the line ends of any system.
        with self._path.open(encoding="latin-1", newline="") as file:
            file.seek(self._bytes)
            for line in (text.encode("latin-1") for text in file):
                if not (line.endswith(_LINE_ENDS) or _is_whole(line)):
                    return
                parsed = [self._read(line)] if line.strip() else []
                self._bytes, self._lines = self._bytes + len(line), self._lines + 1
                yield from parsed

    def _read(self, line: bytes) -> T:
        where = f"{self._path}, line {self._lines + 1}"
        try:
            return self._parse(json.loads(line))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, BaseValidationError):
            raise InputError(f"{where}: is damaged. {self._remedy}") from None
