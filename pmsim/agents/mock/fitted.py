"""The mocks that were fitted to real models. `experiments/fit_mocks.py` writes their file."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import exp, log
from typing import Any

from attrs import evolve, frozen

from pmsim.agents.mock.faults import NO_FAULTS_AT_BEATS, Faults
from pmsim.util.chance import Chance
from pmsim.util.documents import one_of
from pmsim.util.durations import HOUR
from pmsim.util.options import Codec

_WORST_CLOCK_ERROR = 4 * HOUR
_RAREST = 0.00001  # stands for 0, which has no log-odds, and is rounded to it


def to_odds(name: str, value: float) -> float:
    """A fault on the scale on which it is fitted: the log-odds of its share of the worst."""
    share = value / _WORST_CLOCK_ERROR if name == "clock_error" else value
    share = min(max(share, _RAREST), 1 - _RAREST)
    return log(share / (1 - share))


def from_odds(name: str, odds: float) -> float:
    share = 1 / (1 + exp(-odds))
    if name == "clock_error":
        return max(1, round(share * _WORST_CLOCK_ERROR))
    return round(share, 4)


@frozen
class FittedMock:
    faults: Faults
    ranges: Mapping[str, tuple[float, float]]  # each holds nine tenths of what is plausible
    loose: tuple[str, ...]  # those that the data cannot pin down
    at_beats: bool  # whether the model's runs had beats that were wakes of their own
    in_prior: bool = False  # other fits may lean on it, since it leans on none

    def loosened(self, faults: Faults, key: str) -> Faults:
        """`faults`, with each loose one that is still as fitted drawn from its range.

        It is as likely to come out below the fitted value as above it. A fault at beats is never
        drawn, since every beat would multiply the guess.
        """
        drawn = {}
        for name in self.loose:
            value = getattr(self.faults, name)
            if value == getattr(faults, name) and name not in NO_FAULTS_AT_BEATS:
                chance, middle = Chance(key, "loose", name), to_odds(name, value)
                end = to_odds(name, chance.choice(0, self.ranges[name]))
                drawn[name] = from_odds(name, middle + chance.uniform(1) * (end - middle))
        return evolve(faults, **drawn)  # type: ignore[arg-type]


@cache
def fitted_mocks() -> dict[str, FittedMock]:
    text = files("pmsim.agents.mock").joinpath("fitted.toml").read_text(encoding="utf-8")
    return {model: _read(**own) for model, own in tomllib.loads(text).items()}


def _read(faults: Mapping[str, Any], at_beats: bool, in_prior: bool) -> FittedMock:
    return FittedMock(
        faults=Faults(**{name: fault["value"] for name, fault in faults.items()}),
        ranges={name: (fault["low"], fault["high"]) for name, fault in faults.items()},
        loose=tuple(name for name, fault in faults.items() if fault["loose"]),
        at_beats=at_beats,
        in_prior=in_prior,
    )


MODEL = Codec("model", parse=lambda text: one_of("fitted model", fitted_mocks())(text))
