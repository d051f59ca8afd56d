"""Numbered notes, kept by a policy and edited by its agent."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable
from functools import cached_property

from attrs import evolve

from pmsim.clock.times import NEVER
from pmsim.protocol import Act, Edit, Note, extra_tag
from pmsim.triggers import standing
from pmsim.triggers.trigger import firing
from pmsim.util.durations import MINUTE

_DONE_KEPT = 10
_USUAL_WINDOW = 15 * MINUTE  # for a note that gives none


def window(note: Note) -> int:
    return _USUAL_WINDOW if note.on_time is None else note.on_time


def keeps_firings(old: Note, new: Note) -> bool:
    """Whether a patch leaves a recurring note to fire on the same cue, or at the same times."""
    was, now = old.trigger, new.trigger
    return now.recurs and (was.at, was.channel, was.cue) == (now.at, now.channel, now.cue)


def takes_in_condition(old: Note, new: Note) -> bool:
    """Whether a patch changes a note's conditions or its value, and nothing else."""
    same_task = (old.action, old.ref, standing.bare(old.trigger)) == (
        new.action,
        new.ref,
        standing.bare(new.trigger),
    )
    return same_task and (old.trigger, old.value) != (new.trigger, new.value)


def _since_patch(old: Note, new: Note, now: int) -> int:
    """From when a patched note counts, if the agent does not say. What is on time stays owed."""
    if takes_in_condition(old, new):
        return old.since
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
        self.issued = 0
        """The highest number that a note has had."""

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
            if edit.snooze:
                self._snooze(edit, now, now + edit.snooze)
            elif edit.id is None:
                if edit.note:
                    self._add(edit.note, now)
            elif old := self.by_number.get(edit.id):
                if edit.skip:
                    self.skip(old.action, now + 1)
                elif edit.note is None or edit.note.done:
                    self._drop(old)
                else:
                    since = edit.note.since or _since_patch(old, edit.note, now)
                    trigger = standing.heard(edit.note.trigger, now, old.trigger)
                    self.write(evolve(edit.note, id=edit.id, since=since, trigger=trigger))

    def skip(self, action: str, time: int, among: Container[int] | None = None) -> None:
        """Call off an action's first firing from `time` on, which may be a snooze's."""
        notes = [note for note in self.with_action(action) if among is None or note.id in among]
        if notes:
            first = min(notes, key=lambda note: (standing.first_from(note.trigger, time), note.id))
            self.write(evolve(first, trigger=standing.skipping(first.trigger, time)))

    def start_delay(self, note: Note, came: int) -> None:
        """Its cue has come. It gets a time, or if it recurs, a note of its own does."""
        timer = evolve(note, trigger=standing.started(note.trigger, came))
        if note.trigger.recurs:
            self._rearm(note, came)
            self._add(evolve(timer, tag=extra_tag(note.tag, timer.trigger)), came)
        else:
            self.write(timer)

    def call_off(self, note: Note, fired: int) -> None:
        """Strike out a firing that is not to be done, and with it whatever had to come after."""
        self.mark_done(Act(note=note.id), fired)
        off = [] if note.trigger.snoozed else [note]
        while off:
            first = off.pop()
            for then in [one for one in self.notes if first.action in one.after]:
                series = [one for one in self.with_action(first.action) if one.trigger.recurs]
                if then.trigger.recurs and series:
                    trigger = standing.passing_over(
                        then.trigger, then.since, series[0].trigger, series[0].since
                    )
                    self.write(evolve(then, trigger=trigger))
                else:
                    self._drop(then)
                    off.append(then)

    def find(self, act: Act) -> Note | None:
        """The note that an act carries out: by number, else reference, else its exact words."""
        if act.note in self.by_number:
            return self.by_number[act.note]
        numbers = self._by_ref.get(act.ref) if act.ref else self._by_action.get(act.text)
        notes = [self.by_number[number] for number in sorted(numbers or ())]
        if len(notes) > 1 and any(standing.is_extra(note.trigger) for note in notes):
            notes.sort(key=lambda note: note.trigger.next_time(note.since) or NEVER)
        return notes[0] if notes else None

    def with_action(self, action: str) -> list[Note]:
        """The pending notes that have these exact words, in no particular order."""
        return [self.by_number[number] for number in self._by_action.get(action, ())]

    def mark_done(self, act: Act, fired: int) -> None:
        """Strike out the act's note, or if it recurs, re-arm it for what comes after `fired`."""
        if (note := self.find(act)) is None:
            return
        if note.trigger.recurs:
            self._rearm(note, fired)
        else:
            self._done.append(evolve(note, done=True))
            self._drop(note)

    def write(self, note: Note) -> None:
        """Keep a note just as it is, under its number."""
        if old := self.by_number.get(note.id):
            self._unindex(old)
        self.by_number[note.id] = note
        self._by_ref[note.ref].add(note.id)
        self._by_action[note.action].add(note.id)
        self._announce(note.id)

    def _add(self, note: Note, now: int) -> None:
        if self.capacity is None or len(self.by_number) < self.capacity:
            self.issued += 1
            trigger = standing.heard(note.trigger, now)
            self.write(evolve(note, id=self.issued, since=note.since or now, trigger=trigger))

    def _snooze(self, edit: Edit, now: int, due: int) -> None:
        if old := next((note for note in self.with_done if note.id == edit.id), edit.note):
            trigger = standing.snoozed(old.trigger, due)
            tag = extra_tag(old.tag, trigger)
            self._add(evolve(old, trigger=trigger, since=now, done=False, tag=tag), now)

    def _rearm(self, note: Note, at: int) -> None:
        trigger = standing.after_firing(note.trigger, firing(note.trigger, note.since, at))
        self.write(evolve(note, since=trigger.resume(note.since, at), trigger=trigger))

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
