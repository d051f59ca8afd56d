"""How a mind takes in cues and values.

The delay of an intention that recurs becomes a belief of its own, with a time. A cue that calls off
leaves a mark on the trigger, and what a tracker watches for is fed to it.
"""

from collections import defaultdict

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief, in_order
from pmsim.agents.mock.mind import Mind
from pmsim.clock.times import NEVER
from pmsim.protocol import Gives, extra_tag, root_tag
from pmsim.triggers import standing
from pmsim.triggers.watches import Reads, Seen


def notice(
    mind: Mind,
    channel: str | None,
    cue: str,
    at: int,
    value: float | None = None,
    *,
    is_new: bool = True,
) -> None:
    """Take in a cue from a channel, or with None from a scene. `x~y` may pass for `x`.

    A gauge shows its post again and again, so its cue may not be new.
    """
    resembled, _, _ = cue.partition("~")
    by_cue = mind.pending.by_cue
    if mind.pending.conditional and mind.acts:
        _notice_watched(mind, channel, cue, at, value, is_new)
    for belief in in_order({*by_cue.get(cue, ()), *by_cue.get(resembled, ())}):
        trigger = belief.trigger
        if channel not in (None, trigger.channel) or at < belief.since or not trigger.armed(at):
            continue
        if not mind.lapses.notices(belief, cue, at):
            continue
        if channel == trigger.channel:
            fire(mind, belief, at)
        elif not trigger.delay:
            mind.mark()
            belief.heard = True
            mind.pending.maybe_due.add(belief)


def _notice_watched(
    mind: Mind, channel: str | None, cue: str, at: int, value: float | None, is_new: bool
) -> None:
    called_off = defaultdict(list)
    for belief in in_order(mind.pending.conditional):
        for watch in belief.trigger.watches:
            is_there = watch.reads is Reads.CUE and channel in watch.channels and at > watch.after
            if not (is_there and watch.name in (cue, cue.partition("~")[0])):
                continue
            if not mind.lapses.notices(belief, cue, at, awaited=watch.name):
                continue
            if watch.calls_off:
                called_off[root_tag(belief.subject)].append(belief)
            else:
                _feed(mind, belief, Seen(watch, at, channel, value), is_new=is_new)
    for family in called_off.values():
        mind.skip(family, at)


def _feed(mind: Mind, belief: Belief, seen: Seen, *, is_new: bool) -> None:
    """Tell a belief's tracker of a sighting, unless it has been told of that very one."""
    tracker = belief.trigger.tracker
    if tracker and ((is_new and not mind.is_rereading) or seen not in tracker.seen):
        mind.mark()
        belief.trigger = standing.having_seen(belief.trigger, seen)
        mind.work_out_times(belief)
        mind.pending.update(belief)


def take_time(mind: Mind, belief: Belief, name: str, text: str, at: int) -> None:
    """Feed a value that is given to a tracker that follows it as a time."""
    for watch in belief.trigger.watches if mind.acts else ():
        if watch.reads is Reads.TIME and watch.name == name:
            time = belief.trigger.calendar.parse(text)
            _feed(mind, belief, Seen(watch, at, watch.channels[0], time), is_new=False)


def fire(mind: Mind, belief: Belief, at: int) -> None:
    """Take its cue to have come at `at`."""
    trigger = belief.trigger
    if trigger.delay:
        if mind.acts:
            start_delay(mind, belief, at)
        return
    mind.mark()
    if not belief.fired or (trigger.rearm and at > belief.fired[-1]):
        belief.fired.append(at)
    elif trigger.weekdays and at >= trigger.calendar.next_midnight(belief.fired[-1]):
        belief.fired = [at]
    mind.pending.maybe_due.add(belief)


def start_delay(mind: Mind, belief: Belief, came: int) -> None:
    mind.mark()
    timer = evolve(belief, trigger=standing.started(belief.trigger, came), fired=[])
    if belief.trigger.recurs:
        timer.subject, timer.note = extra_tag(belief.subject, timer.trigger), None
        timer.lifetime = belief.lifetime or NEVER
        timer.refresh(came)
        belief.fired = [came]
        mind.settle(belief, came)
    if timer.subject not in mind.finished:
        mind.hold(timer)


def weigh(mind: Mind, channel: str, level: float, posted: int, now: int) -> None:
    """Hold a gauge's value against each threshold."""
    if mind.is_rereading:  # the value may not stand any more
        now = max(mind.reached, mind.clock or 0, posted)
    for belief in in_order(mind.pending.conditional):
        trigger = belief.trigger
        for watch in trigger.watches if mind.acts else ():
            if watch.reads is Reads.LEVEL and channel in watch.channels:
                _feed(mind, belief, Seen(watch, posted, channel, level), is_new=False)
        is_noted = belief.source and mind.is_rereading
        if is_noted or not trigger.is_threshold or trigger.channel != channel:
            continue
        if (after := standing.having_read(trigger, level)) is not trigger:
            mind.mark()
            belief.trigger = after
        elif not belief.fired:
            at = standing.crossed(trigger, level, posted, belief.since, now)
            if at is not None and mind.lapses.notices(belief, trigger.cue, at):
                fire(mind, belief, at)


def take_values(mind: Mind, gives: Gives, at: int) -> None:
    """A value that replaces another may be missed, as an update may."""
    for name, value in gives:
        known = mind.given.get(name)
        if known is None or (at >= known[0] and not mind.lapses.misses_value(name, at)):
            mind.mark()
            mind.given[name] = at, value
            for belief in mind.pending.conditional:
                take_time(mind, belief, name, value, at)
                if belief.needs and belief.needs.name == name:
                    belief.value = value
