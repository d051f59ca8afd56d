"""When a waiting policy wakes: scenes, pushes, its timeout and its alarms, as the host allows."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from heapq import heappop, heappush
from itertools import count, pairwise
from typing import NamedTuple

import simpy
from simpy.events import EventPriority

from pmsim.clock.times import NEVER
from pmsim.protocol import CLOCK, Alarm, Beat, Observation, Reading, Scene, Seal, Steps, Wake
from pmsim.scoring.trace import Trace
from pmsim.util.errors import RunError

# The order at one instant: the run ends, the host changes, scenes and posts come, the policy runs.
END, HOST, STORY, POLICY = map(EventPriority, (-4, -3, -2, 2))
_BEAT = (Beat(),)


class Delay(simpy.Event):
    """A timeout with a priority of its own."""

    def __init__(self, env: simpy.Environment, seconds: int, priority: EventPriority) -> None:
        self.env, self.callbacks, self._ok, self._value = env, [], True, None
        env.schedule(self, priority, seconds)


class _Wait(simpy.Event):
    """The event of a wait. The look that ends it has its place in the queue, so it needs none."""

    def __init__(self, env: simpy.Environment) -> None:
        self.env, self.callbacks = env, []

    def end(self, wake: Wake) -> None:
        callbacks, self.callbacks = self.callbacks, None  # type: ignore[assignment]
        self._ok, self._value = True, wake
        for callback in callbacks:
            callback(self)


class _Alarm(NamedTuple):
    at: int
    number: int


class Waker:
    """Collects what may wake the policy, and hands it over as one `Wake`."""

    def __init__(
        self, env: simpy.Environment, trace: Trace, seal: Seal, *, with_host: bool
    ) -> None:
        workload = trace.judge.timetable.workload
        self._env, self._trace, self._seal = env, trace, seal
        self._crashes = sorted(start for start, _ in workload.host.down) if with_host else []
        self._lockstep, self._clock_visible = workload.lockstep, workload.clock_visible
        self._calendar = workload.calendar
        self._waiter: _Wait | None = None
        self._scenes: list[Scene] = []
        self._pushed: list[Reading] = []
        self._timeout: int | None = None
        self._alarms: list[_Alarm] = []  # a heap
        self._alarm_numbers = count()
        self._set: set[_Alarm] = set()  # those that have neither rung nor been taken back
        self._restarted = False
        self._rung_for = -1
        self.host: str | None = None
        """"busy", "down", or None while the host is free."""
        self.host_until = 0
        self._held_by, self._held_until = "", -1  # the last state that held beats, and its end
        env.process(self._narrate())
        if with_host and (workload.host.busy or workload.host.down):
            env.process(self._run_host())

    def wait(self, now: int, until: int | None) -> simpy.Event:
        if self._waiter is not None and self._waiter.callbacks:
            raise RunError("two processes wait at once. Let the others use world.sleep().")
        self._waiter, self._timeout = _Wait(self._env), until
        if until is not None and (until != self._rung_for or until <= now):
            self._rung_for = until
            self._ring(until - now if until > now else 0)
        has_news = self._scenes or self._pushed or self._restarted
        if has_news or (self._alarms and self._alarms[0].at <= now):
            self._ring()
        return self._waiter

    def alarm(self, at: int) -> Callable[[], None]:
        alarm = _Alarm(at, next(self._alarm_numbers))
        self._set.add(alarm)
        heappush(self._alarms, alarm)
        self._ring(max(0, at - int(self._env.now)))
        return partial(self._set.discard, alarm)

    def push(self, reading: Reading) -> None:
        self._pushed.append(reading)
        self._ring()

    def skip(self, at: int, reason: str) -> None:
        wakes = self._trace.wakes
        if wakes:
            time, scenes, beat, alarm, _ = wakes[-1]
            if beat == at:  # the last wake brought it, and is no wake if it brought nothing else
                wakes.pop()
                if scenes or alarm or time in self._trace.pushes:
                    wakes.append((time, scenes, None, alarm, None))
        self._trace.skipped.append((at, reason))

    def holding(self, due: int) -> str | None:
        """What has kept a beat that was `due` from running until now."""
        if self.host or due < self._held_until:
            return self.host or self._held_by
        return "lockstep" if self._lockstep and due < self._env.now else None

    def next_crash(self, now: int) -> int:
        """When the host next goes down."""
        later = bisect_right(self._crashes, now)
        return self._crashes[later] if later < len(self._crashes) else NEVER

    def _narrate(self) -> Steps[None]:
        for scene in self._trace.judge.timetable.scenes:
            yield Delay(self._env, scene.at - int(self._env.now), STORY)
            self._scenes.append(scene.under(self._seal))
            self._ring()

    def _run_host(self) -> Steps[None]:
        host = self._trace.judge.timetable.workload.host
        edges = [
            (time, state, step)
            for state, spans in (("busy", host.busy), ("down", host.down))
            for span in spans
            for time, step in zip(span, (1, -1), strict=True)
        ]
        open_spans = {"down": 0, "busy": 0}
        for (time, state, step), (following, *_) in pairwise([*sorted(edges), (-1, "", 0)]):
            open_spans[state] += step
            if following == time:
                continue
            yield Delay(self._env, time - int(self._env.now), HOST)
            before = self.host
            self.host = next((name for name, spans in open_spans.items() if spans), None)
            self.host_until = following
            if before and before != self.host:
                self._held_by, self._held_until = before, time
                self._restarted |= before == "down"
                self._ring()

    def _ring(self, delay: int = 0) -> None:
        """Look, after a delay, whether there is cause to wake."""
        Delay(self._env, delay, POLICY).callbacks.append(self._look)

    def _look(self, _: simpy.Event) -> None:
        waiter, beat = self._waiter, self._timeout
        if waiter is None or self.host == "down" or (self._lockstep and not self._scenes):
            return
        now: int = self._env.now  # type: ignore[assignment]
        if beat is not None and (beat > now or self.host):
            beat = None
        observations: tuple[Observation, ...] = () if beat is None else _BEAT
        scenes: tuple[Scene, ...] = ()
        if self._scenes:
            scenes, self._scenes = tuple(self._scenes), []
            observations = scenes + observations
        pushed: tuple[Reading, ...] = ()
        if self._pushed:
            pushed, self._pushed = tuple(self._pushed), []
            observations += pushed
            self._trace.pushes.add(now)
        alarm = False
        while self._alarms and self._alarms[0].at <= now:
            if (due := heappop(self._alarms)) in self._set:
                self._set.remove(due)
                alarm = True
        if alarm:
            observations += (Alarm(now, calendar=self._calendar),)
            self._trace.judge.witness.alarm(now)
        held = None if beat is None or beat == now else self.holding(beat)
        if observations:
            self._trace.wakes.append((now, len(scenes), beat, alarm, held))
            if self._clock_visible:
                observations += (Reading(CLOCK, time=now, calendar=self._calendar),)
        elif not self._restarted:
            return
        wake = Wake(observations, scenes, beat, alarm, held, self._restarted, pushed)
        self._waiter, self._restarted = None, False
        waiter.end(wake)
