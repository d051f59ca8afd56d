"""What `tune` is asked for, such as `recall>=0.95`, and the bounds that must meet it."""

import re
from math import inf

from attrs import frozen

from pmsim.adviser.tuning.figures import LATENCY, LATENCY_SHARE, ONE_SIDED, Figures
from pmsim.results import statistics
from pmsim.results.frame import CellRuns
from pmsim.results.table import Row
from pmsim.storage.runs import SHARES, known_metric
from pmsim.util.documents import parse_number
from pmsim.util.durations import parse_duration
from pmsim.util.errors import InputError, place

_REQUIREMENT = re.compile(r"\s*(\w+(?:\.[^<>]*[^<>\s])?)\s*([<>])=?\s*(\S.*)")
_FAR_OFF = 3  # times the loss that is allowed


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
            if metric == LATENCY and match[2] == ">":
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

    def miss(self, row: Row) -> float:
        """By how much the mean is on the wrong side of the limit. It is negative if it is not."""
        if (mean := row[self.metric]) is None:
            return inf
        return float(self.limit - mean if self.at_least else mean - self.limit)

    def is_hopeless(self, figures: Figures, cell: CellRuns) -> bool:
        """Whether the seeds so far lose far more than is allowed, or significantly more."""
        if self.metric == LATENCY:
            losses, allowed = [1 - figures.shares_within(cell, self.limit)], 1 - LATENCY_SHARE
        elif self.at_least:
            # A count has no most. From twice its limit, only the significance can drop it.
            most = 1 if self.reminder or self.metric in SHARES else 2 * self.limit
            losses = [most - values for values in figures.parts(cell, self.metric)]
            allowed = most - self.limit
        else:
            losses, allowed = figures.parts(cell, self.metric), self.limit
        return any(
            (loss.mean or 0) > _FAR_OFF * allowed or (loss.low or 0) > allowed + 1e-9
            for loss in (statistics.estimate(values, ONE_SIDED) for values in losses)
        )
