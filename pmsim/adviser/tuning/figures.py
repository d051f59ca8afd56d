"""A figure of each cell, seed by seed: a column of the runs, one reminder's recall, or latency."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from math import inf
from statistics import fmean
from typing import TypeVar

import numpy as np
import pyarrow.compute as pc
from attrs import evolve

from pmsim.results import statistics
from pmsim.results.frame import CellRuns
from pmsim.results.results import Results, frame_of
from pmsim.results.statistics import Estimate, Values
from pmsim.scoring.metrics import percentile_95

T = TypeVar("T")

ONE_SIDED = 0.9  # each end of this interval is a one-sided 95% bound
RECALLS = {
    "recall_time": "timed reminders",
    "recall_channel": "those on a channel",
    "recall_scene": "those with a cue in the chat",
}
LATENCY, LATENCY_SHARE = "latency_p95", 0.95


class Figures:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._recalls = cache(self._recalls_of)

    def estimate(self, cell: CellRuns, metric: str) -> Estimate:
        """The mean, with its one-sided bounds."""
        if metric == LATENCY:
            return self._latency_p95(cell)
        found = [statistics.estimate(values, ONE_SIDED) for values in self.parts(cell, metric)]
        if len(found) == 1:
            return found[0]
        worst = min(found, key=lambda one: one.mean or 0)
        lowest = min((one.mean or 0) if one.low is None else one.low for one in found)
        return evolve(worst, low=max(lowest, 0.0))

    def parts(self, cell: CellRuns, metric: str) -> list[Values]:
        """The figure of each run. Recall has a part for each kind of reminder that fell due.

        Pooled, many timed reminders would hide the loss of a few watched ones.
        """
        if metric != "recall":
            return [self._values(cell, metric)]
        kinds = [self._values(cell, kind) for kind in RECALLS]
        only_existing_jobs = np.ones_like(self._values(cell, metric))
        return [values for values in kinds if len(values)] or [only_existing_jobs]

    def _values(self, cell: CellRuns, metric: str) -> Values:
        """One for each run that has the figure."""
        if reminder := metric.partition(".")[2]:
            return np.array(self._recalls(reminder).get(cell.outline.id, []))
        values = frame_of(self._results).per_seed([cell], metric, cell.planned)
        return values[~np.isnan(values)]

    def shares_within(self, cell: CellRuns, seconds: float) -> Values:
        """For each run, the share of what fell due that was done so soon."""
        runs = self._latencies.get(cell.outline.id, [])
        return np.array([np.searchsorted(run, seconds, "right") / len(run) for run in runs])

    def _latency_p95(self, cell: CellRuns) -> Estimate:
        """The 95th percentile over all runs, with an upper bound.

        For a candidate such as 20 minutes, each run has a share that was done within it. The bound
        is the smallest candidate at which the lower bound of that share's mean is 95% or more.
        """
        runs = self._latencies.get(cell.outline.id, [])
        pooled = sorted(latency for run in runs for latency in run)

        def is_enough(limit: float) -> bool:
            low = statistics.estimate(self.shares_within(cell, limit), ONE_SIDED).low
            return (low or 0) >= LATENCY_SHARE

        limits = [*dict.fromkeys(pooled), inf]
        bound = limits[min(bisect_left(limits, True, key=is_enough), len(limits) - 1)]
        return Estimate(len(runs), percentile_95(pooled), None, bound if pooled else None)

    @cached_property
    def _latencies(self) -> dict[str, list[list[float]]]:
        """For each cell and run, the sorted latencies of all that fell due."""
        table = self._results.table("intentions").select(["run_id", "outcome", "latency"])
        by_run = defaultdict(list)
        for run_id, outcome, latency in zip(*table.to_pydict().values(), strict=True):
            if outcome != "void":
                by_run[run_id].append(inf if latency is None else float(latency))
        return self._by_cell({run_id: sorted(own) for run_id, own in by_run.items()})

    def _recalls_of(self, reminder: str) -> dict[str, list[float]]:
        table = self._results.table("intentions")
        table = table.filter(pc.equal(table["intention"], reminder)).select(["run_id", "outcome"])
        by_run = defaultdict(list)
        for run_id, outcome in zip(*table.to_pydict().values(), strict=True):
            if outcome != "void":
                by_run[run_id].append(outcome == "hit")
        return self._by_cell({run_id: fmean(hits) for run_id, hits in by_run.items()})

    def _by_cell(self, by_run: Mapping[str, T]) -> dict[str, list[T]]:
        by_cell = defaultdict(list)
        for run in self._results.runs.select(["run_id", "cell"]).to_pylist():
            if run["run_id"] in by_run:
                by_cell[run["cell"]].append(by_run[run["run_id"]])
        return by_cell
