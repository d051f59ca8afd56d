"""Advice on a heartbeat's interval, from a sweep of `every`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np

from pmsim.results.frame import CellRuns, Frame, cells_of_model
from pmsim.results.references import References, Scores
from pmsim.results.statistics import estimate, figure
from pmsim.results.table import Row, show
from pmsim.storage.runs import sign_of
from pmsim.util.errors import listing

COSTS = ("calls", "query_cost", "dollars")
_EVERY = "every"
Line = dict[str, list[CellRuns]]
"""The cells of one arm at each interval, from the longest interval to the shortest."""


def lines(frame: Frame) -> Iterator[tuple[Row, Line]]:
    """Yield each set of cells that differ only in `every`, with the labels that they share."""
    found: dict[tuple[tuple[str, str], ...], Line] = defaultdict(dict)
    swept = [cell for cell in frame.cells if _EVERY in cell.setting and not cell.outline.matched]
    for cell in sorted(swept, key=lambda cell: cell.outline.values[_EVERY] or inf, reverse=True):
        labels = {"workload": cell.outline.base, **cell.setting, "arm": cell.arm}
        every = labels.pop(_EVERY)
        found[tuple(labels.items())].setdefault(every, []).append(cell)
    yield from ((dict(labels), line) for labels, line in found.items() if len(line) > 1)


def steps(frame: Frame, line: Line, metric: str) -> Iterator[Row]:
    """Yield the paired change in the metric and the costs, from each interval to the next."""
    seeds = _seeds(frame, line)
    for slower, faster in pairwise(line):
        row: Row = {"step": f"{slower} to {faster}"}
        for key in dict.fromkeys([metric, *COSTS]):
            before, after = (frame.per_seed(line[one], key, seeds) for one in (slower, faster))
            change = estimate(after - before)
            row = {"n": change.n} | row | figure(key, change)
        yield row


class Advice(NamedTuple):
    words: str
    every: str | None = None
    """The interval that it names, or that it names for most of a panel."""


def trade_off(frame: Frame, line: Line, metric: str, every: str | None) -> str:
    """Say what an interval buys and costs against the longest, or else what the shortest does."""
    longest, *_, shortest = line
    every = shortest if every in (None, longest) else every
    (row,) = steps(frame, {name: line[name] for name in (longest, str(every))}, metric)
    if row[metric] is None:
        return ""
    half = row[f"{metric}_high"] and f" ± {show(row[f'{metric}_high'] - row[metric])}"
    costs = [f"{_signed(row[key])} {key}" for key in COSTS if row[key] and key != metric]
    paid = f", for {' and '.join(costs)} a run" if costs else ""
    return f"Against {longest}, {every} gives {_signed(row[metric])}{half or ''} {metric}{paid}."


def _signed(change: float) -> str:
    return f"{'+' * (change > 0)}{show(change)}"


def advice(frame: Frame, references: References, line: Line, metric: str) -> Advice:
    """Say which interval to use: the longest one whose metric is within noise of the best."""
    seeds = _seeds(frame, line)
    if _within_noise(frame.per_seed, line, metric, seeds) is None:
        return Advice("Too few seeds have finished to tell which interval is best.")

    def picks(own: Line) -> list[str | None]:
        close = (_within_noise(scores, own, metric, seeds) for scores in references.at_beats())
        return list(dict.fromkeys(intervals[0] if intervals else None for intervals in close))

    models = [cell.member for cell in next(iter(line.values())) if cell.member]
    if models:
        own = {
            m: picks({every: cells_of_model(cells, m) for every, cells in line.items()})
            for m in models
        }
        return _of_a_panel(own, metric)
    if len(picks(line)) > 1:
        return Advice(
            "The best interval is not known. It depends on how the model treats a beat that is a "
            "wake of its own, and the mock was fitted to no such runs."
        )
    close = _within_noise(frame.per_seed, line, metric, seeds) or []
    if len(close) == len(line):
        return Advice(
            f"No interval is clearly best in {metric}: all are within noise of the best. "
            f"The longest is every={close[0]}."
        )
    words = f"Use every={close[0]}: it is the longest interval within noise of the best {metric}."
    return Advice(words, close[0])


def _seeds(frame: Frame, line: Line) -> Any:
    return frame.started([cell for cells in line.values() for cell in cells])


def _within_noise(scores: Scores, line: Line, metric: str, seeds: Any) -> list[str] | None:
    """The intervals whose paired difference from the best may be 0. None with too few seeds."""
    sign = sign_of(metric)
    table = sign * np.stack([scores(cells, metric, seeds) for cells in line.values()], axis=1)
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < 2:
        return None
    best = table[:, table.mean(axis=0).argmax()]
    losses = [estimate(best - column) for column in table.T]
    return [every for every, loss in zip(line, losses, strict=True) if not loss.direction]


def _of_a_panel(picks: Mapping[str, Sequence[str | None]], metric: str) -> Advice:
    by_pick: dict[str | None, list[str]] = defaultdict(list)
    for model, own in picks.items():
        by_pick[own[0] if len(own) == 1 else None].append(model)
    unknown = by_pick.pop(None, [])
    known = sorted(by_pick.items(), key=lambda item: len(item[1]), reverse=True)
    sentences = [
        f"Use every={every} for {len(models)} of {len(picks)} fitted models: {listing(models)}."
        for every, models in known
    ]
    if known:
        sentences.append(f"That is the longest interval within noise of their best {metric}.")
    if unknown:
        sentences.append(
            f"For {len(unknown)}, the best interval is not known: it depends on how they treat a "
            "beat that is a wake of its own."
        )
    return Advice(" ".join(sentences), known[0][0] if known else None)
