"""Charts with a row for each arm, or for each comparison."""

from collections.abc import Sequence
from functools import partial

from pmsim.reporting.charts import parts
from pmsim.reporting.charts.parts import BLUE, MOST_SERIES, Chart, Point, Spec, layer, number, plain
from pmsim.results.table import Row, Table, labels_of, show

_MOST_ROWS = 60
_ZERO = {"data": {"values": [{}]}, "mark": "rule", "encoding": {"x": {"datum": 0}, "y": None}}


def differences(table: Table) -> Chart | None:
    points = [
        _interval(name, row["difference"], row["low"], row["high"])
        for name, row in _comparisons(table)
    ]
    if not points:
        return None
    x = number("mean", f"Difference in {parts.words(table.rows[0]['metric'])}")
    title = f"Paired differences{parts.with_intervals(points)}.{parts.cut(points, table)}"
    return Chart.of(title, partial(_intervals, points, x))


def means(table: Table, metric: str) -> Chart | None:
    points = [
        _interval(name, row[metric], row[f"{metric}_low"], row[f"{metric}_high"])
        for name, row in named_rows(table)[:_MOST_ROWS]
        if row[metric] is not None
    ]
    x = number("mean", parts.axis_title(metric), **parts.scale_for(metric, []))
    title = f"Means{parts.with_intervals(points)}.{parts.cut(points, table)}"
    return Chart.of(title, partial(_intervals, points, x)) if points else None


def _interval(name: str, mean: float, low: float | None, high: float | None) -> Point:
    tip = f"{name}\n{parts.figure_in_words(mean, low, high)}"
    return {"row": name, "mean": mean, "low": low, "high": high, "tip": tip}


def _intervals(points: list[Point], x: Spec, narrow: bool) -> Spec:
    bar = {"type": "rule", "strokeWidth": 2, "color": BLUE}
    layers = [
        layer(points, bar, x=x | {"field": "low"}, x2={"field": "high"}),
        layer(points, {"type": "point", "filled": True, "size": 60, "color": BLUE}, x=x),
    ]
    return parts.in_rows([_ZERO, *layers], [point["row"] for point in points], 16, narrow=narrow)


def panel(table: Table) -> Chart | None:
    """Each model's own difference, for each comparison."""
    points, rows = [], _comparisons(table)
    for name, row in rows:
        keys = list(row)
        for model in (key for key in keys[keys.index("worse") + 1 :] if row[key] is not None):
            tip = f"The mock fitted to {model}\n{name}\n{row[model]:+.3f}"
            points.append({"row": name, "name": plain(model), "mean": row[model], "tip": tip})
    if not points:
        return None
    x = number("mean", f"Difference in {parts.words(table.rows[0]['metric'])}")

    def spec(narrow: bool) -> Spec:
        series = parts.series(list(dict.fromkeys(p["name"] for p in points)), narrow=narrow)
        mark = {"type": "point", "filled": True, "size": 45}
        dots = layer(points, mark, x=x, yOffset={"field": "name"}, **series)
        return parts.in_rows([_ZERO, dots], [name for name, _ in rows], 30, narrow=narrow)

    return Chart.of(f"Each fitted model's paired difference.{parts.cut(rows, table)}", spec)


def causes(table: Table) -> Chart:
    short = labels_of(table)
    arms = list(dict.fromkeys(plain(short(row["arm"])) for row in table))
    points: list[Point] = [
        {"row": row["cause"], "name": arm, "share": row["share"]}
        | {"tip": f"{arm}\n{row['cause']}: {row['share']:.0%}, or {row['miss'] + row['late']:,}"}
        for row in table
        if (arm := plain(short(row["arm"]))) in arms[:MOST_SERIES]
    ]
    rows = list(dict.fromkeys(p["row"] for p in sorted(points, key=lambda p: -p["share"])))
    x = number("share", "Share of the arm's misses and lates") | {"axis": {"format": "%"}}

    def spec(narrow: bool) -> Spec:
        series = parts.series(arms[:MOST_SERIES], narrow=narrow, shapes=False)
        offset = {"field": "name", "scale": {"domain": arms[:MOST_SERIES]}}
        bars = layer(points, {"type": "bar"}, x=x, yOffset=offset, **series)
        return parts.in_rows([bars], rows, max(14, 7 * len(arms[:MOST_SERIES])), narrow=narrow)

    cut = f" These are {MOST_SERIES} of {len(arms)} arms." if len(arms) > MOST_SERIES else ""
    return Chart.of(f"Why tasks were missed, or late.{cut}", spec)


def spending(table: Table) -> Chart:
    """Where each arm's tokens went. The table's last column is the amount."""
    unit, points = table.columns[-1], []
    for row in table:
        tip = f"{row['arm']}\n{row['calls for']}: {show(row[unit])} {unit}"
        points.append(
            {"row": plain(row["arm"]), "name": row["calls for"], "x": row[unit], "tip": tip}
        )
    rows = list(dict.fromkeys(point["row"] for point in points))

    def spec(narrow: bool) -> Spec:
        series = parts.series(sorted({p["name"] for p in points}), narrow=narrow, shapes=False)
        bars = layer(points, {"type": "bar"}, x=number("x", unit.capitalize()), **series)
        return parts.in_rows([bars], rows, 16, narrow=narrow)

    return Chart.of(f"{table.title}. {table.method}", spec)


def named_rows(table: Table) -> list[tuple[str, Row]]:
    """Return each row of a table of means, with what tells it from the others."""
    keys, short = table.columns[: table.columns.index("n")], labels_of(table)
    return [(plain(short(_setting(row, keys)) or row["arm"]), row) for row in table]


def _setting(row: Row, keys: Sequence[str]) -> str:
    named = {key: row[key] for key in keys if key in row}
    arm, workload = named.pop("arm", None), named.pop("workload", None)
    options = [f"{key}={value}" for key, value in named.items()]
    return ", ".join(filter(None, [arm, *options, workload and f"on {workload}"]))


def _comparisons(table: Table) -> list[tuple[str, Row]]:
    short, places = labels_of(table), table.columns[: table.columns.index("policy")]
    named = []
    for row in [row for row in table if row["difference"] is not None][:_MOST_ROWS]:
        is_random = row["baseline"] == f"random, as {row['policy']}"
        against = "its queries at random times" if is_random else short(row["baseline"])
        name = ", ".join(
            filter(None, [f"{short(row['policy'])} less {against}", _setting(row, places)])
        )
        named.append((plain(name), row))
    return named
