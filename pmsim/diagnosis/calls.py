"""A run's calls to models, as its journal has them, placed in simulated time."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from pmsim.diagnosis.causes import NOTING, WRITING
from pmsim.diagnosis.events import AT
from pmsim.protocol import Role
from pmsim.scoring.trace import Trace
from pmsim.spending.journal_files import read_calls
from pmsim.spending.journal_format import Line


@frozen
class Call:
    number: int  # from 1, among the run's answered calls
    at: int
    parts: tuple[tuple[str, str], ...]
    """Headings with their exact texts: each message, the reply, and the request's other keys."""


class _Deciding(NamedTuple):
    at: int
    number: int
    edits: bool
    acted: bool


class ModelCalls:
    """Prompts repeat their history, so only those that are asked for are kept in memory."""

    def __init__(self, root: Path, run_id: str, trace: Trace) -> None:
        self._root, self._run_id = root, run_id
        # The journal has the requests in the trace's order. That of the first release has no times.
        turns = [
            (at, role, bool(decision.acts))
            for at, _, role, _, decision, _, _ in trace.calls
            for _ in range((decision.usage and decision.usage.requests) or 0)
        ]
        self.times: list[int] = []
        self._deciding: list[_Deciding] = []
        made = 0
        for number, line in enumerate(self._lines(), 1):
            at, role, acted = turns[made] if made < len(turns) else (0, Role.DECIDE, False)
            self.times.append(at if line.get("at") is None else line["at"])
            if role not in WRITING:
                self._deciding.append(_Deciding(self.times[-1], number, role in NOTING, acted))
            made += line.get("retries", 0) + 1

    def acting_by(self, at: int) -> int | None:
        """The number of the call behind an act: at the last instant with any, one that acted."""
        count = bisect_right(self._deciding, at, key=AT)
        own = self._at(self._deciding[count - 1].at) if count else []
        return max(own, key=lambda one: (one.acted, one.number)).number if own else None

    def first_from(self, at: int, *, noting: bool = False) -> int | None:
        """The last call at the first instant with any. With `noting`, an editor's comes first."""
        first = bisect_left(self._deciding, at, key=AT)
        own = self._at(self._deciding[first].at) if first < len(self._deciding) else []
        return max(own, key=lambda one: (noting and one.edits, one.number)).number if own else None

    def _at(self, at: int) -> list[_Deciding]:
        calls = self._deciding
        return calls[bisect_left(calls, at, key=AT) : bisect_right(calls, at, key=AT)]

    def read(self, numbers: Collection[int]) -> Iterator[Call]:
        for number, line in zip(range(1, max(numbers, default=0) + 1), self._lines(), strict=False):
            if number in numbers:
                yield Call(number, self.times[number - 1], tuple(_parts(line)))

    def _lines(self) -> Iterator[Line]:
        return (line for line in read_calls(self._root, self._run_id) if line["answered"])


def _parts(line: Line) -> Iterator[tuple[str, str]]:
    request = dict(line["request"])
    for message in request.pop("messages"):
        yield str(message.get("role")), _as_text(message.get("content"))
    for key in ("reasoning", "reply", "tool_calls", "fault", "detail", "served"):
        if line.get(key):
            yield key.replace("_", " "), _as_text(line[key])
    yield "settings", _as_text(request)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
