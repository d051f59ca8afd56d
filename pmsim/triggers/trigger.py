"""Triggers: the part of an instruction that says when."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from attrs import evolve, field, frozen

from pmsim.clock import series, times
from pmsim.clock.calendar import PLAIN, Calendar
from pmsim.clock.times import EVERY_DAY, NEVER, WEEKDAYS
from pmsim.triggers.kind import Kind
from pmsim.triggers.leaves import watch_of
from pmsim.triggers.tracker import Tracker
from pmsim.triggers.watches import Reads, Watch
from pmsim.util.durations import DAY, format_duration


@frozen
class Unless:
    """A cue that calls off the next firing, if it comes after `since`.

    Example:
        >>> Trigger(at=3600, unless=Unless("paid", "mail")).looks
        ['mail']
    """

    cue: str
    channel: str | None = None
    since: int | None = None  # a note has when it was told


@frozen(kw_only=True)
class Trigger:
    """A time (`at`) or a `cue`, once or recurring, from `start` and before `until`.

    With `weekdays` (0 is Monday) it fires once on each such day, and `at` is a time of day. With
    `every` it fires at `at` and at that interval. With `rearm` each appearance of the cue fires it.
    A time of day may be 24:00: it fires at midnight, but belongs to the day that then ends.

    With `cron` it fires at that expression's times from `at` on, and with `rrule` at that rule's,
    counted from `at`. Both follow the clock in `timezone`, or else the calendar's. What recurs does
    not fire on its `days_off`, which count from 0.

    With `below` or `above` it fires when the channel's value is strictly so. Such a threshold is a
    cue, and `cue` is filled in with its name: `below 80`. With `delay` the action is due that long
    after the cue.

    One with `nth`, `total`, `armed_by` or `follows` has them in its `tracker`, with its time or
    cue. To all else it is a time: `at` is 0, and `next_time` follows from the sightings so far.

    Example:
        >>> Trigger(cue="invoice", channel="mail", delay=1800).describe()
        '30m after the mail channel shows "invoice"'
    """

    at: int | None = None
    cue: str | None = None
    channel: str | None = None  # where the cue is posted; None if it shows in a scene
    start: int = 0
    until: int = NEVER
    weekdays: tuple[int, ...] = ()
    every: int | None = None
    rearm: bool = False
    delay: int = 0
    below: float | None = None
    above: float | None = None
    unless: Unless | None = None
    cron: str | None = None
    rrule: str | None = None
    timezone: str | None = None
    days_off: tuple[int, ...] = ()
    tracker: "Tracker[Trigger] | None" = None
    calendar: Calendar = field(default=PLAIN, eq=False, repr=False)  # the kernel fills it in

    # The rest is how a note stands. A workload's own triggers have none of it.
    skips: tuple[int, ...] = ()  # the first firing at or after each of these is off
    snoozed: bool = False  # it is the extra firing of a snooze
    counted_from: str | None = None  # the cue whose delay runs out `at`
    tripped: bool = False  # a threshold that rearms has fired, and the value has not been back

    def __attrs_post_init__(self) -> None:
        if self.below is not None:
            object.__setattr__(self, "cue", f"below {format_number(self.below)}")
        elif self.above is not None:
            object.__setattr__(self, "cue", f"above {format_number(self.above)}")

    @property
    def recurs(self) -> bool:
        if self.tracker:
            return self.tracker.base.recurs
        return bool(self.weekdays or self.every or self.rearm or self.cron or self.rrule)

    @property
    def watches(self) -> tuple[Watch, ...]:
        """All that it must be told of, but for a plain cue or threshold of its own."""
        tracked = self.tracker.watches if self.tracker else ()
        if not (unless := self.unless):
            return tracked
        after = -1 if unless.since is None else unless.since
        return *tracked, Watch(
            unless.cue, (unless.channel,), undoes=True, calls_off="unless", after=after
        )

    @property
    def channels(self) -> list[str]:
        """Those on which a post can fire it, move it or call it off."""
        named = [self.channel, *(name for watch in self.watches for name in watch.channels)]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def looks(self) -> list[str]:
        """The channels that must be read just before its action."""
        return [name for watch in self.watches if watch.undoes for name in watch.channels if name]

    @property
    def has_conditions(self) -> bool:
        return bool(self.delay or self.unless or self.tracker or self.is_threshold)

    @property
    def is_threshold(self) -> bool:
        return self.below is not None or self.above is not None

    def day_of(self, firing: int) -> int:
        """The day, from 0, that a firing belongs to."""
        day = self.calendar.day(firing)
        return day - 1 if self.at == DAY and self.weekdays else day

    def next_time(self, since: int) -> int | None:
        """When a timed trigger next fires. One that fires once has its time, even if past."""
        if self.tracker:
            firing = self.tracker.firing_from(since)
            return firing.at if firing else None
        if self.at is None or not (self.weekdays or self.every or self.cron or self.rrule):
            return self.at
        due = self._next_from(self.at, max(since, self.start))
        while self.days_off and due < self.until and self.day_of(due) in self.days_off:
            due = self._next_from(self.at, self.calendar.at(self.day_of(due) + 1))
        return due if due < self.until else None

    def _next_from(self, at: int, earliest: int) -> int:
        calendar = self.calendar
        if self.weekdays:
            if at > DAY:  # a note that was made daily, and kept its day
                at, earliest = calendar.clock(at), max(at, earliest)
            day = calendar.day(earliest)
            if calendar.at(day, at) < earliest:
                day += 1
            while calendar.weekday(day) not in self.weekdays:
                day += 1
            return calendar.at(day, at)
        if self.every:
            return at if at >= earliest else earliest + (at - earliest) % self.every
        dues = series_of(self)
        index = bisect_left(dues, max(at, earliest))
        return dues[index] if index < len(dues) else NEVER

    def armed(self, time: int) -> bool:
        """Whether the cue would count if it appeared at `time`."""
        if self.weekdays or self.days_off:
            day = self.calendar.day(time)
            if day in self.days_off or self.calendar.weekday(day) not in (
                self.weekdays or EVERY_DAY
            ):
                return False
        return self.start <= time < self.until

    def is_owed(self, since: int, now: int) -> bool:
        """Whether what comes after it must still wait, if all its firings before `since` are done.

        A time that recurs by the day is owed for the whole of that day. A cue that recurs is not
        owed before it has come, and only the caller knows whether it has.
        """
        if not self.recurs:
            return not self.snoozed
        if (due := self.next_time(since)) is None:
            return False
        return due < self.calendar.next_midnight(now) if self.weekdays else due <= now

    def resume(self, since: int, done: int) -> int:
        """From when a recurring trigger counts again, once its action is done at `done`."""
        fired = firing(self, since, done)
        return self.calendar.at(self.day_of(fired) + 1) if self.weekdays else fired + 1

    def is_met(self, value: float | None) -> bool:
        """Whether a gauge's value is past the threshold."""
        if value is None:
            return False
        if self.below is not None:
            return value < self.below
        return self.above is not None and value > self.above

    def describe(self) -> str:
        """The trigger in words, as in `every day at 09:00`."""
        if self.tracker:
            return _describe_tracked(self.tracker) + self._describe_rest()
        return self._describe_when() + self._describe_bounds() + self._describe_rest()

    def _describe_when(self) -> str:
        parts = []
        if self.weekdays:
            days = ", ".join(WEEKDAYS[day] for day in self.weekdays)
            parts.append("every day" if self.weekdays == EVERY_DAY else f"every {days}")
        if self.at is None:
            parts.append(self._describe_cue())
        elif self.weekdays:
            parts.append(f"at {times.format_time_of_day(self.at)}")
        else:
            parts += [f"on {self.calendar.say(self.at)}", *self._describe_series()]
        return " ".join(parts)

    def _describe_series(self) -> list[str]:
        if self.every:
            return [f"and then every {format_duration(self.every)}"]
        if not (self.cron or self.rrule):
            return []
        rule = f"cron {self.cron}" if self.cron else self.rrule
        zone = f" in {self.timezone}" if self.timezone else ""
        return [f'and then by the rule "{rule}{zone}"']

    def _describe_cue(self) -> str:
        when = "each time" if self.rearm else "when"
        if self.delay:
            when = f"{format_duration(self.delay)} after {'each time' if self.rearm else ''}"
        if self.is_threshold:
            verb = "goes" if self.rearm else "is"
            return f"{when.strip()} the value on the {self.channel} channel {verb} {self.cue}"
        return f"{when.strip()} {Watch(str(self.cue), (self.channel,)).text}"

    def _describe_rest(self) -> str:
        parts = [""]
        if self.counted_from:
            parts.append(f'which is {format_duration(self.delay)} after "{self.counted_from}"')
        if self.snoozed:
            parts.append("as a snooze")
        if self.tripped:
            parts.append("once it has been back")
        if self.unless:
            parts.append(f"unless {self.watches[-1].text} first")
        parts += [f"but not the first time from {self.calendar.say(t)}" for t in self.skips]
        return ", ".join(parts)

    def _describe_bounds(self) -> str:
        if self.at is not None and not self.recurs:
            return ""
        start = f", not before {self.calendar.say(self.start)}" if self.start else ""
        until = f", until {self.calendar.say(self.until)}" if self.until < NEVER else ""
        days_off = ", ".join(map(self.calendar.say_day, self.days_off))
        return start + until + (f", except on {days_off}" if days_off else "")


