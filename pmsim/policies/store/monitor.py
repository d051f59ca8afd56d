"""What `store` and `adaptive` share: typed notes, and the news that may make them due."""

from collections import deque
from collections.abc import Iterable, Sequence

from pmsim.policies.notebook import Notebook
from pmsim.policies.store.agenda import Agenda, Watch
from pmsim.policies.store.conditions import Conditions, News, looks, plain, time_of
from pmsim.policies.store.held_acts import Held, HeldActs, ask_judge
from pmsim.policies.store.lookout import Lookout
from pmsim.policies.store.rationer import QueryRationer
from pmsim.protocol import (
    CLOCK,
    Act,
    Alarm,
    Edit,
    Fault,
    May,
    Note,
    Reading,
    Role,
    Scene,
    Steps,
    Turn,
    Wake,
    World,
)
from pmsim.triggers import standing
from pmsim.util.durations import MINUTE

_AWAITING_A_VALUE = Watch(notes=1, tightest=5 * MINUTE)
_EDIT = May(query=False, act=False, edit=True)


def times_told(wake: Wake) -> list[Alarm | Reading]:
    """Its alarm, and its reading of a visible clock."""
    seen = [one for one in wake.observations if isinstance(one, Alarm | Reading)]
    return [one for one in seen if one.time is not None]


