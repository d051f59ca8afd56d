"""A plan's errands become intentions: each is told, and its cues and near misses are placed."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from attrs import evolve

from pmsim.clock.calendar import PLAIN
from pmsim.clock.times import NEVER
from pmsim.protocol import Change
from pmsim.triggers.trigger import Trigger, Unless
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.workload.generator.errands import Errand
from pmsim.workload.generator.hard.bank import Situation
from pmsim.workload.generator.hard.speech import Speech, own_words, posted, say_length
from pmsim.workload.generator.hard.stage import Stage
from pmsim.workload.generator.names import slug
from pmsim.workload.model import Intention, Version

_DELAYS = range(20 * MINUTE, 91 * MINUTE, 5 * MINUTE)
_HINT_LENGTHS = (HOUR, 2 * HOUR, 3 * HOUR)
_HALF_HOUR = 30 * MINUTE
_DAWN = 7 * HOUR
_CODES = range(1000, 10_000)
_OTHERS_LATER = 0.25  # the share of other events that come after the cue
_REPLIES = 0.5  # the share of `unless` cues that come
_CODE_CHANGES = 0.7  # the share of values that are replaced before they are needed
_SAFE_POSTS = 3  # of a gauge, before it crosses


class _Draw(IntEnum):
    """A cue's wording has the keys from 0 to 2."""

    HAS_PLAN = 3
    PLAN = 4
    OTHER = 5
    HAS_HINT = 6
    HINT_LENGTH = 7
    HINT_START = 8
    DELAY = 9
    COMES = 10
    WHEN = 11
    AGAIN = 12
    VALUE = 13
    NEW_VALUE = 14
    HAS_OTHER = 15
    OTHER_IS_LATER = 16
    SERIES = 17  # and up


class _Asked(NamedTuple):
    """One version of an errand, before it is put into words."""

    action: str
    about: str
    trigger: Trigger
    when: str
    more: list[str]  # sentences that qualify it
    needs: str | None = None


