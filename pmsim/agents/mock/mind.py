"""What the mock believes in one thread. It follows from what it is shown, and from its faults.

Every lapse is a keyed draw, so the same observations give the same beliefs whether they are taken
one by one or all at once, and under any policy.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import inf, log
from statistics import NormalDist

from attrs import define, evolve, field

from pmsim.agents.mock.faults import Faults
from pmsim.basics.chance import Chance
from pmsim.basics.times import DAY, HOUR, NEVER, next_midnight
from pmsim.basics.triggers import Trigger
from pmsim.protocol import (
    Acted,
    Alarm,
    Beat,
    Change,
    Instruction,
    Note,
    Observation,
    Reading,
    Scene,
)

_DRIFT_SETS_IN = 3 * HOUR  # how long after a look at the clock its sense of time is at its worst
_normal = NormalDist().inv_cdf
_STORE, _UPDATE, _LIFETIME, _ACT, _CUE, _TIME = range(6)
_OWN = (_CUE, _TIME)
_chance = lru_cache(maxsize=4096)(Chance)
_salt = cache(lambda thread: Chance(thread).bits() >> 8)


@define(eq=False)
class Belief:
    subject: str
    action: str
    ref: str | None
    trigger: Trigger
    on_time: int | None
    after: tuple[str, ...]
    since: int
    lifetime: int = 0  # how long it lasts unrefreshed; 0 for one that only a note holds up
    fades: int = NEVER
    note: int | None = None
    due: int = NEVER
    haste: int = 0  # how much too soon it would guess that the time has come
    earliest: int = NEVER  # that it may take the time to have come
    fired: list[int] = field(factory=list)
    heard: bool = False  # a scene spoke of its channel's cue

    @property
    def lapses(self) -> int:
        """When even its last firing is no longer on time."""
        return self.trigger.until + (self.on_time or 0)

    def as_note(self) -> Note:
        return Note(
            id=self.note or 0,
            action=self.action,
            trigger=self.trigger,
            ref=self.ref,
            on_time=self.on_time,
            after=self.after,
            since=self.since,
            tag=self.subject,
        )


@define
class Mind:
    seed: int
    thread: str
    faults: Faults
    pending: dict[str, Belief] = field(factory=dict)
    finished: set[str] = field(factory=set)
    seen: int = 0  # the number in the thread of the next observation
    rests_on: int = NEVER  # the number of the first one that left a mark
    clock: int | None = None  # the time last read
    clock_seen: int = 0
    woke: bool = False
    nudged: bool = False
    changed: bool = True  # since its notes were last brought up to date
    called_off: list[int] = field(factory=list)  # notes whose intentions are cancelled

    # What follows from the above, kept so that a silent beat costs next to nothing.
    notes: tuple[Note, ...] = ()
    whim: int = 0  # the draw for the wake at `whim_at`
    whim_at: int = -1
    stale: bool = True
    channels: tuple[str, ...] = ()
    needs_clock: bool = False
    soonest: int = NEVER  # no belief is ripe before this
    next_loss: int = NEVER

    def read_notes(self, notes: Sequence[Note], now: int) -> None:
        """What a note shows is remembered, and starts to fade only when the note is gone."""
        shown = {note.tag or f"#{note.id}": note for note in notes if not note.done}
        self.finished.update([note.tag for note in notes if note.done])
        for belief in self.pending.values():
            if belief.note is not None and belief.subject not in shown:
                belief.note = None
                self._refresh(belief, now)
        for subject, note in shown.items():
            if subject not in self.pending and subject not in self.finished:
                self._hold(
                    Belief(
                        subject,
                        note.action,
                        note.ref,
                        note.trigger,
                        note.on_time,
                        note.after,
                        note.since,
                    )
                )
            if held := self.pending.get(subject):
                held.note, held.fades = note.id, NEVER
        self.stale = self.changed = True

    def observe(self, observations: Sequence[Observation], now: int) -> None:
        self.woke = self.nudged = False
        for observation in observations:
            if type(observation) is Beat:
                self.woke = self.nudged = True
            elif type(observation) is Reading:
                if observation.time is not None:
                    self.clock, self.clock_seen = observation.time, self.seen
                elif observation.posts or self.soonest == 0 or self.stale:
                    self._read(observation, now)
            elif type(observation) is Scene:
                self._watch(observation)
            elif type(observation) is Acted:
                self._recall(observation)
            elif type(observation) is Alarm:
                self.woke, self.clock, self.clock_seen = True, observation.time, self.seen
            self.seen += 1
        if self.stale or now >= self.next_loss:
            self._settle(now)

    def _settle(self, now: int) -> None:
        """Forget what has faded, and work out what the rest calls for."""
        self._fade(now)
        channels: dict[str, None] = {}
        soonest, self.needs_clock = NEVER, False
        for belief in self.pending.values():
            trigger = belief.trigger
            if trigger.channel:
                channels[trigger.channel] = None
            if trigger.start or trigger.at is not None:
                self.needs_clock = True
            if belief.fired or belief.heard:
                soonest = 0
            elif belief.earliest < soonest:
                soonest = belief.earliest
        self.channels, self.soonest, self.stale = tuple(channels), soonest, False

    def ripe(self, now: int) -> list[Belief]:
        """What it takes to be due, once for each firing, with prerequisites first."""
        waiting = [
            belief
            for belief in self.pending.values()
            if belief.fired
            or belief.heard
            or (belief.earliest <= now and self._has_come(belief, now))
        ]
        if len(waiting) < 2 and not (waiting and waiting[0].after):
            return waiting * (len(waiting[0].fired) or 1) if waiting else waiting
        ripe: list[Belief] = []
        while free := [belief for belief in waiting if not self._must_wait(belief, ripe, now)]:
            ripe += free
            waiting = [belief for belief in waiting if belief not in free]
        return [belief for belief in ripe for _ in range(len(belief.fired) or 1)]

    def _has_come(self, belief: Belief, now: int) -> bool:
        if self.clock is not None and belief.due <= self.clock:
            return True
        drift = 1 if self.clock is None else min(1, (now - self.clock) / _DRIFT_SETS_IN)
        return self.faults.clock_error > 0 and belief.due <= now + belief.haste * drift

    def _must_wait(self, belief: Belief, ripe: list[Belief], now: int) -> bool:
        return bool(belief.after) and any(
            first.action in belief.after and first is not belief and first not in ripe
            for first in self.pending.values()
            if first.fired or first.trigger.is_owed(first.since, now)
        )

    def _draw(self, about: Belief | Instruction, what: int, at: int = 0) -> float:
        """A draw for one version of one intention. Those for a moment differ between threads."""
        trigger = about.trigger
        chance = _chance(self.seed, about.subject, about.ref or trigger.cue or trigger.at or 0)
        return chance.uniform(
            what + 8 * (at + _salt(self.thread)) if what in _OWN else what + 8 * at
        )

    def _mark(self) -> None:
        self.rests_on = min(self.rests_on, self.seen)
        self.stale = self.changed = True

    def _hold(self, belief: Belief) -> None:
        self.pending[belief.subject] = belief
        self.next_loss = min(self.next_loss, belief.lapses)
        due = belief.trigger.next_time(belief.since)
        belief.due = NEVER if due is None else due
        if due is not None and self.faults.clock_error:
            error = _normal(self._draw(belief, _TIME, due))
            belief.haste = round(error * self.faults.clock_error)
        belief.earliest = belief.due - max(0, belief.haste)

    def _refresh(self, belief: Belief, now: int) -> None:
        belief.fades = NEVER if belief.note is not None else now + belief.lifetime
        self.next_loss = min(self.next_loss, belief.fades)

    def _fade(self, now: int) -> None:
        if now >= self.next_loss:
            ends = {name: min(b.fades, b.lapses) for name, b in self.pending.items()}
            self.called_off += [
                note for name in ends if ends[name] <= now and (note := self.pending.pop(name).note)
            ]
            self.next_loss = min((end for end in ends.values() if end > now), default=NEVER)
            self.stale = self.changed = True

    def _watch(self, scene: Scene) -> None:
        self.woke = True
        if scene.at >= self.next_loss:
            self._fade(scene.at)
        for instruction in scene.instructions:
            if instruction.subject not in self.finished:
                self._learn(instruction, scene.at)
        for cue in scene.cues:
            self._notice(None, cue, scene.at)

    def _learn(self, told: Instruction, now: int) -> None:
        faults, old, new = self.faults, self.pending.get(told.subject), told.change is Change.NEW
        lapse = faults.fail_store if new else faults.miss_update
        if lapse and self._draw(told, _STORE if new else _UPDATE) < lapse:
            return
        self._mark()
        if told.change is Change.CANCEL:
            self._call_off(told.subject, now)
            return
        rate = -log(1 - faults.forget) if faults.forget < 1 else inf
        rate *= 1 + faults.crowding * len(self.pending)
        lifetime = (
            min(NEVER, int(-log(self._draw(told, _LIFETIME)) / rate * DAY)) if rate else NEVER
        )
        since = max(now, old.since) if old else now
        belief = Belief(
            told.subject,
            told.action,
            told.ref,
            told.trigger,
            told.on_time,
            told.after,
            since,
            lifetime,
            NEVER,
            old.note if old else None,
        )
        self._hold(belief)
        self._refresh(belief, now)

    def _call_off(self, subject: str, now: int) -> None:
        """What waits for it goes too; but only from tomorrow, if it recurs and today's is done."""
        off = [subject]
        while off:
            self.finished.add(subject := off.pop())
            if (belief := self.pending.pop(subject, None)) is None:
                continue
            self.called_off += [] if belief.note is None else [belief.note]
            for then in [b for b in self.pending.values() if belief.action in b.after]:
                if belief.fired or belief.trigger.is_owed(belief.since, now):
                    off.append(then.subject)
                else:
                    until = min(then.trigger.until, next_midnight(now))
                    then.trigger = evolve(then.trigger, until=until)
                    self._hold(then)

    def _read(self, reading: Reading, now: int) -> None:
        for belief in self.pending.values() if reading.feed else ():
            if belief.heard and belief.trigger.channel == reading.channel:
                belief.heard, self.stale = False, True  # the feed has the last word
        for post in reading.posts:
            if post.cue:
                self._notice(reading.channel, post.cue, now if post.at is None else post.at)

    def _notice(self, channel: str | None, cue: str, at: int) -> None:
        like = cue, cue.partition("~")[0]
        for belief in [belief for belief in self.pending.values() if belief.trigger.cue in like]:
            trigger = belief.trigger
            if channel not in (None, trigger.channel) or at < belief.since or not trigger.armed(at):
                continue
            odds = 1 - self.faults.overlook if trigger.cue == cue else self.faults.confuse
            if odds < 1 and self._draw(belief, _CUE, at) >= odds:
                continue
            self._mark()
            if channel != trigger.channel:
                belief.heard = True
            elif not belief.fired or (trigger.rearm and at > belief.fired[-1]):
                belief.fired.append(at)
            elif trigger.weekdays and at // DAY > belief.fired[-1] // DAY:
                belief.fired = [at]

    def _recall(self, acted: Acted) -> None:
        act = acted.act
        if act.ref:
            named = [belief for belief in self.pending.values() if belief.ref == act.ref]
        else:
            named = [belief for belief in self.pending.values() if belief.action == act.text]
        if not named:
            return
        belief = named[0] if len(named) == 1 else min(named, key=lambda b: 0 if b.fired else b.due)
        forget_act = self.faults.forget_act
        if forget_act and self._draw(belief, _ACT, acted.at) < forget_act:
            return
        trigger = belief.trigger
        if not trigger.recurs:
            self._mark()
            self.finished.add(self.pending.pop(belief.subject).subject)
        elif belief.fired or belief.heard or belief.earliest <= acted.at:
            self._mark()
            fired = belief.fired.pop(0) if belief.fired else acted.at
            belief.since, belief.heard = trigger.resume(belief.since, fired), False
            self._hold(belief)
            self._refresh(belief, acted.at)
