"""Ledgers: all that the commands on one folder have spent on models, or have set aside.

Each command writes a file of its own, and holds that file's lock for as long as it lives. So if the
lock is free, whatever is still open in the file was in flight when the command was killed.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from uuid import uuid4

import cattrs
from attrs import define, evolve, field
from filelock import FileLock, Timeout

from pmsim.spending.budget import Hold
from pmsim.spending.lines import Tail, append_line

_REMEDY = "Delete that line; what it records will no longer count against a cap."
_POLL = 0.005  # seconds between tries for the lock, which is held only for a moment


@define
class _Other:
    tail: Tail[Hold]
    open: dict[str, Hold] = field(factory=dict)
    ended: bool = False


class SpendLogFiles:
    """One command's ledger, and its view of the others. Close it when the command ends."""

    def __init__(self, root: Path) -> None:
        self.id = uuid4().hex[:16]
        self._folder = root / "accounts" / "ledgers"
        self._lock = FileLock(self._folder / ".lock", poll_interval=_POLL)
        self._alive = self._life_of(self.id)
        self._others: dict[str, _Other] = {}

    def close(self) -> None:
        self._alive.release()

    def has(self, ledger: str) -> bool:
        return self._path_of(ledger).exists()

    def locked(self) -> AbstractContextManager[object]:
        return self._lock

    def write(self, hold: Hold) -> None:
        """A settlement that a crash loses leaves its hold counted in full, which is safe."""
        if not self._alive.is_locked:
            self._alive.acquire()
        append_line(self._path_of(self.id), cattrs.unstructure(hold), durably=hold.open)

    def news(self) -> Iterator[Hold]:
        for path in self._folder.glob("*.ledger"):
            if path.stem not in self._others and path.stem != self.id:
                parse = partial(cattrs.structure, cl=Hold)
                self._others[path.stem] = _Other(Tail(path, parse, _REMEDY))
        for name, other in self._others.items():
            if not other.ended:
                yield from self._news_of(name, other)

    def _news_of(self, name: str, other: _Other) -> Iterator[Hold]:
        ended = not self._is_alive(name)  # asked first, so that its last lines are not missed
        for hold in other.tail.news():
            other.open.pop(hold.id, None)
            if hold.open:
                other.open[hold.id] = hold
            yield hold
        if ended:
            other.ended = True
            yield from (evolve(hold, open=False) for hold in other.open.values())

    def _is_alive(self, ledger: str) -> bool:
        try:
            with self._life_of(ledger).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def _life_of(self, ledger: str) -> FileLock:
        return FileLock(self._folder / f".{ledger}.lock", thread_local=False)

    def _path_of(self, ledger: str) -> Path:
        return self._folder / f"{ledger}.ledger"
