"""The fit: the most plausible faults, given real runs and a prior.

Near a point, each figure is close to linear in the faults' chances. So each round simulates the
point, measures those slopes on paired seeds, and moves to the best point of that linear picture.

A fault at beats is kept only if the runs show it. A guess would strike afresh at every beat, and
so decide a sweep of the interval.
"""

from collections.abc import Sequence
from math import log, sqrt
from typing import Any

import numpy as np
from attrs import frozen
from scipy.optimize import brentq, least_squares
from scipy.special import expit, logit

from pmsim.agents.mock.faults import NO_FAULTS_AT_BEATS
from pmsim.agents.mock.fitted import FittedMock, from_odds, to_odds
from pmsim.calibration.figures import (
    NAMES,
    SLACK,
    Runs,
    evened,
    figures_of,
    mean_and_spread,
)
from pmsim.calibration.prior import AT_BEATS, FAULTS, REACH, Prior, error_of, faults_at
from pmsim.calibration.trials import Trials
from pmsim.results.statistics import Values
from pmsim.specs.timetables import is_seeded

FIRST_SEED = 1_000_000  # away from the data's seeds, whose lapses the mock would share
_ROUNDS = 5
_ROUNDS_WITH_SLOPES = (0, 1, 3)  # slopes cost the most, and change the least
_STEP = 0.12  # in a chance; wide, since the figures move in jumps
_LONGEST_MOVE = 0.35  # of one chance in one round
_SUREST = 0.001  # no chance comes nearer than this to 0 or 1
_OFF = np.array([to_odds(name, NO_FAULTS_AT_BEATS.get(name, 0.5)) for name in FAULTS])
_SIGN = 2.5  # standard errors by which the runs must show a fault at beats
_AVERAGED = 2  # the last rounds, whose points differ by noise alone
_PERSISTENCE = FAULTS.index("persistence")
_FEWEST_REPEATS, _SLACK_OF_SPREAD = 3, 0.3
_LEAST_SPREAD = 0.015  # in Set-F1: a few repeats that happen to agree show no less than this


