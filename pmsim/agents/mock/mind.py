"""What the mock believes in one thread. It follows from what it is shown, and from its lapses."""

from collections.abc import Collection, Iterable, Sequence

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief, Beliefs, Hunch, in_order
from pmsim.agents.mock.lapses import Lapses
from pmsim.agents.mock.wake_summary import WakeSummary
from pmsim.clock.times import NEVER
from pmsim.protocol import (
    Acted,
    Note,
    root_tag,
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
                    self.work_out_times(belief)
                beliefs.append(belief)
        self.pending.replace_all(beliefs)

    @property
    def is_rereading(self) -> bool:
        """Whether the observation in hand is one that its notes have already taken in."""
        return self.seen < self.noted_until

    def hold(self, belief: Belief) -> None:
        """Take up a belief, in place of any other about its subject."""
        self.work_out_times(belief)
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
            self._let_off(in_order(skipped)[0], now)
            return self.ripe(now)
        if len(waiting) > 1 or waiting[0].after:
            waiting = self._unblocked(in_order(waiting), now)
        return [belief for belief in waiting for _ in range(self._firings(belief) or 1)]

    def _firings(self, belief: Belief) -> int:
        if belief.trigger.tracker:
            return len(standing.firings_between(belief.trigger, belief.since, self.clock or 0))
        return len(belief.fired)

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
            self.work_out_times(belief)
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

    def work_out_times(self, belief: Belief) -> None:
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

    def fade(self, now: int) -> None:
        for subject in self.pending.losses.take(now):
            self._give_up(subject)

    def _give_up(self, subject: str) -> Belief:
        """Drop a belief, and have its note dropped too."""
        belief = self.pending.remove(subject)
        if belief.note is not None:
            self.called_off.append(belief.note)
        self.changed = True
        return belief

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
                    self.work_out_times(then)
                    self.pending.update(then)

    def _let_off(self, belief: Belief, now: int) -> None:
        """Pass over a skipped firing, and with it whatever had to come after."""
        trigger, pending = belief.trigger, self.pending
        if not (trigger.recurs or standing.is_extra(trigger)):
            self.call_off(belief.subject, now, with_extras=False)
            return
        self.settle(belief, now)
        if not trigger.recurs and belief.note is not None:
            self.called_off.append(belief.note)
        if trigger.snoozed:
            return
        series = pending.by_subject.get(root_tag(belief.subject))
        for then in in_order(pending.by_prerequisite.get(belief.action, ())):
            if then.trigger.recurs and series:
                passed = standing.passing_over(
                    then.trigger, then.since, series.trigger, series.since
                )
                fired = [at for at in then.fired if at >= passed.start]
                self.hold(evolve(then, trigger=passed, fired=fired))
            else:
                self.call_off(then.subject, now)

    def skip(self, family: Iterable[Belief], time: int) -> None:
        """Call off the first of one intention's firings from `time` on."""
        first = min(
            in_order(family), key=lambda one: standing.first_from(one.trigger, time), default=None
        )
        if first and not (first.source and self.is_rereading):
            self.mark()
            first.trigger = standing.skipping(first.trigger, time)

    def recall(self, acted: Acted) -> None:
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
