"""Typed stores: code keeps the notes and does the looking; the agent only reads and judges."""

from collections.abc import Callable, Iterable, Sequence
from math import sqrt
from typing import Annotated

from pmsim.basics.options import Amount, Between, Interval
from pmsim.basics.times import DAY, MINUTE, NEVER
from pmsim.policies.notebook import Notebook
from pmsim.policies.reactive import SkipIdle
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import (
    CLOCK,
    Act,
    Alarm,
    Edit,
    May,
    Note,
    Observation,
    Reading,
    Role,
    Steps,
    Turn,
    Wake,
    World,
)

_EDIT, _JUDGE = May(query=False, act=False, edit=True), May(query=False)
_USUAL_WINDOW = 15 * MINUTE  # for a note that gives none


class _Desk:
    """The notes of one run, and what has been seen and not yet judged."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.book = Notebook()
        self._latest: dict[str, Reading] = {}  # an empty reading does not erase an earlier one
        self._unjudged: list[Observation] = []
        self._blocked: list[Act] = []
        self._declined: set[tuple[int, int | None]] = set()

    def take_notes(self, wake: Wake) -> Steps[None]:
        now = self._world.now
        edits = [Edit(note.id) for note in self.book.notes if note.trigger.until <= now]
        if wake.scenes:
            turn = Turn(wake.scenes, (), self.book.notes, _EDIT, thread="editor", role=Role.EDIT)
            edits += (yield from self._world.ask(turn)).edits
        if edits:
            self.book.apply(edits, now)
            changed = {edit.id for edit in edits}
            self._blocked = [act for act in self._blocked if act.note not in changed]

    def watched(self) -> dict[str, list[Note]]:
        """The channels that a note needs now, with those notes."""
        found: dict[str, list[Note]] = {}
        now = self._world.now
        for note in self.book.notes:
            channel = note.trigger.channel
            if channel and channel in self._world.channels and _is_armed(note, now):
                found.setdefault(channel, []).append(note)
        return found

    def review(self, wake: Wake, channels: Iterable[str]) -> Steps[None]:
        """Read the channels; have the agent judge the notes that may be due; act."""
        world = self._world
        told_time = [seen for seen in wake.observations if isinstance(seen, Alarm | Reading)]
        self._unjudged += wake.scenes
        for channel in channels:
            reading = yield from world.query(channel)
            if channel == CLOCK:
                told_time.append(reading)
            elif reading.posts and (reading.feed or reading != self._latest.get(channel)):
                self._latest[channel] = reading
                self._unjudged.append(reading)
        news, self._unjudged = self._unjudged, []
        timed = [note for note in self.book.notes if told_time and self.has_come(note)]
        notes = timed + self._cued(news)
        if notes:
            turn = Turn([*news, *told_time], (), notes, _JUDGE, thread="judge", role=Role.JUDGE)
            decision = yield from world.ask(turn)
            if decision.fault:  # the readings cannot be had again, so they get another chance
                self._unjudged = [seen for seen in news if seen in self._latest.values()]
                return
            self._declined |= {
                (note.id, due)
                for note in timed
                if (due := note.trigger.next_time(note.since) or 0) + (note.on_time or 0)
                <= world.now
                and not note.trigger.recurs
            }
            self._blocked += self._with_shared_cues(decision.acts, notes)
        self._release()

    def has_come(self, note: Note) -> bool:
        due = note.trigger.next_time(note.since)
        return due is not None and due <= self._world.now and (note.id, due) not in self._declined

    def _cued(self, news: list[Observation]) -> list[Note]:
        if not news:
            return []
        now = self._world.now
        newest: dict[str | None, int] = {}
        for seen in news:
            if isinstance(seen, Reading):
                newest[seen.channel] = now if seen.posts[-1].at is None else seen.posts[-1].at
            else:
                newest[None] = now
        return [
            note
            for note in self.book.notes
            if note.trigger.cue and _is_armed(note, now)
            if newest.get(note.trigger.channel, -1) >= max(note.since, note.trigger.start)
        ]

    def _with_shared_cues(self, acts: Sequence[Act], notes: list[Note]) -> list[Act]:
        """A cue that fires one note fires all that have the very same cue."""
        picked = [note for act in acts if (note := self.book.find(act))]
        cues = {(note.trigger.channel, note.trigger.cue) for note in picked if note.trigger.cue}
        others = [
            n for n in notes if n not in picked and (n.trigger.channel, n.trigger.cue) in cues
        ]
        handles = {item.text: item.handle for item in self._world.menu} if others else {}
        return [*acts, *(Act(n.ref, handles.get(n.action), n.action, n.id) for n in others)]

    def _release(self) -> None:
        """Carry out each act as soon as no pending note must come before it."""
        while self._blocked and (free := [a for a in self._blocked if not self._must_wait(a)]):
            for act in free:
                self._blocked.remove(act)
                self._world.act(act)
                self.book.mark_done(act, self._world.now)
        self._blocked = list(dict.fromkeys(self._blocked))

    def _must_wait(self, act: Act) -> bool:
        note = self.book.find(act)
        return note is not None and any(
            other.action in note.after and other is not note and not other.trigger.recurs
            for other in self.book.notes
        )


def _is_armed(note: Note, now: int) -> bool:
    return note.since <= now and note.trigger.armed(now)


class Store(Scheduled):
    """Code owns typed notes, polls their channels and reads the clock; the agent edits and judges."""

    skip_idle: SkipIdle = False

    def run(self, world: World) -> Steps[None]:
        beats, desk = Beats(world, self), _Desk(world)
        while True:
            wake = yield from beats.wait(idle=self.skip_idle and not desk.book.notes)
            yield from desk.take_notes(wake)
            timed = any(note.trigger.at is not None for note in desk.book.notes)
            visible = any(seen.kind == "reading" for seen in wake.observations)
            yield from desk.review(wake, [CLOCK] * (timed and not visible) + list(desk.watched()))


class Adaptive(Scheduled):
    """`store`, with alarms for deadlines, and each channel polled only as its notes require."""

    every: Annotated[Interval | None, "Shortest time between polls of one channel"] = MINUTE
    worth: Annotated[
        float, Between(0.001), "Query cost that one note justifies in each of its windows"
    ] = 2
    budget: Annotated[Amount | None, "Most query cost a day; none for no limit"] = None

    def run(self, world: World) -> Steps[None]:
        beats, desk = Beats(world, self, running=False), _Desk(world)
        alarms: dict[int, Callable[[], None]] = {}
        polled: dict[str, int] = {}
        spent: dict[int, float] = {}
        while True:
            wake = yield from beats.wait()
            yield from desk.take_notes(wake)
            now, gaps = world.now, self._gaps(world, desk.watched())
            beats.pace(min(gaps.values(), default=None))
            # A deadline that had passed when it was told gets no alarm, so the clock is read.
            channels = [CLOCK] * (not wake.alarm and any(map(desk.has_come, desk.book.notes)))
            for channel, gap in gaps.items():
                total = spent.get(now // DAY, 0) + world.channels[channel]
                overdue = polled.setdefault(channel, now) + gap < (beats.due or NEVER)
                if overdue and (self.budget is None or total <= self.budget):
                    channels.append(channel)
                    polled[channel], spent[now // DAY] = now, total
            yield from desk.review(wake, channels)
            gaps = self._gaps(world, desk.watched())
            beats.pace(min(gaps.values(), default=None))
            polled = {channel: at for channel, at in polled.items() if channel in gaps}
            wanted = _alarm_times(desk.book.notes, now)
            for at in alarms.keys() - wanted:
                alarms.pop(at)()
            alarms |= {at: world.alarm(at) for at in sorted(wanted - alarms.keys())}

    def _gaps(self, world: World, watched: dict[str, list[Note]]) -> dict[str, int]:
        """Seconds between polls: the tightest window, stretched for a dear channel or a budget."""
        gaps = {}
        for channel, notes in watched.items():
            window = min(_USUAL_WINDOW if note.on_time is None else note.on_time for note in notes)
            dearness = world.channels[channel] / (self.worth * len(notes))
            gaps[channel] = max(window * max(1, sqrt(dearness)), self.every or 1, self.jitter + 1)
        awake = self.active[1] - self.active[0] if self.active else DAY
        daily = sum(world.channels[channel] * awake / gap for channel, gap in gaps.items())
        stretch = max(1, daily / self.budget) if self.budget else 1
        return {channel: min(int(gap * stretch), DAY) for channel, gap in gaps.items()}


def _alarm_times(notes: Sequence[Note], now: int) -> set[int]:
    """Each deadline, and each moment at which a channel that is not watched may need to be."""
    times = set()
    for note in notes:
        trigger = note.trigger
        if trigger.channel and not _is_armed(note, now):
            begins = max(note.since, trigger.start)
            times.add(begins if begins > now else (now // DAY + 1) * DAY)
        elif (due := trigger.next_time(max(note.since, now + 1))) is not None and due > now:
            times.add(due)
    return times