def _describe_tracked(tracker: Tracker[Trigger]) -> str:
    base = tracker.base
    words = evolve(base, delay=0)._describe_when()
    for kind in tracker.kinds:
        words = kind.describe(words)
    if base.recurs and base.cue and any(not kind.watches([]) for kind in tracker.kinds):
        words += ", and then counting again"
    if base.delay:
        words += f", and then {format_duration(base.delay)} later"
    return words + base._describe_bounds()


def tracked(plain: Trigger, kinds: Sequence[Kind], told: int | None, old: Trigger) -> Trigger:
    """Return a trigger inside these kinds. If `old` waits for the same, its count goes on."""
    return with_tracker(plain, kinds, told, old) if kinds else plain


def with_tracker(plain: Trigger, kinds: Sequence[Kind], told: int | None, old: Trigger) -> Trigger:
    """The same, but a cue or a threshold gets a tracker even if it is inside no kind."""
    base, before = evolve(plain, unless=None, skips=()), old.tracker
    for kind in kinds:
        kind.check(base, kinds)
    tracker = Tracker(base, tuple(kinds), told)
    if before and (before.kinds, before.base.cue, before.watches) == (
        tracker.kinds,
        base.cue,
        tracker.watches,
    ):
        tracker = evolve(tracker, told=before.told)
    return Trigger(
        at=0,
        until=min(NEVER, base.until + base.delay),
        unless=plain.unless,
        skips=plain.skips,
        tracker=tracker,
        calendar=plain.calendar,
    )


