"""Plots take longer than tables, so a command prints its tables first and draws afterwards."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_Drawing = Callable[[], None]
_WAITING: ContextVar[list[_Drawing] | None] = ContextVar("drawings", default=None)


def draw(drawing: _Drawing) -> None:
    """Draw now, or inside `drawing_last` at its end."""
    if (waiting := _WAITING.get()) is None:
        drawing()
    else:
        waiting.append(drawing)


@contextmanager
def drawing_last() -> Iterator[None]:
    waiting: list[_Drawing] = []
    before = _WAITING.set(waiting)
    try:
        yield
        sys.stdout.flush()
    finally:
        _WAITING.reset(before)
        for drawing in waiting:
            drawing()
