"""A table as LaTeX. Its numbers line up, since those of a column have the same decimals."""

import re
from collections.abc import Container, Sequence

_ESCAPES = {
    "&": r"\&",
    "%": r"\%",
    "$": r"\$",
    "#": r"\#",
    "_": r"\_",
    "{": r"\{",
    "}": r"\}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
    "[": "{[}",
    "]": "{]}",
}
_FIGURE = re.compile(r"(<?-?[\d,.]+|-?inf|-)(?: (± .+|\[.+\]))?")


def table(
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    best: Container[tuple[int, int]],
    caption: str,
) -> str:
    """`best` has the row and the column of each cell to set in bold."""
    alignment, heads, lines = "", [], [list[str]() for _ in rows]
    for column, name in enumerate(columns):
        figures = [figure for row in rows if (figure := _FIGURE.fullmatch(row[column]))]
        if len(figures) < len(rows):
            alignment, cells = f"{alignment}l", [_text(row[column]) for row in rows]
            heads.append(_text(name))
        else:
            cells = [_number(one[1], (n, column) in best) for n, one in enumerate(figures)]
            if any(figure[2] for figure in figures):  # the intervals get a column of their own
                cells = [
                    f"{cell} & {_number(f[2] or '')}"
                    for cell, f in zip(cells, figures, strict=True)
                ]
                alignment += r"r@{\,}l"
                heads.append(rf"\multicolumn{{2}}{{c}}{{{_text(name)}}}")
            else:
                alignment += "r"
                heads.append(_text(name))
        for line, cell in zip(lines, cells, strict=True):
            line.append(cell)
    bold = " The best in each column is bold." if best else ""
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            r"\caption{" + _text(caption + bold) + "}",
            r"\begin{tabular}{" + alignment + "}",
            r"\toprule",
            " & ".join(heads) + r" \\",
            r"\midrule",
            *(" & ".join(line) + r" \\" for line in lines),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _text(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _number(text: str, is_best: bool = False) -> str:
    """Bold digits of the usual width keep the decimal points in line."""
    signed = "--" if text == "-" else _text(text).replace("-", "$-$")
    return rf"{{\fontseries{{b}}\selectfont {signed}}}" if is_best else signed
