"""Figures against the varied options."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from attrs import frozen

from pmsim.reporting.charts import parts
from pmsim.reporting.charts.parts import MOST_SERIES, Chart, Point, Spec, layer, number, plain
from pmsim.results.frame import CellRuns
from pmsim.results.labels import Labels
from pmsim.results.references import Scores
from pmsim.results.results import Results, frame_of, references_of
from pmsim.results.statistics import estimate
from pmsim.storage.references import Reference
from pmsim.util.words import capital

_USUAL = ("set_f1", "recall", "fp", "query_cost")
_MOST_TICKS = 8
_SHIFT = 3  # pixels
_MEDIAN, _PERFECT = "median of the panel", "perfect mock"


@frozen
class _Panel:
    key: str
    metric: str
    values: Mapping[str, Any]
    """The option's, by their text."""
    points: list[Point]


def sweep(results: Results, metrics: Sequence[str] = ()) -> Chart | None:
    """Each metric against the first varied option.

    With too many lines for that, the primary metric is shown against each, over all the others.
    """
    cells = [cell for cell in frame_of(results).cells if cell.setting]
    if not (keys := list(dict.fromkeys(key for cell in cells for key in cell.setting))):
        return None
    name = _namer(cells, keys[1:])
    is_pooled = len(keys) > 1 and (results.crowded or len(set(map(name, cells))) > MOST_SERIES)
    if is_pooled:
        name, shown = _namer(cells, []), [(key, (metrics or [results.metric])[0]) for key in keys]
    else:
        usual = list(dict.fromkeys([results.metric, *_USUAL]))[: len(_USUAL)]
        shown = [(keys[0], metric) for metric in metrics or usual]
    names = list(dict.fromkeys(map(name, cells)))
    kept = [cell for cell in cells if name(cell) in names[:MOST_SERIES]]
    panels = [_panel(results, kept, name, key, metric) for key, metric in shown]
    if not any(panel.points for panel in panels):
        return None
    seeds = len(frame_of(results).started(cells))
    whose = f" of {names[0]}" if len(names) == 1 else ""
    title = (
        f"Means{whose} on {seeds} seed{'s' * (seeds > 1)}{parts.with_intervals(panels[0].points)}."
    )
    title += " Each panel pools the settings of the other options." if is_pooled else ""
    if len(names) > MOST_SERIES:
        title += f" These are the first {MOST_SERIES} of {len(names)} lines."
    return Chart.of(title, partial(_spec, panels))


def _namer(cells: Sequence[CellRuns], keys: Sequence[str]) -> Callable[[CellRuns], str]:
    """A line is named by its arm, its workload and these options, as far as those differ."""
    short = Labels(cell.arm for cell in cells)
    arms, workloads = {cell.arm for cell in cells}, {cell.outline.base for cell in cells}

    def name(cell: CellRuns) -> str:
        own = [f"{key}={cell.setting[key]}" for key in keys if key in cell.setting]
        own += [f"on {cell.outline.base}"] if len(workloads) > 1 else []
        return plain(", ".join([short(cell.arm), *own] if len(arms) > 1 or not own else own))

    return name


def _panel(
    results: Results,
    cells: Sequence[CellRuns],
    name: Callable[[CellRuns], str],
    key: str,
    metric: str,
) -> _Panel:
    """A line that is alone has each of a panel's models beside it, and what its schedule allows."""
    frame, references = frame_of(results), references_of(results)
    cells = [cell for cell in cells if key in cell.setting]
    values = {cell.setting[key]: cell.outline.values[key] for cell in cells}
    is_alone, members = len(set(map(name, cells))) == 1, any(cell.member for cell in cells)

    def line(style: str, scores: Scores, name: Callable[[CellRuns], str]) -> list[Point]:
        groups = defaultdict(list)
        for cell in cells:
            groups[name(cell), cell.setting[key]].append(cell)
        points = []
        for (own, text), group in groups.items():
            found = estimate(scores(group, metric, frame.started(group)))
            if found.mean is not None:
                figure = parts.figure_in_words(found.mean, found.low, found.high)
                tip = f"{own}\n{key}={plain(text)}\n{parts.axis_title(metric)}: {figure}"
                point = {"name": own, "x": text, "y": found.mean, "style": style, "tip": tip}
                points.append(point | {"low": found.low, "high": found.high})
        return points

    if is_alone and members:
        points = line("member", frame.per_seed, lambda cell: plain(cell.member))
        points += line("median", frame.per_seed, lambda _: _MEDIAN)
    else:
        points = line("arm", frame.per_seed, name)
    twins = references.twins(Reference.PERFECT) if is_alone and metric == results.metric else {}
    if all(cell.outline.id in twins for cell in cells) and metric in results.ceiling().columns:
        points += line(
            "perfect", partial(references.per_seed, Reference.PERFECT), lambda _: _PERFECT
        )
    return _Panel(key, metric, values, points)


