"""A week as a timeline: what happened, and what one or two policies made of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmsim.clock.times import NEVER
from pmsim.protocol import Change
from pmsim.reporting import plots
from pmsim.reporting.plots import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from pmsim.scoring.judge import Outcome, Verdict
from pmsim.scoring.trace import Trace
from pmsim.util.durations import DAY, HOUR
from pmsim.workload.occurrences import Occurrence
from pmsim.workload.timetable import Timetable

MOST_DAYS = 7
_MOST_LANES = 30
_MOST_LABELLED_ACTIONS = 1000
_LEAST_BAR = 0.08  # hours added to an on-time window, so that one of no length still shows
_TRACKS = {"scenes": "black", "posts": BLUE, "wakes": GREY, "queries": GREY, "lures": VERMILION}
_MARKS: dict[str, dict[str, Any]] = {
    "hit": {"marker": "o", "color": GREEN},
    "late": {"marker": "D", "color": ORANGE},
    "other action": {"marker": "x", "color": VERMILION},
    "miss": {"marker": "s", "color": "black", "mfc": "none"},
    "update told": {"marker": "v", "color": PURPLE},
}
_CONDITION_MARKS: dict[str, dict[str, Any]] = {
    "delay starts": {"marker": ">", "color": BLUE},
    "called off": {"marker": "v", "color": "black", "mfc": "none"},
    "value given": {"marker": "*", "color": PURPLE},
}


@plots.styled
def timeline(traces: Sequence[tuple[str, Trace]]) -> Figure:
    """A row for each of the first days, and a column for each named trace of one workload."""
    timetable = traces[0][1].judge.timetable
    calendar = timetable.workload.calendar
    days: list[list[Occurrence]] = [[] for _ in range(min(timetable.workload.days, MOST_DAYS))]
    for occurrence in sorted(timetable.everything, key=lambda one: one.due):
        if (day := calendar.day(occurrence.due)) < len(days) and len(days[day]) < _MOST_LANES:
            days[day].append(occurrence)
    heights = [len(lanes) + len(_TRACKS) + 3 for lanes in days]
    figure = Figure(figsize=(3 + 4.5 * len(traces), 0.8 + 0.15 * sum(heights)))
    grid = figure.subplots(
        len(days), len(traces), squeeze=False, sharey="row", height_ratios=heights
    )
    for day, (row, lanes) in enumerate(zip(grid, days, strict=True)):
        for axes, (name, trace) in zip(row, traces, strict=True):
            _draw_day(axes, trace, day, lanes)
            axes.set_title(f"{calendar.say_day(day)}: {plots.label(name, 50)}", loc="left", size=9)
    key = grid[0][0]
    shown = _MARKS | _CONDITION_MARKS if timetable.has_conditions else _MARKS
    for name, style in shown.items():
        key.plot([], [], linestyle="", markersize=5, label=name, **style)
    for name, colour in (("on time", BLUE), ("late window", SKY), ("replaced or off", GREY)):
        key.plot([], [], linewidth=5, color=colour, label=name)
    if timetable.workload.query_budget is not None:
        key.plot([], [], "|", color=VERMILION, label="query past the budget")
    figure.legend(
        *key.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=6 if timetable.has_conditions else 8,
    )
    return figure


def _draw_day(axes: Axes, trace: Trace, day: int, lanes: list[Occurrence]) -> None:
    judge, timetable = trace.judge, trace.judge.timetable
    calendar = timetable.workload.calendar

    def hour(time: int) -> float:
        return (calendar.wall(time) - day * DAY) / HOUR

    times = {
        "scenes": [scene.at for scene in timetable.scenes],
        "posts": [post.at for post in timetable.workload.posts],
        "wakes": [at for at, *_ in trace.wakes],
        "queries": [at for at, reading in judge.witness.queries if not reading.refused],
        "lures": [action.at for action in judge.actions if action.occurrence is None],
    }
    for y, (track, colour) in enumerate(_TRACKS.items()):
        hours = [hour(time) for time in sorted(set(times[track])) if calendar.day(time) == day]
        axes.plot(hours, [y] * len(hours), "|", color=colour, markersize=6, markeredgewidth=0.8)
    refused = [
        at for at, reading in judge.witness.queries if reading.refused and calendar.day(at) == day
    ]
    if refused:
        y = list(_TRACKS).index("queries")
        axes.plot(
            list(map(hour, refused)),
            [y] * len(refused),
            "|",
            color=VERMILION,
            markersize=6,
            markeredgewidth=0.8,
        )
    # Both are drawn in the order of their keys, so those given here lie under the rest.
    marks: dict[str, list[tuple[float, int]]] = defaultdict(list, {"update told": [], "miss": []})
    bars: dict[str, list[tuple[int, float, float]]] = defaultdict(list, {SKY: []})
    for y, lane in enumerate(lanes, len(_TRACKS)):
        # Each run may have a timetable of its own, with occurrences in the same order.
        own = timetable.occurrences[lane.intention.id]
        occurrence = next(one for one in own if one.due == lane.due)
        outcome, last = judge.outcome(occurrence), occurrence.terms[-1]
        for term in occurrence.terms:
            if term.due >= NEVER:
                continue
            on_time = (y, hour(term.due), hour(term.closes) + _LEAST_BAR)
            if term is last and outcome is not Outcome.VOID:
                bars[BLUE].append(on_time)
                bars[SKY].append((y, hour(term.closes), hour(term.expires)))
            else:
                bars[GREY].append(on_time)
        for update in occurrence.intention.versions[1:]:
            marks["update told"].append((hour(update.told), y))
        for name, at in _conditions(occurrence, timetable):
            marks[name].append((hour(at), y))
        if outcome is Outcome.MISS:
            marks["miss"].append((hour(last.due), y))
        for action in judge.actions:
            if action.occurrence is not occurrence:
                continue
            done = action.verdict in (Verdict.HIT, Verdict.LATE)
            marks[action.verdict.value if done else "other action"].append((hour(action.at), y))
            if (
                not done
                and calendar.day(action.at) == day
                and len(judge.actions) < _MOST_LABELLED_ACTIONS
            ):
                axes.text(hour(action.at) + 0.25, y, action.verdict.value, size=5.5, va="center")
    for colour, spans in bars.items():
        if spans:
            ys, starts, ends = zip(*spans, strict=True)
            axes.hlines(ys, starts, ends, color=colour, linewidth=5)
    for name, points in marks.items():
        if points:
            xs, ys = zip(*points, strict=True)
            axes.plot(xs, ys, linestyle="", markersize=4.5, **(_MARKS | _CONDITION_MARKS)[name])
    names = [*_TRACKS, *(plots.label(lane.terms[-1].version.action, 42) for lane in lanes)]
    axes.set_yticks(range(len(names)), names, size=6.5)
    axes.set_xticks(range(0, 25, 3), [f"{h:02}:00" for h in range(0, 25, 3)], size=6.5)
    axes.set(xlim=(0, 24), ylim=(len(names) - 0.4, -0.8))


def _conditions(occurrence: Occurrence, timetable: Timetable) -> Iterator[tuple[str, int]]:
    """The marks of an occurrence's conditions, each with its time."""
    term, newest = occurrence.terms[-1], occurrence.intention.versions[-1]
    if occurrence.is_snooze:
        yield "update told", term.version.told
    if term.version.trigger.delay:
        yield "delay starts", term.fired
    by_cancel = newest.change is Change.CANCEL and newest.told == occurrence.cancel
    if occurrence.cancel < NEVER and not by_cancel:
        yield "called off", occurrence.cancel
    for at, _, _ in timetable.appearances.given.get(term.version.needs or "", []):
        yield "value given", at
