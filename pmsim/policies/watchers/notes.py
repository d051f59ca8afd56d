"""The notes of `watchers`. Every trigger has a tracker, so the agent only says what it has seen."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import attrgetter, itemgetter

from attrs import evolve

from pmsim.clock.calendar import Calendar
from pmsim.policies.notebook import Notebook
from pmsim.protocol import Edit, Note, Reading, Sighting
from pmsim.triggers import standing
from pmsim.triggers.tracker import Tracker
from pmsim.triggers.trigger import Trigger, with_tracker
from pmsim.triggers.watches import Reads, Seen, Watch
from pmsim.util.documents import parse_value
from pmsim.util.errors import InputError

_NUMBER = attrgetter("id")


def counts_from(note: Note) -> int:
    """Return the time before which no post can matter to a note. A value may be of any age."""
    told = note.trigger.tracker.told if note.trigger.tracker else None
    starts = [
        0 if watch.reads is not Reads.CUE else watch.after + 1 if watch.calls_off else told or 0
        for watch in note.awaited.values()
    ]
    return min(starts)


def may_be_undone(note: Note) -> bool:
    """Whether a post could call it off, move it or change its value."""
    return any(watch.calls_off or watch.reads is not Reads.CUE for watch in note.awaited.values())


def _is_settled(note: Note) -> bool:
    """Whether it only waits for its time, as in the delay after a cue."""
    has_a_time = note.trigger.next_time(note.since) is not None
    return has_a_time and not (note.trigger.recurs or may_be_undone(note))


def _is_called_off(note: Note) -> bool:
    return bool(note.trigger.skips) and not note.trigger.recurs


def _as_kept(note: Note, old: Trigger) -> Note:
    """Give a plain cue or threshold a tracker, and keep the skips of the trigger it replaces."""
    trigger = evolve(note.trigger, skips=old.skips)
    return evolve(note, trigger=with_tracker(trigger, (), None, old) if trigger.cue else trigger)


class WatchedNotes:
    def __init__(self, calendar: Calendar) -> None:
        self.book, self._calendar = Notebook(), calendar
        self._changed = self.book.follow()
        self._watching: dict[int, Note] = {}
        self._listed: tuple[Note, ...] | None = None
        self._gauged: dict[int, Watch] = {}  # the level that each note with a threshold watches
        self._levels: dict[str | None, list[tuple[int, float]]] = defaultdict(list)

    @property
    def watching(self) -> Sequence[Note]:
        """Those that await something which takes reading. It is one object until any changes."""
        self._file_changes()
        if self._listed is None:
            self._listed = tuple(self._watching.values())
        return self._listed

    @property
    def gauges(self) -> set[str | None]:
        self._file_changes()
        return {watch.channels[0] for watch in self._gauged.values()}

    def _file_changes(self) -> None:
        for number in sorted(self._changed):
            self._watching.pop(number, None)
            self._gauged.pop(number, None)
            if (note := self.book.by_number.get(number)) and not _is_called_off(note):
                if note.awaited and not _is_settled(note):
                    self._watching[number] = note
                for watch in note.trigger.watches:
                    if watch.reads is Reads.LEVEL:
                        self._gauged[number] = watch
            self._listed = None
        self._changed.clear()

    def edit(self, edits: Iterable[Edit], told: int) -> None:
        """Apply the edits of a scene, as of when it came. What must come after a drop goes too."""
        for edit in edits:
            old = self.book.by_number.get(edit.id or 0)
            if edit.note and not (edit.snooze or edit.skip):
                edit = evolve(edit, note=_as_kept(edit.note, old.trigger if old else Trigger()))
            self.book.apply([edit], told)
            if old and old.id not in self.book.by_number and not self.book.with_action(old.action):
                self._drop_dependents(old, told)

    def _drop_dependents(self, first: Note, told: int) -> None:
        """If it is a routine whose turn is done for the day, they stay until midnight."""
        is_owed = first.trigger.is_owed(first.since, told)
        for note in [note for note in self.book.notes if first.action in note.after]:
            if is_owed or note.trigger.tracker:
                self.edit([Edit(note.id)], told)
            else:
                until = min(note.trigger.until, self._calendar.next_midnight(told))
                self.book.write(evolve(note, trigger=evolve(note.trigger, until=until)))

    def refilter(self, edits: Iterable[Edit]) -> None:
        """A post may change a note's filter, and nothing else of it."""
        for edit in edits:
            if edit.note and (old := self.book.by_number.get(edit.id or 0)):
                self.book.write(evolve(old, filter=edit.note.filter))

    def take_in(self, sightings: Iterable[Sighting], at: int, amount: float | None = None) -> None:
        """`amount` is the number that the post itself carries, which needs no judgement."""
        called_off = defaultdict(list)
        for sighting in sightings:
            if isinstance(sighting.note, str):
                note = max(self.book.with_action(sighting.note), key=_NUMBER, default=None)
            else:
                note = self.book.by_number.get(sighting.note)
            if not (note and (watch := note.awaited.get(sighting.key))):
                continue
            if watch.reads is Reads.TEXT:
                self.book.write(evolve(note, value=sighting.value or note.value))
            elif not watch.calls_off:
                with suppress(InputError):  # what is no time says nothing
                    self._feed(note, watch, at, self._number(sighting, watch, amount))
            elif at > watch.after:
                called_off[note.action].append(note.id)
        for action, numbers in called_off.items():
            self.book.skip(action, at, among=numbers)

    def _number(self, sighting: Sighting, watch: Watch, amount: float | None) -> float | None:
        if watch.reads is Reads.TIME:
            return self._calendar.parse(sighting.value or "")
        if amount is None and sighting.value:
            with suppress(InputError):
                return parse_value(sighting.value)
        return amount

    def _feed(self, note: Note, watch: Watch, at: int, value: float | None) -> None:
        seen = Seen(watch, at, watch.channels[0], value)
        self.book.write(evolve(note, trigger=standing.having_seen(note.trigger, seen)))

    def note_level(self, reading: Reading) -> None:
        levels, post = self._levels[reading.channel], reading.posts[-1]
        if post.value is not None:
            levels.append((post.at or 0, post.value))

    def feed_levels(self) -> None:
        """Tell each threshold the levels that it lacks, from the one that stood at its telling."""
        self._file_changes()
        for number, watch in self._gauged.items():
            levels, tracker = self._levels[watch.channels[0]], self._tracker(number)
            last = next((one.at for one in reversed(tracker.seen) if one.watch == watch), None)
            if last is None:
                first = max(0, bisect_right(levels, tracker.told or 0, key=itemgetter(0)) - 1)
            else:
                first = bisect_right(levels, last, key=itemgetter(0))
            for at, value in levels[first:]:
                self._feed(self.book.by_number[number], watch, at, value)

    def _tracker(self, number: int) -> Tracker[Trigger]:
        tracker = self.book.by_number[number].trigger.tracker
        assert tracker
        return tracker
