"""A run's calls to models, as its journal has them, placed in simulated time."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from attrs import frozen

from pmsim.scoring.trace import Trace
from pmsim.storage.journal_format import Line
from pmsim.storage.journals import read_calls


@frozen
class Call:
    number: int  # from 1, among the run's answered calls
    at: int
    parts: tuple[tuple[str, str], ...]
    """Headings with their exact texts: each message, the reply, and the request's other keys."""


class ModelCalls:
    """Prompts repeat their history, so only those that are asked for are kept in memory."""

    def __init__(self, root: Path, run_id: str, trace: Trace) -> None:
        self._root, self._run_id = root, run_id
        # A journal of the first release has no times, but it has the requests in the trace's order.
        requests = [
            at
            for at, _, _, _, decision, _, _ in trace.calls
            for _ in range((decision.usage and decision.usage.requests) or 0)
        ]
        self.times: list[int] = []
        made = 0
        for line in self._lines():
            guess = requests[min(made, len(requests) - 1)] if requests else 0
            self.times.append(guess if line.get("at") is None else line["at"])
            made += line.get("retries", 0) + 1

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
