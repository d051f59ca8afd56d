"""How a mind takes in conditions.

A snooze, and the delay of an intention that recurs, each become a belief of their own, with a time.
A skip, and the cue of an `unless`, leave a mark on the trigger whose firing they call off.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief, in_order
from pmsim.clock.times import NEVER
from pmsim.protocol import Change, Gives, Instruction, Needs, Post, extra_tag, root_tag
from pmsim.triggers import standing

if TYPE_CHECKING:
    from pmsim.agents.mock.mind import Mind


def adjust(mind: "Mind", told: Instruction, now: int) -> None:
    """Take in a snooze or a skip, unless it is missed as any update may be."""
    if mind.lapses.misses(told, now):
        return
    if told.change is Change.SKIP:
        _skip(mind, mind.pending.family(told.subject), now + 1)
    elif (subject := extra_tag(told.subject, told.trigger)) not in mind.finished:
        mind.learn(evolve(told, subject=subject), now)


def notice_unless(mind: "Mind", channel: str | None, cue: str, at: int) -> None:
    families = defaultdict(list)
    for belief in in_order(mind.pending.conditional):
        unless = belief.trigger.unless
        if unless is None or unless.channel != channel or not unless.counts(at):
            continue
        resembles = unless.cue in (cue, cue.partition("~")[0])
        if resembles and mind.lapses.notices(belief, cue, at, awaited=unless.cue):
            families[root_tag(belief.subject)].append(belief)
    for family in families.values():
        _skip(mind, family, at)


def _skip(mind: "Mind", family: Iterable[Belief], time: int) -> None:
    """Call off the first of one intention's firings from `time` on."""
    first = min(
        in_order(family), key=lambda one: standing.first_from(one.trigger, time), default=None
    )
    if first and not (first.source and mind.is_rereading):
        mind.mark()
        first.trigger = standing.skipping(first.trigger, time)


def let_off(mind: "Mind", belief: Belief, now: int) -> None:
    """Pass over a skipped firing, and with it whatever had to come after."""
    trigger, pending = belief.trigger, mind.pending
    if not (trigger.recurs or standing.is_extra(trigger)):
        mind.call_off(belief.subject, now, with_extras=False)
        return
    mind.settle(belief, now)
    if not trigger.recurs and belief.note is not None:
        mind.called_off.append(belief.note)
    if trigger.snoozed:
        return
    series = pending.by_subject.get(root_tag(belief.subject))
    for then in in_order(pending.by_prerequisite.get(belief.action, ())):
        if then.trigger.recurs and series:
            passed = standing.passing_over(then.trigger, then.since, series.trigger, series.since)
            fired = [at for at in then.fired if at >= passed.start]
            mind.hold(evolve(then, trigger=passed, fired=fired))
        else:
            mind.call_off(then.subject, now)


def start_delay(mind: "Mind", belief: Belief, came: int) -> None:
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


def weigh(mind: "Mind", channel: str, post: Post, now: int) -> None:
    """Hold a gauge's value against each threshold."""
    if mind.is_rereading:  # the value may not stand any more
        now = max(mind.reached, mind.clock or 0, post.at or 0)
    for belief in in_order(mind.pending.conditional):
        trigger = belief.trigger
        is_noted = belief.source and mind.is_rereading
        if is_noted or not trigger.is_threshold or trigger.channel != channel:
            continue
        if not trigger.is_met(post.value):
            if trigger.tripped:
                mind.mark()
                belief.trigger = evolve(trigger, tripped=False)
        elif not (trigger.tripped or belief.fired):
            at = standing.met_from(trigger, post.at, belief.since, now)
            if at <= now and trigger.armed(at) and mind.lapses.notices(belief, trigger.cue, at):
                mind.fire(belief, at)


def take_values(mind: "Mind", gives: Gives, at: int) -> None:
    """A value that replaces another may be missed, as an update may."""
    for name, value in gives:
        known = mind.given.get(name)
        if known is None or (at >= known[0] and not mind.lapses.misses_value(name, at)):
            mind.mark()
            mind.given[name] = at, value
            for belief in mind.pending.conditional:
                if belief.needs and belief.needs.name == name:
                    belief.value = value


def value_of(mind: "Mind", needs: Needs) -> str | None:
    if needs.name in mind.given:
        return mind.given[needs.name][1]
    return next((note.value for note in mind.notes if note.needs == needs and note.value), None)
