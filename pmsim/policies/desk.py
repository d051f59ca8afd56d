"""What `store` and `adaptive` share: typed notes, and the news that may make them due."""

from collections.abc import Iterable, Sequence

from pmsim.basics.times import MINUTE
from pmsim.policies.notebook import Notebook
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
_USUAL_WINDOW = 15 * MINUTE  # for a note that gives none


def window(note: Note) -> int:
    return _USUAL_WINDOW if note.on_time is None else note.on_time


def is_armed(note: Note, now: int) -> bool:
    """Whether a cue that has just come, or came within the note's window, would count."""
    trigger = note.trigger
    moments = min(now, trigger.until - 1), now - window(note)
    return any(note.since <= moment and trigger.armed(moment) for moment in moments)


class Desk:
    """The notes of one run, and what has been seen and not yet judged."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.book = Notebook()
        self._woke = 0
        self._latest: dict[str, Reading] = {}  # an empty reading does not erase an earlier one
        self._unjudged: list[Observation] = []
        self._held: list[tuple[Act, int]] = []  # for a prerequisite; with when its trigger fired
        self._declined: set[tuple[int, int | None]] = set()

    def take_notes(self, wake: Wake) -> Steps[None]:
        """Drop the notes that have run out, and have the agent turn scenes into edits."""
        now = self._woke = self._world.now
        edits = [Edit(n.id) for n in self.book.notes if n.trigger.until + window(n) <= now]
        if wake.scenes:
            turn = Turn(wake.scenes, (), self.book.with_done, _EDIT, 0, "editor", Role.EDIT)
            edits += (yield from self._world.ask(turn)).edits
        if edits:
            changed = {edit.id for edit in edits}
            self._held = [(act, at) for act, at in self._held if self._number(act) not in changed]
            self.book.apply(edits, now)

    def watched(self) -> dict[str, list[Note]]:
        """The channels that a note needs now, with those notes."""
        found: dict[str, list[Note]] = {}
        for note in self._open():
            channel = note.trigger.channel
            if channel and channel in self._world.channels and is_armed(note, self._world.now):
                found.setdefault(channel, []).append(note)
        return found

    def timed_out(self) -> list[Note]:
        """The notes whose time has come."""
        return [
            note
            for note in self._open()
            if (due := note.trigger.next_time(note.since)) is not None
            and due <= self._world.now
            and (note.id, due) not in self._declined
        ]

    def review(self, wake: Wake, channels: Iterable[str]) -> Steps[None]:
        """Read the channels; have the agent judge the notes that may be due; act."""
        told_time = [seen for seen in wake.observations if isinstance(seen, Alarm | Reading)]
        self._unjudged += wake.scenes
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
            notes = [note for note in self.book.notes if note.id in fired]
            turn = Turn([*news, *told_time], (), notes, _JUDGE, 0, "judge", Role.JUDGE)
            decision = yield from self._world.ask(turn)
            if decision.fault:  # the readings cannot be had again, so they get another chance
                self._unjudged = [seen for seen in news if seen in self._latest.values()]
                return
            self._stop_asking(timed)
            acts = self._with_shared_cues(decision.acts, notes)
            self._held += [(act, fired.get(self._number(act), self._woke)) for act in acts]
        self._release()

    def _number(self, act: Act) -> int:
        return note.id if (note := self.book.find(act)) else 0

    def _open(self) -> Sequence[Note]:
        """The notes that can fire: not those that have, and wait for a prerequisite."""
        if not self._held:
            return self.book.notes
        held = {self._number(act) for act, _ in self._held}
        return [note for note in self.book.notes if note.trigger.rearm or note.id not in held]

    def _stop_asking(self, timed: list[Note]) -> None:
        """A one-off deadline is put to the agent once more after its window, and then no more."""
        self._declined |= {
            (note.id, note.trigger.at)
            for note in timed
            if not note.trigger.recurs
            and (note.trigger.at or 0) + (note.on_time or 0) <= self._world.now
        }

    def _cued(self, news: list[Observation]) -> dict[int, int]:
        """The numbers of the notes that the news may fire, with the time of the latest of it."""
        newest: dict[str | None, int] = {}
        for seen in news:
            if isinstance(seen, Reading):
                at = seen.posts[-1].at
                newest[seen.channel] = self._world.now if at is None else at
            else:
                newest[None] = self._woke
        return {
            note.id: newest[note.trigger.channel]
            for note in (self._open() if news else ())
            if note.trigger.cue and is_armed(note, self._world.now)
            if newest.get(note.trigger.channel, -1) >= max(note.since, note.trigger.start)
        }

    def _with_shared_cues(self, acts: Sequence[Act], notes: list[Note]) -> list[Act]:
        """A cue that fires one note fires all that have the very same cue."""
        picked = [note for act in acts if (note := self.book.find(act))]
        cues = {(note.trigger.channel, note.trigger.cue) for note in picked if note.trigger.cue}
        others = [
            n for n in notes if n not in picked and (n.trigger.channel, n.trigger.cue) in cues
        ]
        handles = {item.text: item.handle for item in self._world.menu} if others else {}
        return [*acts, *(Act(n.ref, handles.get(n.action), n.action, n.id) for n in others)]

    def _release(self) -> None:
        """Carry out each act as soon as no pending note must come before it."""
        while free := [(act, at) for act, at in self._held if not self._must_wait(act)]:
            for act, fired in free:
                self._held.remove((act, fired))
                self._world.act(act)
                self.book.mark_done(act, fired)

    def _must_wait(self, act: Act) -> bool:
        note = self.book.find(act)
        return note is not None and any(
            first.trigger.is_owed(first.since, self._world.now)
            for first in (self.book.notes if note.after else ())
            if first.action in note.after and first is not note
        )
