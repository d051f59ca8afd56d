"""Plots of results, in colours and markers that do not rely on telling red from green."""

import io
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from math import isfinite, nan
from pathlib import Path
from textwrap import fill, wrap
from typing import Any, ParamSpec, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from pmsim.diagnosis.causes import Cause
from pmsim.results.frame import Frame
from pmsim.results.results import Results, frame_of
from pmsim.results.statistics import estimate
from pmsim.results.table import Row, Table, labels_of
from pmsim.storage.runs import SHARES
from pmsim.util.files import printable
from pmsim.util.outputs import write_beside_results

P = ParamSpec("P")
T = TypeVar("T")

# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#777777")
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW, GREY = COLOURS
_MARKERS = "osD^vPX*<>"
_RING = {"color": VERMILION, "marker": "o", "markersize": 14, "mfc": "none", "mew": 1.5}
_SLANT: dict[str, Any] = {"rotation": 30, "ha": "right"}
_CURVES = {
    "set_f1": "Set-F1",
    "recall": "recall",
    "fp": "false positives a run",
    "query_cost": "query cost a run",
}
_MOST_LINES, _MOST_POINTS, _MOST_BARS, _MOST_DIFFERENCES = 12, 24, 30, 60
_MOST_LETTERS = 30  # in the level labels of a narrow axis
_PHONE, _LETTERS_ON_A_PHONE = 3.6, 42  # inches across; in a line of a title
_LONGEST_SOURCE, _LETTERS_AN_INCH = 600, 16
# A cause looks the same in every report. Those that are not the agent's doing are hatched.
_CAUSES = {
    Cause.NO_TOKENS: (VERMILION, "..."),
    Cause.FILTERED: (GREY, ""),
    Cause.BLOCKED: (GREY, "///"),
    Cause.CRASHED: (VERMILION, "xxx"),
    Cause.QUEUED: (YELLOW, "///"),
    Cause.THINKING: (YELLOW, "xxx"),
    Cause.HOST_DOWN: (VERMILION, "///"),
    Cause.HOST_BUSY: (ORANGE, "xxx"),
    Cause.QUIET_HOURS: (BLUE, "///"),
    Cause.ASLEEP: (SKY, "xxx"),
    Cause.UPDATE_LOST: (PURPLE, ""),
    Cause.NEVER_STORED: (BLUE, ""),
    Cause.TOO_EARLY: (YELLOW, ""),
    Cause.FORGOTTEN: (VERMILION, ""),
    Cause.CALL_FAILED: ("black", ""),
    Cause.WRONG_VALUE: (SKY, ""),
    Cause.BUDGET_SPENT: (PURPLE, "xxx"),
    Cause.OVERWRITTEN: (GREEN, "///"),
    Cause.NEVER_LOOKED: (ORANGE, ""),
    Cause.DID_NOT_ACT: (GREEN, ""),
}
_STYLE: Any = {
    "text.parse_math": False,
    "svg.hashsalt": "pmsim",
    "svg.fonttype": "none",  # the viewer's fonts cover more scripts than ours
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eeeeee",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def styled(draw: Callable[P, T]) -> Callable[P, T]:
    @wraps(draw)
    def within_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            return draw(*args, **kwargs)

    return within_style


def label(text: object, width: int = 60) -> str:
    plain = " ".join(printable(str(text)).split())
    return plain if len(plain) <= width else f"{plain[: width - 1]}…"


@styled
def render(figure: Figure, kind: str) -> bytes:
    out = io.BytesIO()
    metadata = {"Date": None} if kind == "svg" else {}
    figure.savefig(out, format=kind, dpi=140, metadata=metadata, bbox_inches="tight")
    return out.getvalue()


@styled
def save(figure: Figure, stem: Path, source: str) -> None:
    """`source` says whose the figures are. It goes in the picture, which may travel alone."""
    if source:
        lines = wrap(label(source, _LONGEST_SOURCE), int(figure.get_figwidth() * _LETTERS_AN_INCH))
        # A legend keeps to the edge of the saved picture, so the words take the other edge.
        on_top = any(one.get_window_extent().y0 > figure.bbox.height / 2 for one in figure.legends)
        y, side = (-0.002, "top") if on_top else (1.002, "bottom")
        figure.text(0, y, "\n".join(lines), size=8, color="#555555", va=side)
    for kind in ("png", "svg"):
        write_beside_results(stem.with_name(f"{stem.name}.{kind}"), render(figure, kind))


def save_overview(results: Results, folder: Path) -> None:
    """The curves of a sweep, and the differences of a comparison."""
    compared = results.comparisons(pooled=results.crowded)
    if figure := curves(results):
        save(figure, folder / "sweep", compared.source)
    if figure := differences(compared):
        save(figure, folder / "differences", compared.source)


def _style(n: int) -> dict[str, Any]:
    return {
        "color": COLOURS[n % len(COLOURS)],
        "marker": _MARKERS[n % len(_MARKERS)],
        "markersize": 5,
    }


def _error(rows: Sequence[Row], key: str) -> list[float]:
    return [
        (row[f"{key}_high"] or row[key]) - row[key] if row[key] is not None else 0 for row in rows
    ]


@styled
def curves(results: Results, *, narrow: bool = False) -> Figure | None:
    """Set-F1, recall, false positives and query cost against the first varied option."""
    cells = frame_of(results).cells
    keys = list(dict.fromkeys(key for cell in cells for key in cell.setting))
    if not keys or results.crowded:
        return None
    key = keys[0]
    values = {c.setting[key]: c.outline.values[key] for c in cells if key in c.setting}
    numeric = all(type(value) in (int, float) for value in values.values())
    where = values if numeric else {text: n for n, text in enumerate(values)}
    table, lines = results.summary(list(_CURVES)), defaultdict(list)
    others = [k for k in table.columns[: table.columns.index("n")] if k != key]
    for row in sorted((row for row in table if key in row), key=lambda row: where[row[key]]):
        lines[", ".join(f"{k}={row.get(k)}" if k in keys else row[k] for k in others)].append(row)
    figure = Figure(
        figsize=(_PHONE, 9 + 0.2 * min(len(lines), _MOST_LINES)) if narrow else (11, 3.3)
    )
    short = labels_of(table)
    for axes, (metric, name) in zip(
        _panels(figure, len(_CURVES), narrow=narrow), _CURVES.items(), strict=True
    ):
        for n, (line, rows) in enumerate(list(lines.items())[:_MOST_LINES]):
            rows = [row for row in rows if row[metric] is not None]
            xs, ys = [where[row[key]] for row in rows], [row[metric] for row in rows]
            axes.errorbar(
                xs,
                ys,
                _error(rows, metric),
                capsize=2,
                label=label(short(line), 44 if narrow else 60),
                **_style(n),
            )
        if len(lines) == 1:
            _draw_members(axes, frame_of(results), metric, key, where)
            _draw_ceiling(axes, results.ceiling(), metric, key, where)
        if numeric and 0 < 4 * min(where.values()) <= max(where.values()):
            axes.set_xscale("log")
            axes.minorticks_off()
        ticks = list(where)[:: 1 + len(where) // 10]
        names = [label(tick, 14) for tick in ticks]
        slant = _SLANT if len("".join(names)) > _MOST_LETTERS else {}
        axes.set_xticks([where[tick] for tick in ticks], names, **slant)
        axes.set(xlabel=label(key), ylabel=name)
        if axes.get_yscale() == "linear":
            axes.set_ylim(0, 1.02 if metric in SHARES else None)
    if len(lines) > 1:
        _legend_below(figure, axes, narrow=narrow)
    cut = f" (the first {_MOST_LINES} of {len(lines)} lines)" if len(lines) > _MOST_LINES else ""
    what = label(short(cells[0].arm)) if len(lines) == 1 else "Means"
    thin = ". Thin lines: each fitted model" if len(lines) == 1 and cells[0].member else ""
    title = f"{what}: {max(row['n'] for row in table)} seeds, 95% intervals{cut}{thin}"
    figure.suptitle(fill(title, _LETTERS_ON_A_PHONE) if narrow else title)
    return figure


def _panels(figure: Figure, count: int, *, narrow: bool, sharey: bool = False) -> list[Axes]:
    rows, columns = (count, 1) if narrow else (1, count)
    return list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)


def _legend_below(figure: Figure, axes: Axes, *, narrow: bool = False) -> None:
    columns = 1 if narrow else 3
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def _draw_members(
    axes: Axes, frame: Frame, metric: str, key: str, where: Mapping[str, Any]
) -> None:
    """A thin line for each of a panel's models. Their counts can lie far apart."""
    lines = defaultdict(list)
    for cell in frame.cells:
        mean = estimate(frame.per_seed([cell], metric, cell.planned)).mean
        if cell.member and key in cell.setting and mean is not None:
            lines[cell.member].append((where[cell.setting[key]], mean))
    for points in lines.values():
        axes.plot(*zip(*sorted(points), strict=True), color=GREY, linewidth=0.6, zorder=1)
    means = [mean for points in lines.values() for _, mean in points]
    if metric not in SHARES and means and 0 < 20 * min(means) < max(means):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:,g}")


