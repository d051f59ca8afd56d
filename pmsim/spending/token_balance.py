"""A run's budget of tokens. It is credited each day, and what is not spent carries over."""

from collections.abc import Callable

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import MAX_DAYS, NEVER

NOTHING_LEFT = "the token budget has nothing left"


class TokenBalance:
    """A call may take it below 0, since nobody knows beforehand what one will cost."""

    def __init__(self, daily: int, calendar: Calendar, clock: Callable[[], int]) -> None:
        self._daily, self._calendar, self._clock = daily, calendar, clock
        self.tokens_in = self.tokens_out = 0
        self.on_its_way = 0
        """The part of `tokens_out` whose calls have not returned yet."""
        self.refused = 0
        self.empty: list[tuple[int, int]] = []
        """The spans in which nothing was left, with their ends excluded."""
        self.charge(0, 0)  # a budget of 0 is empty from the start

    @property
    def spent(self) -> int:
        return self.tokens_in + self.tokens_out

    @property
    def left(self) -> int:
        credited = self._daily * (self._calendar.day(self._clock()) + 1)
        return credited - self.spent + self.on_its_way

    def allows_a_call(self) -> bool:
        """If not, the call is counted as refused."""
        self.refused += self.left <= 0
        return self.left > 0

    def charge(self, tokens_in: int, tokens_out: int) -> None:
        self.tokens_in += tokens_in
        self.tokens_out += tokens_out
        if self.left <= 0:
            ends = NEVER
            if self._daily and (day := self.spent // self._daily) <= MAX_DAYS:
                ends = self._calendar.at(day)
            self.empty.append((self._clock(), ends))
