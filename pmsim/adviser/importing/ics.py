"""iCalendar files: when each event's reminders fall due within the run."""

from collections import defaultdict
from collections.abc import Sequence

from pmsim.adviser.importing.components import read_components
from pmsim.adviser.importing.draft import Draft
from pmsim.adviser.importing.events import Entry, Event, Preferences, Ring
from pmsim.adviser.importing.instances import instances
from pmsim.adviser.importing.rules import Due, as_rule
from pmsim.adviser.importing.versions import latest
from pmsim.adviser.importing.zones import Zones
from pmsim.triggers.trigger import Trigger
from pmsim.util.errors import InputError

_MOST_NAMED = 20  # of the events that are not due
_ANSWERS = ("REPLY", "COUNTER", "DECLINECOUNTER", "REFRESH")


class Calendars:
    """They are gathered first, since a later file may move or cancel what an earlier one has."""

    def __init__(self, draft: Draft, preferences: Preferences) -> None:
        self._draft, self._preferences = draft, preferences
        self._by_id: dict[object, list[Entry]] = defaultdict(list)
        self._outside: dict[str, list[str]] = defaultdict(list)
        self._refusals = 0  # reminders of events that someone has declined

    def add(self, path: str, text: str) -> None:
        for file in read_components(path, text):
            zones = Zones(file, self._draft.calendar)
            for part in file.parts:
                entry = Entry(path, part, file, zones)
                if part.name == "VTIMEZONE":
                    continue
                if part.name not in ("VEVENT", "VTODO"):
                    self._draft.leave_out(path, entry.summary, "It is no event and no to-do.")
                elif entry.method in _ANSWERS and not entry.why_off(self._preferences.me):
                    self._draft.leave_out(path, entry.summary, "It only answers an invitation.")
                else:
                    self._by_id[part.text("UID") or id(part)].append(entry)

    def finish(self) -> None:
        draft = self._draft
        for entries in self._by_id.values():
            self._read(latest(entries))
        for path, titles in self._outside.items():
            for what in titles if len(titles) <= _MOST_NAMED else [f"{len(titles):,} events"]:
                draft.leave_out(path, what, "Not due in these days.")
        if self._refusals and not self._preferences.me:
            draft.notes.append(
                f"Events that a guest has declined, and that are kept: {self._refusals}. To drop "
                "those that you have declined, add --me ADDRESS."
            )

    def _read(self, entries: Sequence[Entry]) -> None:
        """Read those with one UID: as a rule, a series and its changed instances."""
        events: list[tuple[Entry, Event]] = []
        for entry in entries:
            try:
                events.append((entry, entry.read(self._preferences, self._draft.calendar)))
            except (InputError, OverflowError) as error:
                self._draft.leave_out(entry.path, entry.summary, _reason(error))
        changes = [event for _, event in events if event.replaces]
        mains: list[tuple[Entry, Event | None]] = [(e, v) for e, v in events if not v.replaces]
        for entry, main in mains or [(entry, None) for entry, _ in events[:1]]:
            is_cancelled = main and entry.why_off(me=()) == "It is cancelled."
            try:
                self._series(entry, main, [] if is_cancelled else changes)
            except (InputError, OverflowError) as error:
                self._draft.leave_out(entry.path, entry.summary, _reason(error))

    def _series(self, entry: Entry, main: Event | None, changes: Sequence[Event]) -> None:
        draft, calendar, path = self._draft, self._draft.calendar, entry.path
        dues: dict[Ring, set[Due]] = defaultdict(set)
        off: dict[tuple[str, str], None] = {}
        for event, start in instances(main, changes, calendar):
            summary, times = event.summary or entry.summary, [calendar.time_of(start)]
            rings = {ring: ring.time(start, calendar) for ring in event.rings}
            if event.off and any(0 <= at < draft.end for at in (*times, *rings.values())):
                off[summary, event.off] = None
            for ring, at in rings.items():
                if not event.off and 0 <= at < draft.end:
                    dues[ring].add(Due(at, summary))
        for what, why in off:
            draft.leave_out(path, what, why)
        if not (dues or off):
            self._outside[path].append(entry.summary)
        self._refusals += bool(dues and entry.declined_by())
        uid = entry.part.text("UID")
        for ring, own in sorted(dues.items()):
            rule, single = as_rule(main, ring, own, calendar)
            if rule:
                draft.remind(path, entry.summary, rule, identity=uid)
            for one in sorted(single):
                draft.remind(path, one.summary, Trigger(at=one.at, calendar=calendar), identity=uid)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else "Its dates are out of range."
