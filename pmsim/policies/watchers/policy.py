"""`watchers`: code polls, keeps time and acts, and the agent only reads."""

from typing import Annotated

from pmsim.policies.schedule import Beats, Scheduled
from pmsim.policies.store.agenda import Agenda
from pmsim.policies.store.alarms import Alarms
from pmsim.policies.watchers.acting import Polling, carry_out
from pmsim.policies.watchers.gate import Filters, Gate
from pmsim.policies.watchers.inbox import Inbox
from pmsim.policies.watchers.notes import WatchedNotes
from pmsim.protocol import Note, Steps, World
from pmsim.util.durations import MINUTE
from pmsim.util.options import GATE, Interval


class Watching(Scheduled):
    """What `watchers` and `reference` share. They differ in what their inboxes show."""

    every: Annotated[Interval | None, "Time between beats; none for no beats"] = 10 * MINUTE

    def _run(self, world: World, notes: WatchedNotes, inbox: Inbox) -> Steps[None]:
        beats, agenda, alarms = Beats(world, self), Agenda(notes.book), Alarms(world, notes.book)
        polling = Polling(world, notes)

        def due() -> list[Note]:
            agenda.advance(world.now)
            return [notes.book.by_number[number] for number in sorted(agenda.due)]

        while True:
            wake = yield from beats.wait()
            inbox.scenes += wake.scenes
            yield from inbox.read_scenes()
            inbox.receive([*wake.pushed, *(yield from polling.poll(due()))])
            yield from inbox.read_posts()
            notes.feed_levels()
            yield from polling.read_clock(wake, due())
            carry_out(world, notes.book, agenda, inbox, polling)
            alarms.update(world.now)


class Watchers(Watching):
    """The agent turns each request into a note and a filter, and reads only what passes one."""

    gate: Annotated[
        Gate | None, GATE, "file.py:Class, with pick; none to run the agent's filters"
    ] = None

    def run(self, world: World) -> Steps[None]:
        notes = WatchedNotes(world.calendar)
        return self._run(world, notes, Inbox(world, notes, self.gate or Filters()))
