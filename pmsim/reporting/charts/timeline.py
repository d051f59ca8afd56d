"""The timeline's chart. `reporting/marks.py` says what is on it."""

from collections.abc import Collection
from functools import partial

from pmsim.reporting.charts.parts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    Chart,
    Point,
    Spec,
)

_TICK = "M0,-1L0,1"
_TICKS = {
    "scene": "black",
    "post": "#bbbbbb",
    "cue or value": BLUE,
    "wake, query or call": GREY,
    "query past the budget": VERMILION,
}
_SPANS = {"late window": SKY, "on time": BLUE, "replaced or off": "#cccccc", "no tokens": "#f3c9b0"}
_POINTS = {
    "hit": (GREEN, "circle"),
    "late": (ORANGE, "diamond"),
    "other act": (VERMILION, "M-1,-1L1,1M-1,1L1,-1"),
    "update told": (PURPLE, "triangle-down"),
    "delay starts": (BLUE, "triangle-right"),
    "called off": ("black", "triangle-down"),
    "value given": (PURPLE, "cross"),
}
_LOOKS = {
    **{kind: (colour, _TICK) for kind, colour in _TICKS.items()},
    **{kind: (colour, "square") for kind, colour in _SPANS.items()},
    **_POINTS,
}


def timeline(title: str, kinds: Collection[str], marks: list[Point] | None = None) -> Chart:
    """Each mark has the fields of a `Mark`, its day's `heading`, and the `side` of its run.

    The page puts in the marks of the runs that are chosen. The legend has only these `kinds`.
    """
    return Chart.of(title, partial(_spec, [kind for kind in _LOOKS if kind in kinds], marks or []))


def _spec(kinds: list[str], marks: list[Point], narrow: bool) -> Spec:
    width = 280 if narrow else 720
    # On a phone a name has a line of its own. Otherwise it stands beside the first run's line.
    label = "datum.track ? (datum.row < '2' ? '' : datum.side + ' ') + datum.track : datum.side"
    label = f"datum.kind == 'name' ? '' : {label}" if narrow else label
    transform = [
        {
            "joinaggregate": [{"op": "min", "field": "rank", "as": "first"}],
            "groupby": ["day", "row"],
        },
        {"filter": "datum.rank == datum.first || !(datum.kind == 'name' || datum.row < '2')"},
        {"calculate": f"datum.row + '|' + ({label})", "as": "line"},
    ]
    day: Spec = {"field": "heading", "sort": {"field": "day", "op": "min"}, "title": None}
    day["header"] = {"labelOrient": "top", "labelAnchor": "start", "labelFontWeight": "bold"}
    day["header"] |= {"labelFontSize": 12, "labelPadding": 22}
    line_name = "slice(datum.value, lastindexof(datum.value, '|') + 1)"
    axis = {"labelExpr": line_name, "ticks": False, "domain": False, "labelColor": "#555555"}
    y = {"field": "line", "type": "ordinal", "title": None, "axis": axis | {"labelPadding": 5}}
    lines = {"layer": _layers(kinds, width, narrow=narrow), "encoding": {"y": y}}
    return {
        "data": {"values": marks},
        "transform": transform,
        "facet": {"row": day},
        "spec": lines | {"width": width, "height": {"step": 20 if narrow else 14}},
        "resolve": {"scale": {"y": "independent"}, "axis": {"x": "independent"}},
    }


def _layers(kinds: list[str], width: int, *, narrow: bool) -> list[Spec]:
    hours = {"values": list(range(0, 25, 6 if narrow else 3)), "orient": "top", "zindex": 0}
    hours["labelExpr"] = "format(datum.value, '02d') + ':00'"
    x = {"field": "start", "type": "quantitative", "title": None, "axis": hours}
    x["scale"] = {"domain": [0, 24], "nice": False}
    legend = {"values": kinds, "orient": "top", "columns": 2 if narrow else 7}
    colours, shapes = zip(*_LOOKS.values(), strict=True)

    def by_kind(looks: tuple[str, ...]) -> Spec:
        return {
            "field": "kind",
            "legend": legend,
            "scale": {"domain": list(_LOOKS), "range": looks},
        }

    def of(kinds: Collection[str], mark: Spec, **encoding: object) -> Spec:
        picked = {"filter": {"field": "kind", "oneOf": list(kinds)}}
        return {"transform": [picked], "mark": {"aria": False} | mark, "encoding": encoding}

    span, text = {"x": x, "x2": {"field": "end"}}, {"field": "label"}
    looks = {"fill": by_kind(colours), "stroke": by_kind(colours), "shape": by_kind(shapes)}
    name = {"align": "left", "x": -50, "limit": width + 50}
    name = name if narrow else {"align": "right", "x": -20, "limit": 300}
    why = {"type": "text", "color": "#8a3d00", "fontSize": 10, "limit": width / 2}
    why["align"] = {"expr": "datum.start ? 'right' : 'left'"}
    bar = {"type": "bar", "height": 7, "strokeWidth": 1}
    return [
        of(["lane"], {"type": "rect", "color": "black", "opacity": 0.025}, **span),
        of(["failed lane"], {"type": "rect", "color": VERMILION, "opacity": 0.1}, **span),
        of(_SPANS, bar, **span, fill=looks["fill"], stroke=looks["stroke"]),
        of(_TICKS, {"type": "point", "size": 90, "strokeWidth": 1.2}, x=x, **looks),
        of(_POINTS, {"type": "point", "size": 42, "strokeWidth": 1.6}, x=x, **looks),
        of(["why"], why, x=x, text=text),
        of(["name"], {"type": "text", "aria": True, **name}, text=text, description=text),
    ]
