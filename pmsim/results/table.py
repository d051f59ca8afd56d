"""Tables of figures, for a terminal, a spreadsheet or a paper. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from typing import Any

from attrs import frozen

from pmsim.basics.errors import InputError
from pmsim.basics.files import Location, printable, write_output

Row = dict[str, Any]
_LATEX = {
    **{c: "\\" + c for c in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "[": "{[}", "]": "{]}"},
}


def show(value: object, size: float | None = None) -> str:
    """A value in a cell. A number gets as many decimals as suit its `size`."""
    if value is None:
        return "-"
    if not isinstance(value, float) or abs(value) == inf:
        return printable(str(value).lower() if isinstance(value, bool) else str(value))
    size = abs(value) if size is None else size
    decimals = sum(size < limit for limit in (1000, 10, 1.001)) + 2 * (0 < size < 0.01)
    return f"{value:z,.{decimals}f}"


@frozen
class Table:
    """Rows as dictionaries. A figure's 95% interval is under its key plus `_low` and `_high`."""

    title: str
    rows: Sequence[Row]
    columns: Sequence[str]
    """The keys that are printed. The rows, and CSV, hold more."""
    method: str = ""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return self.to_markdown()

    def cells(self) -> list[list[str]]:
        """The printed columns as text, a list for each row."""
        sizes = {
            key: max(
                (abs(v) for row in self.rows if isinstance(v := row.get(key), float) and v < inf),
                default=0,
            )
            for key in self.columns
        }
        return [[_cell(row, key, sizes[key]) for key in self.columns] for row in self.rows]

    def to_csv(self) -> str:
        keys = list(dict.fromkeys([*self.columns, *(key for row in self.rows for key in row)]))
        out = io.StringIO()
        writer = csv.writer(out)
        writer.writerow(map(_inert, [*keys, "method"]))
        writer.writerows(map(_inert, [*map(row.get, keys), self.method]) for row in self.rows)
        return out.getvalue()

    def to_markdown(self) -> str:
        def plain(text: str) -> str:
            return re.sub(
                r"([\\|*`<>&]|\](?=\()|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split())
            )

        rows = [self.columns, ["---"] * len(self.columns), *self.cells()]
        lines = [f"| {' | '.join(map(plain, row))} |" for row in rows]
        return "\n".join([f"**{plain(self.title)}**", "", *lines, "", plain(self.method), ""])

    def to_latex(self) -> str:
        """A `table` environment. It needs the booktabs package."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells)

        lines = [
            *(
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{line([f'{self.title}. {self.method}'])}}}",
            ),
            *(rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}", r"\toprule"),
            *(line(self.columns) + r" \\", r"\midrule"),
            *(line(row) + r" \\" for row in self.cells()),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
        return "\n".join(lines)

    def save(self, path: Location) -> None:
        """Write it as .csv, .md or .tex, by the path's ending."""
        check_export(path)
        writers = {".csv": self.to_csv, ".md": self.to_markdown, ".tex": self.to_latex}
        write_output(path, writers[Path(path).suffix.lower()](), replace=True)


def check_export(path: Location) -> None:
    if Path(path).suffix.lower() not in (".csv", ".md", ".tex"):
        raise InputError(
            f"{path}: is no kind of table that pmsim writes. End it in .csv, .md or .tex."
        )


def _inert(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a quote in front."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)


def _cell(row: Row, key: str, size: float) -> str:
    value = row.get(key)
    size = min(size, 9) if key in ("dollars", "total_cost") else size  # money keeps its cents
    if key == "p" and value is not None:
        return "<0.001" if value < 0.001 else show(value)
    prefix = "" if key == "difference" else f"{key}_"
    low, high, text = row.get(f"{prefix}low"), row.get(f"{prefix}high"), show(value, size)
    if low is None or high is None:
        return text
    if key in ("difference", "micro_f1"):
        return f"{text} [{show(low, size)}, {show(high, size)}]"
    return f"{text} ± {show((high - low) / 2, size)}"