def _draw_ceiling(
    axes: Axes, ceiling: Table, metric: str, key: str, where: Mapping[str, Any]
) -> None:
    """A dashed line for what the schedule allows."""
    if ceiling and metric in ceiling.columns:
        points = sorted((where[row[key]], row["perfect"]) for row in ceiling if key in row)
        (line,) = axes.plot(*zip(*points, strict=True), color="black", linestyle="--")
        axes.legend([line], ["perfect mock"], loc="upper right")


@styled
def differences(table: Table) -> Figure | None:
    if not (rows := [row for row in table if row["difference"] is not None][:_MOST_DIFFERENCES]):
        return None
    places = table.columns[: table.columns.index("policy")]
    figure = Figure(figsize=(9, 1.2 + 0.3 * len(rows)))
    axes = figure.subplots()
    names, short = [], labels_of(table)
    for n, row in enumerate(rows):
        random = row["baseline"].startswith("random, as ")
        error = (row["high"] or row["difference"]) - row["difference"]
        axes.errorbar(row["difference"], n, xerr=error, capsize=3, **_style(int(random)))
        setting = "".join(f" | {row[key]}" for key in places if key in row)
        against = "random queries" if random else label(short(row["baseline"]), 30)
        names.append(f"{label(short(row['policy']), 40)} vs {against} {label(setting, 30)}")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel=f"{table.title}, with 95% intervals", ylim=(len(rows) - 0.5, -0.5))
    return figure


