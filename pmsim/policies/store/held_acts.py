"""The acts that a monitor's judge has found due, held until nothing must come before them.

What must come first is a prerequisite, a look at a channel that could undo it, or a value.
"""

from collections.abc import Sequence, Set
from typing import NamedTuple

from attrs import evolve

from pmsim.policies.notebook import Notebook, keeps_firings, takes_in_condition, window
from pmsim.policies.store.conditions import Conditions, looks
from pmsim.protocol import (
    CLOCK,
    Act,
    Decision,
    Edit,
    HostTurn,
    May,
    Note,
    Observation,
    Prefix,
    Reading,
    Role,
    Steps,
    World,
)
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger, firing

_JUDGE, _NO_PREFIX = May(query=False), Prefix()


def ask_judge(
    world: World, shown: Sequence[Observation], notes: list[Note], prefix: Prefix = _NO_PREFIX
) -> Steps[Decision]:
    turn = HostTurn(shown, notes=notes, may=_JUDGE, thread="judge", role=Role.JUDGE, prefix=prefix)
    return world.ask(turn)


class Held(NamedTuple):
    act: Act
    fired: int  # when its trigger did


class HeldActs:
    def __init__(self, world: World, book: Notebook, conditions: Conditions) -> None:
        self._world, self._book, self._conditions = world, book, conditions
        self.held: list[Held] = []

    def waiting(self) -> set[int]:
        """The numbers of the notes that cannot fire: they have, and their acts are held."""
        if not self.held:
            return set()
        notes = [self._book.find(act) for act, _ in self.held]
        return {note.id for note in notes if note and not note.trigger.rearm}

    def edit_notes(self, edits: list[Edit], now: int) -> None:
        """A held act goes with a change to its note, unless what fired it still counts."""
        before = [(held, self._book.find(held.act)) for held in self.held]
        self._book.apply(edits, now)
        self.held = []
        for (act, fired), old in before:
            if old is None or (new := self._book.by_number.get(old.id)) is old:
                self.held.append(Held(act, fired))
            elif new and (takes_in_condition(old, new) or _still_counts(old, new, fired)):
                self.held.append(
                    Held(evolve(act, ref=new.ref, text=new.action, note=new.id), fired)
                )

    def prerequisite_channels(self) -> set[str | None]:
        """Where the cues of the held acts' recurring prerequisites appear."""
        firsts = [first for act, _ in self.held for first in self._prerequisites(act)]
        return {first.trigger.channel for first in firsts if first.trigger.recurs}

    def looks(self) -> list[str]:
        """The channels that must be read before the acts that wait for nothing else."""
        notes = [self._book.find(act) for act, _ in self.held if not self._must_wait(act)]
        return list(dict.fromkeys(name for note in notes if note for name in self._looks(note)))

    def release(self, read: Set[str]) -> Steps[None]:
        """Deal with each act as soon as it is free. The channels in `read` have just been read."""
        progress = True
        while progress:
            progress = False
            for held in [held for held in self.held if not self._must_wait(held.act)]:
                if held in self.held and (yield from self._deal_with(held, read)):
                    progress = True

    def _deal_with(self, held: Held, read: Set[str]) -> Steps[bool]:
        """Do an act, or drop it if it is off. False if it must wait for a look or a value.

        It waits no longer than its window, and is never done without the look that it needs.
        """
        act, note = held.act, self._book.find(held.act)
        if note and note.trigger.tracker and note.trigger.next_time(held.fired) != held.fired:
            self.held.remove(held)  # the look has put it off
            return True
        if note and (note.needs or note.trigger.watches or note.trigger.skips):
            due = firing(note.trigger, note.since, held.fired)
            is_off = standing.is_off(note.trigger, due)
            is_ready = not is_off and all(channel in read for channel in self._looks(note))
            if is_ready and note.needs:
                act = evolve(act, value=(yield from self._value_for(note, act.value)))
                is_ready = act.value is not None
            if not is_ready:
                if is_over := is_off or self._world.now > due + window(note):
                    self._call_off(held, note)
                return is_over
        self.held.remove(held)
        self._world.act(act)
        self._book.mark_done(act, held.fired)
        return True

    def _call_off(self, held: Held, note: Note) -> None:
        """Other held acts go too, if their notes had to come after this one."""
        self.held.remove(held)
        notes = [self._book.find(act) for act, _ in self.held]
        self._book.call_off(note, held.fired)
        self.held = [
            other
            for other, own in zip(self.held, notes, strict=True)
            if own is None or self._stands(own.id, other.fired)
        ]

    def _stands(self, number: int, fired: int) -> bool:
        return (
            number in self._book.by_number and fired >= self._book.by_number[number].trigger.start
        )

    def _value_for(self, note: Note, judged: str | None) -> Steps[str | None]:
        """The value as last given. The judge is shown the note as due now, with where to look.

        `judged` is any value that it gave when it found the note due.
        """
        now = self._world.now
        if not (news := self._conditions.unsearched(note, now)):
            return judged or note.value
        due = evolve(note, trigger=Trigger(at=now), after=())
        decision = yield from ask_judge(self._world, [*news, Reading(CLOCK, time=now)], [due])
        if decision.fault:
            return None
        own = [act for act in decision.acts if (self._book.find(act) or note).action == note.action]
        value = next((act.value for act in own if act.value), None)
        return self._conditions.found(note, value or judged).value

    def _looks(self, note: Note) -> list[str]:
        return [channel for channel in looks(note) if channel in self._world.channels]

    def _must_wait(self, act: Act) -> bool:
        return any(
            first.trigger.is_owed(first.since, self._world.now)
            or any(self._book.find(held) is first for held, _ in self.held)
            for first in self._prerequisites(act)
        )

    def _prerequisites(self, act: Act) -> list[Note]:
        if (note := self._book.find(act)) is None:
            return []
        firsts = [first for action in note.after for first in self._book.with_action(action)]
        return [first for first in firsts if first is not note]


def _still_counts(old: Note, new: Note, fired: int) -> bool:
    return bool(new.trigger.cue) and keeps_firings(old, new) and fired >= new.since
