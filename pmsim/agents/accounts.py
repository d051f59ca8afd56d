"""What the runs of a study share when they call a model: a budget, a pace, and journals."""

import json
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from math import inf
from pathlib import Path
from typing import Any

from pmsim.basics.errors import InputError

Entry = dict[str, Any]


class Budget:
    """Caps on dollars and on requests. The most that a request could cost is set aside first."""

    def __init__(self, dollars: float = inf, calls: float = inf) -> None:
        self.dollars, self.calls = dollars, calls
        """What is left."""
        self.refused: str | None = None
        """Why no more may be spent."""
        self._held = 0.0
        self._in_flight = 0
        self._resume_at = 0.0
        self._turn = threading.Condition()

    def reserve(self, dollars: float) -> bool:
        """Wait for any back-off, and for room under the caps. False if there will be none."""
        with self._turn:
            while not self.refused:
                if (pause := self._resume_at - time.monotonic()) > 0:
                    self._turn.wait(pause)
                elif self.calls >= 1 and self._held + dollars <= self.dollars:
                    self._held += dollars
                    self._in_flight += 1
                    self.calls -= 1
                    return True
                elif self.calls >= 1 and self._in_flight:
                    self._turn.wait()
                elif self.calls < 1:
                    self.stop("the budget is spent. Raise --max-calls and run again to go on.")
                else:
                    self.stop(
                        f"the budget has ${max(0, self.dollars):.4f} left, and a call that used "
                        f"its max_tokens could cost ${dollars:.4f}. Raise --max-dollars to go on."
                    )
            return False

    def settle(self, reserved: float, spent: float) -> None:
        with self._turn:
            self._in_flight -= 1
            self._held = self._held - reserved if self._in_flight else 0
            self.dollars -= spent
            self._turn.notify_all()

    def deduct(self, entries: Iterable[Entry], share: float = 1) -> None:
        """Count what a journal shows was spent elsewhere, or earlier."""
        with self._turn:
            for entry in entries:
                self.dollars -= share * entry["charged"]
                self.calls -= share * (entry["retries"] + 1)

    def back_off(self, seconds: float) -> None:
        """Hold every run's next request."""
        with self._turn:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def stop(self, reason: str) -> None:
        with self._turn:
            self.refused = self.refused or reason
            self._turn.notify_all()


class Journal:
    """One run's model calls. A rerun is given their answers, each once, and pays for the rest."""

    def __init__(
        self, past: Iterable[Entry] = (), record: Callable[[Entry], object] = lambda entry: None
    ) -> None:
        self._record = record
        self._answers: dict[str, deque[Entry]] = defaultdict(deque)
        self.entries = list(past)
        for entry in self.entries:
            if entry["answered"]:
                self._answers[entry["key"]].append(entry)

    def replay(self, key: str) -> Entry | None:
        return self._answers[key].popleft() if self._answers.get(key) else None

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._record(entry)


def read_journal(path: Path) -> list[Entry]:
    """The entries of a journal file. A last line that a crash cut short is left out."""
    entries = []
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            entries.append(json.loads(line))
        except ValueError:
            raise InputError(
                f"{path}, line {number}: is damaged. Delete that line; its call will be made again."
            ) from None
    return entries


def append_to_journal(path: Path, entry: Entry) -> None:
    with path.open("a+b") as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                file.truncate(path.read_bytes().rfind(b"\n") + 1)
        file.write(json.dumps(entry).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
