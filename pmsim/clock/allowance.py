"""A budget of query cost, which starts afresh at each midnight."""

from pmsim.clock.calendar import Calendar

_ROUNDING = 1e-9  # so that ten costs of 0.1 fit in a budget of 1


class Allowance:
    """Times must never go back."""

    def __init__(self, daily: float, calendar: Calendar) -> None:
        self.daily, self._calendar = daily, calendar
        self._day, self._spent = 0, 0.0

    def left(self, now: int) -> float:
        if (day := self._calendar.day(now)) != self._day:
            self._day, self._spent = day, 0.0
        return max(0.0, round(self.daily - self._spent, 9))

    def covers(self, now: int, cost: float) -> bool:
        return cost <= self.left(now) + _ROUNDING

    def spend(self, now: int, cost: float) -> bool:
        """Pay, if what is left covers the whole cost."""
        if covered := self.covers(now, cost):
            self._spent += cost
        return covered
