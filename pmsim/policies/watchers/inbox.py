"""What has come and is not yet read. The agent reads scenes first, and then posts in order."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from pmsim.policies.store.conditions import post_by_post, time_of
from pmsim.policies.watchers.gate import Gate
from pmsim.policies.watchers.notes import WatchedNotes, counts_from, may_be_undone
from pmsim.protocol import (
    CLOCK,
    SCENES,
    Decision,
    Fault,
    May,
    Note,
    Observation,
    Post,
    Reading,
    Role,
    Scene,
    Steps,
    Turn,
    World,
)

_EDITS = May(query=False, act=False, edit=True)


class Letter(NamedTuple):
    """One post, as a reading of its own."""

    at: int
    reading: Reading

    @property
    def post(self) -> Post:
        return self.reading.posts[0]


class Inbox:
    def __init__(self, world: World, notes: WatchedNotes, gate: Gate) -> None:
        self._world, self._notes, self._gate = world, notes, gate
        self.scenes: deque[Scene] = deque()
        self._letters: deque[Letter] = deque()
        self._latest: dict[str, Reading] = {}  # of each gauge, which shows its post again and again
        self._posts_read = 0
        self._held_until: dict[int, int] = {}  # for a note, how many posts must be read first

    def receive(self, readings: Sequence[Reading]) -> None:
        letters = []
        for reading in readings:
            if reading.posts and (reading.feed or reading != self._latest.get(reading.channel)):
                if not reading.feed:
                    self._latest[reading.channel] = reading
                    self._notes.note_level(reading)
                for piece in post_by_post(reading):
                    letters.append(Letter(time_of(piece, self._world.now), piece))
        self._letters += sorted(letters, key=lambda letter: letter.at)

    def read_scenes(self) -> Steps[None]:
        while self.scenes:
            scene = self.scenes[0]
            if (notes := self.notes_for_scene(scene)) is not None:
                if (decision := (yield from self._ask(scene, scene.at, notes))) is None:
                    return
                self._notes.edit(decision.edits, scene.at)
                self._notes.take_in(decision.sightings, scene.at)
            self.scenes.popleft()

    def read_posts(self) -> Steps[None]:
        """A post meets the filters only now, since the one before it may have changed them."""
        while self._letters and not self.scenes:
            letter = self._letters[0]
            if notes := self.notes_for_post(letter, self._notes.watching):
                if (decision := (yield from self._ask(letter.reading, letter.at, notes))) is None:
                    return
                self._notes.take_in(decision.sightings, letter.at, letter.post.value)
                self._notes.refilter(decision.edits)
            self._letters.popleft()
            self._posts_read += 1

    def notes_for_scene(self, scene: Scene) -> list[Note] | None:
        """Return the notes that a scene may change or cue, or None if it need not be read."""
        passed = self._gate.pick(SCENES, Post(scene.at, None, scene.text), self._notes.watching)
        return self.named_in(scene, also={note.id for note in passed})

    def named_in(self, scene: Scene, also: set[int]) -> list[Note]:
        """An update gives the reference that it replaces. Without any, it may be of any note."""
        text, notes = scene.text, self._notes.book.with_done
        return [note for note in notes if note.id in also or not note.ref or note.ref in text]

    def notes_for_post(self, letter: Letter, notes: Sequence[Note]) -> list[Note]:
        passed = self._gate.pick(letter.reading.channel, letter.post, notes)
        return sorted((n for n in passed if letter.at >= counts_from(n)), key=lambda n: n.id)

    def may_change(self, note: Note) -> bool:
        """Whether something that is unread may call off a note, move it or change its value."""
        if any(not note.ref or note.ref in scene.text for scene in self.scenes):
            return True
        if not may_be_undone(note):
            return False
        if self._held_until.get(note.id, 0) <= self._posts_read:
            alone, unread = (note,), enumerate(self._letters, self._posts_read + 1)
            concerning = (count for count, letter in unread if self.notes_for_post(letter, alone))
            self._held_until[note.id] = next(concerning, 0)
        return self._held_until[note.id] > self._posts_read

    def _ask(self, shown: Observation, at: int, notes: list[Note]) -> Steps[Decision | None]:
        """None if it must be shown again later. The clock shows the time at which it came."""
        if (left := self._world.tokens_left) is not None and left <= 0:
            return None
        role = Role.COMPILE if isinstance(shown, Scene) else Role.SCREEN
        turn = Turn([Reading(CLOCK, time=at), shown], notes=notes, may=_EDITS, role=role)
        decision = yield from self._world.ask(turn)
        return None if decision.fault in (Fault.NO_TOKENS, Fault.CRASH) else decision
