"""Numbered notes, kept by a policy and edited by its agent."""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cached_property

from attrs import evolve

from pmsim.basics.times import MINUTE
from pmsim.protocol import Act, Edit, Note

_DONE_KEPT = 10
_USUAL_WINDOW = 15 * MINUTE  # for a note that gives none


def window(note: Note) -> int:
    return _USUAL_WINDOW if note.on_time is None else note.on_time


def keeps_firings(old: Note, new: Note) -> bool:
    """Whether a patch leaves a recurring note to fire on the same cue, or at the same times."""
    was, now = old.trigger, new.trigger
    return now.recurs and (was.at, was.channel, was.cue) == (now.at, now.channel, now.cue)


def _since_patch(old: Note, new: Note, now: int) -> int:
    """From when a patched note counts, if the agent does not say. What is on time stays owed."""
    by_day_and_time = new.trigger.weekdays and new.trigger.at is not None
    looks_back = by_day_and_time or keeps_firings(old, new)
    return max(old.since, now - window(old) if looks_back else now)


class Notebook:
    """An update patches a numbered note. Notes are never merged, however alike they look."""

    def __init__(self, capacity: int | None = None) -> None:
        self.capacity = capacity
        self.by_number: dict[int, Note] = {}
        """The pending notes, lowest number first. It is for reading."""
        self._by_ref: defaultdict[str | None, set[int]] = defaultdict(set)
        self._by_action: defaultdict[str | None, set[int]] = defaultdict(set)
        self._done: deque[Note] = deque(maxlen=_DONE_KEPT)
        self._followers: list[set[int]] = []
        self._issued = 0

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """The pending notes. It is the same object for as long as nothing changes."""
        return tuple(self.by_number.values())

    @cached_property
    def with_done(self) -> tuple[Note, ...]:
        """Those and the last few done, so that an update does not bring one back."""
        return (*self.by_number.values(), *self._done)

    def follow(self) -> set[int]:
        """A set that gains the number of each note that is added, changed or dropped."""
        changed = set(self.by_number)
        self._followers.append(changed)
        return changed

    def apply(self, edits: Iterable[Edit], now: int) -> None:
        """Drop, patch, then add. An unknown number, or an addition past capacity, is ignored."""
        for edit in sorted(edits, key=lambda edit: edit.id is None):
            if edit.id is None:
                if edit.note and (self.capacity is None or len(self.by_number) < self.capacity):
                    self._issued += 1
                    self._write(evolve(edit.note, id=self._issued, since=edit.note.since or now))
            elif old := self.by_number.get(edit.id):
                if edit.note is None or edit.note.done:
                    self._drop(old)
                else:
                    since = edit.note.since or _since_patch(old, edit.note, now)
                    self._write(evolve(edit.note, id=edit.id, since=since))

    def find(self, act: Act) -> Note | None:
        """The note that an act carries out: by number, else reference, else its exact words."""
        if act.note in self.by_number:
            return self.by_number[act.note]
        numbers = self._by_ref.get(act.ref) if act.ref else self._by_action.get(act.text)
        return self.by_number[min(numbers)] if numbers else None

    def with_action(self, action: str) -> list[Note]:
        """The pending notes that have these exact words, in no particular order."""
        return [self.by_number[number] for number in self._by_action.get(action, ())]

    def mark_done(self, act: Act, fired: int) -> None:
        """Strike out the act's note, or if it recurs, re-arm it for what comes after `fired`."""
        if (note := self.find(act)) is None:
            return
        if note.trigger.recurs:
            self._write(evolve(note, since=note.trigger.resume(note.since, fired)))
        else:
            self._done.append(evolve(note, done=True))
            self._drop(note)

    def _write(self, note: Note) -> None:
        if old := self.by_number.get(note.id):
            self._unindex(old)
        self.by_number[note.id] = note
        self._by_ref[note.ref].add(note.id)
        self._by_action[note.action].add(note.id)
        self._announce(note.id)

    def _drop(self, note: Note) -> None:
        del self.by_number[note.id]
        self._unindex(note)
        self._announce(note.id)

    def _unindex(self, note: Note) -> None:
        self._by_ref[note.ref].remove(note.id)
        self._by_action[note.action].remove(note.id)

    def _announce(self, number: int) -> None:
        for changed in self._followers:
            changed.add(number)
        for cached in ("notes", "with_done"):
            vars(self).pop(cached, None)
