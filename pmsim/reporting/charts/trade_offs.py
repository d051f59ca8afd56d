"""Charts of a score against what it costs."""

from collections.abc import Sequence

from pmsim.reporting.charts import parts
from pmsim.reporting.charts.comparisons import named_rows
from pmsim.reporting.charts.parts import GREY, MOST_SERIES, Chart, Point, Spec, layer, number, plain
from pmsim.results.answer import Front
from pmsim.results.card import Card
from pmsim.results.cards import comparable, names_of
from pmsim.results.table import Table, show

_MOST_POINTS = 24
_DOT = {"type": "point", "filled": True, "size": 80}
_FILL = {"field": "fill", "type": "quantitative", "scale": None, "legend": None}


def _cost_axis(cost: str, title: str, points: Sequence[Point]) -> Spec:
    scale = parts.scale_for(cost, [point[cost] for point in points])
    return number(cost, title, **scale | {"clamp": False})


def front(table: Table, cost: str) -> Chart | None:
    """Recall against cost and false positives. Arms that none beats on all three are filled."""
    workload, keys = table.rows[0]["workload"], ("recall", cost, "fp")  # others make no one front
    known = [
        (name, row)
        for name, row in named_rows(table)
        if row["workload"] == workload and None not in (row[key] for key in keys)
    ]
    losses = [(-row["recall"], row[cost], row["fp"]) for _, row in known]
    points = []
    for (name, row), own in list(zip(known, losses, strict=True))[:_MOST_POINTS]:
        is_beaten = any(other != own and all(map(float.__le__, other, own)) for other in losses)
        tip = "\n".join([name, *(f"{parts.axis_title(key)}: {show(row[key])}" for key in keys)])
        figures = {key: row[key] for key in keys}
        points.append({"name": name, "fill": 0.15 if is_beaten else 1, "tip": tip, **figures})

    def spec(narrow: bool) -> Spec:
        series = parts.series([point["name"] for point in points], narrow=narrow)
        y = number("recall", "Recall", domain=[0, 1])
        xs = [_cost_axis(key, parts.axis_title(key), points) for key in (cost, "fp")]
        mark = _DOT | {"stroke": GREY, "strokeWidth": 0.7}
        panels = [layer(points, mark, x=x, y=y, fillOpacity=_FILL, **series) for x in xs]
        return parts.side_by_side(panels, narrow=narrow)

    title = f"On {workload}. A solid point is beaten by none in recall, cost and false positives."
    return Chart.of(title + parts.cut(points, known), spec) if len(points) > 1 else None


def tuning(tried: Front) -> Chart:
    """Each required metric against cost, with its limit, the Pareto front and the pick."""
    are_few = len(tried.settings) <= MOST_SERIES
    names = [plain(o.setting) for o in tried.settings if are_few or o.is_on_front][:MOST_SERIES]

    def panel(metric: str, limit: float, narrow: bool) -> Spec:
        points = [
            {"name": plain(one.setting), "cost": one.cost, "y": one.figures[metric]}
            | {"is_pick": one.is_pick, "fill": 1 if one.is_on_front else 0.35}
            | {"tip": _tip(tried.cost, one.setting, one.cost, one.figures)}
            for one in tried.settings
            if metric in one.figures
        ]
        x = _cost_axis("cost", parts.axis_title(tried.cost), points)
        y = number("y", parts.axis_title(metric), zero=False, padding=14)
        named = [point for point in points if point["name"] in names]
        others = [point for point in points if point["name"] not in names]
        picks = [point for point in points if point["is_pick"]]
        needed = [{"y": limit, "tip": f"Required: {show(limit)}"}]
        words = {"type": "text", "text": "required", "align": "right", "x": "width", "dy": 8}
        layers = [
            layer(needed, {"type": "rule", "strokeDash": [5, 4]}, y=y),
            layer(needed, words, y=y),
            layer(others, _DOT | {"color": GREY, "size": 25}, x=x, y=y),
            layer(named, _DOT, x=x, y=y, fillOpacity=_FILL, **parts.series(names, narrow=narrow)),
            layer(picks, {"type": "point", "size": 320, "color": "black"}, x=x, y=y),
        ]
        return {"layer": layers}

    def spec(narrow: bool) -> Spec:
        panels = [panel(metric, limit, narrow) for metric, limit in tried.limits.items()]
        return parts.side_by_side(panels, narrow=narrow)

    lost = sum(one.figures.keys() != tried.limits.keys() for one in tried.settings)
    title = f"The {len(tried.settings)} settings that were tried on {tried.workload}."
    title += " Those off the Pareto front are pale."
    title += " The pick has a ring." if any(one.is_pick for one in tried.settings) else ""
    return Chart.of(title + (f" Of {lost}, a figure is infinite or unknown." if lost else ""), spec)


def _tip(cost: str, setting: str, amount: float, figures: dict[str, float]) -> str:
    lines = [
        f"{parts.axis_title(key)}: {show(value)}"
        for key, value in {cost: amount, **figures}.items()
    ]
    return "\n".join([plain(setting), *lines])


def cards(found: Sequence[Card]) -> Chart:
    """Each card's overall score against its cost, and its score on each track."""
    shown = comparable(found)[:MOST_SERIES]
    cost, costs = _costs(shown)
    names, overall, by_track = list(map(plain, names_of(shown))), [], []
    for name, card, amount in zip(names, shown, costs, strict=True):
        for row in card.rows:
            score = [row[f"set_f1{end}"] for end in ("", "_low", "_high")]
            tip = f"{name}\n{row['track']}: {parts.figure_in_words(*score)}"
            point = dict(zip(("y", "low", "high"), score, strict=True))
            point |= {"name": name, "track": plain(row["track"]), "tip": tip}
            if row is card.rows[-1]:
                overall.append(point | {"cost": amount, "tip": f"{tip}\n{cost}: {show(amount)}"})
            else:
                by_track.append(point)

    def spec(narrow: bool) -> Spec:
        series = parts.series(names, narrow=narrow)

        def panel(points: list[Point], title: str, **place: object) -> Spec:
            y = number("y", title, domain=[0, 1])
            ends = {"y": y | {"field": "low"}, "y2": {"field": "high"}, "color": series["color"]}
            bars = layer(points, {"type": "rule"}, **place, **ends)
            return {"layer": [bars, layer(points, _DOT, **place, y=y, **series)]}

        track: Spec = {"field": "track", "title": "Track", "sort": None, "axis": {"labelAngle": 0}}
        track["scale"] = {"paddingInner": 0.5, "paddingOuter": 0.25}
        offset = {"field": "name", "scale": {"domain": names}}
        panels = [
            panel(overall, "Overall Set-F1", x=_cost_axis("cost", f"{cost} in all", overall)),
            panel(by_track, "Set-F1", x=track, xOffset=offset),
        ]
        return parts.side_by_side(panels, narrow=narrow)

    title = f"Cards on {shown[0].suite} (hash {shown[0].hash}){parts.with_intervals(overall)}."
    return Chart.of(title + parts.cut(shown, found), spec)


def _costs(found: Sequence[Card]) -> tuple[str, list[float]]:
    """Return the most telling cost that every card has."""
    totals = [card.rows[-1] for card in found]
    known = {
        "Dollars": [row["dollars"] for row in totals],
        "Tokens": [row["tokens_charged"] for row in totals],
        "Input tokens": [row["tokens_in"] for row in totals],
    }
    calls = "Calls", [row["calls"] or 0 for row in totals]
    return next((item for item in known.items() if None not in item[1]), calls)
