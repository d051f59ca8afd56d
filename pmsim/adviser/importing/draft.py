"""A workload as it is gathered from several files, with all that is left out of it."""

import re
from collections import Counter
from typing import Any

from attrs import frozen

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import format_weekdays
from pmsim.triggers.trigger import Trigger, firings
from pmsim.util.files import printable
from pmsim.util.secrets import hide
from pmsim.workload.model import MAX_EVENTS
from pmsim.workload.reader import FORMAT
from pmsim.workload.writer import flow, format_at, recurrence_keys

_LONGEST_ACTION, _LONGEST_ID = 200, 30
_HINTS = """\
# Add what a calendar does not know: how often you chat, and what must be watched for. For example:
# scenes: [{rate: 6/day, within: 08:00-22:00, text: You chat about something else.}]"""


@frozen
class LeftOut:
    where: str
    what: str
    why: str


@frozen
class Timed:
    """A reminder that has a time."""

    id: str
    words: str
    trigger: Trigger
    existing: bool


def one_line(text: str, width: int = _LONGEST_ACTION) -> str:
    words = " ".join(printable(hide(text[:2000])).split())
    return words if len(words) <= width else f"{words[: width - 1]}…"


class Draft:
    def __init__(self, calendar: Calendar) -> None:
        self.calendar, self.end = calendar, calendar.at(calendar.days)
        self.left_out: list[LeftOut] = []
        self.notes: list[str] = []
        """What the owner should look at."""
        self.timed: list[Timed] = []
        self.occurrences = 0
        """Of the reminders that have a time."""
        self.intentions: list[dict[str, Any]] = []
        self._posts: list[dict[str, Any]] = []
        self._ids: set[str] = set()
        self._stems: Counter[str] = Counter()
        self._known: set[tuple[str, Trigger, str]] = set()

    def leave_out(self, where: str, what: str, why: object) -> None:
        self.left_out.append(LeftOut(where, one_line(what, 60), str(why)))

    def remind(
        self, where: str, action: str, trigger: Trigger, identity: str, does: str | None = None
    ) -> None:
        """Add a reminder that has a time, or else say why not.

        Only those with the same words, times and `identity` are one. For a job that is on a host
        already, `does` is its prompt or its command. Neither of these two is ever written.
        """
        known, shown = (action, trigger, identity), one_line(action) or "(no title)"
        times = sum(1 for _ in firings(trigger, self.end, most=MAX_EVENTS + 1))
        if not times:
            self.leave_out(where, shown, "It does not fall due in these days.")
        elif known in self._known:
            self.leave_out(where, shown, "It is the same as another.")
        elif self.occurrences + times > MAX_EVENTS:
            self.leave_out(where, shown, f"It would pass the limit of {MAX_EVENTS:,} occurrences.")
        else:
            self._known.add(known)
            self.occurrences += times
            existing = does is not None
            unique = self._add(shown, shown, **self._when(trigger), existing=existing or None)
            self.timed.append(Timed(unique, f"{shown} {does or ''}", trigger, existing))
            if len(" ".join(action.split())) > _LONGEST_ACTION:
                self.leave_out(where, f"The end of {shown}", "Its title is too long.")

    def watch(self, channel: str, cue: str, action: str) -> None:
        """Add a reminder for each time that a cue is posted."""
        if (known := (action, Trigger(cue=cue, channel=channel), "")) not in self._known:
            self._known.add(known)
            self._add(f"{channel} {cue}", action, cue=cue, channel=channel, rearm=True)

    def post(self, **keys: object) -> None:
        self._posts.append(keys)

    def _when(self, trigger: Trigger) -> dict[str, object]:
        keys = {"at": format_at(trigger), **recurrence_keys(trigger)}
        if keys["weekdays"]:
            keys["weekdays"] = format_weekdays(trigger.weekdays)
        if trigger.start > 0:
            keys["from"] = self.calendar.format(trigger.start)
        if trigger.until < self.end:
            keys["until"] = self.calendar.format(trigger.until)
        return keys

    def _add(self, name: str, action: str, **keys: object) -> str:
        stem = re.sub(r"\W+", "-", name.lower())[:_LONGEST_ID].strip("-") or "reminder"
        unique = stem
        while unique in self._ids:
            self._stems[stem] += 1
            unique = f"{stem}-{self._stems[stem] + 1}"
        self._ids.add(unique)
        self.intentions.append({"id": unique, "action": action, **keys})
        return unique

    def text(self) -> str:
        lines = [
            f"format: {FORMAT}",
            f"start: {self.calendar.start}",
            f"timezone: {self.calendar.timezone}",
            f"days: {self.calendar.days}",
            "on_time: 15m  # how late is still fine; a reminder may have its own",
        ]
        if channels := {post["channel"]: {"kind": "feed"} for post in self._posts}:
            lines.append(f"channels: {flow(channels)}")
        for key, entries in (("intentions", self.intentions), ("posts", self._posts)):
            if entries:
                lines += [f"{key}:", *(f"  - {flow(entry)}" for entry in entries)]
        return "\n".join([*lines, _HINTS, ""])
