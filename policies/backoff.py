"""A whole plug-in. Try: pmsim compare heartbeat policies/backoff.py:Backoff:start=2m"""

import pmsim


class Backoff(pmsim.Policy):
    """Looks again soon after acting, and waits twice as long after each idle turn."""

    start: pmsim.Duration = 300
    longest: pmsim.Duration = 3600

    def run(self, world):
        chat, gap = pmsim.Conversation(world), self.start
        while True:
            wake = yield world.wait(timeout=gap)
            acted = yield from chat.turn(wake)
            gap = self.start if acted else min(gap * 2, self.longest)
