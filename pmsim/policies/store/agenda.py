"""Where each note stands as time passes: armed, due or run out.

A note is looked at only when it is edited, or when a moment comes at which its standing may change.
So a wake costs the same however many notes lie waiting.
"""

from collections import defaultdict
from collections.abc import Set

from attrs import frozen

from pmsim.clock.timers import Timers
from pmsim.clock.times import NEVER
from pmsim.policies.notebook import Notebook, window
from pmsim.protocol import Note
from pmsim.triggers.trigger import untracked


def is_armed(note: Note, now: int) -> bool:
    """Whether a cue that has just come, or came within the note's window, would count."""
    trigger = note.trigger
    moments = min(now, trigger.until - 1), now - window(note)
    return any(note.since <= moment and trigger.armed(moment) for moment in moments)


def arming_changes(note: Note, now: int) -> list[int]:
    """Times, of which the first after `now` is no later than the next change in `is_armed`."""
    trigger, length = note.trigger, window(note)
    edges = [note.since, trigger.start, trigger.until]
    if trigger.weekdays or trigger.days_off:
        edges += map(trigger.calendar.next_midnight, (now, now - length))
    return edges + [edge + length for edge in edges]


class Revisits:
    """Says which notes need another look: those that were edited, and those put off until now."""

    def __init__(self, book: Notebook) -> None:
        self._edited = book.follow()
        self._timers: Timers[int] = Timers()

    def put_off(self, number: int, times: list[int], now: int) -> None:
        """Bring a note up again at the first of the times that is after `now`."""
        self._timers.set(number, min([time for time in times if time > now], default=NEVER))

    def take(self, now: int) -> set[int]:
        """The numbers to look at, dropped notes among them. `now` must never go back."""
        numbers = set(self._edited)
        self._edited.clear()
        if now >= self._timers.first:
            numbers.update(self._timers.take(now))
        return numbers


@frozen
class Watch:
    """The armed notes of one channel."""

    notes: int  # how many
    tightest: int  # the shortest of their windows


class Agenda:
    """The numbers of a notebook's notes by their standing, as of the last call of `advance`."""

    def __init__(self, book: Notebook, give_up: int | None = None) -> None:
        self._book, self._revisits, self._give_up = book, Revisits(book), give_up
        self.timed: set[int] = set()
        """Those that have a time, whether or not it has come."""
        self.due: set[int] = set()
        """Those whose time has come, unless it was declined."""
        self.run_out: set[int] = set()
        self.armed: defaultdict[str | None, dict[int, Note]] = defaultdict(dict)
        """Those whose cue would count, by channel. The channel of a scene is None."""
        self.conditional: dict[int, Note] = {}
        """Those that have a delay, a threshold, a call-off, a skip or a value to carry."""
        self.tracked: dict[int, Note] = {}
        """Those that have a tracker."""
        self._armed_on: dict[int, list[str | None]] = {}
        self._declined: set[tuple[int, int | None]] = set()  # number and due time
        self._watches: dict[str, Watch] | None = None  # None until they are next asked for
        self._left_out: Set[int] = frozenset()  # of `_watches`

    def advance(self, now: int) -> None:
        for number in self._revisits.take(now):
            self._unfile(number)
            if note := self._book.by_number.get(number):
                self._file(note, now)

    def decline(self, note: Note) -> None:
        """A one-off note is no longer due, unless it is given another time."""
        self._declined.add((note.id, note.trigger.next_time(note.since)))
        self.due.discard(note.id)

    def watches(self, left_out: Set[int]) -> dict[str, Watch]:
        """The channels that have armed notes, in the order of their first such note."""
        if self._watches is None or left_out != self._left_out:
            found = []
            for channel, notes in self.armed.items():
                if channel and (numbers := notes.keys() - left_out):
                    tightest = min([window(notes[number]) for number in numbers])
                    found.append((min(numbers), channel, Watch(len(numbers), tightest)))
            self._watches = {channel: watch for _, channel, watch in sorted(found)}
            self._left_out = left_out
        return self._watches

    def _file(self, note: Note, now: int) -> None:
        trigger = note.trigger
        runs_out = trigger.until + window(note)
        if self._give_up is not None and trigger.cue and not trigger.recurs:
            runs_out = min(runs_out, max(note.since, trigger.start) + self._give_up)
        changes = [runs_out]
        if note.needs or trigger.skips or untracked(trigger).has_conditions:
            self.conditional[note.id] = note
        if runs_out <= now:
            self.run_out.add(note.id)
        if trigger.at is not None:
            self.timed.add(note.id)
        if (due := trigger.next_time(note.since)) is not None:
            changes.append(due)
            if due <= now and (note.id, due) not in self._declined:
                self.due.add(note.id)
        if trigger.cue or trigger.channel:
            changes += arming_changes(note, now)
            if is_armed(note, now):
                self._arm(note, [trigger.channel])
        if trigger.tracker:
            self.tracked[note.id] = note
            self._arm(note, [name for w in trigger.tracker.watches for name in w.channels])
        self._revisits.put_off(note.id, changes, now)

    def _arm(self, note: Note, channels: list[str | None]) -> None:
        self._armed_on[note.id] = channels
        for channel in channels:
            self.armed[channel][note.id] = note
            if channel:
                self._watches = None

    def _unfile(self, number: int) -> None:
        for numbers in (self.timed, self.due, self.run_out):
            numbers.discard(number)
        self.conditional.pop(number, None)
        self.tracked.pop(number, None)
        for channel in self._armed_on.pop(number, ()):
            self.armed[channel].pop(number, None)
            if channel:
                self._watches = None