def fit(groups: Sequence[Runs], trials: Trials, prior: Prior, seeds: int) -> FittedMock:
    """`seeds` runs of each setup are simulated in each of the last rounds, and fewer before."""
    actual = np.array([_mean_of(group) for group in groups])
    runs = np.array([[len(group.rows)] for group in groups])
    slopes = _Slopes(trials, len(groups))
    paired = max(2, seeds // max(3, 2 * len(trials.families)))  # seeds, for each slope
    start = np.clip(prior.mean, logit(2 * _SUREST), logit(1 - 2 * _SUREST))
    points = [np.where(AT_BEATS, _OFF, start)]
    for round_ in range(_ROUNDS):
        first = FIRST_SEED + (round_ + 1) * 10 * seeds
        count = seeds if round_ >= _ROUNDS - _AVERAGED else max(2, seeds // 3)
        simulated = trials.at(faults_at(points[-1]), range(first, first + count))
        if round_ in _ROUNDS_WITH_SLOPES:
            slopes.measure(points[-1], simulated[:paired], first)
        mean, spread = mean_and_spread(simulated)
        noise = (spread + SLACK) * np.sqrt(1 / runs + 1 / seeds)
        target = _Target(actual, noise, _steadiness(groups, spread))
        picture = _Picture(points[-1], mean, slopes.values, target, prior)
        point, errors = picture.best(off=np.zeros_like(AT_BEATS))
        off = AT_BEATS & ~_shown(point, errors, prior)
        points.append(picture.best(off)[0] if off.any() else point)
    last = np.mean(points[-_AVERAGED:], axis=0)
    best = np.where(
        AT_BEATS, points[-1], last
    )  # one that is off is not averaged with one that is on
    centres = np.where(off, point, best)
    expected = np.sqrt(np.diag(prior.covariance))
    ranges = dict(zip(FAULTS, map(_range, FAULTS, centres, errors, expected), strict=True))
    widths = np.array([error_of(name, ends) for name, ends in ranges.items()])
    loose = tuple(np.array(FAULTS)[widths > expected / 2].tolist())
    faults = faults_at(best)
    for name in NO_FAULTS_AT_BEATS:
        ends = *ranges[name], getattr(faults, name)
        ranges[name] = min(ends), max(ends)
    at_beats = bool(slopes.values[:, :, FAULTS.index("nudge")].any())
    return FittedMock(faults, ranges, loose, at_beats)


def _from_data(odds: Any, error: Any, expected: Any) -> Any:
    """The precision that the data alone give a fault's chance, where the prior gives `expected`."""
    return np.maximum(0, error**-2 - expected**-2) / (expit(odds) * expit(-odds)) ** 2


def _shown(point: Values, errors: Values, prior: Prior) -> Any:
    """For each fault at beats, whether the data set it clearly apart from being off."""
    precision = _from_data(point, errors, np.sqrt(np.diag(prior.covariance)))
    distance = np.abs(expit(point) - expit(_OFF)) - _SUREST  # the search gets no nearer than that
    return np.sqrt(precision) * distance > _SIGN


def _range(name: str, odds: float, error: float, expected: float) -> tuple[float, float]:
    """The plausible values of a fault whose standard error the data narrow from `expected`.

    The data bear on its chance, and the prior on its log-odds. So a rare fault may well be rarer
    still, but it cannot be as much more common.
    """
    from_data = _from_data(odds, error, expected)

    def excess(trial: float) -> float:
        doubt = ((trial - odds) / expected) ** 2 + from_data * (expit(trial) - expit(odds)) ** 2
        return float(doubt - REACH**2)

    low, high = (brentq(excess, odds, odds + side * 2 * REACH * expected) for side in (-1, 1))
    return from_odds(name, low), from_odds(name, high)


def _mean_of(group: Runs) -> Values:
    mean, _ = mean_and_spread(np.array([figures_of(row) for row in group.rows]))
    if not np.isnan(mean[NAMES.index("channel_queries")]):  # so that queries do not count twice
        mean[NAMES.index("queries")] = np.nan
    return mean


def _steadiness(groups: Sequence[Runs], spread: Values) -> list[tuple[float, float]]:
    """How much steadier than the mock's the real repeats on one week are: a log, and its error."""
    found = []
    for group, simulated in zip(groups, spread[:, NAMES.index("set_f1")], strict=True):
        scores = [row["set_f1"] for row in group.rows]
        if len(scores) >= _FEWEST_REPEATS and not is_seeded(group.workload):
            ours, theirs = np.hypot([simulated, np.std(scores, ddof=1)], _LEAST_SPREAD)
            found.append(
                (log(ours / theirs), sqrt(1 / (2 * len(scores) - 2) + _SLACK_OF_SPREAD**2))
            )
    return found


@frozen
class _Target:
    figures: Values  # by group
    noise: Values
    steadiness: list[tuple[float, float]]


class _Slopes:
    """How each group's figures change with each fault's chance."""

    def __init__(self, trials: Trials, groups: int) -> None:
        self._trials = trials
        self.values = np.zeros((groups, len(NAMES), len(FAULTS)))
        # Persistence changes no mean, except by the accident of which intentions come out hard.
        faults = [n for n in range(len(FAULTS)) if n != _PERSISTENCE]
        self._live = [(n, family) for family in trials.families for n in faults]
        self._weight = 1.0  # of the next measurement, against the earlier ones

    def measure(self, point: Values, simulated: Values, first_seed: int) -> None:
        """`simulated` are the runs at `point`. A fault that changes nothing is not tried again."""
        chances = expit(point)
        steps = np.where(chances < 0.5, _STEP, -_STEP)
        stepped = [faults_at(logit(chances + step)) for step in np.diag(steps)]
        seeds = range(first_seed, first_seed + len(simulated))
        tried = self._trials.run([(stepped[n], family) for n, family in self._live], seeds)
        for (n, family), figures in zip(self._live, tried, strict=True):
            slope = np.nan_to_num(mean_and_spread(figures - simulated[:, family])[0]) / steps[n]
            self.values[family, :, n] += self._weight * (slope - self.values[family, :, n])
        self._live = [(n, family) for n, family in self._live if self.values[family, :, n].any()]
        self._weight = 0.6


@frozen
class _Picture:
    """The figures near a point, if the slopes held."""

    point: Values
    mean: Values  # of the runs that were simulated at the point
    slopes: Values
    target: _Target
    prior: Prior

    def best(self, off: Any) -> tuple[Values, Values]:
        """The best point nearby with some faults switched off, and the others' standard errors."""
        point, target, prior = self.point, self.target, self.prior
        known, chances = ~np.isnan(target.figures + self.mean), expit(point)
        whitening = np.linalg.inv(np.linalg.cholesky(prior.covariance[~off][:, ~off]))

        def whole(free: Values) -> Values:
            trial = _OFF.copy()
            trial[~off] = free
            return trial

        def misfits(free: Values) -> Values:
            trial = whole(free)
            predicted = self.mean + self.slopes @ (expit(trial) - chances)
            gaps = (evened(predicted) - evened(target.figures)) / target.noise
            # The spread of repeats goes with the root of the share of luck that is fresh.
            narrowed = log(expit(-trial[_PERSISTENCE]) / expit(-point[_PERSISTENCE])) / 2
            spreads = [(steadier + narrowed) / error for steadier, error in target.steadiness]
            return np.concatenate([gaps[known], spreads, whitening @ (free - prior.mean[~off])])

        reach = np.array([[-_LONGEST_MOVE], [_LONGEST_MOVE]])
        bounds = logit(np.clip(chances + reach, _SUREST, 1 - _SUREST))[:, ~off]
        best = least_squares(misfits, np.clip(point[~off], *bounds), bounds=bounds)
        return whole(best.x), np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
