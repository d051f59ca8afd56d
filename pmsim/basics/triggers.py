"""Triggers: the part of an instruction that says when."""

from collections.abc import Sequence

from attrs import frozen

from pmsim.basics import times
from pmsim.basics.times import DAY, EVERY_DAY, NEVER, WEEKDAYS, next_midnight


@frozen(kw_only=True)
class Trigger:
    """A time (`at`) or a `cue`, once or recurring, from `start` and before `until`.

    With `weekdays` (0 is Monday) it fires once on each such day, and `at` is a time of day. With
    `every` it fires at `at` and at that interval. With `rearm` each appearance of the cue fires it.
    A time of day may be 24:00: it fires at midnight, but belongs to the day that then ends.
    """

    at: int | None = None
    cue: str | None = None
    channel: str | None = None  # where the cue is posted; None if it shows in a scene
    start: int = 0
    until: int = NEVER
    weekdays: tuple[int, ...] = ()
    every: int | None = None
    rearm: bool = False

    @property
    def recurs(self) -> bool:
        return bool(self.weekdays or self.every or self.rearm)

    def day_of(self, firing: int) -> int:
        """The day, from 0, that a firing belongs to."""
        return firing // DAY - 1 if self.at == DAY and self.weekdays else firing // DAY

    def next_time(self, since: int) -> int | None:
        """When a timed trigger next fires. One that fires once has its time, even if past."""
        if self.at is None or not (self.weekdays or self.every):
            return self.at
        period = self.every or DAY
        due, earliest = self.at, max(since, self.start)
        if due == DAY and self.weekdays:
            due = next_midnight(earliest)  # a midnight at `earliest` ends the day before it
        elif due < earliest:
            due = earliest + (due - earliest) % period  # the first firing from `earliest` on
        while self.weekdays and self.day_of(due) % 7 not in self.weekdays:
            due += DAY
        return due if due < self.until else None

    def armed(self, time: int) -> bool:
        """Whether the cue would count if it appeared at `time`."""
        on_the_day = not self.weekdays or time // DAY % 7 in self.weekdays
        return self.start <= time < self.until and on_the_day

    def is_owed(self, since: int, now: int) -> bool:
        """Whether what comes after it must still wait, if all its firings before `since` are done.

        A time that recurs by the day is owed for the whole of that day. A cue that recurs is not
        owed before it has come, and only the caller knows whether it has.
        """
        if not self.recurs:
            return True
        if (due := self.next_time(since)) is None:
            return False
        return due < next_midnight(now) if self.weekdays else due <= now

    def resume(self, since: int, done: int) -> int:
        """From when a recurring trigger counts again, once its action is done at `done`.

        The action stands for the last firing since `since`, or if there was none, for the next.
        """
        fired = done
        if (due := self.next_time(since)) is not None:
            fired = due
            while (due := self.next_time(fired + 1)) is not None and fired < due <= done:
                fired = due
        return (self.day_of(fired) + 1) * DAY if self.weekdays else fired + 1

    def describe(self, day_names: Sequence[str] = ()) -> str:
        """The trigger in words, as in `every day at 09:00`."""
        parts = []
        if self.weekdays:
            days = ", ".join(WEEKDAYS[day] for day in self.weekdays)
            parts.append("every day" if self.weekdays == EVERY_DAY else f"every {days}")
        if self.at is None:
            where = f"the {self.channel} channel shows" if self.channel else "you notice"
            when = "each time" if self.rearm else "when"
            parts.append(f'{when} {where} "{self.cue}"')
        elif self.weekdays:
            parts.append(f"at {times.format_time_of_day(self.at)}")
        else:
            parts.append(f"on {times.say_time(self.at, day_names)}")
            if self.every:
                parts.append(f"and then every {times.format_duration(self.every)}")
        return " ".join(parts) + self._describe_bounds(day_names)

    def _describe_bounds(self, day_names: Sequence[str]) -> str:
        if self.at is not None and not self.recurs:
            return ""
        start = f", not before {times.say_time(self.start, day_names)}" if self.start else ""
        until = f", until {times.say_time(self.until, day_names)}" if self.until < NEVER else ""
        return start + until
