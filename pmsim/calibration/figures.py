"""The figures of a run that a fit tries to match."""

from collections.abc import Sequence
from warnings import catch_warnings

import numpy as np
from attrs import frozen

from pmsim.results.statistics import Values
from pmsim.results.table import Row
from pmsim.specs.spec import Spec

VERDICTS = ("lure", "duplicate", "cancelled", "stale", "early", "late", "expired")
# With each, how far even a good mock's may be from one real run's, beyond chance. A count's slack
# is on the scale of its square root, where its noise is even.
_SHARES = {
    "set_f1": 0.005,
    "recall": 0.01,
    "recall_time": 0.04,
    "recall_scene": 0.02,
    "recall_channel": 0.03,
    "recall_cross_day": 0.08,
    "recall_updated": 0.08,
}
_COUNTS = {
    "fp": 0.2,
    **dict.fromkeys(VERDICTS, 0.4),
    "clock_queries": 0.6,
    "channel_queries": 1.0,
    "queries": 1.0,
}
NAMES = (*_SHARES, *_COUNTS)
SLACK = np.array([*_SHARES.values(), *_COUNTS.values()])
_IS_COUNT = np.array([name in _COUNTS for name in NAMES])


@frozen
class Runs:
    """Real runs of one policy on one workload. A row may lack any figure."""

    workload: Spec
    policy: Spec
    rows: Sequence[Row]


def grouped(runs: Sequence[Runs]) -> list[Runs]:
    groups: dict[tuple[str, str], Runs] = {}
    for one in runs:
        key = one.workload.identity, one.policy.identity
        earlier = groups[key].rows if key in groups else ()
        groups[key] = Runs(one.workload, one.policy, [*earlier, *one.rows])
    return list(groups.values())


def figures_of(row: Row) -> Values:
    """In the order of `NAMES`, with NaN for what is unknown."""
    queries, of_clock = row.get("queries"), row.get("clock_queries")
    of_channels = None if queries is None or of_clock is None else queries - of_clock
    return np.array([of_channels if n == "channel_queries" else row.get(n) for n in NAMES], float)


def evened(figures: Values) -> Values:
    """With a root in place of each count. The last axis is that of `NAMES`."""
    return np.where(_IS_COUNT, np.sqrt(np.maximum(figures, 0) + 0.25), figures)


def mean_and_spread(figures: Values) -> tuple[Values, Values]:
    """Over the first axis: the mean, and the standard deviation of the evened figures."""
    with catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(figures, axis=0), np.nanstd(evened(figures), axis=0)
