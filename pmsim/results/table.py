"""Tables of figures, for a terminal, a spreadsheet or a paper. Users' text stays text in each."""

import csv
import html
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import inf, isclose
from pathlib import Path
from typing import Any

from attrs import field, frozen

from pmsim.results import latex
from pmsim.results.labels import Labels
from pmsim.util.errors import InputError
from pmsim.util.files import Location, printable
from pmsim.util.outputs import write_over_own

Row = dict[str, Any]
_NAMES = ("arm", "policy", "baseline", "agent")
_SIZE_WITH_CENTS = 9  # the largest whole number that is shown with two decimals


def show(value: object, size: float | None = None) -> str:
    """A value in a cell. A number gets as many decimals as suit its `size`."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float) or abs(value) == inf:
        return printable(str(value))
    decimals = _decimals(abs(value) if size is None else size)
    return f"{value:z,.{decimals}f}"


def _decimals(size: float) -> int:
    if 0 < size < 0.01:
        return 5
    if size < 1.001:  # a share, even if rounding has put it a little over 1
        return 3
    if size < 10:
        return 2
    if size < 1000:
        return 1
    return 0


@frozen
class Table:
    """Rows as dictionaries. A figure's 95% interval is under its key plus `_low` and `_high`."""

    title: str
    rows: Sequence[Row]
    columns: Sequence[str]
    """The keys that are printed. The rows, and CSV, hold more."""
    method: str = ""
    source: str = ""
    """Whose the figures are, and what they rest on. Every export says it."""
    signs: Mapping[str, int] = field(factory=dict)
    """For each column in which the rows are rivals, 1 if more is better and -1 if less is."""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        """For Jupyter, which would otherwise take a pair of dollar signs for mathematics."""

        def line(tag: str, cells: Sequence[str]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
            )

        rows = [line("th", self.columns), *(line("td", cells) for cells in self.cells())]
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<b>{html.escape(printable(self.title))}</b>"
            f"<table>{''.join(rows)}</table><small>{html.escape(self._footnote)}</small></div>"
        )

    @property
    def _footnote(self) -> str:
        return f"{self.method} {self.source}".strip()

    def cells(self) -> list[list[str]]:
        """The printed columns as text, a list for each row. Long names of arms are shortened."""
        sizes = {key: self._size(key) for key in self.columns}
        short = labels_of(self)
        rows = (row | {key: short(row[key]) for key in _NAMES if row.get(key)} for row in self.rows)
        return [[_cell(row, key, sizes[key]) for key in self.columns] for row in rows]

    def _size(self, key: str) -> float:
        """The size of a column's largest number, which sets the decimals of them all."""
        values = [row.get(key) for row in self.rows]
        sizes = [abs(value) for value in values if isinstance(value, float) and value < inf]
        return max(sizes, default=0)

    def to_csv(self) -> str:
        in_rows = [key for row in self.rows for key in row]
        keys = list(dict.fromkeys([*self.columns, *in_rows]))
        out = io.StringIO()
        writer = csv.writer(out)
        about = {"method": self.method} | ({"source": self.source} if self.source else {})
        writer.writerow(map(_inert, [*keys, *about]))
        for row in self.rows:
            values = [row.get(key) for key in keys]
            writer.writerow(map(_inert, [*values, *about.values()]))
        return out.getvalue()

    def to_markdown(self) -> str:
        def plain(text: str) -> str:
            return re.sub(
                r"([\\|*`<>&]|\](?=\()|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split())
            )

        rows = [self.columns, ["---"] * len(self.columns), *self.cells()]
        lines = [f"| {' | '.join(map(plain, row))} |" for row in rows]
        return "\n".join([f"**{plain(self.title)}**", "", *lines, "", plain(self._footnote), ""])

    def to_latex(self) -> str:
        """A `table` environment, with the best figures in bold. It needs the booktabs package."""
        caption, best = f"{self.title}. {self._footnote}", self._best()
        return latex.table(self.columns, self.cells(), best, caption)

    def _best(self) -> set[tuple[int, int]]:
        """Return the row and the column of each figure that no rival beats, and some is behind."""
        named = [key for key in self.columns if key in ("arm", "policy")]
        apart = self.columns[: self.columns.index(named[0])] if named else ("workload",)
        rivals = defaultdict(list)
        for number, row in enumerate(self.rows):
            rivals[tuple(row.get(key) for key in apart if key != "rank")].append(number)
        best = set()
        for numbers, (column, key) in product(rivals.values(), enumerate(self.columns)):
            figures = {n: self.rows[n].get(key) for n in numbers} if key in self.signs else {}
            gains = {n: self.signs[key] * one for n, one in figures.items() if one is not None}
            others = [*gains.values(), *([0] if key == "difference" else [])]  # 0 is the baseline's
            if len(set(others)) > 1:
                best |= {(n, column) for n in gains if gains[n] == max(others)}
        return best

    def save(self, path: Location) -> None:
        """Write it as .csv, .md or .tex, by the path's ending."""
        check_export(path)
        writers = {".csv": self.to_csv, ".md": self.to_markdown, ".tex": self.to_latex}
        write_over_own(path, writers[Path(path).suffix.lower()]())


NO_TABLE = Table("", (), ())


def labels_of(table: Table) -> Labels:
    return Labels(row[key] for row in table for key in _NAMES if row.get(key))


def check_export(path: Location) -> None:
    if Path(path).suffix.lower() not in (".csv", ".md", ".tex"):
        raise InputError(
            f"{path}: is no kind of table that pmsim writes. End it in .csv, .md or .tex."
        )


def _inert(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a quote in front."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + printable(value)
    return printable(value)


def _cell(row: Row, key: str, size: float) -> str:
    value = row.get(key)
    if key in ("dollars", "total_cost"):
        size = min(size, _SIZE_WITH_CENTS)
    if key == "p" and value is not None:
        return "<0.001" if value < 0.001 else show(value)
    prefix = "" if key == "difference" else f"{key}_"
    low, high = row.get(f"{prefix}low"), row.get(f"{prefix}high")
    text = show(value, size)
    if low is None or high is None:
        return text
    is_lopsided = not isclose(low + high, 2 * (value or 0), abs_tol=1e-9)
    if key in ("difference", "micro_f1") or is_lopsided:
        return f"{text} [{show(low, size)}, {show(high, size)}]"
    return f"{text} ± {show((high - low) / 2, size)}"
