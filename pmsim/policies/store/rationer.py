"""How `store` and `adaptive` keep within their budgets."""

from collections.abc import Iterable

from pmsim.clock.allowance import Allowance
from pmsim.protocol import CLOCK, World
from pmsim.util.durations import DAY, HOUR

_HEAD_START = 2 * HOUR  # so that polls can begin at midnight, and use the whole budget by 22:00


class QueryRationer:
    """Says which queries to make. With no budget, that is all of them.

    `own` is a policy's own limit on the cost of its channels a day, beside the workload's.
    """

    def __init__(self, world: World, own: float | None = None) -> None:
        self._world = world
        budget, self._calendar = world.budget, world.calendar
        self._budget = None if budget is None else Allowance(budget, self._calendar)
        self._own = None if own is None else Allowance(own, self._calendar)
        self.paid_at: dict[str, int] = {}
        """When each channel was last paid for."""

    @property
    def is_limited(self) -> bool:
        """Whether the workload has a budget."""
        return self._budget is not None

    def pay(self, channel: str) -> bool:
        """Enter a query in the accounts, if they have room for it."""
        now, cost = self._world.now, self._world.channels[channel]
        if self._budget or self._own:
            limits = [one for one in (self._budget, None if channel == CLOCK else self._own) if one]
            if not all(limit.covers(now, cost) for limit in limits):
                return False
            for limit in limits:
                limit.spend(now, cost)
        self.paid_at[channel] = now
        return True

    def polls(self, channels: Iterable[str], reserve: float = 0) -> list[str]:
        """Pay for as many routine polls as the hour of the day allows, longest unread first.

        The workload's budget is released evenly over the day, so that the evening is not blind.
        `reserve` of it is left for the queries that acts will need.
        """
        if self._budget is None:
            return list(filter(self.pay, channels))
        now = self._world.now
        unreleased = self._budget.daily * max(
            0, 1 - (self._calendar.clock(now) + _HEAD_START) / DAY
        )
        held = max(unreleased, reserve)
        return [
            channel
            for channel in sorted(channels, key=lambda channel: self.paid_at.get(channel, -1))
            if self._budget.covers(now, self._world.channels[channel] + held) and self.pay(channel)
        ]
