"""What `tune` is asked for, such as `recall>=0.95`, and the bounds that must meet it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from math import inf
from statistics import fmean
from typing import TypeVar

import numpy as np
import pyarrow.compute as pc
from attrs import frozen

from pmsim.basics.documents import parse_number
from pmsim.basics.errors import InputError, place
from pmsim.basics.times import parse_duration
from pmsim.results import statistics
from pmsim.results.results import Results
from pmsim.results.table import Row
from pmsim.scoring.metrics import percentile_95
from pmsim.storage.runs import SHARES, known_metric

T = TypeVar("T")

_REQUIREMENT = re.compile(r"\s*(\w+(?:\.[^<>]*[^<>\s])?)\s*([<>])=?\s*(\S.*)")
ONE_SIDED = 0.9  # each end of this interval is a one-sided 95% bound


@frozen
class Requirement:
    text: str
    metric: str
    at_least: bool
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        with place(f"--require {text[:100]}"):
            if not (match := _REQUIREMENT.fullmatch(text)):
                raise InputError('is not understood. Write it, in quotes, like "recall>=0.95".')
            figure, dot, reminder = match[1].lower().partition(".")
            metric = known_metric(figure)
            if reminder and metric != "recall":
                raise InputError(f"only recall can name a reminder. Write recall.{reminder}.")
            if metric == "latency_p95" and match[2] == ">":
                raise InputError("can only be bounded from above. Use <=.")
            parse = parse_duration if metric.startswith("latency") else parse_number
            if (limit := parse(match[3])) > 1 and metric in SHARES:
                raise InputError(f"{metric} is a share, from 0 to 1. Write {limit / 100:g}.")
            return cls(text.strip(), metric + dot + reminder, match[2] == ">", limit)

    @property
    def reminder(self) -> str:
        """The id of the one intention that it is about, if it is about one."""
        return self.metric.partition(".")[2]

    @property
    def bound(self) -> str:
        """The key of the bound that must meet it."""
        return f"{self.metric}_{'at_least' if self.at_least else 'at_most'}"

    def met(self, row: Row) -> bool:
        bound = row[self.bound]
        return bound is not None and (bound >= self.limit if self.at_least else bound <= self.limit)


def recalls_by_cell(results: Results, reminder: str) -> dict[str, list[float]]:
    """For each cell, one reminder's recall in each run in which it fell due."""
    table = results.table("intentions")
    table = table.filter(pc.equal(table["intention"], reminder)).select(["run_id", "outcome"])
    by_run = defaultdict(list)
    for run_id, outcome in zip(*table.to_pydict().values(), strict=True):
        if outcome != "void":
            by_run[run_id].append(outcome == "hit")
    return _by_cell(results, {run_id: fmean(hits) for run_id, hits in by_run.items()})


def _by_cell(results: Results, by_run: Mapping[str, T]) -> dict[str, list[T]]:
    by_cell = defaultdict(list)
    for run in results.runs.select(["run_id", "cell"]).to_pylist():
        if run["run_id"] in by_run:
            by_cell[run["cell"]].append(by_run[run["run_id"]])
    return by_cell


def latencies_by_cell(results: Results) -> dict[str, list[list[float]]]:
    """For each cell and run, the sorted latencies of all that fell due."""
    table = results.table("intentions").select(["run_id", "outcome", "latency"]).to_pydict()
    by_run = defaultdict(list)
    for run_id, outcome, latency in zip(*table.values(), strict=True):
        if outcome != "void":
            by_run[run_id].append(inf if latency is None else float(latency))
    return _by_cell(results, {run_id: sorted(own) for run_id, own in by_run.items()})


def latency_p95(runs: list[list[float]]) -> statistics.Estimate:
    """The 95th percentile over all runs, with an upper bound.

    For a candidate such as 20 minutes, each run has a share that was done within it. The bound is
    the smallest candidate at which the lower bound of that share's mean is 95% or more.
    """
    pooled = sorted(latency for run in runs for latency in run)

    def is_enough(limit: float) -> bool:
        shares = np.array([np.searchsorted(run, limit, "right") / len(run) for run in runs])
        return (statistics.estimate(shares, ONE_SIDED).low or 0) >= 0.95

    limits = [*dict.fromkeys(pooled), inf]
    bound = limits[min(bisect_left(limits, True, key=is_enough), len(limits) - 1)]
    return statistics.Estimate(len(runs), percentile_95(pooled), None, bound if pooled else None)
