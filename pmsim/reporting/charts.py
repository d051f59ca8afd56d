"""Charts that the page draws itself, so that their words wrap and keep their size on a phone."""

from collections.abc import Sequence

from attrs import evolve, frozen

from pmsim.results.table import Row, Table, labels_of, show

_MOST_ROWS = 60


@frozen
class Mark:
    kind: str  # span, bar, dot or zero
    start: float
    end: float
    hint: str = ""


@frozen
class Chart:
    """Each row is a name, its figure in words, and marks placed in percent of the width."""

    title: str
    rows: Sequence[tuple[str, str, Sequence[Mark]]]


def differences(table: Table) -> Chart | None:
    rows = []
    for name, row in _comparisons(table):
        mean = row["difference"]
        marks = [Mark("dot", mean, mean)]
        if row["low"] is not None:
            marks.insert(
                0,
                Mark("span", row["low"], row["high"], f"{show(row['low'])} to {show(row['high'])}"),
            )
        rows.append((name, f"{mean:+.3f}", marks))
    return _scaled(f"{table.title}, with 95% intervals. The line is 0.", rows, len(table))


def panel(table: Table) -> Chart | None:
    rows = []
    for name, row in _comparisons(table):
        keys = list(row)
        own = {
            model: row[model] for model in keys[keys.index("worse") + 1 :] if row[model] is not None
        }
        marks = [Mark("dot", one, one, f"{model}: {one:+.3f}") for model, one in own.items()]
        rows.append((name, f"{row['difference']:+.3f}", marks))
    return _scaled(
        "Each dot is one fitted model's paired difference. The line is 0.", rows, len(table)
    )


def causes(table: Table) -> Chart | None:
    short = labels_of(table)
    rows = [
        (
            f"{short(row['arm'])}: {row['cause']}",
            f"{row['share']:.0%}",
            [Mark("bar", 0, row["share"])],
        )
        for row in table
    ]
    return _scaled("Shares of each arm's misses and lates.", rows[:_MOST_ROWS], len(table))


def _comparisons(table: Table) -> list[tuple[str, Row]]:
    short, places = labels_of(table), table.columns[: table.columns.index("policy")]
    named = []
    for row in [row for row in table if row["difference"] is not None][:_MOST_ROWS]:
        setting = "".join(f", {key} {row[key]}" for key in places if key in row)
        named.append((f"{short(row['policy'])} against {short(row['baseline'])}{setting}", row))
    return named


def _scaled(title: str, rows: Sequence[tuple[str, str, list[Mark]]], total: int) -> Chart | None:
    ends = [0, *(end for *_, marks in rows for mark in marks for end in (mark.start, mark.end))]
    least, width = min(ends), (max(ends) - min(ends)) or 1

    def placed(mark: Mark) -> Mark:
        start, end = (round(100 * (value - least) / width, 2) for value in (mark.start, mark.end))
        return evolve(mark, start=start, end=end)

    cut = f" These are {len(rows)} of {total}." if total > len(rows) else ""
    drawn = [
        (name, text, list(map(placed, [Mark("zero", 0, 0), *own]))) for name, text, own in rows
    ]
    return Chart(title + cut, drawn) if rows else None
