"""Times by key, for finding what has come due without looking at all that has not."""

from heapq import heappop, heappush
from typing import Generic, TypeVar

from pmsim.clock.times import NEVER

Key = TypeVar("Key", int, str)


class Timers(Generic[Key]):
    """At most one time for each key. Setting a key to NEVER clears it."""

    def __init__(self) -> None:
        self._times: dict[Key, int] = {}
        self._heap: list[tuple[int, Key]] = []  # also holds times that were moved or cleared
        self.first = NEVER
        """No timer is set for earlier than this."""

    def set(self, key: Key, time: int) -> None:
        if time >= NEVER:
            self._times.pop(key, None)
        elif self._times.get(key) != time:
            self._times[key] = time
            heappush(self._heap, (time, key))
            if time < self.first:
                self.first = time

    def clear(self, key: Key) -> None:
        self._times.pop(key, None)

    def any_by(self, time: int) -> bool:
        """Whether a timer is set for `time` or earlier."""
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heappop(self._heap)
        return bool(self._heap) and self._heap[0][0] <= time

    def take(self, now: int) -> list[Key]:
        """Clear the timers that are set for `now` or earlier, and give their keys."""
        keys = []
        while self._heap and self._heap[0][0] <= now:
            time, key = heappop(self._heap)
            if self._times.get(key) == time:
                del self._times[key]
                keys.append(key)
        self.first = self._heap[0][0] if self._heap else NEVER
        return keys
