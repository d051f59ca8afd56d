"""What `watchers` does with no call: it polls the channels, and carries out what is due."""

from collections.abc import Sequence

from pmsim.policies.notebook import Notebook, window
from pmsim.policies.store.agenda import Agenda
from pmsim.policies.store.monitor import times_told
from pmsim.policies.store.rationer import QueryRationer
from pmsim.policies.watchers.gate import may_pass
from pmsim.policies.watchers.inbox import Inbox
from pmsim.policies.watchers.notes import WatchedNotes, may_be_undone
from pmsim.protocol import CLOCK, Act, Edit, Note, Reading, Steps, Wake, World
from pmsim.triggers import standing
from pmsim.triggers.trigger import kinds_of, untracked


class Polling:
    """Reads each channel that a filter or a threshold needs, as far as a query budget allows."""

    def __init__(self, world: World, notes: WatchedNotes) -> None:
        self._world, self._notes, self._rationer = world, notes, QueryRationer(world)
        self._channels = [name for name in world.channels if name not in (CLOCK, *world.pushed)]
        self._watching: Sequence[Note] = ()
        self._filtered: set[str] = set()  # the channels that the filters of those notes need
        self._read: set[str] = set()  # at this wake

    def poll(self, due: Sequence[Note]) -> Steps[list[Reading]]:
        """The looks that must come just before the acts that are due are paid for first."""
        if (watching := self._notes.watching) is not self._watching:
            self._watching = watching
            self._filtered = {c for c in self._channels if any(may_pass(n, c) for n in watching)}
        needed = self._filtered | self._notes.gauges
        looks = dict.fromkeys(name for note in due for name in self._looks(note))
        names = list(filter(self._rationer.pay, looks))
        names += self._rationer.polls(c for c in self._channels if c in needed and c not in looks)
        readings = []
        for name in names:
            readings.append((yield from self._world.query(name)))
        self._read = {reading.channel for reading in readings if not reading.refused}
        return readings

    def read_clock(self, wake: Wake, due: Sequence[Note]) -> Steps[None]:
        """A policy knows the time, but only a reading or an alarm counts as evidence of it."""
        if any(map(_goes_by_time, due)) and not times_told(wake) and self._rationer.pay(CLOCK):
            yield from self._world.query(CLOCK)

    def has_looked(self, note: Note) -> bool:
        return self._read.issuperset(self._looks(note))

    def _looks(self, note: Note) -> list[str]:
        return [name for name in self._channels if may_be_undone(note) and may_pass(note, name)]


def carry_out(world: World, book: Notebook, agenda: Agenda, inbox: Inbox, polling: Polling) -> None:
    """Act on each note that is due, once nothing must come first. Let go what is too late."""
    while True:
        agenda.advance(world.now)
        for number in sorted(agenda.due):
            note = book.by_number[number]
            due = note.trigger.next_time(note.since) or 0
            if inbox.may_change(note):
                continue
            if standing.is_off(note.trigger, due) or world.now > due + window(note):
                book.call_off(note, due)
                break
            is_ready = polling.has_looked(note) and (note.value or not note.needs)
            if is_ready and not _must_wait(note, book, world.now):
                act = Act(ref=note.ref, text=note.action, note=number, value=note.value)
                world.act(act)
                book.mark_done(act, due)
                break
        else:
            book.apply([Edit(number) for number in agenda.run_out - agenda.due], world.now)
            return


def _goes_by_time(note: Note) -> bool:
    plain = untracked(note.trigger)
    return bool(plain.delay or not plain.cue or kinds_of(note.trigger))


def _must_wait(note: Note, book: Notebook, now: int) -> bool:
    firsts = [first for action in note.after for first in book.with_action(action)]
    return any(first.trigger.is_owed(first.since, now) for first in firsts if first is not note)
