"""What is expected of a model's faults before its own runs are seen. All is in log-odds."""

import numpy as np
from attrs import frozen

from pmsim.agents.mock.faults import NO_FAULTS_AT_BEATS, Faults
from pmsim.agents.mock.fitted import FittedMock, from_odds, to_odds
from pmsim.results.statistics import Values
from pmsim.util.durations import MINUTE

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
    "nudge": (0.5, 3.0),
    "forget_act": (0.03, 0.7),
    "impulse": (0.015, 0.5),
    "overnight": (0.3, 1.5),
    "guess": (0.5, 1.5),
    "skim": (0.15, 1.5),
    "mention": (0.25, 1.5),
    "restless": (0.1, 1.5),
    "startle": (0.02, 3.0),
    "suspect": (0.08, 1.5),
    "watch_clock": (0.2, 2.0),
    "let_pass": (0.5, 1.5),
    "beats_off": (0.95, 0.7),
    "miswrite": (0.01, 1.0),  # none of the 63 entries in the released ledger is wrong
    "persistence": (0.75, 0.7),  # repeats of real baselines spread half as far as fresh luck
}
FAULTS = tuple(_ROUGHLY)
AT_BEATS = np.isin(FAULTS, list(NO_FAULTS_AT_BEATS))
REACH = 1.64  # of a range, in standard errors to each side
_LEAST_SPREAD = 0.3  # a few models cannot show every way in which another may differ

# A more capable model makes fewer of all these mistakes, those that its runs cannot show among
# them. So the prior lets them rise and fall together, by `_ABILITY` to each side.
_MISTAKES = np.isin(
    FAULTS,
    [
        *("fail_store", "forget", "miss_update", "overlook", "confuse", "forget_act", "impulse"),
        *("overnight", "skim", "mention", "restless", "miswrite", "skip_channel"),
    ],
)
_ABILITY = 1.0


@frozen
class Prior:
    mean: Values
    covariance: Values


def faults_at(point: Values) -> Faults:
    values = {name: from_odds(name, odds) for name, odds in zip(FAULTS, point, strict=True)}
    return Faults(**values)  # type: ignore[arg-type]


def error_of(name: str, ends: tuple[float, float]) -> float:
    """The standard error that a fault's range amounts to."""
    return (to_odds(name, ends[1]) - to_odds(name, ends[0])) / (2 * REACH)


def rough_prior() -> Prior:
    """Return the hand-set prior, which uses no fitted model."""
    mean = [to_odds(name, value) for name, (value, _) in _ROUGHLY.items()]
    return Prior(np.array(mean), np.diag([spread**2 for _, spread in _ROUGHLY.values()]))


def prior_from(others: list[FittedMock]) -> Prior:
    """Return how these models' faults vary, and vary together, so one figure speaks for many.

    Nothing is taken from them about beats, which only a model's own runs may show.
    """
    points = np.array([[to_odds(n, getattr(one.faults, n)) for n in FAULTS] for one in others])
    errors = np.array([[error_of(name, one.ranges[name]) for name in FAULTS] for one in others])
    unexplained = (errors**2).mean(axis=0) + _LEAST_SPREAD**2
    together = np.cov(points.T) + _ABILITY**2 * np.outer(_MISTAKES, _MISTAKES)
    rough = rough_prior()
    return Prior(
        np.where(AT_BEATS, rough.mean, points.mean(axis=0)),
        np.where(AT_BEATS | AT_BEATS[:, None], rough.covariance, together + np.diag(unexplained)),
    )
