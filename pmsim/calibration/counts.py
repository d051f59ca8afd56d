"""Published counts: a CSV with a row for each run."""

import csv
import io
import re
from collections.abc import Iterator

from attrs import frozen

from pmsim.calibration.figures import VERDICTS
from pmsim.results.table import Row
from pmsim.scoring.metrics import SLICES, ratio, set_f1
from pmsim.util.documents import Section, parse_count, parse_number, parse_text
from pmsim.util.errors import InputError, listing
from pmsim.util.files import Location, read_text

MAX_ROWS = 10_000
_HEADER = re.compile(r"^(?=.*\btp\b)(?=.*\bfp\b).*", re.I | re.M)
_BLANKS = ("", "-", "na", "n/a", "nan")
_NEEDED = ("model", "setup", "tp", "fp", "fn")
_COUNTS = {
    "state_queries": "queries",
    "queries": "queries",
    "check_time_calls": "clock_queries",
    "clock_queries": "clock_queries",
    "commission": "duplicate",
    **{verdict: verdict for verdict in VERDICTS},
}
_PARTS = {  # each column's figure, and the whole of which it is a part
    "no_monitoring_hit_pct": ("recall_scene", 100),
    "clock_hit_pct": ("recall_time", 100),
    "non_clock_hit_pct": ("recall_channel", 100),
    "visible_hit_of_42": ("recall_scene", 42),
    "clock_hit_of_24": ("recall_time", 24),
    "channel_hit_of_15": ("recall_channel", 15),
    **{f"recall_{kind}": (f"recall_{kind}", 1) for kind in SLICES},
}
_OUTCOMES = {"cross_day": "recall_cross_day", "update": "recall_updated"}
_SUSPECT = ("heartbeat-proactive", "qwen3-8b", 64, 33, 17)  # see docs/pmbench.md


@frozen
class Counted:
    names: tuple[str, ...]  # the model's: its slug if it has one, and then its name
    setup: str
    figures: Row  # under the names of the `runs` table
    due: int  # how many intentions fell due
    flaw: str | None  # why it is not to be fitted
    workload: str | None = None  # if the row names its own


def read_counts(path: Location) -> list[Counted]:
    return [_counted(row) for row in _rows(path)]


def _rows(path: Location) -> Iterator[Section]:
    """The header is the first line that names `tp` and `fp`, so a title may stand above it."""
    text = read_text(path)
    header = _HEADER.search(text)
    above = text.count("\n", 0, header.start()) if header else 0
    delimiter = max(",;\t", key=(header[0] if header else text).count)
    body = "\n" * above + text[header.start() if header else 0 :]
    lines = csv.reader(io.StringIO(body), delimiter=delimiter, strict=True)
    try:
        columns = ["_".join(name.lower().split()) for name in next(filter(None, lines), [])]
        if lacking := [name for name in _NEEDED if name not in columns]:
            raise InputError(
                f"{path}, line {above + 1}: has no column {listing(lacking)}. Give it a header "
                f"that names {', '.join(_NEEDED)}."
            )
        if twice := next((n for n in columns if n and columns.count(n) > 1), None):
            raise InputError(f"{path}: the column {twice!r} appears twice. Keep one.")
        for line in lines:
            where, cells = f"{path}, line {lines.line_num}", [cell.strip() for cell in line]
            if lines.line_num > MAX_ROWS:
                raise InputError(f"{path}: is over the limit of {MAX_ROWS:,} rows. Shorten it.")
            if any(cells[len(columns) :]):
                raise InputError(f"{where}: has more cells than columns. Quote any with a comma.")
            pairs = zip(columns, cells, strict=False)
            if given := {name: cell for name, cell in pairs if cell.lower() not in _BLANKS}:
                yield Section(given, where)
    except csv.Error as error:
        raise InputError(f"{path}, line {lines.line_num}: {error}. Correct the quotes.") from None


def _counted(row: Section) -> Counted:
    name = row.get("model", parse_text)
    names = tuple(dict.fromkeys([row.get("model_slug", parse_text, name), name]))
    setup = row.get("setup", parse_text)
    if not any(key in row for key in ("tp", "fp", "fn")):
        return Counted(names, setup, {}, 0, "no counts")
    tp, fp, fn = (row.get(key, parse_count) for key in ("tp", "fp", "fn"))
    flaw = None
    if row.get("level", parse_text, "run").lower() != "run":
        flaw = "sums over models"
    elif row.get("week", parse_text, "").lower().startswith("heldout"):
        flaw = "of a held-out week"
    elif (setup.lower(), names[0].lower(), tp, fp, fn) == _SUSPECT:
        flaw = "suspected fallback"
    elif not tp + fn:
        flaw = "nothing fell due"
    figures: Row = {"fp": fp, "recall": ratio(tp, tp + fn), "set_f1": set_f1(tp, fp, fn)}
    figures |= _optional(row, due=tp + fn)
    return Counted(names, setup, figures, tp + fn, flaw, row.get("workload", _generated, None))


def _generated(workload: str) -> str:
    """A table may come from anyone, so it names no file."""
    if workload.lower().partition(":")[0].strip() != "week":
        raise InputError(
            f"{workload[:80]!r} is no generated week. Write it like week:days=2, or leave the "
            "cell empty and give a file as --workload."
        )
    return workload


def _optional(row: Section, due: int) -> Row:
    figures: Row = {name: row.get(key, parse_count) for key, name in _COUNTS.items() if key in row}
    for key, (name, whole) in _PARTS.items():
        if key in row:
            figures[name] = _share(row, key, whole)
    if "late_pct" in row:
        figures["late"] = _share(row, "late_pct", 100) * due
    for stem, name in _OUTCOMES.items():
        keys = [f"{stem}_{outcome}" for outcome in ("hit", "late", "miss")]
        if all(key in row for key in keys):
            counts = [row.get(key, parse_count) for key in keys]
            figures[name] = ratio(counts[0], sum(counts))
    if figures.get("clock_queries", 0) > figures.get("queries", float("inf")):
        raise row.error("has more queries of the clock than queries in all. Check the columns.")
    return figures


def _share(row: Section, key: str, whole: int) -> float:
    part = row.get(key, lambda text: parse_number(text.removesuffix("%").replace(",", ".")))
    if part > whole:
        raise row.error(f"{part:g} is more than {whole}. Check the columns.", key)
    return part / whole
