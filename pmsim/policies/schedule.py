"""Schedules: when beats come, and what becomes of those that the host holds up."""

from typing import Annotated, Literal

from pmsim.clock.times import Hours
from pmsim.protocol import Beat, Policy, Steps, Wake, World
from pmsim.util.durations import DAY
from pmsim.util.errors import InputError
from pmsim.util.options import Duration, Interval


def seconds_a_day(hours: tuple[int, int] | None) -> int:
    """The length of the active hours. None is all day."""
    start, end = hours or (0, DAY)
    return end - start


class Scheduled(Policy):
    """The options that every scaffold takes."""

    every: Annotated[Interval | None, "Time between beats; none for no beats"] = None
    active: Annotated[Hours | None, "Hours with beats, end excluded; none for all day"] = None
    phase: Annotated[
        Duration | None, "Offset of the first beat in active hours; none for random per seed"
    ] = None
    jitter: Annotated[Duration, "Each beat is delayed at random by up to this"] = 0
    on_busy: Annotated[Literal["defer", "drop"], "A beat that meets a busy host"] = "defer"
    catch_up: Annotated[bool, "Run one beat at a restart if any was missed"] = False
    anchor: Annotated[
        Literal["grid", "boot"], "After a restart, keep to the clock, or start `every` later"
    ] = "grid"

    def _check_options(self) -> None:
        if self.every and self.jitter >= self.every:
            raise InputError("jitter must be less than every. Lower it.")
        if self.active and (self.every or 0) > DAY:
            raise InputError("beats start afresh each active day. Use every=1d or less.")
        if self.active and (self.phase or 0) >= seconds_a_day(self.active):
            raise InputError("phase lies beyond the active hours, so no beat would come. Lower it.")


class Beats:
    """A schedule as it runs. Scenes never move its beats.

    They start afresh with each day's active hours. With `one_grid` they keep their rhythm through
    the night, and only those within the hours run.
    """

    def __init__(
        self, world: World, schedule: Scheduled, *, running: bool = True, one_grid: bool = False
    ) -> None:
        self._one_grid = one_grid
        self._world, self._schedule, self._calendar = world, schedule, world.calendar
        self._active = schedule.active if schedule.active != (0, DAY) else None
        self._steady = self._active is None and not schedule.jitter
        self._share = world.random("phase")
        self._every, self._phase = 0, 0
        self._boot: int | None = None  # the first beat after a restart, with anchor=boot
        self.due: int | None = None
        """When the next beat is due."""
        self.pace(schedule.every if running else None, since=0)

    def pace(self, every: int | None, since: int | None = None) -> None:
        """From now on, beat at this interval, or with None not at all."""
        if (every or 0) == self._every:
            return
        self._skip_until(self._world.now - 1)  # any that were held up, and now will never run
        self._every, phase = every or 0, self._schedule.phase
        room = min(self._every, seconds_a_day(self._active)) if self._active else self._every
        self._phase = int(self._share * room) if phase is None else phase
        self.due = self._next(self._world.now + 1 if since is None else since)

    def wait(self, idle: bool = False) -> Steps[Wake]:
        """The next wake that calls for a turn. While `idle`, beats are skipped."""
        world = self._world
        while True:
            try:
                wake: Wake = yield world.wait(None if self.due is None else self.due - world.now)
            except GeneratorExit:  # the run is over
                self._skip_until(world.now - 1)
                raise
            if (beat := wake.beat) is not None:
                if beat == world.now and not (idle or wake.restart):
                    self.due = beat + self._every if self._steady else self._next(beat + 1)
                    return wake
                wake = self._resolve(wake, beat, idle)
            if wake.restart and self._schedule.anchor == "boot":
                self._skip_until(world.now, "down")
                self._boot = world.now + self._every
                self.due = self._next(world.now + 1)
            if wake.scenes or wake.alarm or wake.pushed or wake.beat is not None:
                return wake

    def _resolve(self, wake: Wake, beat: int, idle: bool) -> Wake:
        """Run or skip a beat that is late or not needed. Of several that are due, one may run.

        None runs outside the active hours. It is then put down to whatever held it up.
        """
        now, schedule = self._world.now, self._schedule
        dropped = wake.held == "busy" and schedule.on_busy == "drop"
        if dropped or (wake.held == "down" and not schedule.catch_up):
            self._skip_until(now - 1, wake.held)
        elif idle:
            self._skip_until(now, "idle")
        elif self._active and not self._calendar.within(self._active, now):
            self._skip_until(now)
        else:
            self.due = self._next(beat + 1)
            self._skip_until(now)
            return wake
        rest = tuple(seen for seen in wake.observations if not isinstance(seen, Beat))
        return Wake(rest, wake.scenes, alarm=wake.alarm, restart=wake.restart, pushed=wake.pushed)

    def _skip_until(self, time: int, reason: str | None = None) -> None:
        while self.due is not None and self.due <= time:
            self._world.skip(self.due, reason)
            self.due = self._next(self.due + 1)

    def _next(self, since: int) -> int | None:
        """The first beat at or after `since`."""
        if not self._every:
            return None
        jitter = self._schedule.jitter
        if not jitter:
            return self._on_grid(since)
        point = self._on_grid(max(0, since - jitter))
        while True:
            at = point + int(self._world.random("jitter", point) * jitter)
            at = at if self._active is None or self._calendar.within(self._active, at) else point
            if at >= since:
                return at
            point = self._on_grid(point + 1)

    def _on_grid(self, since: int) -> int:
        if self._active is None:
            return self._after(self._phase if self._boot is None else self._boot, since)
        start, end = self._active
        day = (self._calendar.wall(since) - start) // DAY
        while True:
            opens = self._calendar.at(day, start)
            first = self._phase if self._one_grid else opens + self._phase
            if self._boot is not None and self._boot > opens:
                first = self._boot
            at = self._after(first, max(since, opens))
            if at < self._calendar.at(day, end):
                return at
            day += 1

    def _after(self, first: int, since: int) -> int:
        return first if since <= first else since + (first - since) % self._every
