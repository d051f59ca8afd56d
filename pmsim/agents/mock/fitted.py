"""The mocks that were fitted to real models. `experiments/fit_mocks.py` writes their file."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import exp, log

from attrs import evolve, frozen

from pmsim.agents.mock.faults import Faults
from pmsim.basics.chance import Chance
from pmsim.basics.documents import one_of
from pmsim.basics.options import Codec
from pmsim.basics.times import HOUR

_WORST_CLOCK_ERROR = 4 * HOUR
_LOOSE_SPAN = 1.64  # standard errors to each side: nine tenths of what is plausible


def to_odds(name: str, value: float) -> float:
    """A fault on the scale on which it is fitted: the log-odds of its share of the worst."""
    share = value / _WORST_CLOCK_ERROR if name == "clock_error" else value
    return log(share / (1 - share))


def from_odds(name: str, odds: float) -> float:
    share = 1 / (1 + exp(-odds))
    if name == "clock_error":
        return max(1, round(share * _WORST_CLOCK_ERROR))
    return min(max(round(share, 4), 0.0001), 0.9999)


@frozen
class FittedMock:
    faults: Faults
    errors: Mapping[str, float]  # the standard error of each fault, in log-odds
    loose: tuple[str, ...]  # those that the data cannot pin down
    setups: int  # how many of the model's were fitted

    def loosened(self, faults: Faults, seed: int) -> Faults:
        """`faults`, with each loose one that is still as fitted drawn evenly from its range."""
        drawn = {}
        for name in self.loose:
            if (value := getattr(self.faults, name)) == getattr(faults, name):
                place = 2 * Chance(seed, "loose", name).uniform() - 1
                odds = to_odds(name, value) + place * _LOOSE_SPAN * self.errors[name]
                drawn[name] = from_odds(name, odds)
        return evolve(faults, **drawn)  # type: ignore[arg-type]


@cache
def fitted_mocks() -> dict[str, FittedMock]:
    text = files("pmsim.agents.mock").joinpath("fitted.toml").read_text(encoding="utf-8")
    return {
        model: FittedMock(
            faults=Faults(**{name: fault["value"] for name, fault in own["faults"].items()}),
            errors={name: fault["error"] for name, fault in own["faults"].items()},
            loose=tuple(name for name, fault in own["faults"].items() if fault["loose"]),
            setups=own["setups"],
        )
        for model, own in tomllib.loads(text).items()
    }


MODEL = Codec("model", parse=lambda text: one_of("fitted model", fitted_mocks())(text))
