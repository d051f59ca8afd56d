"""What an update leaves of the firings of an intention that are not yet done."""

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger


def with_standing(new: Trigger, old: Trigger | None, now: int) -> Trigger:
    """A trigger as it is told, with the skips and the running delay of the one that it replaces."""
    if old is None:
        return standing.heard(new, now)
    if old.skips or old.tripped:
        new = evolve(new, skips=old.skips, tripped=old.tripped and old.cue == new.cue)
    return standing.running_from(standing.heard(new, now, old), old)


def carry_over(old: Belief, new: Belief, now: int) -> None:
    """Keep owed in `new` what is still on time in `old`, unless the update puts it off."""
    open_since = max(old.since, now - (old.on_time or 0))
    if old.source and (old.ref, old.trigger) == (new.ref, new.trigger):
        open_since = old.since  # its note has taken this update in already
    if new.trigger.tracker:
        new.since = open_since  # a post may yet be unread
    elif new.trigger.at is None:
        _carry_cue(old, new, open_since)
    elif new.trigger.weekdays:
        _carry_day(old, new, open_since, now)
    elif new.trigger.at < now:
        _carry_interval(old, new, open_since, now)


def _carry_cue(old: Belief, new: Belief, open_since: int) -> None:
    if (old.trigger.channel, old.trigger.cue) == (new.trigger.channel, new.trigger.cue):
        new.since, new.heard = open_since, old.heard  # a post may yet be unread
        new.fired = [at for at in old.fired if at >= open_since and new.trigger.armed(at)]


def _carry_day(old: Belief, new: Belief, open_since: int, now: int) -> None:
    owed, calendar = old.trigger.next_time(open_since), new.trigger.calendar
    if old.fired and old.fired[-1] >= open_since:
        owed = old.fired[-1]
    if owed is not None and owed < calendar.next_midnight(now):
        moved = new.trigger.next_time(calendar.midnight(owed))
        if moved is not None and (owed < now or now <= moved + (new.on_time or 0)):
            new.since = min(new.since, moved)
        return
    closed = old.trigger.next_time(max(old.since, calendar.midnight(now)))
    if closed is not None and closed < now:  # the update is too late for today's
        new.since = calendar.next_midnight(now)


def _carry_interval(old: Belief, new: Belief, open_since: int, now: int) -> None:
    owed = old.trigger.next_time(open_since)
    if owed is not None and owed < now and new.trigger.armed(owed):
        # The new series has one firing in the last interval, which stands for the one that is owed.
        passed = new.trigger.next_time(now - new.trigger.every if new.trigger.every else owed)
        new.since = new.since if passed is None else min(new.since, passed)