@styled
def panel(table: Table) -> Figure:
    """Each model's own difference, for each comparison."""
    rows = list(table)[:_MOST_BARS]
    keys, short = list(rows[0]), labels_of(table)
    models = keys[keys.index("worse") + 1 :]
    places = table.columns[: table.columns.index("policy")]
    figure = Figure(figsize=(9, 1.9 + 0.42 * len(rows)))
    axes = figure.subplots()
    for n, model in enumerate(models):
        heights = [y + 0.5 * (n / len(models) - 0.5) for y in range(len(rows))]
        found = [nan if row.get(model) is None else row[model] for row in rows]
        axes.plot(found, heights, linestyle="", label=label(model), **_style(n))
    names = [
        f"{label(short(row['policy']), 40)} vs {label(short(row['baseline']), 30)}"
        + label("".join(f" | {row[key]}" for key in places if key in row), 30)
        for row in rows
    ]
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel=f"Paired difference in {rows[0]['metric']}", ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=4, title="The mock fitted to")
    return figure


def named_rows(table: Table) -> list[tuple[str, Row]]:
    keys = table.columns[: table.columns.index("n")]
    return [(" | ".join(str(row[key]) for key in keys if key in row), row) for row in table]


@styled
def front(table: Table, cost: str, *, narrow: bool = False) -> Figure:
    """Recall against cost and false positives. Arms that none beats on all three are filled."""
    workload = table.rows[0]["workload"]  # scores on different workloads make no front
    rows = [row for row in table if row["workload"] == workload]
    own_table = Table("", rows, [key for key in table.columns if key != "workload"])
    known = [
        (n, r) for n, r in named_rows(own_table) if None not in (r["recall"], r["fp"], r[cost])
    ]
    named = known[:_MOST_POINTS]
    scores = [(-row["recall"], row["fp"], row[cost]) for _, row in named]
    size = (_PHONE, 6 + 0.2 * len(named)) if narrow else (10, 3.8 + 0.08 * len(named))
    figure, short = Figure(figsize=size), labels_of(table)
    panels = _panels(figure, 2, narrow=narrow, sharey=True)
    for axes, key in zip(panels, (cost, "fp"), strict=True):
        for n, ((name, row), own) in enumerate(zip(named, scores, strict=True)):
            beaten = any(
                o != own and all(a <= b for a, b in zip(o, own, strict=True)) for o in scores
            )
            style: dict[str, Any] = (
                _style(n)
                | {"markersize": 7, "linestyle": ""}
                | ({"mfc": "white"} if beaten else {})
            )
            axes.plot(row[key], row["recall"], label=label(short(name or row["arm"]), 40), **style)
        axes.set(xlabel=_CURVES.get(key, f"{key} a run"), ylabel="recall", xlim=(0, None))
    _legend_below(figure, axes, narrow=narrow)
    cut = f", the first {len(named)} of {len(known)}" if len(known) > len(named) else ""
    title = f"On {label(workload)}{cut}. Filled: none beats it in recall, false positives and cost"
    figure.suptitle(fill(title, _LETTERS_ON_A_PHONE) if narrow else title)
    return figure


