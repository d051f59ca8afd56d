"""The scheduler: a note that has a time, and waits for nothing else, is a cron job."""

from collections import Counter
from collections.abc import Callable

from pmsim.clock.timers import Timers
from pmsim.clock.times import NEVER
from pmsim.policies.assistant.options import HostOptions
from pmsim.policies.notebook import Notebook
from pmsim.policies.store.conditions import plain
from pmsim.policies.store.held_acts import ask_judge
from pmsim.protocol import Act, Acted, Alarm, Note, Steps, World
from pmsim.triggers import standing
from pmsim.triggers.trigger import firing


class Jobs:
    def __init__(self, world: World, book: Notebook, options: HostOptions) -> None:
        self._world, self._book, self._options = world, book, options
        self._edited, self._timers = book.follow(), Timers[int]()
        self._failures: Counter[int] = Counter()
        self.made_in_chat: set[int] = set()
        """The notes whose jobs the assistant has made anew. It can make none without a model."""
        self._alarm = NEVER
        self._take_back: Callable[[], None] = lambda: None

    def owns(self, note: Note) -> bool:
        if note.trigger.at is None or note.trigger.watches or note.after or note.needs:
            return False
        return self._options.cron or self._is_existing(note)

    def _is_existing(self, note: Note) -> bool:
        return note.ref in self._world.existing or note.action in self._world.existing

    def count(self) -> int:
        return sum(map(self.owns, self._book.notes))

    def is_ahead(self, note: Note) -> bool:
        """Whether it is a job whose time has not come. Nothing that is said uses that one up."""
        return self.owns(note) and _next_run(note) > self._world.now

    def set_alarm(self) -> None:
        self._take_in_edits()
        if self._timers.first != self._alarm:
            self._take_back()
            self._alarm = self._timers.first
            if self._alarm < NEVER:
                self._take_back = self._world.alarm(self._alarm)

    def run(self) -> Steps[list[Acted]]:
        """Run those that are due, each once. Returns what they have sent."""
        self._take_in_edits()
        sent = []
        if self._timers.first <= self._world.now:
            self._alarm = NEVER
            for number in sorted(self._timers.take(self._world.now)):
                if note := self._book.by_number.get(number):
                    sent += yield from self._run(note)
        return sent

    def _run(self, note: Note) -> Steps[list[Acted]]:
        world, now = self._world, self._world.now
        if standing.is_off(note.trigger, firing(note.trigger, note.since, now)):
            self._book.call_off(note, now)
            return []
        acts = [Act(ref=note.ref, text=note.action, note=note.id)]
        if (
            not self._options.cron_command
            or self._is_existing(note)
            or note.id in self.made_in_chat
        ):
            host = self._options.profile
            time = Alarm(now, calendar=world.calendar)
            decision = yield from ask_judge(world, [time], [plain(note)], host.job)
            if decision.fault and self._failures[note.id] < len(host.retries):
                self._timers.set(note.id, world.now + host.retries[self._failures[note.id]])
                self._failures[note.id] += 1
                return []
            acts = list(decision.acts)
        self._book.mark_done(Act(note=note.id), now)
        return [world.act(act) for act in acts]

    def _take_in_edits(self) -> None:
        for number in self._edited:
            note = self._book.by_number.get(number)
            self._timers.set(number, _next_run(note) if note and self.owns(note) else NEVER)
            del self._failures[number]
        self._edited.clear()


def _next_run(note: Note) -> int:
    due = note.trigger.next_time(note.since)
    return NEVER if due is None else due
