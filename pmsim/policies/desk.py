"""What `store` and `adaptive` share: typed notes, and the news that may make them due."""

from collections.abc import Callable, Iterable, Sequence

from attrs import evolve

from pmsim.policies.agenda import Agenda, Watch
from pmsim.policies.notebook import Notebook, keeps_firings
from pmsim.protocol import (
    CLOCK,
    Act,
    Alarm,
    Edit,
    May,
    Note,
    Observation,
    Reading,
    Role,
    Steps,
    Turn,
    Wake,
    World,
)

_EDIT, _JUDGE = May(query=False, act=False, edit=True), May(query=False)


class Desk:
    """The notes of one run, and what has been seen and not yet judged."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.book = Notebook()
        self._agenda = Agenda(self.book)
        self._woke = 0
        self._latest: dict[str, Reading] = {}  # an empty reading does not erase an earlier one
        self._unjudged: list[Observation] = []
        self._held: list[tuple[Act, int]] = []  # for a prerequisite; with when its trigger fired

    def take_notes(self, wake: Wake) -> Steps[None]:
        """Drop the notes that have run out, and have the agent turn scenes into edits."""
        now = self._woke = self._world.now
        edits = [Edit(number) for number in sorted(self._agenda_now().run_out)]
        if wake.scenes:
            turn = Turn(
                wake.scenes, notes=self.book.with_done, may=_EDIT, thread="editor", role=Role.EDIT
            )
            edits += (yield from self._world.ask(turn)).edits
        if edits:
            held = [(act, at, self.book.find(act)) for act, at in self._held]
            self.book.apply(edits, now)
            self._held = [
                (kept, at) for act, at, note in held if (kept := self._after_edits(act, at, note))
            ]

    def _after_edits(self, act: Act, fired: int, old: Note | None) -> Act | None:
        """A held act goes with a change to its note, unless the cue that fired it still counts."""
        if old is None or (new := self.book.by_number.get(old.id)) is old:
            return act
        if new and new.trigger.cue and keeps_firings(old, new) and fired >= new.since:
            return evolve(act, ref=new.ref, text=new.action, note=new.id)
        return None

    def watched(self) -> dict[str, Watch]:
        """The channels that a note needs now."""
        watches, channels = self._agenda_now().watches(self._waiting()), self._world.channels
        return {channel: watch for channel, watch in watches.items() if channel in channels}

    def has_times(self) -> bool:
        """Whether any note has a time, come or not."""
        return bool(self._agenda_now().timed)

    def timed_out(self) -> list[Note]:
        """The notes whose time has come."""
        return self._notes(self._agenda_now().due - self._waiting())

    def review(
        self,
        wake: Wake,
        channels: Sequence[str],
        afford: Callable[[str], bool] = lambda channel: True,
    ) -> Steps[None]:
        """Read the channels; have the agent judge the notes that may be due; act.

        If a post on another channel would have to be dealt with before an act, that channel is read
        too, provided that `afford` allows it.
        """
        told_time = [seen for seen in wake.observations if isinstance(seen, Alarm | Reading)]
        self._unjudged += wake.scenes
        judged = yield from self._judge(channels, told_time)
        while judged and self._held:
            if not (more := [c for c in self._read_first() if c not in channels and afford(c)]):
                self._release()
                return
            channels = [*channels, *more]
            judged = yield from self._judge(more, [])

    def _judge(self, channels: Sequence[str], told_time: list[Alarm | Reading]) -> Steps[bool]:
        """Read, and hold the acts that the agent finds due. False if its call failed."""
        for channel in channels:
            reading = yield from self._world.query(channel)
            if channel == CLOCK:
                told_time.append(reading)
            elif reading.posts and (reading.feed or reading != self._latest.get(channel)):
                self._latest[channel] = reading
                self._unjudged.append(reading)
        news, self._unjudged = self._unjudged, []
        timed = self.timed_out() if told_time else []
        fired = {note.id: self._world.now for note in timed} | self._cued(news)
        if fired:
            notes = self._notes(fired)
            turn = Turn(
                [*news, *told_time], notes=notes, may=_JUDGE, thread="judge", role=Role.JUDGE
            )
            decision = yield from self._world.ask(turn)
            if decision.fault:  # the readings cannot be had again, so they get another chance
                self._unjudged = [seen for seen in news if seen in self._latest.values()]
                return False
            self._stop_asking(timed)
            acts = self._with_shared_cues(decision.acts, notes)
            self._held += [(act, fired.get(self._number(act), self._woke)) for act in acts]
        return True

    def _read_first(self) -> list[str]:
        """The channels on which a recurring prerequisite of a held act may have fallen due."""
        firsts = [first for act, _ in self._held for first in self._prerequisites(act)]
        wanted = {first.trigger.channel for first in firsts if first.trigger.recurs}
        return [channel for channel in self.watched() if channel in wanted] if wanted else []

    def _number(self, act: Act) -> int:
        return note.id if (note := self.book.find(act)) else 0

    def _notes(self, numbers: Iterable[int]) -> list[Note]:
        return [self.book.by_number[number] for number in sorted(numbers)]

    def _agenda_now(self) -> Agenda:
        self._agenda.advance(self._world.now)
        return self._agenda

    def _waiting(self) -> set[int]:
        """The numbers of the notes that cannot fire: they have, and wait for a prerequisite."""
        if not self._held:
            return set()
        notes = [self.book.find(act) for act, _ in self._held]
        return {note.id for note in notes if note and not note.trigger.rearm}

    def _stop_asking(self, timed: list[Note]) -> None:
        """A one-off deadline is put to the agent once more after its window, and then no more."""
        for note in timed:
            closes = (note.trigger.at or 0) + (note.on_time or 0)
            if not note.trigger.recurs and closes <= self._world.now:
                self._agenda.decline(note)

    def _cued(self, news: list[Observation]) -> dict[int, int]:
        """The numbers of the notes that the news may fire, with the time of the latest of it."""
        if not news:
            return {}
        newest: dict[str | None, int] = {}
        for seen in news:
            if isinstance(seen, Reading):
                at = seen.posts[-1].at
                newest[seen.channel] = self._world.now if at is None else at
            else:
                newest[None] = self._woke
        armed, waiting = self._agenda_now().armed, self._waiting()
        return {
            number: at
            for channel, at in newest.items()
            for number, note in armed[channel].items()
            if note.trigger.cue and number not in waiting
            if at >= note.since and at >= note.trigger.start
        }

    def _with_shared_cues(self, acts: Sequence[Act], notes: list[Note]) -> list[Act]:
        """A cue that fires one note fires all that have the very same cue."""
        picked = {note.id: note for act in acts if (note := self.book.find(act))}
        cues = {(n.trigger.channel, n.trigger.cue) for n in picked.values() if n.trigger.cue}
        if not cues:
            return list(acts)
        others = [
            n for n in notes if (n.trigger.channel, n.trigger.cue) in cues and n.id not in picked
        ]
        handles = {item.text: item.handle for item in self._world.menu} if others else {}
        shared = [
            Act(ref=n.ref, handle=handles.get(n.action), text=n.action, note=n.id) for n in others
        ]
        return [*acts, *shared]

    def _release(self) -> None:
        """Carry out each act as soon as no pending note must come before it."""
        while free := [(act, at) for act, at in self._held if not self._must_wait(act)]:
            for act, fired in free:
                self._held.remove((act, fired))
                self._world.act(act)
                self.book.mark_done(act, fired)

    def _must_wait(self, act: Act) -> bool:
        return any(
            first.trigger.is_owed(first.since, self._world.now)
            or any(self._number(held) == first.id for held, _ in self._held)
            for first in self._prerequisites(act)
        )

    def _prerequisites(self, act: Act) -> list[Note]:
        if (note := self.book.find(act)) is None:
            return []
        firsts = [first for action in note.after for first in self.book.with_action(action)]
        return [first for first in firsts if first is not note]