class Tasks:
    def __init__(self, stage: Stage, conditions: dict[Errand, str]) -> None:
        self._stage, self._conditions = stage, conditions

    def intentions(self, errands: list[Errand]) -> list[Intention]:
        """Cards are dealt by the day on which they are due, so that old ones come free."""
        stage, first = self._stage, {}
        for errand in sorted(errands, key=lambda errand: errand.day):
            speech = stage.speech(errand.told, errand.number)
            asked = self._ask(errand, speech, errand.told, errand.first_due, version=1)
            update = (
                stage.speech(errand.updated, errand.number, "update") if errand.change else None
            )
            changed = None
            if update and errand.change is not Change.CANCEL:
                changed = self._ask(errand, update, errand.updated, errand.due, version=2)
            first[errand] = asked, speech, changed, update
        intentions = []
        for errand in sorted(errands, key=lambda errand: errand.depth):
            asked, speech, changed, update = first[errand]
            before = first[errand.after][0] if errand.after else None
            if before:
                task = speech.task(before.action, before.about)
                asked.more.append(
                    f"Do it only after dealing with {task}, and not if that is called off."
                )
            words = speech.request(asked.action, asked.when, asked.more)
            versions = [stage.version(errand.told, asked.action, asked.trigger, words)]
            if asked.needs:
                versions[0] = evolve(versions[0], needs=asked.needs)
            if update:
                versions.append(self._update(errand, update, versions[0], asked, changed))
            after = (slug(before.action),) if before else ()
            intentions.append(
                Intention(id=slug(asked.action), versions=tuple(versions), after=after)
            )
        return intentions

    def _update(
        self, errand: Errand, speech: Speech, old: Version, asked: _Asked, changed: _Asked | None
    ) -> Version:
        task, moved = speech.task(asked.action, asked.about), errand.due - errand.first_due
        if changed is None:
            words = speech.update("cancel", task=task)
        elif errand.kind == "time" and speech.is_relative and moved:
            kind = "later" if moved > 0 else "earlier"
            words = speech.update(kind, task=task, amount=say_length(abs(moved)))
        else:
            words = speech.update("change", changed.more, task=task, when=changed.when)
        text, trigger = self._stage.tell(errand.updated, words), (changed or asked).trigger
        change = errand.change or Change.CANCEL
        return evolve(old, told=errand.updated, change=change, trigger=trigger, text=text)

    def _ask(self, errand: Errand, speech: Speech, told: int, due: int, version: int) -> _Asked:
        stage, condition = self._stage, self._conditions.get(errand)
        if errand.kind == "time" and condition != "unless":
            if version > 1:
                return _Asked("", "", Trigger(at=due), speech.at(due), [])
            chore, suffix = stage.chores.deal(told, PLAIN.next_midnight(due))
            return _Asked(chore.action + suffix, chore.about, Trigger(at=due), speech.at(due), [])
        chance = Chance(stage.seed, "task", errand.number, version)
        if condition == "threshold" and stage.gauges.has_free(told):
            return self._threshold(speech, chance, told, due)
        deck = stage.decks[stage.places[due] if errand.kind == "scene" else "posts"]
        situation, suffix = deck.deal(told, PLAIN.next_midnight(due))
        if condition == "unless":
            return self._unless(situation, suffix, speech, chance, told, due)
        cue, channel = slug(situation.when + suffix), situation.channel
        start, until, more = self._bounds(speech, chance, told, due, hinted=channel is not None)
        stage.show(due, channel, stage.cue_clause(situation, chance, 0), cue)
        self._near_misses(situation, cue, chance, max(told, start), due)
        delay = chance.choice(_Draw.DELAY, _DELAYS) if condition == "delay" else 0
        needs = None
        if condition == "needs" and channel:
            what = situation.needs + suffix
            needs = what.lower()
            self._give_values(what, channel, chance, told, due)
            more.append(f"Quote the latest {what}, which is posted on the same channel.")
        trigger = Trigger(cue=cue, channel=channel, start=start, until=until, delay=delay)
        when = speech.on(posted(channel, situation.when), due, delay)
        return _Asked(situation.action + suffix, situation.about, trigger, when, more, needs)

    def _bounds(
        self, speech: Speech, chance: Chance, told: int, due: int, *, hinted: bool
    ) -> tuple[int, int, list[str]]:
        """From when and until when a cue counts, and any hint that says so."""
        if not (hinted and chance.uniform(_Draw.HAS_HINT) < self._stage.options.hints):
            return (due // DAY * DAY if told // DAY < due // DAY else 0), NEVER, []
        length = chance.choice(_Draw.HINT_LENGTH, _HINT_LENGTHS)
        back = chance.between(_Draw.HINT_START, 0, length // _HALF_HOUR)
        start = (due // _HALF_HOUR - back) * _HALF_HOUR
        start = min(start, PLAIN.next_midnight(due) - _HALF_HOUR - length)
        return start, start + length, [speech.hint(start, start + length)]

    def _near_misses(
        self, situation: Situation, cue: str, chance: Chance, told: int, due: int
    ) -> None:
        """The plan comes before the event. The other event may come after it, too.

        Each has a draw of its own, so that counting them does not find the cue.
        """
        stage, channel = self._stage, situation.channel
        before: Sequence[int] = _minutes(told, due)
        after: Sequence[int] = range(due + MINUTE, due + _HALF_HOUR, MINUTE)
        if channel is None:
            before = stage.scenes_at(stage.places[due], told, due)
            after = stage.scenes_at(stage.places[due], due, PLAIN.next_midnight(due))
        if before and chance.uniform(_Draw.HAS_PLAN) < stage.options.ambiguity:
            at = chance.choice(_Draw.PLAN, before)
            stage.show(at, channel, situation.wordings["plan"][0], f"{cue}~plan")
        is_later = chance.uniform(_Draw.OTHER_IS_LATER) < _OTHERS_LATER
        room = (after or before) if is_later else (before or after)
        if room and chance.uniform(_Draw.HAS_OTHER) < stage.options.ambiguity:
            at = chance.choice(_Draw.OTHER, room)
            stage.show(at, channel, situation.wordings["other"][0], f"{cue}~other")

    def _unless(
        self, situation: Situation, suffix: str, speech: Speech, chance: Chance, told: int, due: int
    ) -> _Asked:
        stage, cue, came = self._stage, slug(situation.when + suffix), due
        if (room := _minutes(told, due)) and chance.uniform(_Draw.COMES) < _REPLIES:
            came = chance.choice(_Draw.WHEN, room)
            stage.show(came, situation.channel, stage.cue_clause(situation, chance, 0), cue)
        self._near_misses(situation, cue, chance, told, came)
        trigger = Trigger(at=due, unless=Unless(cue, situation.channel))
        more = [f"Leave it, though, if by then {posted(situation.channel, situation.when)}."]
        return _Asked(situation.chase + suffix, "", trigger, speech.at(due), more)

    def _give_values(self, what: str, channel: str, chance: Chance, told: int, due: int) -> None:
        name, room = what.lower(), _minutes(told, due) or [due]
        first, second = sorted(chance.choice(key, room) for key in (_Draw.WHEN, _Draw.AGAIN))
        code = str(chance.choice(_Draw.VALUE, _CODES))
        self._stage.post(first, channel, f"the {what} is {code}", gives=((name, code),))
        if first < second and chance.uniform(_Draw.COMES) < _CODE_CHANGES:
            code = str(chance.choice(_Draw.NEW_VALUE, _CODES))
            clause = f"the {what} has been changed to {code}"
            self._stage.post(second, channel, clause, gives=((name, code),))

    def _threshold(self, speech: Speech, chance: Chance, told: int, due: int) -> _Asked:
        """The value drifts on the safe side, crosses, and is back a while after the window."""
        stage = self._stage
        back = due + stage.on_time + chance.between(_Draw.AGAIN, 1, 90) * MINUTE
        gauge, suffix = stage.gauges.deal(told, max(back, PLAIN.next_midnight(due)))
        start, until, more = self._bounds(speech, chance, told, due, hinted=True)
        room = _minutes(told, due)
        keys = range(_Draw.SERIES, _Draw.SERIES + _SAFE_POSTS) if room else ()
        steps = {chance.choice(key, room): chance.between(-key, 1, 5) for key in keys}
        if steps and chance.uniform(_Draw.HAS_OTHER) < stage.options.ambiguity:
            steps[max(steps)] = 0  # at the limit, and not past it
        steps |= {
            due: -chance.between(_Draw.VALUE, 1, 3),
            back: chance.between(_Draw.NEW_VALUE, 1, 5),
        }
        for at, step in steps.items():
            value = gauge.limit + step * gauge.step * (1 if gauge.side == "below" else -1)
            if at < len(stage.slots) * DAY:
                stage.post(
                    at, gauge.channel, f"{gauge.what} is {gauge.unit.format(value)}", value=value
                )
        below, above = (gauge.limit, None) if gauge.side == "below" else (None, gauge.limit)
        trigger = Trigger(channel=gauge.channel, below=below, above=above, start=start, until=until)
        clause = f"{own_words(gauge.what)} is {gauge.side} {gauge.unit.format(gauge.limit)}"
        when = speech.on(posted(gauge.channel, clause), due)
        return _Asked(gauge.action + suffix, gauge.about, trigger, when, more)


def _minutes(after: int, before: int) -> range:
    """The minutes between two times, with both excluded, in the daytime of the later one's day."""
    return range(max(after + MINUTE, before // DAY * DAY + _DAWN), before, MINUTE)
