"""Typed stores: code keeps the notes and does the looking; the agent only reads and judges."""

from collections import deque
from math import sqrt
from typing import Annotated

from pmsim.basics.options import Amount, Between, Interval
from pmsim.basics.times import DAY, MINUTE, NEVER
from pmsim.policies.agenda import Watch
from pmsim.policies.alarms import Alarms
from pmsim.policies.desk import Desk
from pmsim.policies.reactive import SkipIdle
from pmsim.policies.schedule import Beats, Scheduled, seconds_a_day
from pmsim.protocol import CLOCK, Steps, World

_WAKES_TIMED = 20


class Store(Scheduled):
    """Code owns typed notes, and polls their channels and the clock; the agent edits and judges."""

    skip_idle: SkipIdle = False

    def run(self, world: World) -> Steps[None]:
        beats, desk = Beats(world, self), Desk(world)
        while True:
            wake = yield from beats.wait(idle=self.skip_idle and not desk.book.by_number)
            yield from desk.take_notes(wake)
            visible = any(seen.kind == "reading" for seen in wake.observations)
            clock = [CLOCK] if desk.has_times() and not visible else []
            yield from desk.review(wake, [*clock, *desk.watched()])


class Adaptive(Scheduled):
    """`store`, with alarms for deadlines, and each channel polled only as its notes require."""

    every: Annotated[Interval | None, "Shortest time between polls of one channel"] = MINUTE
    worth: Annotated[
        float, Between(0.001), "Query cost that one note justifies in each of its windows"
    ] = 2
    budget: Annotated[Amount | None, "Most query cost a day; none for no limit"] = None

    def run(self, world: World) -> Steps[None]:
        beats, desk = Beats(world, self, running=False), Desk(world)
        alarms = Alarms(world, desk.book)
        polled: dict[str, int] = {}
        spent: dict[int, float] = {}
        took = deque([0], maxlen=_WAKES_TIMED)

        def afford(channel: str) -> bool:
            """Enter a poll in the day's accounts, if the budget has room for it."""
            total = spent.get(world.now // DAY, 0) + world.channels[channel]
            if self.budget is not None and total > self.budget:
                return False
            polled[channel], spent[world.now // DAY] = world.now, total
            return True

        while True:
            wake = yield from beats.wait()
            woke = world.now
            yield from desk.take_notes(wake)
            now, gaps = world.now, self._gaps(world, desk.watched(), max(took))
            beats.pace(min(gaps.values(), default=None))

            # A deadline that had passed when it was told gets no alarm, so the clock is read.
            channels = [CLOCK] if not wake.alarm and desk.timed_out() else []
            for channel, gap in gaps.items():
                overdue = polled.setdefault(channel, now) + gap < (beats.due or NEVER)
                if overdue and afford(channel):
                    channels.append(channel)
            yield from desk.review(wake, channels, afford)
            if world.now > woke:
                took.append(world.now - woke)

            gaps = self._gaps(world, desk.watched(), max(took))
            beats.pace(min(gaps.values(), default=None))
            polled = {channel: at for channel, at in polled.items() if channel in gaps}
            alarms.update(now)

    def _gaps(self, world: World, watched: dict[str, Watch], margin: int) -> dict[str, int]:
        """Seconds between polls: the tightest window, stretched for a dear channel or a budget.

        `margin` is left free in the window for reading and thinking, up to half of it.
        """
        gaps = {}
        for channel, watch in watched.items():
            tightest = watch.tightest
            dearness = world.channels[channel] / (self.worth * watch.notes)
            gap = (tightest - min(margin, tightest // 2)) * max(1, sqrt(dearness))
            gaps[channel] = max(gap, self.every or 1, self.jitter + 1)
        awake = seconds_a_day(self.active)
        daily = sum(world.channels[channel] * awake / gap for channel, gap in gaps.items())
        stretch = max(1, daily / self.budget) if self.budget else 1
        return {channel: min(int(gap * stretch), DAY) for channel, gap in gaps.items()}
