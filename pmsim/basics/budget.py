"""What the runs of a study share when they call a model: caps, and a pace."""

import threading
import time
from collections.abc import Iterable
from math import inf

from pmsim.basics.journal import Exchange


class Budget:
    """Caps on dollars and on requests. The most that a request could cost is set aside first."""

    def __init__(self, dollars: float = inf, calls: float = inf) -> None:
        self.dollars, self.calls = dollars, calls
        """What is left."""
        self.caps_dollars = dollars < inf
        self.refused: str | None = None
        """Why no more may be spent."""
        self._held = 0.0
        self._in_flight = 0
        self._resume_at = 0.0
        self._turn = threading.Condition()

    def reserve(self, dollars: float) -> bool:
        """Wait for any back-off, and for room under the caps. False if there will be none."""
        with self._turn:
            while not self.refused:
                if (pause := self._resume_at - time.monotonic()) > 0:
                    self._turn.wait(pause)
                elif self.calls >= 1 and self._held + dollars <= self.dollars:
                    self._held += dollars
                    self._in_flight += 1
                    self.calls -= 1
                    return True
                elif self.calls >= 1 and self._in_flight:
                    self._turn.wait()
                elif self.calls < 1:
                    self.stop("the budget is spent. Raise --max-calls and run again to go on.")
                else:
                    self.stop(
                        f"the budget has ${max(0, self.dollars):.4f} left, and a call that used "
                        f"its max_tokens could cost ${dollars:.4f}. Raise --max-dollars to go on."
                    )
            return False

    def settle(self, reserved: float, spent: float) -> None:
        with self._turn:
            self._in_flight -= 1
            self._held = self._held - reserved if self._in_flight else 0
            self.dollars -= spent
            self._turn.notify_all()

    def deduct(self, exchanges: Iterable[Exchange], share: float = 1) -> None:
        """Count what a journal shows was spent elsewhere, or earlier."""
        with self._turn:
            for exchange in exchanges:
                self.dollars -= share * exchange.charged
                self.calls -= share * exchange.requests

    def back_off(self, seconds: float) -> None:
        """Hold every run's next request."""
        with self._turn:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def stop(self, reason: str) -> None:
        with self._turn:
            self.refused = self.refused or reason
            self._turn.notify_all()
