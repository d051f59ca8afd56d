"""Printing: tables and JSON on stdout, everything else on stderr."""

import json
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import isfinite
from typing import TYPE_CHECKING, Any

from pmsim.util.errors import InputWarning
from pmsim.util.files import printable

if TYPE_CHECKING:
    from pmsim import Table

_ROW_GROUPS = {
    "score": "set_f1 precision recall tp fp fn recall_any false_alarms",
    "verdicts": "hit late early wrong expired stale cancelled duplicate blocked lure "
    "stale_possible",
    "not done": "miss void",
    "evidence": "hidden_done verified informed lucky",
    "recall by": "recall_time recall_scene recall_channel recall_cross_day recall_updated",
    "seconds": "latency_mean latency_p95",
    "looking": "queries queries_refused clock_queries query_cost wakes beats beats_skipped alarms",
    "calls": "calls invalid_calls calls_refused tokens_in tokens_cached tokens_out dollars",
    "prices": "interruption_cost value_lost total_cost",
}
_ONLY_IF_ANY = ("wrong", "queries_refused")  # most workloads can have none
_warned: set[str] = set()  # what this command has printed as a warning


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def remark(notes: Iterable[str]) -> None:
    for note in unsaid(notes):
        print(printable(note), file=sys.stderr)


def unsaid(notes: Iterable[str]) -> list[str]:
    """The notes that have not been printed as warnings already."""
    return [note for note in notes if note not in _warned]


def print_warning(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        remark([f"pmsim: warning: {message}"])


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print each InputWarning once, from any thread, without Python's file and line."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
        if issubclass(category, InputWarning):
            print_warning(str(message))
        else:
            usual(message, category, *rest, **more)

    _warned.clear()
    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show
        yield


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark([record.getMessage()])


@contextmanager
def telling() -> Iterator[None]:
    """Print what pmsim says of its work as it goes on."""
    logger, handler = logging.getLogger("pmsim"), _Remarks()
    level, propagates = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagates


def print_json(data: Mapping[str, Any]) -> None:
    def finite(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: finite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [finite(item) for item in value]
        return None if isinstance(value, float) and not isfinite(value) else value

    print(json.dumps(finite(data), indent=1))


def print_table(table: "Table") -> None:
    """Plain columns that are never cut short, so that they can be pasted, piped and searched."""
    if not table:
        return
    rows = [list(table.columns), *table.cells()]
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    texts = [isinstance(table.rows[0].get(key), str) for key in table.columns]
    rows.insert(1, ["-" * width for width in widths])
    say(table.title)
    for row in rows:
        cells = zip(row, widths, texts, strict=True)
        say("  ".join(cell.ljust(w) if text else cell.rjust(w) for cell, w, text in cells).rstrip())
    say(f"{table.method}\n" if table.method else "")


def print_row(row: Mapping[str, Any]) -> None:
    from pmsim.results.table import show

    about = ("policy", "agent", "log", "workload", "seed", "status", "mark")
    say(", ".join(f"{key} {row[key]}" for key in about if row.get(key) is not None))
    if row.get("whose"):
        say(f"  {'played by':10} {row['whose']}")
    for title, keys in _ROW_GROUPS.items():
        known = [key for key in keys.split() if row.get(key) is not None]
        known = [key for key in known if row[key] or key not in _ONLY_IF_ANY]
        if known:
            figures = (
                f"{key.removeprefix('recall_') if title == 'recall by' else key} {show(row[key])}"
                for key in known
            )
            say(f"  {title:10} {', '.join(figures)}")
