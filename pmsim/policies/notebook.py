"""Numbered notes, kept by a policy and edited by its agent."""

from collections import deque
from collections.abc import Iterable

from attrs import evolve

from pmsim.protocol import Act, Edit, Note

_DONE_KEPT = 10


class Notebook:
    """An update patches a numbered note. Notes are never merged, however alike they look."""

    def __init__(self, capacity: int | None = None) -> None:
        self.capacity = capacity
        self.notes: tuple[Note, ...] = ()
        """The pending notes. It is the same object for as long as nothing changes."""
        self.with_done: tuple[Note, ...] = ()
        """Those and the last few done, so that an update does not bring one back."""
        self._by_id: dict[int, Note] = {}
        self._done: deque[Note] = deque(maxlen=_DONE_KEPT)
        self._issued = 0

    def apply(self, edits: Iterable[Edit], now: int) -> None:
        """Drop, patch, then add. An unknown number, or an addition past capacity, is ignored."""
        notes = self._by_id
        for edit in sorted(edits, key=lambda edit: edit.id is None):
            if edit.id is None:
                if edit.note and (self.capacity is None or len(notes) < self.capacity):
                    self._issued += 1
                    since = edit.note.since or now
                    notes[self._issued] = evolve(edit.note, id=self._issued, since=since)
            elif edit.note is None or edit.note.done:
                notes.pop(edit.id, None)
            elif old := notes.get(edit.id):
                since = edit.note.since or max(old.since, now)
                notes[edit.id] = evolve(edit.note, id=edit.id, since=since)
        self._publish()

    def find(self, act: Act) -> Note | None:
        """The note that an act carries out: by number, else reference, else its exact words."""
        if act.note in self._by_id:
            return self._by_id[act.note]
        if act.ref:
            return next((note for note in self.notes if note.ref == act.ref), None)
        return next((note for note in self.notes if note.action == act.text), None)

    def mark_done(self, act: Act, fired: int) -> None:
        """Strike out the act's note, or if it recurs, re-arm it for what comes after `fired`."""
        if (note := self.find(act)) is None:
            return
        if note.trigger.recurs:
            since = note.trigger.resume(note.since, fired)
            self._by_id[note.id] = evolve(note, since=since)
        else:
            self._done.append(evolve(self._by_id.pop(note.id), done=True))
        self._publish()

    def _publish(self) -> None:
        self.notes = tuple(self._by_id.values())
        self.with_done = (*self.notes, *self._done)
