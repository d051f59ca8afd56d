"""The lines of a journal. Each is one exchange, with its request.

A prompt repeats most of an earlier one, so format 2 keeps only the difference. The request's JSON
is cut into pieces at the ends of lines and sentences. `request_diff` then has the key of an earlier
request in the file as its `base`, and `parts` that are either new text or a `[start, stop]` range
of the base's pieces. Format 1, which has no `format` key, keeps each request whole.
"""

import json
import re
from collections import Counter, deque
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any

import cattrs
from attrs import evolve

from pmsim.spending.journal import Exchange, Request, Slot, request_key
from pmsim.util.errors import InputError

FORMAT = 2
_BASES = 16  # how many recent requests are tried; a policy may have several threads in turn
_PIECE_END = re.compile(r"(?<=\\n)|(?<=[.;,] )")
_LEAST_SHARED = 2  # pieces; a range of fewer is longer than its text

Line = dict[str, Any]
_Part = str | list[int]


def _pieces(text: str) -> list[str]:
    return _PIECE_END.split(text)


class LineWriter:
    def __init__(self) -> None:
        self._recent: deque[tuple[str, list[str]]] = deque(maxlen=_BASES)  # newest first

    def line(self, exchange: Exchange, request: Request) -> Line:
        line: Line = {"format": FORMAT, **cattrs.unstructure(exchange)}
        pieces = _pieces(json.dumps(request))
        if self._recent:
            key, base = max(self._recent, key=lambda recent: _shared(recent[1], pieces))
            line["request_diff"] = {"base": key, "parts": _difference(base, pieces)}
        else:
            line["request"] = request
        self._recent.appendleft((exchange.slot.key, pieces))
        return line


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many pieces they start with in common."""
    return sum(takewhile(bool, map(eq, old, new)))


def _difference(base: list[str], pieces: list[str]) -> list[_Part]:
    """The common start is taken off first, since a matcher would be slow on a long history."""
    start = _shared(base, pieces)
    parts: list[_Part] = [[0, start]]
    done = start
    matcher = SequenceMatcher(None, base[start:], pieces[start:])
    for old, new, size in matcher.get_matching_blocks():
        if size >= _LEAST_SHARED:
            parts += ["".join(pieces[done : start + new]), [start + old, start + old + size]]
            done = start + new + size
    return [part for part in (*parts, "".join(pieces[done:])) if part]


class ExchangeReader:
    """Reads the lines of one file, in order, without their requests.

    Format 1 says neither the endpoint nor `nth`, and took some faults of providers for answers. So
    `endpoint` is that of the run's agent, and `is_sound` tells a real answer.
    """

    def __init__(self, endpoint: str, is_sound: Callable[[Exchange], bool]) -> None:
        self._endpoint, self._is_sound = endpoint, is_sound
        self._answered: Counter[str] = Counter()

    def __call__(self, line: Line) -> Exchange:
        version = line.get("format", 1)
        if version == FORMAT:
            return cattrs.structure(line, Exchange)
        if version != 1:
            raise InputError(f"format {version} is not one that this release reads. Upgrade pmsim.")
        key = request_key(line["request"])
        slot = cattrs.unstructure(Slot(self._endpoint, key, self._answered[key]))
        exchange = cattrs.structure(line | {"slot": slot}, Exchange)
        if not (exchange.answered and self._is_sound(exchange)):
            return evolve(exchange, answered=False)
        self._answered[key] += 1
        return exchange


class RequestReader:
    """Reads the lines of one file, in order, and gives each with its whole `request`.

    A request whose base has been deleted from the file is None.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[str, list[str]]] = deque(maxlen=_BASES)

    def __call__(self, line: Line) -> Line:
        if diff := line.pop("request_diff", None):
            line["request"] = self._whole(diff["base"], diff["parts"])
        if "slot" in line and line["request"] is not None:
            self._recent.appendleft((line["slot"]["key"], _pieces(json.dumps(line["request"]))))
        return line

    def _whole(self, key: str, parts: list[_Part]) -> Any:
        base = next((pieces for known, pieces in self._recent if known == key), None)
        if base is None:
            return None
        texts = [part if isinstance(part, str) else "".join(base[slice(*part)]) for part in parts]
        return json.loads("".join(texts))