def _spec(panels: Sequence[_Panel], narrow: bool) -> Spec:
    points = [point for panel in panels for point in panel.points]
    coloured = list(dict.fromkeys(p["name"] for p in points if p["style"] in ("arm", "member")))
    black = [name for name in (_MEDIAN, _PERFECT) if any(p["name"] == name for p in points)]
    series = parts.series([*black, *coloured], narrow=narrow)
    series["color"]["scale"]["range"] = [*["black"] * len(black), *parts.COLOURS]
    return parts.side_by_side([_layers(panel, series) for panel in panels], narrow=narrow)


def _layers(panel: _Panel, series: Spec) -> Spec:
    x, points = _x_axis(panel)
    main = [point for point in points if point["style"] in ("arm", "median")]
    names = list(dict.fromkeys(point["name"] for point in main))
    for point in main:  # so that intervals do not hide each other
        point["shift"] = _SHIFT * (names.index(point["name"]) - (len(names) - 1) / 2)
    ends = [_untold(point) for point in main if point["low"] is not None]
    drawn = [*(point["y"] for point in points), *(point["low"] for point in ends)]
    y = number("y", parts.axis_title(panel.metric), **parts.scale_for(panel.metric, drawn))
    shifted, colour = {"xOffset": {"expr": "datum.shift || 0"}}, series["color"]

    def lines(styles: Sequence[str], size: int, **mark: object) -> list[Spec]:
        own = [point for point in points if point["style"] in styles]
        line, dot = {"type": "line", **mark}, {"type": "point", "filled": True, "size": size}
        joined = layer(list(map(_untold, own)), line | shifted, x=x, y=y, color=colour)
        return [joined, layer(own, dot | shifted, x=x, y=y, **series)] if own else []

    bar = {"type": "rule", "strokeWidth": 1.2} | shifted
    return {
        "layer": [
            *lines(["member"], 16, strokeWidth=0.8),
            *lines(["perfect"], 24, strokeWidth=1.2, strokeDash=[5, 4]),
            *lines(["arm", "median"], 45, strokeWidth=2.2),
            layer(ends, bar, x=x, y=y | {"field": "low"}, y2={"field": "high"}, color=colour),
        ]
    }


def _untold(point: Point) -> Point:
    """Of a point's marks, only its dot has a tip."""
    return {key: value for key, value in point.items() if key != "tip"}


def _x_axis(panel: _Panel) -> tuple[Spec, list[Point]]:
    """Return it, and the points as it places them. Its ticks are the values, as they were typed."""
    title, values = capital(parts.words(panel.key)), panel.values
    if not all(type(value) in (int, float) for value in values.values()):
        scale = {"domain": list(map(plain, values))}
        axis = {"labelAngle": -30 if len("".join(values)) > 36 else 0, "labelLimit": 110}
        x: Spec = {"field": "x", "type": "ordinal", "title": title, "scale": scale, "axis": axis}
        return x, [point | {"x": plain(point["x"])} for point in panel.points]
    low, high = min(values.values()), max(values.values())
    kind = {"type": "log"} if low >= 1 and 4 * low <= high else {"zero": False}
    x = number("x", title, **kind, nice=False, padding=12)
    if len(values) <= _MOST_TICKS:
        ticks, texts = list(values.values()), [text.removesuffix("/day") for text in values]
        label = f"{json.dumps(texts)}[indexof({json.dumps(ticks)}, datum.value)]"
        x["axis"] = {"values": ticks, "labelExpr": label, "labelFlush": False}
    elif any(text.endswith(("s", "m", "h", "d")) for text in values):
        x["title"] += ", in seconds"
    return x, [point | {"x": values[point["x"]]} for point in panel.points]
