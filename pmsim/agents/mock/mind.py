"""What the mock believes in one thread. It follows from what it is shown, and from its lapses."""

from collections.abc import Collection, Sequence

from attrs import evolve

from pmsim.agents.mock import conditions, writing
from pmsim.agents.mock.beliefs import Belief, Beliefs, Hunch, in_order
from pmsim.agents.mock.lapses import Lapses
from pmsim.agents.mock.updates import carry_over, with_standing
from pmsim.agents.mock.wake_summary import WakeSummary
from pmsim.clock.times import NEVER
from pmsim.protocol import (
    Acted,
    Alarm,
    Beat,
    Change,
    Echo,
    Hint,
    Instruction,
    Note,
    Observation,
    Reading,
    Scene,
    Text,
)
from pmsim.triggers import standing
from pmsim.triggers.trigger import firing
from pmsim.util.durations import HOUR

_DRIFT_SETS_IN = 3 * HOUR  # how long after a look at the clock its sense of time is at its worst


class Mind:
    def __init__(self, lapses: Lapses) -> None:
        self.lapses = lapses
        self.pending = Beliefs()
        self.woke = self.at_beat = self.at_scene = False  # by what it has just observed
        self.glance = WakeSummary()  # it is kept up only for hunches
        self.keeps_notes = False
        self.unread = 0  # texts that it was shown and cannot read, since it last said so
        self.acts = True  # an editor does not, and leaves it to a judge to see conditions come true
        self.learns = True  # nor does a judge take in conditions, which its notes leave out
        self.start_over(notes=(), seen=0)

    def start_over(self, notes: tuple[Note, ...], seen: int) -> None:
        """Forget all but what the notes show. The next observation has the number `seen`."""
        self.notes = notes  # as it last read them
        self.seen = seen
        self.rests_on = NEVER  # the number of the first observation that left a mark
        self.clock: int | None = None  # the time last read
        self.clock_seen = 0  # the number of the observation that gave it
        self.changed = True  # since its notes were last brought up to date
        self.given: dict[str, tuple[int, str]] = {}  # each value by name, with when it was given
        self.noted_until = 0  # how many observations were history when it started over
        self.reached = 0  # the time of the last scene or act
        self.called_off: list[int] = []  # notes whose intentions are cancelled or have run out
        self.finished = {note.tag for note in notes if note.done}
        self.closed = {note.action for note in notes if note.done}  # done or cancelled, in words

        held, beliefs = self.pending.by_subject, []
        for subject, note in _by_subject(notes).items():
            if subject not in self.finished:
                belief = held.get(subject)
                if belief is None or not belief.is_just(note):
                    belief = Belief.from_note(subject, note)
                    self._work_out_times(belief)
                beliefs.append(belief)
        self.pending.replace_all(beliefs)

    @property
    def is_rereading(self) -> bool:
        """Whether the observation in hand is one that its notes have already taken in."""
        return self.seen < self.noted_until

    def hold(self, belief: Belief) -> None:
        """Take up a belief, in place of any other about its subject."""
        self._work_out_times(belief)
        self.pending.add(belief)

    def read_notes(self, notes: Sequence[Note], now: int) -> None:
        """What a note shows is remembered, and starts to fade only when the note is gone."""
        shown, held = _by_subject(notes), self.pending.by_subject
        self.finished.update([note.tag for note in notes if note.done])
        for belief in held.values():
            if belief.note is not None and belief.subject not in shown:
                belief.note, belief.fades = None, now + belief.lifetime
                self.pending.update(belief)
        for subject, note in shown.items():
            if subject not in held:
                if subject not in self.finished:
                    self.hold(Belief.from_note(subject, note))
            elif (belief := held[subject]).note != note.id:
                belief.note, belief.fades = note.id, NEVER
                self.pending.update(belief)
        self.changed = True

    def observe(self, observations: Sequence[Observation], now: int) -> None:
        self.woke = self.at_beat = self.at_scene = False
        for observation in observations:
            if type(observation) is Beat or type(observation) is Hint:
                self.woke = self.at_beat = True
            elif type(observation) is Reading:
                if observation.time is not None:
                    self.clock, self.clock_seen = observation.time, self.seen
                elif observation.posts or self.pending.maybe_due:
                    self._read(observation, now)
            elif type(observation) is Scene:
                self._watch(observation)
            elif type(observation) is Acted:
                self._recall(observation)
            elif type(observation) is Alarm:
                self.woke, self.clock, self.clock_seen = True, observation.time, self.seen
            elif type(observation) is Text and type(observation.words) is writing.Written:
                writing.read(self, observation.words)
            elif type(observation) is not Echo:
                self.unread += 1
            self.seen += 1
        if now >= self.pending.losses.first:
            self._fade(now)

    def ripe(self, now: int) -> list[Belief]:
        """What it takes to be due, once for each firing, with prerequisites first."""
        waiting = [
            belief
            for belief in self.pending.candidates(now)
            if belief.fired or belief.heard or self._has_come(belief, now)
        ]
        if not waiting:
            return []
        if skipped := [one for one in waiting if one.trigger.skips and one.is_off(now)]:
            conditions.let_off(self, in_order(skipped)[0], now)
            return self.ripe(now)
        if len(waiting) > 1 or waiting[0].after:
            waiting = self._unblocked(in_order(waiting), now)
        return [belief for belief in waiting for _ in range(len(belief.fired) or 1)]

    def felt_time(self, belief: Belief, now: int) -> float:
        """What it takes the time to be, when it thinks of this belief."""
        drift = 1 if self.clock is None else min(1, (now - self.clock) / _DRIFT_SETS_IN)
        return now + belief.haste * drift

    def settle(self, belief: Belief, at: int) -> None:
        """Take a firing as dealt with."""
        if not belief.trigger.recurs:
            self.mark()
            self.pending.remove(belief.subject)
            self.finished.add(belief.subject)
            self.closed.add(belief.action)
        elif belief.fired or belief.heard or belief.earliest <= at:
            self.mark()
            fired = belief.fired.pop(0) if belief.fired else at
            belief.trigger = standing.after_firing(
                belief.trigger, firing(belief.trigger, belief.since, fired)
            )
            belief.since, belief.heard = belief.trigger.resume(belief.since, fired), False
            belief.refresh(at)
            self._work_out_times(belief)
            self.pending.update(belief)

    def _unblocked(self, waiting: list[Belief], now: int) -> list[Belief]:
        """Those that need not wait for a prerequisite, each after its own."""
        ripe: dict[Belief, None] = {}  # as a set that keeps its order
        while free := [b for b in waiting if not (b.after and self._must_wait(b, ripe, now))]:
            ripe |= dict.fromkeys(free)
            waiting = [belief for belief in waiting if belief not in ripe]
        return list(ripe)

    def _has_come(self, belief: Belief, now: int) -> bool:
        if now < belief.earliest:
            return False
        if self.clock is not None and belief.due <= self.clock:
            return True
        return self.lapses.guesses_time and belief.due <= self.felt_time(belief, now)

    def _must_wait(self, belief: Belief, ripe: Collection[Belief], now: int) -> bool:
        return any(
            first.fired or first.trigger.is_owed(first.since, now)
            for action in belief.after
            for first in self.pending.by_action.get(action, ())
            if first is not belief and first not in ripe
        )

    def _work_out_times(self, belief: Belief) -> None:
        due = belief.trigger.next_time(belief.since)
        if due is None:
            belief.due = belief.earliest = NEVER
        else:
            belief.due, belief.haste = due, self.lapses.haste(belief, due)
            belief.earliest = due - max(0, belief.haste)

    def mark(self) -> None:
        """Record that its beliefs now rest on the observation in hand."""
        if self.seen < self.rests_on:
            self.rests_on = self.seen
        self.changed = True

    def _fade(self, now: int) -> None:
        for subject in self.pending.losses.take(now):
            self._give_up(subject)

    def _give_up(self, subject: str) -> Belief:
        """Drop a belief, and have its note dropped too."""
        belief = self.pending.remove(subject)
        if belief.note is not None:
            self.called_off.append(belief.note)
        self.changed = True
        return belief

    def _watch(self, scene: Scene) -> None:
        self.woke, self.at_scene, self.reached = True, True, scene.at
        if scene.at >= self.pending.losses.first:
            self._fade(scene.at)
        for instruction in scene.instructions if self.learns else ():
            if instruction.change in (Change.SNOOZE, Change.SKIP):
                conditions.adjust(self, instruction, scene.at)
            elif self._heeds(instruction):
                self.learn(instruction, scene.at)
        for cue in scene.cues:
            self._notice(None, cue, scene.at)
        if scene.gives:
            conditions.take_values(self, scene.gives, scene.at)

    def _heeds(self, told: Instruction) -> bool:
        """Of what is finished, only a cancel matters, and only while a snooze of it is pending."""
        if told.subject in self.finished and not (
            told.change is Change.CANCEL and self.pending.extras(told.subject)
        ):
            return False
        return not self.lapses.misses(told)

    def learn(self, told: Instruction, now: int) -> None:
        self.mark()
        if told.change is Change.CANCEL:
            self.closed.add(told.action)
            self.call_off(told.subject, now)
            return
        old = self.pending.by_subject.get(told.subject)
        belief = Belief(
            subject=told.subject,
            action=told.action,
            ref=told.ref,
            trigger=self.lapses.noted(told) if self.keeps_notes else told.trigger,
            on_time=told.on_time,
            after=told.after,
            since=max(now, old.since) if old else now,
            lifetime=self.lapses.lifetime(told, len(self.pending.by_subject), now),
            note=old.note if old else None,
            needs=told.needs,
        )
        if told.needs:
            belief.value = conditions.value_of(self, told.needs)
        belief.trigger = with_standing(belief.trigger, old.trigger if old else None, now)
        for extra in self.pending.extras(told.subject):
            if extra.trigger.counted_from:
                timer = with_standing(told.trigger, extra.trigger, now)
                timer = timer if timer.counted_from else extra.trigger
                self.hold(evolve(extra, action=told.action, ref=told.ref, trigger=timer))
        if old and (belief.trigger.recurs or belief.trigger.cue):
            carry_over(old, belief, now)
        belief.refresh(now)
        self.hold(belief)

    def call_off(self, subject: str, now: int, *, with_extras: bool = True) -> None:
        """What waits for it goes too; but only from tomorrow, if it recurs and today's is done."""
        self.changed = True
        extras = self.pending.extras(subject) if with_extras else []
        off = [*(extra.subject for extra in extras), subject]
        while off:
            subject = off.pop()
            self.finished.add(subject)
            if subject not in self.pending.by_subject:
                continue
            belief = self._give_up(subject)
            for then in in_order(self.pending.by_prerequisite.get(belief.action, ())):
                if _is_outstanding(belief, now):
                    off.append(then.subject)
                else:
                    until = min(then.trigger.until, then.trigger.calendar.next_midnight(now))
                    then.trigger = evolve(then.trigger, until=until)
                    self._work_out_times(then)
                    self.pending.update(then)

    def _read(self, reading: Reading, now: int) -> None:
        if reading.feed:  # it has the last word on what a scene said of it
            for belief in list(self.pending.maybe_due):
                if belief.heard and belief.trigger.channel == reading.channel:
                    belief.heard = False
                    self.pending.update(belief)
        for post in reading.posts:
            at = now if post.at is None else post.at
            if post.cue:
                self._notice(reading.channel, post.cue, at)
            if post.gives:
                conditions.take_values(self, post.gives, at)
            if post.value is not None:
                conditions.weigh(self, reading.channel, post, now)

    def _notice(self, channel: str | None, cue: str, at: int) -> None:
        """Take in a cue from a channel, or with None from a scene. `x~y` may pass for `x`."""
        resembled, _, _ = cue.partition("~")
        by_cue = self.pending.by_cue
        if self.pending.conditional and self.acts:
            conditions.notice_unless(self, channel, cue, at)
        for belief in in_order({*by_cue.get(cue, ()), *by_cue.get(resembled, ())}):
            trigger = belief.trigger
            if channel not in (None, trigger.channel) or at < belief.since or not trigger.armed(at):
                continue
            if not self.lapses.notices(belief, cue, at):
                continue
            if channel == trigger.channel:
                self.fire(belief, at)
            elif not trigger.delay:
                self.mark()
                belief.heard = True
                self.pending.maybe_due.add(belief)

    def fire(self, belief: Belief, at: int) -> None:
        """Take its cue to have come at `at`."""
        trigger = belief.trigger
        if trigger.delay:
            if self.acts:
                conditions.start_delay(self, belief, at)
            return
        self.mark()
        if not belief.fired or (trigger.rearm and at > belief.fired[-1]):
            belief.fired.append(at)
        elif trigger.weekdays and at >= trigger.calendar.next_midnight(belief.fired[-1]):
            belief.fired = [at]
        self.pending.maybe_due.add(belief)

    def _recall(self, acted: Acted) -> None:
        self.reached = acted.at
        belief = None if type(acted.act) is Hunch else self._named_by(acted)
        if belief is not None and not self.lapses.forgets_act(belief, acted.at):
            self.settle(belief, acted.at)

    def _named_by(self, acted: Acted) -> Belief | None:
        """Of several that fit an act, it is one that has fired, or else the one due first."""
        act = acted.act
        if act.ref:
            named = self.pending.by_ref.get(act.ref)
        else:
            named = None if act.text is None else self.pending.by_action.get(act.text)
        if named and act.note and any(one.note not in (None, act.note) for one in named):
            # An intention shares its reference and its words with its snoozes and delays.
            of_extra = any(
                note.id == act.note and standing.is_extra(note.trigger) for note in self.notes
            )
            named = {
                one
                for one in named
                if one.note in (None, act.note) or not (of_extra or standing.is_extra(one.trigger))
            }
        return min(named, key=_precedence) if named else None


def _is_outstanding(belief: Belief, now: int) -> bool:
    """Whether it is owed, or waits for a cue that would make it due today."""
    trigger = belief.trigger
    if belief.fired or trigger.is_owed(belief.since, now):
        return True
    return bool(trigger.weekdays and trigger.cue) and belief.since <= now and trigger.armed(now)


def _precedence(belief: Belief) -> tuple[int, int]:
    return 0 if belief.fired else belief.due, belief.rank


def _by_subject(notes: Sequence[Note]) -> dict[str, Note]:
    """The pending notes. One that the mock did not write has no tag, and goes by its number."""
    return {note.tag or f"#{note.id}": note for note in notes if not note.done}
