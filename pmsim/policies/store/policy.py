"""Typed stores: code keeps the notes and does the looking; the agent only reads and judges."""

from collections import deque
from math import sqrt
from typing import Annotated

from pmsim.clock.times import NEVER
from pmsim.policies.reactive import SkipIdle
from pmsim.policies.schedule import Beats, Scheduled, seconds_a_day
from pmsim.policies.store.agenda import Watch
from pmsim.policies.store.alarms import Alarms
from pmsim.policies.store.monitor import NoteMonitor, times_told
from pmsim.policies.store.rationer import QueryRationer
from pmsim.protocol import CLOCK, Steps, World
from pmsim.util.durations import DAY, MINUTE
from pmsim.util.options import Amount, Between, Interval

_WAKES_TIMED = 20
GiveUp = Annotated[
    Interval | None, "Drop a one-off note that has waited this long for its cue; none for never"
]


class Store(Scheduled):
    """Code owns typed notes, and polls their channels and the clock; the agent edits and judges."""

    skip_idle: SkipIdle = False
    give_up: GiveUp = None

    def run(self, world: World) -> Steps[None]:
        beats, rationer = Beats(world, self), QueryRationer(world)
        monitor = NoteMonitor(world, rationer, self.give_up)
        while True:
            wake = yield from beats.wait(idle=self.skip_idle and not monitor.book.by_number)
            yield from monitor.take_notes(wake)
            visible = any(seen.kind == "reading" for seen in times_told(wake))
            # Under a budget, the clock is read only once a note's time has come.
            wanted = not visible and (
                monitor.timed_out() if rationer.is_limited else monitor.has_times()
            )
            clock = [CLOCK] if wanted and rationer.pay(CLOCK) else []
            polls = rationer.polls(monitor.watched(), monitor.reserve(with_clock=not visible))
            yield from monitor.review(wake, [*clock, *polls])


class Adaptive(Scheduled):
    """`store`, with alarms for deadlines, and each channel polled only as its notes require."""

    every: Annotated[Interval | None, "Shortest time between polls of one channel"] = MINUTE
    worth: Annotated[
        float, Between(0.001), "Query cost that one note justifies in each of its windows"
    ] = 2
    budget: Annotated[Amount | None, "Most query cost a day; none for no limit"] = None
    give_up: GiveUp = None

    def run(self, world: World) -> Steps[None]:
        beats, rationer = Beats(world, self, running=False), QueryRationer(world, self.budget)
        monitor = NoteMonitor(world, rationer, self.give_up)
        alarms = Alarms(world, monitor.book)
        polled: dict[str, int] = {}
        took = deque([0], maxlen=_WAKES_TIMED)

        while True:
            wake = yield from beats.wait()
            woke = world.now
            yield from monitor.take_notes(wake)
            now, gaps = world.now, self._gaps(world, monitor.watched(), max(took))
            beats.pace(min(gaps.values(), default=None))

            # A deadline that had passed when it was told gets no alarm, so the clock is read.
            clock = (
                [CLOCK] if not wake.alarm and monitor.timed_out() and rationer.pay(CLOCK) else []
            )
            next_beat = beats.due or NEVER
            overdue = [c for c, gap in gaps.items() if polled.setdefault(c, now) + gap < next_beat]
            polls = rationer.polls(overdue, monitor.reserve(with_clock=False))
            yield from monitor.review(wake, [*clock, *polls])
            polled |= {channel: at for channel, at in rationer.paid_at.items() if at >= now}
            if world.now > woke:
                took.append(world.now - woke)

            gaps = self._gaps(world, monitor.watched(), max(took))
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
