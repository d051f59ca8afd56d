"""How a mind takes in instructions. A snooze becomes a belief of its own, with a time."""

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.mind import Mind
from pmsim.agents.mock.noticing import take_time
from pmsim.agents.mock.updates import carry_over, with_standing
from pmsim.protocol import Change, Instruction, Needs, extra_tag


def heeds(mind: Mind, told: Instruction) -> bool:
    """Of what is finished, only a cancel matters, and only while a snooze of it is pending."""
    if told.subject in mind.finished and not (
        told.change is Change.CANCEL and mind.pending.extras(told.subject)
    ):
        return False
    return not mind.lapses.misses(told)


def learn(mind: Mind, told: Instruction, now: int) -> None:
    mind.mark()
    if told.change is Change.CANCEL:
        mind.closed.add(told.action)
        mind.call_off(told.subject, now)
        return
    old = mind.pending.by_subject.get(told.subject)
    belief = Belief(
        subject=told.subject,
        action=told.action,
        ref=told.ref,
        trigger=mind.lapses.noted(told) if mind.keeps_notes else told.trigger,
        on_time=told.on_time,
        after=told.after,
        since=max(now, old.since) if old else now,
        lifetime=mind.lapses.lifetime(told, len(mind.pending.by_subject), now),
        note=old.note if old else None,
        needs=told.needs,
    )
    if told.needs:
        belief.value = value_of(mind, told.needs)
    belief.trigger = with_standing(belief.trigger, old.trigger if old else None, now)
    for extra in mind.pending.extras(told.subject):
        if extra.trigger.counted_from:
            timer = with_standing(told.trigger, extra.trigger, now)
            timer = timer if timer.counted_from else extra.trigger
            mind.hold(evolve(extra, action=told.action, ref=told.ref, trigger=timer))
    if old and (belief.trigger.recurs or belief.trigger.cue):
        carry_over(old, belief, now)
    belief.refresh(now)
    mind.hold(belief)
    for name, (at, text) in mind.given.items() if told.trigger.tracker else ():
        take_time(mind, belief, name, text, at)


def adjust(mind: Mind, told: Instruction, now: int) -> None:
    """Take in a snooze or a skip, unless it is missed as any update may be."""
    if mind.lapses.misses(told, now):
        return
    if told.change is Change.SKIP:
        mind.skip(mind.pending.family(told.subject), now + 1)
    elif (subject := extra_tag(told.subject, told.trigger)) not in mind.finished:
        learn(mind, evolve(told, subject=subject), now)


def value_of(mind: Mind, needs: Needs) -> str | None:
    if needs.name in mind.given:
        return mind.given[needs.name][1]
    return next((note.value for note in mind.notes if note.needs == needs and note.value), None)
