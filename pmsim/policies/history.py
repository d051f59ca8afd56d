"""What a conversation has been shown, and how much of it the agent still sees."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pmsim.protocol import Observation, Turn


class History:
    """Keeps everything. A subclass overrides `begin` or `next_turn` to show less.

    Attributes:
        seen: Every observation of the thread, in order.
        shown: How many of them have been shown as new.
        trimmed: How many of the first are no longer shown.

    Example:
        >>> class LastTen(History):
        ...     def begin(self, now):
        ...         self.trim_to(len(self.seen) - 10)
    """

    def __init__(self) -> None:
        self.seen: list[Observation] = []
        self.shown = self.trimmed = 0

    def begin(self, now: int) -> None:
        """Hear that a wake begins, before its observations are added."""

    def next_turn(self) -> Turn:
        """Return the observations that the next call shows, and count the new ones as shown."""
        seen, shown, trimmed = self.seen, self.shown, self.trimmed
        self.shown = len(seen)
        turn = Turn(seen[shown:], Window(seen, trimmed, shown))
        turn.trimmed = trimmed  # a keyword would slow the hottest call of a run
        return turn

    def trim_to(self, index: int) -> None:
        """Stop showing what comes before this place in `seen`."""
        self.trimmed = max(self.trimmed, index)
        self.shown = max(self.shown, self.trimmed)

    def replace(self, observations: Iterable[Observation]) -> None:
        """Show these as the past, in place of all that has been seen."""
        self.trimmed = len(self.seen)
        self.seen += observations
        self.shown = len(self.seen)

    def take_back(self, index: int) -> None:
        """Remove what comes from this place in `seen` on, as if it had never been shown."""
        del self.seen[index:]
        self.shown = min(self.shown, index)


class _Start(NamedTuple):
    """When a wake began, and where its observations begin in the thread."""

    at: int
    place: int


class Recent(History):
    """Keeps a wake in view for so many seconds after it."""

    def __init__(self, seconds: int) -> None:
        super().__init__()
        self._seconds = seconds
        self._wakes: deque[_Start] = deque()

    def begin(self, now: int) -> None:
        while self._wakes and self._wakes[0].at <= now - self._seconds:
            self._wakes.popleft()
        self._wakes.append(_Start(now, len(self.seen)))
        self.trim_to(self._wakes[0].place)


class Window(Sequence[Observation]):
    """Part of a list that only grows, without a copy."""

    __slots__ = ("_items", "_start", "_stop")

    def __init__(self, items: list[Observation], start: int, stop: int) -> None:
        self._items, self._start, self._stop = items, start, stop

    def __len__(self) -> int:
        return self._stop - self._start

    def __getitem__(self, index: Any) -> Any:
        places = range(self._start, self._stop)[index]
        if isinstance(places, range):
            return [self._items[place] for place in places]
        return self._items[places]
