"""The alarms that `adaptive` keeps set for its notes."""

from collections import Counter
from collections.abc import Callable

from pmsim.policies.notebook import Notebook
from pmsim.policies.store.agenda import Revisits, arming_changes, is_armed
from pmsim.protocol import Note, World


def alarm_time(note: Note, now: int) -> int | None:
    """Its next deadline, or if its channel is not watched, the moment when it may need to be."""
    trigger = note.trigger
    if trigger.channel and not is_armed(note, now):
        begins = max(note.since, trigger.start)
        return begins if begins > now else trigger.calendar.next_midnight(now)
    due = trigger.next_time(max(note.since, now + 1))
    return due if due is not None and due > now else None


class Alarms:
    """One alarm for each time that at least one note wants."""

    def __init__(self, world: World, book: Notebook) -> None:
        self._world, self._book, self._revisits = world, book, Revisits(book)
        self._time_of: dict[int, int] = {}  # by the note's number
        self._wanted: Counter[int] = Counter()  # by how many notes
        self._take_back: dict[int, Callable[[], None]] = {}

    def update(self, now: int) -> None:
        """Set what the notes want after `now`, and take back what none wants any more."""
        touched = set()
        for number in self._revisits.take(now):
            if (old := self._time_of.pop(number, None)) is not None:
                self._wanted[old] -= 1
                touched.add(old)
            if note := self._book.by_number.get(number):
                changes = arming_changes(note, now) if note.trigger.channel else []
                if (time := alarm_time(note, now)) is not None:
                    self._time_of[number] = time
                    self._wanted[time] += 1
                    touched.add(time)
                    changes.append(time)
                self._revisits.put_off(number, changes, now)
        for time in sorted(touched):
            if not self._wanted[time]:
                del self._wanted[time]
                self._take_back.pop(time)()
            elif time not in self._take_back:
                self._take_back[time] = self._world.alarm(time)