@styled
def causes(table: Table) -> Figure:
    arms = list(dict.fromkeys(row["arm"] for row in table))[:_MOST_BARS]
    figure = Figure(figsize=(10, 2 + 0.32 * len(arms)))
    axes, left = figure.subplots(), [0.0] * len(arms)
    for cause, (colour, hatch) in _CAUSES.items():
        if not (shares := {row["arm"]: row["share"] for row in table if row["cause"] == cause}):
            continue
        widths = [shares.get(arm, 0) for arm in arms]
        axes.barh(
            range(len(arms)), widths, left=left, label=cause, color=colour, hatch=hatch, ec="white"
        )
        left = [a + b for a, b in zip(left, widths, strict=True)]
    axes.set_yticks(range(len(arms)), [label(arm, 44) for arm in map(labels_of(table), arms)])
    axes.set(
        xlabel="share of the arm's misses and lates", xlim=(0, 1), ylim=(len(arms) - 0.5, -0.5)
    )
    figure.legend(loc="outside lower center", ncols=4, handlelength=3, handleheight=1.4)
    return figure


@styled
def tuning(table: Table, cost: str, limits: Mapping[str, float]) -> Figure:
    """Each required metric against cost, with its limit, the Pareto front and the choice."""
    best = [row for row in table if row.get("pareto")]
    groups = [
        *(
            (label(row["setting"], 44), [row], _style(n))
            for n, row in enumerate(best[:_MOST_LINES])
        ),
        ("more of the front", best[_MOST_LINES:], {"color": "black", "marker": "."}),
        ("not on the front", [r for r in table if r not in best], {"color": GREY, "marker": "."}),
        ("chosen", [row for row in table if row.get("chosen")], _RING),
    ]
    figure = Figure(figsize=(max(9, 4 * len(limits)), 4.6))
    panels = figure.subplots(1, len(limits), squeeze=False)[0]
    for axes, (metric, limit) in zip(panels, limits.items(), strict=True):
        drawn = [
            r for r in table if all(r[k] is not None and isfinite(r[k]) for k in (cost, metric))
        ]
        for name, rows, style in groups:
            if rows:
                xs, ys = ([row[key] for row in rows if row in drawn] for key in (cost, metric))
                axes.plot(xs, ys, linestyle="", label=name, **style)
        axes.axhline(limit, color="black", linestyle="--", linewidth=0.8, label="requirement")
        axes.set(xlabel=f"{cost} a run", ylabel=f"{metric} (s)" if "latency" in metric else metric)
        axes.margins(0.08)
        if lost := len(table) - len(drawn):
            axes.set_title(f"{lost} infinite or unknown, not drawn", size=8)
    _legend_below(figure, axes)
    figure.suptitle("The Pareto front, cheapest first")
    return figure