def untracked(trigger: Trigger) -> Trigger:
    """The reverse of `tracked`: return its time or cue, without the kinds."""
    if trigger.tracker is None:
        return trigger
    return evolve(trigger.tracker.base, unless=trigger.unless, skips=trigger.skips)


def kinds_of(trigger: Trigger) -> tuple[Kind, ...]:
    return trigger.tracker.kinds if trigger.tracker else ()


def keyed_watches(trigger: Trigger) -> dict[str, Watch]:
    """Return what takes reading to see, each under its key in a workload file."""
    found: dict[str, object] = {"cue": watch_of(untracked(trigger))}
    for kind in kinds_of(trigger):
        found |= kind.values()
    found |= {watch.calls_off: watch for watch in trigger.watches if watch.calls_off}
    watches = {key: one for key, one in found.items() if isinstance(one, Watch)}
    return {key: watch for key, watch in watches.items() if watch.reads is not Reads.LEVEL}


def dated(trigger: Trigger, calendar: Calendar) -> Trigger:
    if trigger.calendar is calendar:
        return trigger
    tracker = trigger.tracker and evolve(
        trigger.tracker, base=dated(trigger.tracker.base, calendar)
    )
    return evolve(trigger, calendar=calendar, tracker=tracker)


def series_of(trigger: Trigger) -> list[int]:
    """All the times of its `cron` or `rrule` within the calendar's days."""
    if trigger.cron:
        return series.cron_times(trigger.cron, trigger.timezone, trigger.calendar)
    assert trigger.rrule
    return series.rrule_times(trigger.rrule, trigger.at or 0, trigger.timezone, trigger.calendar)


def firings(trigger: Trigger, end: int, most: int = NEVER) -> Iterator[int]:
    """The times of a timed trigger from day 1 up to `end`, or the first `most` of them."""
    due = trigger.next_time(0)
    for _ in range(most):
        if due is None or not 0 <= due < end:
            return
        yield due
        due = trigger.next_time(due + 1) if trigger.recurs else None


def firing(trigger: Trigger, since: int, done: int) -> int:
    """The firing that an action at `done` stands for: the last since `since`, else the next."""
    fired = done
    if (due := trigger.next_time(since)) is not None:
        fired = due
        while (due := trigger.next_time(fired + 1)) is not None and fired < due <= done:
            fired = due
    return fired


def format_number(value: float) -> str:
    return f"{value:.15g}"
