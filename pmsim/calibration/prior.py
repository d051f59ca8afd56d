"""What is expected of a model's faults before its own runs are seen. All is in log-odds."""

import numpy as np
from attrs import frozen

from pmsim.agents.mock.faults import Faults
from pmsim.agents.mock.fitted import FittedMock, from_odds, to_odds
from pmsim.basics.times import MINUTE
from pmsim.results.statistics import Values

# A rough value for each fault, and how far off that may be. The narrow ones are those that
# PM-Bench's week cannot show: they span the unfitted profiles, or the rate in the released logs.
_ROUGHLY = {
    "fail_store": (0.02, 1.0),
    "forget": (0.05, 1.0),
    "crowding": (0.03, 0.4),
    "miss_update": (0.2, 1.5),
    "overlook": (0.1, 1.5),
    "confuse": (0.25, 0.7),
    "clock_error": (45 * MINUTE, 1.0),
    "skip_clock": (0.95, 1.5),
    "skip_channel": (0.95, 1.5),
    "nudge": (0.1, 1.5),
    "forget_act": (0.03, 0.7),
    "impulse": (0.015, 0.5),
    "overnight": (0.3, 1.5),
    "guess": (0.5, 1.5),
    "skim": (0.15, 1.5),
    "mention": (0.25, 1.5),
    "restless": (0.1, 1.5),
    "startle": (0.02, 2.0),
    "suspect": (0.08, 1.5),
    "watch_clock": (0.2, 2.0),
    "let_pass": (0.5, 1.5),
    "beats_off": (0.95, 0.7),
    "miswrite": (0.01, 1.0),  # none of the 63 entries in the released ledger is wrong
    "persistence": (0.75, 0.7),  # repeats of real baselines spread half as far as fresh luck
}
FAULTS = tuple(_ROUGHLY)
REACH = 1.64  # of a range, in standard errors to each side
_LEAST_SPREAD = 0.3  # a few models cannot show every way in which another may differ


@frozen
class Prior:
    mean: Values
    covariance: Values


def point_of(faults: Faults) -> Values:
    return np.array([to_odds(name, getattr(faults, name)) for name in FAULTS])


def faults_at(point: Values) -> Faults:
    values = {name: from_odds(name, odds) for name, odds in zip(FAULTS, point, strict=True)}
    return Faults(**values)  # type: ignore[arg-type]


def error_of(name: str, ends: tuple[float, float]) -> float:
    """The standard error that a fault's range amounts to."""
    return (to_odds(name, ends[1]) - to_odds(name, ends[0])) / (2 * REACH)


def rough_prior() -> Prior:
    """It owes nothing to any fit."""
    mean = [to_odds(name, value) for name, (value, _) in _ROUGHLY.items()]
    return Prior(np.array(mean), np.diag([spread**2 for _, spread in _ROUGHLY.values()]))


def prior_from(others: list[FittedMock]) -> Prior:
    """How these models' faults vary, and vary together. So one figure can speak for many faults."""
    points = np.array([point_of(mock.faults) for mock in others])
    errors = np.array([[error_of(name, mock.ranges[name]) for name in FAULTS] for mock in others])
    unexplained = (errors**2).mean(axis=0) + _LEAST_SPREAD**2
    return Prior(points.mean(axis=0), np.cov(points.T) + np.diag(unexplained))
