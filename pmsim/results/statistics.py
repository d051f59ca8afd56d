"""Intervals and tests. The unit is always the seed: each array has one value for each."""

from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Values = NDArray[np.float64]
RESAMPLES = 2000
_FEWEST_RESAMPLES = 200
_MOST_PICKS = 20_000_000  # in one bootstrap: with many seeds there are fewer resamples
_PICKS_AT_ONCE = 100_000  # bounds the memory that a bootstrap takes
_NORMAL_95 = 1.96  # half of a normal 95% interval, in standard deviations
_MOST_SEEDS_REFINED = 10_000  # past this, the t interval is as good as the normal one


@frozen
class Estimate:
    """A mean with its 95% interval. One value gives no interval, and none no mean."""

    n: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def direction(self) -> int:
        """1 if the whole interval lies above 0, -1 if it lies below, and otherwise 0."""
        return int((self.low or 0) > 0) - int((self.high or 0) < 0)


def figure(key: str, estimate: Estimate) -> dict[str, float | None]:
    """Return an estimate as three cells of a table's row."""
    return {key: estimate.mean, f"{key}_low": estimate.low, f"{key}_high": estimate.high}


def estimate(values: Values, level: float = 0.95) -> Estimate:
    """The t interval of the values that are not NaN. With level 0.9, each end is one-sided 95%."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return Estimate(len(known), float(known[0]) if len(known) else None)
    mean = float(known.mean())
    half = float(stdtrit(len(known) - 1, (1 + level) / 2) * known.std(ddof=1)) / sqrt(len(known))
    return Estimate(len(known), mean, mean - half, mean + half)


def p_value(differences: Values) -> float | None:
    """Two-sided, of a paired t test. Differences that are all 0 give 1."""
    n = len(differences)
    if n < 2:
        return None
    error = float(differences.std(ddof=1)) / sqrt(n)
    if error == 0:
        return 0.0 if differences.any() else 1.0
    return float(2 * stdtr(n - 1, -abs(differences.mean()) / error))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over the values that are known."""
    known = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted, floor = list(p_values), 0.0
    for rank, (p, index) in enumerate(known):
        floor = min(1.0, max(floor, (len(known) - rank) * p))
        adjusted[index] = floor
    return adjusted


def narrowing(first: Values, second: Values) -> float | None:
    """The share by which the paired interval is narrower than an unpaired one would be."""
    if len(first) < 2:
        return None
    unpaired = float(first.var(ddof=1) + second.var(ddof=1))
    paired = float((first - second).var(ddof=1))
    return 1 - sqrt(paired / unpaired) if unpaired else None


def half_width(spread: float, seeds: int) -> float | None:
    """Of the 95% interval that `seeds` values with this standard deviation would give."""
    return float(stdtrit(seeds - 1, 0.975)) * spread / sqrt(seeds) if seeds > 1 else None


def seeds_needed(values: Values, precision: float) -> int | None:
    """How many seeds would give a 95% interval of ± `precision`, if they varied like these."""
    if len(values) < 2:
        return None
    spread = float(values.std(ddof=1))
    seeds = max(2, ceil((_NORMAL_95 * spread / precision) ** 2))
    while seeds < _MOST_SEEDS_REFINED and (half_width(spread, seeds) or 0) > precision:
        seeds += 1
    return seeds


def resampled_means(columns: Values) -> Values:
    """Bootstrap means of a seeds-by-columns array. The same data gives the same resamples."""
    random, n = np.random.default_rng(0), len(columns)
    count = min(RESAMPLES, max(_FEWEST_RESAMPLES, _MOST_PICKS // n))
    chunk = max(1, _PICKS_AT_ONCE // n)
    means = []
    for done in range(0, count, chunk):
        picks = random.integers(n, size=(min(chunk, count - done), n))
        means.append(columns[picks].mean(axis=1))
    return np.concatenate(means)


def micro_f1(counts: Values) -> Estimate:
    """Set-F1 of the summed tp, fp and fn columns, with a percentile bootstrap over seeds."""
    counts = counts[~np.isnan(counts).any(axis=1)]
    if not counts.sum():
        return Estimate(len(counts))
    weights = np.array([2.0, 1, 1])  # Set-F1 is 2 tp / (2 tp + fp + fn)
    whole = float(2 * counts[:, 0].sum() / (counts.sum(axis=0) @ weights))
    if len(counts) < 2:
        return Estimate(1, whole)
    means = resampled_means(counts)
    means = means[means.any(axis=1)]
    low, high = np.quantile(2 * means[:, 0] / (means @ weights), [0.025, 0.975])
    return Estimate(len(counts), whole, float(low), float(high))


def share_first(scores: Values) -> Values:
    """For each column, the share of rows in which it is highest. Ties share the credit."""
    best = scores == scores.max(axis=1, keepdims=True)
    return np.asarray((best / best.sum(axis=1, keepdims=True)).mean(axis=0))
