"""What all charts share. Users' text only ever goes into their data, or into a title."""

from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any

from attrs import frozen

from pmsim.results.table import show
from pmsim.storage.runs import SHARES
from pmsim.util.files import printable
from pmsim.util.words import capital

Spec = dict[str, Any]
Point = dict[str, Any]
"""A row of a chart's data. Its `tip` is what the page says when it is pointed at."""

# Okabe and Ito's palette, and then four of Tol's. Shapes differ too, for those who see no colour.
COLOURS = [
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#44AA99", "#777777", "#8C6D31"),
]
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = COLOURS[:6]
GREY = "#999999"
MOST_SERIES = len(COLOURS)
_SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-left"]
PHONE = 300  # pixels across a plot
CONFIG = {
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#eeeeee",
        "labelFontSize": 11,
        "titleFontWeight": 400,
        "titleFontSize": 12,
    },
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 11, "symbolLimit": 0},
    "title": {
        "anchor": "start",
        "fontSize": 13,
        "subtitleColor": "#555555",
        "subtitleFontSize": 10,
    },
    "point": {"opacity": 1},
}
_WORDS = {
    "set_f1": "Set-F1",
    "tp": "hits",
    "fp": "false positives",
    "fn": "late or missed",
    "every": "time between beats",
    "hidden": "share of cues that are hidden",
    "tokens_in": "input tokens",
    "tokens_out": "output tokens",
    "tokens_charged": "tokens",
    "token_budget": "budget, in tokens a day",
    "query_budget": "budget, in query cost a day",
    "latency_mean": "mean latency, in seconds",
    "latency_p95": "95th percentile of latency, in seconds",
}


@frozen
class Chart:
    title: str
    wide: Spec
    narrow: Spec
    """For a phone."""

    @classmethod
    def of(cls, title: str, spec: Callable[[bool], Spec]) -> "Chart":
        """`spec` is given whether it must be narrow."""
        return cls(plain(title), spec(False) | {"config": CONFIG}, spec(True) | {"config": CONFIG})


def plain(text: object) -> str:
    return " ".join(printable(str(text)).split())


def words(key: str) -> str:
    """Return the name of a metric or an option as a label."""
    name = key.removeprefix("workload.").removeprefix("agent.").removeprefix("policy.")
    return _WORDS.get(name) or plain(name.replace("recall.", "recall of ").replace("_", " "))


def axis_title(metric: str) -> str:
    is_a_count = not (metric in SHARES or metric.startswith(("recall", "latency")))
    return capital(f"{words(metric)} a run" if is_a_count else words(metric))


def figure_in_words(mean: float, low: float | None, high: float | None) -> str:
    interval = "" if low is None else f" (95% interval {show(low)} to {show(high)})"
    return f"{show(mean)}{interval}"


def with_intervals(points: Iterable[Point]) -> str:
    """For a title. One seed gives none."""
    return ", with 95% intervals" if any(point["low"] is not None for point in points) else ""


def cut(shown: Sized, whole: Sized) -> str:
    return f" These are {len(shown)} of {len(whole)}." if len(shown) < len(whole) else ""


def number(field: str, title: str | None, **scale: object) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def scale_for(metric: str, values: Iterable[float]) -> dict[str, object]:
    """Shares go from 0 to 1. Counts that lie far apart get a logarithmic scale."""
    if metric in SHARES:
        return {"domain": [0, 1], "clamp": True}
    known = list(values)
    if known and 0 < 20 * min(known) < max(known):
        return {"type": "log", "clamp": True}
    return {"domainMin": 0, "nice": True, "clamp": True}


def series(names: Sequence[str], *, narrow: bool, shapes: bool = True) -> Spec:
    """Return the encoding that gives each name a colour, a shape and a line of the legend."""
    width = PHONE if narrow else 760
    columns = max(1, width // (30 + 6 * max(map(len, names), default=0)))
    legend = {"columns": columns, "labelLimit": width}
    both = {"field": "name", "type": "nominal", "legend": legend}
    encoding = {"color": both | {"scale": {"domain": names, "range": COLOURS}}}
    if shapes:
        encoding["shape"] = both | {"scale": {"domain": names, "range": _SHAPES}}
    return encoding


def layer(points: Sequence[Point], mark: Spec, **encoding: object) -> Spec:
    """What the page says of a point is also what a screen reader does."""
    described = {"description": {"field": "tip"}} if points and "tip" in points[0] else {}
    return {"data": {"values": points}, "mark": mark, "encoding": encoding | described}


def side_by_side(panels: Sequence[Spec], *, narrow: bool) -> Spec:
    """On a phone they are one below another."""
    across = min(len(panels), 2 if len(panels) == 4 else 3)
    width, height = (PHONE, 190) if narrow else ({1: 560, 2: 340, 3: 230}[across], 220)
    sized = [panel | {"width": width, "height": height} for panel in panels]
    shared = {"scale": dict.fromkeys(("color", "shape"), "shared")}
    return {"concat": sized, "columns": 1 if narrow else across, "resolve": shared}


def in_rows(layers: Sequence[Spec], rows: Sequence[str], step: int, *, narrow: bool) -> Spec:
    """Lay layers out by their field `row`. On a phone, its name stands above a row's marks."""
    axis: Spec = {"title": None, "labelLimit": 360, "ticks": False, "domain": False}
    if narrow:
        above = {"labelAlign": "left", "labelPadding": -2, "labelOffset": -step / 2 - 8}
        axis |= above | {"labelLimit": PHONE + 30}
    room = step + (20 if narrow else 6)
    padding = 1 - step / room
    scale = {"domain": rows, "type": "band", "paddingInner": padding, "paddingOuter": padding}
    y = {"field": "row", "type": "nominal", "axis": axis, "scale": scale}
    size = {"width": PHONE + 30 if narrow else 440, "height": room * len(rows) + room - step}
    return {"layer": layers, "encoding": {"y": y}, **size}
