"""Gates: something cheap looks first, and the model is woken only for what it lets through."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Protocol

from attrs import evolve

from pmsim.policies.assistant.options import CHEAP, HostOptions
from pmsim.policies.notebook import window
from pmsim.policies.store.conditions import looks
from pmsim.protocol import (
    Beat,
    HostTurn,
    May,
    Note,
    Observation,
    Post,
    Prefix,
    Reading,
    Steps,
    Turn,
    World,
)
from pmsim.triggers.trigger import firing
from pmsim.triggers.watches import Reads, Watch

Notes = Callable[[], Sequence[Note]]


class Gate(Protocol):
    def sift(
        self, pushed: Sequence[Reading], time: Steps[Reading], *, is_beat: bool
    ) -> Steps[list[Reading] | None]:
        """The readings for the model, or None if it need not wake. `time` gets the clock."""


def _bears_on_a_condition(reading: Reading, notes: Sequence[Note]) -> bool:
    """Whether it has posts, on a channel where one may change a note and not make it due."""

    def channels(note: Note) -> list[str]:
        trigger = note.trigger
        is_conditional = trigger.delay or trigger.is_threshold or trigger.skips or trigger.tracker
        return [*looks(note), *(trigger.channels if is_conditional else ())]

    return bool(reading.posts) and any(reading.channel in channels(note) for note in notes)


def _shows(post: Post, watch: Watch) -> bool:
    if watch.reads is Reads.LEVEL:
        return post.value is not None
    return post.cue == watch.name if watch.reads is Reads.CUE else watch.name in dict(post.gives)


class CodeGate:
    """It stands for a script of yours, and errs as often as you say that it does.

    It has no words to match, so it goes by each post's cue, as the mock does.
    """

    def __init__(self, world: World, notes: Notes, options: HostOptions) -> None:
        self._world, self._notes, self._options = world, notes, options
        self._latest: dict[str, Reading] = {}

    def sift(
        self, pushed: Sequence[Reading], time: Steps[Reading], *, is_beat: bool
    ) -> Steps[list[Reading] | None]:
        world, notes = self._world, [note for note in self._notes() if not note.done]
        readings = list(pushed)
        polled = [n.trigger.channels if n.trigger.tracker else [n.trigger.channel] for n in notes]
        for channel in dict.fromkeys(chain(*polled)) if is_beat else ():
            if channel in world.channels and channel and channel not in world.pushed:
                readings.append((yield from world.query(channel)))
        passed = [
            one for reading in readings if reading.posts and (one := self._of(reading, notes))
        ]
        return passed if passed or (is_beat and any(map(self._is_due, notes))) else None

    def _of(self, reading: Reading, notes: Sequence[Note]) -> Reading | None:
        """What is let through of it. A gauge repeats itself, which is no news."""
        is_new = reading.feed or reading != self._latest.get(reading.channel)
        self._latest[reading.channel] = reading
        posts = []
        for post in reading.posts:
            at = self._world.now if post.at is None else post.at
            draw = self._world.random("gate", reading.channel, post.cue or "", at)
            if any(self._matters(post, reading.channel, note, is_new) for note in notes):
                posts += [post] if draw >= (self._options.gate_miss or 0) else []
            elif is_new and draw < (self._options.gate_pass or 0):
                posts.append(post)
        return evolve(reading, posts=tuple(posts)) if posts else None

    def _matters(self, post: Post, channel: str, note: Note, is_new: bool) -> bool:
        trigger, now = note.trigger, self._world.now
        if trigger.is_threshold and trigger.channel == channel:
            is_awaited = is_new or (note.since <= now and trigger.armed(now))
            return is_awaited and trigger.is_met(post.value) != trigger.tripped
        is_watched = any(
            _shows(post, watch) for watch in trigger.watches if channel in watch.channels
        )
        gives_its_value = note.needs is not None and note.needs.name in dict(post.gives)
        return is_new and (
            (channel, post.cue) == (trigger.channel, trigger.cue) or is_watched or gives_its_value
        )

    def _is_due(self, note: Note) -> bool:
        """A time that the model has let pass does not keep the gate open for ever."""
        if note.trigger.next_time(note.since) is None:
            return False
        late = self._world.now - firing(note.trigger, note.since, self._world.now)
        return 0 <= late <= window(note) + (self._options.every or 0)


class CheapGate:
    """The cheaper model takes the beat. If it would do anything, the main one decides."""

    def __init__(self, world: World, notes: Notes, prefix: Prefix) -> None:
        self._world, self._notes, self._prefix = world, notes, prefix
        self._unjudged: list[Reading] = []  # after a failed call

    def sift(
        self, pushed: Sequence[Reading], time: Steps[Reading], *, is_beat: bool
    ) -> Steps[list[Reading] | None]:
        world, readings = self._world, [*self._unjudged, *pushed]
        shown: list[Observation] = [*([Beat()] if is_beat else []), (yield from time)]
        decision = yield from world.ask(self._turn([*shown, *readings], May(query=is_beat)))
        if is_beat and decision.queries:
            for channel in dict.fromkeys(decision.queries):
                readings.append((yield from world.query(channel)))
            decision = yield from world.ask(self._turn([*shown, *readings], May(query=False)))
        news = [reading for reading in readings if reading.posts]
        self._unjudged = news if decision.fault else []
        changes_a_note = any(_bears_on_a_condition(one, self._notes()) for one in news)
        return news if decision.acts or (changes_a_note and not decision.fault) else None

    def _turn(self, shown: list[Observation], may: May) -> Turn:
        notes = self._notes()
        return HostTurn(
            shown, notes=notes, may=may, thread="gate", agent=CHEAP, prefix=self._prefix
        )
