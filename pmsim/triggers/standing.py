"""How a trigger changes as its note is kept: by an update, a delay, a snooze, a skip or a firing.

The notebook and the mock both go by these. They are not methods, since all of a trigger is public.
"""

from attrs import evolve

from pmsim.clock.times import NEVER
from pmsim.triggers.leaves import leaf_firings
from pmsim.triggers.trigger import Trigger
from pmsim.triggers.watches import Seen


def is_extra(trigger: Trigger) -> bool:
    """Whether it is a time that a snooze or a delay has set."""
    return trigger.snoozed or trigger.counted_from is not None


def bare(trigger: Trigger) -> Trigger:
    """Just the time or the cue, with no delay and nothing that may call it off."""
    if trigger.tracker:
        trigger = evolve(trigger, tracker=evolve(trigger.tracker, seen=()))
    if trigger.delay or trigger.unless or trigger.skips:
        return evolve(trigger, delay=0, unless=None, skips=(), counted_from=None)
    return trigger


def with_cue(trigger: Trigger, cue: str, channel: str | None) -> Trigger:
    """The same, with this cue in place of its time, cue or threshold."""
    return evolve(
        trigger, at=None, cue=cue, channel=channel, below=None, above=None, counted_from=None
    )


def with_time(trigger: Trigger, at: int) -> Trigger:
    """The same, with this time in place of its time, cue or threshold, and with no delay."""
    return evolve(
        trigger, at=at, cue=None, channel=None, below=None, above=None, delay=0, counted_from=None
    )


def with_neither(trigger: Trigger) -> Trigger:
    """The same, with no time, cue or threshold, for a kind that takes their place."""
    return evolve(with_cue(trigger, "", None), cue=None)


def crossed(trigger: Trigger, level: float | None, posted: int, since: int, now: int) -> int | None:
    """When a threshold fired, if it has, given a level that was `posted` and still stands."""
    today = trigger.calendar.midnight(now) if trigger.weekdays else 0
    firings = leaf_firings(
        trigger, lambda watch: [Seen(watch, posted, trigger.channel, level)], max(since, today)
    )
    firing = next(firings, None)
    return firing.at if firing and firing.at <= now and not trigger.tripped else None


def having_read(trigger: Trigger, level: float) -> Trigger:
    """How a threshold stands after a reading: it rearms once the level has been back."""
    is_back = trigger.tripped and not trigger.is_met(level)
    return evolve(trigger, tripped=False) if is_back else trigger


def started(trigger: Trigger, came: int) -> Trigger:
    """The time at which the delay runs out, once the cue has come."""
    return Trigger(
        at=came + trigger.delay,
        delay=trigger.delay,
        unless=trigger.unless,
        skips=trigger.skips,
        counted_from=trigger.cue,
        calendar=trigger.calendar,
    )


def snoozed(trigger: Trigger, at: int) -> Trigger:
    """The extra firing of a snooze. The same cue calls it off."""
    unless = trigger.unless and evolve(trigger.unless, since=None)
    return Trigger(at=at, unless=unless, snoozed=True, calendar=trigger.calendar)


def having_seen(trigger: Trigger, seen: Seen) -> Trigger:
    """The same, once its tracker has been told of a sighting."""
    return evolve(trigger, tracker=trigger.tracker and trigger.tracker.noting([seen]))


def firings_between(trigger: Trigger, since: int, now: int) -> list[int]:
    """Return the times of a timed trigger's firings from `since` up to `now`."""
    found: list[int] = []
    while (due := trigger.next_time(since)) is not None and due <= now and due not in found[-1:]:
        found.append(due)
        since = due + 1
    return found


def skipping(trigger: Trigger, time: int) -> Trigger:
    """The same, but that its first firing from `time` on is off."""
    return evolve(trigger, skips=tuple(sorted({*trigger.skips, time})))


def passing_over(trigger: Trigger, since: int, first: Trigger, first_since: int) -> Trigger:
    """How it stands once its recurring prerequisite, now due from `first_since`, was off."""
    if first.rearm:
        return skipping(trigger, since)
    due = first.next_time(first_since)
    if due is not None and first.weekdays:
        due = first.calendar.at(first.day_of(due))
    return evolve(trigger, start=max(trigger.start, first_since if due is None else due))


def first_from(trigger: Trigger, time: int) -> int:
    """For choosing which of an intention's triggers a skip at `time` hits: the lowest."""
    if trigger.at is None:
        return NEVER - 1
    due = trigger.next_time(time)
    return NEVER if due is None or due < time else due


def is_off(trigger: Trigger, fired: int) -> bool:
    """Whether a firing is skipped."""
    return any(
        time <= fired and (trigger.at is None or trigger.next_time(time) == fired)
        for time in trigger.skips
    )


def after_firing(trigger: Trigger, fired: int) -> Trigger:
    """How a recurring trigger stands once a firing has been dealt with."""
    trips = trigger.rearm and trigger.is_threshold
    if not (trigger.skips or trips):
        return trigger
    later = tuple([time for time in trigger.skips if time > fired + trigger.delay])
    return evolve(trigger, skips=later, tripped=trips)


def heard(trigger: Trigger, now: int, old: Trigger | None = None) -> Trigger:
    """The trigger as a note holds it, if it is told `now` in place of `old`.

    An `unless` counts from when it was first told, and a skip that is still to come stays so.
    What has been seen is not forgotten.
    """
    held = trigger
    if tracker := trigger.tracker:
        if old and old.tracker and not tracker.seen:
            tracker = tracker.noting(old.tracker.seen)
        held = evolve(held, tracker=evolve(tracker, told=now) if tracker.told is None else tracker)
    if trigger.unless and trigger.unless.since is None:
        known = old.unless if old else None
        if known is None or evolve(known, since=None) != trigger.unless:
            known = evolve(trigger.unless, since=now)
        held = evolve(held, unless=known)
    if trigger.skips and trigger.recurs and old and old.at != trigger.at:
        skips = [max(time, now) if first_from(old, time) >= now else time for time in trigger.skips]
        held = evolve(held, skips=tuple(skips))
    return held


def running_from(trigger: Trigger, old: Trigger) -> Trigger:
    """The same; but if `old` is the running delay of this very cue, that goes on running."""
    if old.at is not None and old.counted_from and old.counted_from == trigger.cue:
        return started(trigger, old.at - old.delay)
    return trigger