class NoteMonitor:
    """The notes of one run, and what has been seen and not yet judged."""

    def __init__(self, world: World, rationer: QueryRationer, give_up: int | None = None) -> None:
        self._world, self._rationer = world, rationer
        self._pushed = world.pushed
        self.book = Notebook()
        self._agenda = Agenda(self.book, give_up)
        self._conditions = Conditions(self.book, self._agenda.conditional)
        self._held = HeldActs(world, self.book, self._conditions)
        self._lookout = Lookout(world, self.book, self._agenda.tracked, self._conditions.seen)
        self._hinted: list[str] = []  # channels of notes that have just had a sighting
        self._read: set[str] = set()  # at this wake
        self._overdue = False  # a delay had already run out when its cue was noticed
        self._woke = 0
        self._latest: dict[str, Reading] = {}  # an empty reading does not erase an earlier one
        self._unjudged: list[News] = []
        self._unnoted: deque[tuple[int, Sequence[Scene]]] = deque()  # with when they woke it
        self._next_credit = 0

    def take_notes(self, wake: Wake) -> Steps[None]:
        """Drop the notes that have run out, and have the agent turn scenes into edits."""
        now = self._woke = self._world.now
        edits = [Edit(number) for number in sorted(self._agenda_now().run_out)]
        if wake.scenes:
            self._unnoted.append((now, wake.scenes))
        while self._unnoted and self._has_tokens():
            told, scenes = self._unnoted[0]
            notes = self.book.with_done
            turn = Turn(scenes, notes=notes, may=_EDIT, thread="editor", role=Role.EDIT)
            decision = yield from self._world.ask(turn)
            if decision.fault is not Fault.NO_TOKENS:
                self._unnoted.popleft()
                self._edit_notes([*edits, *decision.edits], told)
                edits = []
        self._edit_notes(edits, now)

    def _edit_notes(self, edits: list[Edit], told: int) -> None:
        if edits:
            self._held.edit_notes(edits, told)

    def _has_tokens(self) -> bool:
        """If not, it sets an alarm for the next credit, to come back to what is unread."""
        if (left := self._world.tokens_left) is None or left > 0:
            return True
        if self._next_credit <= self._world.now:
            self._next_credit = self._world.calendar.next_midnight(self._world.now)
            self._world.alarm(self._next_credit)
        return False

    def watched(self) -> dict[str, Watch]:
        """The channels that a note needs now."""
        watches, channels = self._agenda_now().watches(self._held.waiting()), self._world.channels
        if self._held.held:
            watches = watches | dict.fromkeys(self._held.looks(), _AWAITING_A_VALUE)
        polled = [name for name in watches if name in channels and name not in self._pushed]
        return {name: watches[name] for name in polled}

    def has_times(self) -> bool:
        """Whether any note has a time, come or not."""
        return bool(self._agenda_now().timed)

    def reserve(self, *, with_clock: bool) -> float:
        """What the looks before today's acts will cost, and with the clock, a reading for each."""
        if not self._rationer.is_limited:
            return 0
        agenda, costs = self._agenda_now(), self._world.channels
        midnight, total = self._world.calendar.next_midnight(self._world.now), 0.0
        for note in self._notes(agenda.timed | agenda.conditional.keys()):
            due = note.trigger.next_time(note.since)
            is_over = due is not None and due <= self._world.now and note.id not in agenda.due
            if (due or note.trigger.start) < midnight and not is_over:
                total += sum(
                    costs.get(name, 0) for name in looks(note) if name != note.trigger.channel
                )
                total += costs[CLOCK] if with_clock and due is not None else 0
        return total

    def timed_out(self) -> list[Note]:
        """The notes whose time has come."""
        return self._notes(self._agenda_now().due - self._held.waiting())

    def review(self, wake: Wake, channels: Sequence[str]) -> Steps[None]:
        """Read the channels; have the agent judge the notes that may be due; act.

        If a post on another channel would have to be dealt with before an act, that channel is read
        too, provided that the rationer allows it.
        """
        told_time = times_told(wake)
        self._unjudged += wake.scenes
        self._conditions.remember(wake.scenes)
        self._read = set(self._pushed)
        for reading in wake.pushed:
            self._take_in(reading)
        judged = yield from self._judge(channels, told_time)
        while judged and (self._held.held or self._overdue or self._hinted):
            more = [CLOCK] if self._overdue and self._rationer.pay(CLOCK) else []
            first = dict.fromkeys([*self._read_first(), *self._hinted])
            self._overdue, self._hinted = False, []
            more += self._afford(first, tried=channels)
            if not more:
                yield from self._held.release(self._read)
                if not (more := self._afford(self._held.looks(), tried=channels)):
                    return
            channels = [*channels, *more]
            judged = yield from self._judge(more, [])

    def _afford(self, wanted: Iterable[str], tried: Sequence[str]) -> list[str]:
        unread = [name for name in wanted if name not in tried and name not in self._pushed]
        return list(filter(self._rationer.pay, unread))

    def _judge(self, channels: Sequence[str], told_time: list[Alarm | Reading]) -> Steps[bool]:
        """Read, and hold the acts that the agent finds due. False if its call failed."""
        for channel in channels:
            reading = yield from self._world.query(channel)
            if reading.refused:
                continue
            self._read.add(channel)
            if channel == CLOCK:
                told_time.append(reading)
            elif reading.posts:
                self._take_in(reading)
        if self._has_tokens() and (yield from self._judge_news(told_time)):
            return True
        self._has_tokens()  # the last of them may just have gone
        return False

    def _judge_news(self, told_time: list[Alarm | Reading]) -> Steps[bool]:
        if self._agenda_now().tracked and not (yield from self._track()):
            return False
        news, self._unjudged = self._unjudged, []
        if news and self._agenda_now().conditional:
            pieces = self._conditions.one_by_one(news, self._world.now)
            for index, piece in enumerate(pieces):
                if not (yield from self._ask([piece], [])):
                    self._unjudged = pieces[index:]  # or an act would go ahead without its look
                    return False
            news = [] if pieces else news
        if judged := (yield from self._ask(news, told_time)):
            self._overdue = self._overdue and not told_time
        elif not self._has_tokens():
            self._unjudged = news
        else:  # the readings cannot be had again, so they get another chance
            self._unjudged = [seen for seen in news if seen in self._latest.values()]
        return judged

    def _track(self) -> Steps[bool]:
        """Feed the trackers. A sighting may make a note due, or call for a look at its channels."""
        is_done = yield from self._lookout.catch_up()
        for note in self._notes(self._lookout.advanced):
            self._overdue |= note.id in self._agenda_now().due
            self._hinted += [name for name in note.trigger.channels if name in self._world.channels]
        self._lookout.advanced.clear()
        return is_done

    def _take_in(self, reading: Reading) -> None:
        is_new = reading.feed or reading != self._latest.get(reading.channel)
        if is_new:
            self._latest[reading.channel] = reading
            self._conditions.remember([reading])
        now = self._world.now
        unweighed = self._agenda_now().conditional and self._conditions.weigh(reading, now)
        if is_new or unweighed:
            self._unjudged.append(reading)

    def _ask(self, news: list[News], told_time: list[Alarm | Reading]) -> Steps[bool]:
        """Put to the agent the notes that these may fire or call off. False if its call failed."""
        now = self._world.now
        timed = self.timed_out() if told_time else []
        fired = {note.id: now for note in timed} | self._cued(news)
        asked = self._conditions.questions(news, now) if news and self._agenda.conditional else {}
        if not (fired or asked):
            return True
        notes = self._notes(fired)
        decision = yield from ask_judge(
            self._world, [*news, *told_time], [*map(plain, notes), *asked]
        )
        if decision.fault:
            return False
        self._stop_asking(timed)
        acts = decision.acts
        if asked:
            acts = self._conditions.take_answers(acts, asked, time_of(news[-1], now))
        for act in self._with_shared_cues(acts, notes):
            note = self.book.find(act)
            at = fired.get(note.id if note else 0, self._woke)
            if note and note.trigger.tracker:
                dues = standing.firings_between(note.trigger, note.since, now)
                self._held.held += [Held(act, due) for due in dues]
            elif not (note and note.trigger.cue and note.trigger.delay):
                self._held.held.append(Held(act, at))
            elif note.id in fired:
                came = at if note.trigger.channel else time_of(news[-1], now)
                self.book.start_delay(note, came)
                self._overdue |= came + note.trigger.delay <= self._world.now
        return True

    def _read_first(self) -> list[str]:
        """The channels on which a recurring prerequisite of a held act may have fallen due."""
        wanted = self._held.prerequisite_channels()
        return [channel for channel in self.watched() if channel in wanted] if wanted else []

    def _notes(self, numbers: Iterable[int]) -> list[Note]:
        return [self.book.by_number[number] for number in sorted(numbers)]

    def _agenda_now(self) -> Agenda:
        self._agenda.advance(self._world.now)
        return self._agenda

    def _stop_asking(self, timed: list[Note]) -> None:
        """A one-off deadline is put to the agent once more after its window, and then no more."""
        for note in timed:
            closes = (note.trigger.next_time(note.since) or 0) + (note.on_time or 0)
            if not note.trigger.recurs and closes <= self._world.now:
                self._agenda.decline(note)

    def _cued(self, news: list[News]) -> dict[int, int]:
        """The numbers of the notes that the news may fire, with the time of the latest of it."""
        if not news:
            return {}
        newest: dict[str | None, int] = {}
        for seen in news:
            if isinstance(seen, Reading):
                at = seen.posts[-1].at
                newest[seen.channel] = self._world.now if at is None else at
            else:
                newest[None] = self._woke
        armed, waiting = self._agenda_now().armed, self._held.waiting()
        fired = {
            number: at
            for channel, at in newest.items()
            for number, note in armed[channel].items()
            if note.trigger.cue and number not in waiting
            if at >= note.since and at >= note.trigger.start
        }
        for number, note in self._agenda.conditional.items():
            trigger = note.trigger
            if trigger.is_threshold and trigger.channel and trigger.channel in newest:
                fired.pop(number, None)  # a value may have stood since before the note
                if number in armed[trigger.channel] and not (trigger.tripped or number in waiting):
                    post, now = self._latest[trigger.channel].posts[-1], self._world.now
                    at = standing.crossed(trigger, post.value, post.at or 0, note.since, now)
                    fired[number] = now if at is None else at  # the judge has the last word
        return fired

    def _with_shared_cues(self, acts: Sequence[Act], notes: list[Note]) -> list[Act]:
        """A cue that fires one note fires all that have the very same cue."""
        picked = {note.id: note for act in acts if (note := self.book.find(act))}
        cues = {(n.trigger.channel, n.trigger.cue) for n in picked.values() if n.trigger.cue}
        if not cues:
            return list(acts)
        others = [
            n for n in notes if (n.trigger.channel, n.trigger.cue) in cues and n.id not in picked
        ]
        handles = {item.text: item.handle for item in self._world.menu} if others else {}
        shared = [
            Act(ref=n.ref, handle=handles.get(n.action), text=n.action, note=n.id) for n in others
        ]
        return [*acts, *shared]
