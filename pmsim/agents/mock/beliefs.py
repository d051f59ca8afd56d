"""A belief about an intention, and the pending ones, indexed so that a wake need not scan them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from attrs import define, field, frozen

from pmsim.clock.timers import Timers
from pmsim.clock.times import NEVER
from pmsim.protocol import Act, Needs, Note, root_tag
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger, firing

_RANK = attrgetter("rank")


@frozen
class Hunch(Act):
    """An act with no evidence. When it is shown back, the intention is still taken as pending."""


@define(eq=False, kw_only=True)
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
    fired: list[int] = field(factory=list)
    heard: bool = False  # a scene spoke of its channel's cue
    needs: Needs | None = None
    value: str | None = None

    # These are worked out when it is taken up, and are not saved.
    due: int = field(default=NEVER, init=False)
    haste: int = field(default=0, init=False)  # how much too soon it guesses that the time has come
    earliest: int = field(default=NEVER, init=False)  # that it may take the time to have come
    rank: int = field(default=0, init=False)  # its place in the order of the pending ones
    source: Note | None = field(default=None, init=False)  # the note that it was made from

    @classmethod
    def from_note(cls, subject: str, note: Note) -> "Belief":
        belief = cls(
            subject=subject,
            action=note.action,
            ref=note.ref,
            trigger=note.trigger,
            on_time=note.on_time,
            after=note.after,
            since=note.since,
            note=note.id,
            needs=note.needs,
            value=note.value,
        )
        belief.source = note
        return belief

    def is_just(self, note: Note) -> bool:
        """Whether it was made from this very note, and nothing has changed it since."""
        return (
            self.source is note
            and self.note == note.id
            and self.trigger is note.trigger
            and self.since == note.since
            and self.value == note.value
            and not (self.fired or self.heard)
        )

    def refresh(self, now: int) -> None:
        self.fades = NEVER if self.note is not None else now + self.lifetime

    def is_off(self, now: int) -> bool:
        """Whether the firing that it takes to be due is skipped."""
        fired = self.fired[0] if self.fired else firing(self.trigger, self.since, now)
        return standing.is_off(self.trigger, fired)

    def as_note(self) -> Note:
        return Note(
            id=self.note or 0,
            action=self.action,
            trigger=self.trigger,
            ref=self.ref,
            on_time=self.on_time,
            after=self.after,
            needs=self.needs,
            value=self.value,
            since=self.since,
            tag=self.subject,
        )


def in_order(beliefs: Iterable[Belief]) -> list[Belief]:
    return sorted(beliefs, key=_RANK)


class Beliefs:
    """The pending beliefs of one mind, in the order in which it took up their subjects.

    The indexes are for reading. After changing a belief's times or firings, call `update`.
    """

    def __init__(self) -> None:
        self.by_subject: dict[str, Belief] = {}
        self.by_action: defaultdict[str, set[Belief]] = defaultdict(set)
        self.by_ref: defaultdict[str, set[Belief]] = defaultdict(set)
        self.by_cue: defaultdict[str, set[Belief]] = defaultdict(set)
        self.by_prerequisite: defaultdict[str, set[Belief]] = defaultdict(set)
        self.need_clock: set[Belief] = set()
        self.conditional: set[Belief] = set()
        """Those that have a threshold, something else to watch for, or a value to carry."""
        self.maybe_due: set[Belief] = set()
        """Those whose cue has come or was heard of, and those whose time is known to be near."""
        self.losses: Timers[str] = Timers()
        """When each fades, or its last firing stops being on time."""
        self.nearing: Timers[str] = Timers()
        """When each that has a time may first take it to have come."""
        self._by_channel: defaultdict[str, set[Belief]] = defaultdict(set)
        self._extras: defaultdict[str, set[Belief]] = defaultdict(set)
        self._channels: tuple[str, ...] | None = None  # None until they are next asked for
        self._homes: dict[Belief, list[set[Belief]]] = {}  # the groups that each is in
        self._next_rank = 0

    def add(self, belief: Belief) -> None:
        """Take up a belief. It has the place of any other about its subject, or else comes last."""
        if old := self.by_subject.get(belief.subject):
            belief.rank = old.rank
            self._unindex(old)
        else:
            belief.rank = self._next_rank
            self._next_rank += 1
        self.by_subject[belief.subject] = belief
        self._index(belief)

    def remove(self, subject: str) -> Belief:
        belief = self.by_subject.pop(subject)
        self._unindex(belief)
        return belief

    def replace_all(self, beliefs: Sequence[Belief]) -> None:
        """Hold just these, in this order. Those that are held already are not indexed again."""
        old, new = set(self.by_subject.values()), set(beliefs)
        for belief in old - new:
            self._unindex(belief)
        for belief in new - old:
            self._index(belief)
        self.by_subject = {}
        for rank, belief in enumerate(beliefs):
            belief.rank = rank
            self.by_subject[belief.subject] = belief
        self._next_rank, self._channels = len(beliefs), None

    def update(self, belief: Belief) -> None:
        if belief.fired or belief.heard:
            self.maybe_due.add(belief)
        else:
            self.maybe_due.discard(belief)
        if belief.trigger.at is not None:
            self.nearing.set(belief.subject, belief.earliest)
        runs_out = belief.trigger.until + (belief.on_time or 0)
        self.losses.set(belief.subject, min(belief.fades, runs_out))

    def extras(self, subject: str) -> list[Belief]:
        """The snoozes and running delays that an intention has beside its own belief."""
        extras = self._extras.get(subject)
        return in_order(extras) if extras else []

    def family(self, subject: str) -> list[Belief]:
        own = self.by_subject.get(subject)
        return [own, *self.extras(subject)] if own else self.extras(subject)

    def candidates(self, now: int) -> set[Belief]:
        """All that may be ripe. No other is."""
        if now >= self.nearing.first:
            self.maybe_due.update([self.by_subject[name] for name in self.nearing.take(now)])
        return self.maybe_due

    def may_be_ripe_by(self, time: int) -> bool:
        return bool(self.maybe_due) or self.nearing.any_by(time)

    def channels(self) -> tuple[str, ...]:
        """The channels that a belief waits on, in the order of the first that does."""
        if self._channels is None:
            first = {name: min(own, key=_RANK) for name, own in self._by_channel.items() if own}
            order = {n: (b.rank, n != b.trigger.channel, n) for n, b in first.items()}
            self._channels = tuple(sorted(order, key=order.__getitem__))
        return self._channels

    def _index(self, belief: Belief) -> None:
        self._homes[belief] = groups = self._groups(belief)
        for group in groups:
            group.add(belief)
        self.update(belief)
        if belief.trigger.channel or belief.trigger.watches or belief.needs:
            self._channels = None

    def _unindex(self, belief: Belief) -> None:
        for group in self._homes.pop(belief):
            group.remove(belief)
        self.maybe_due.discard(belief)
        self.nearing.clear(belief.subject)
        self.losses.clear(belief.subject)
        if belief.trigger.channel or belief.trigger.watches or belief.needs:
            self._channels = None

    def _groups(self, belief: Belief) -> list[set[Belief]]:
        """The sets that it belongs in for as long as it is held."""
        trigger = belief.trigger
        groups = [self.by_action[belief.action]]
        if belief.ref:
            groups.append(self.by_ref[belief.ref])
        if standing.is_extra(trigger) and belief.subject != root_tag(belief.subject):
            groups.append(self._extras[root_tag(belief.subject)])
        if trigger.cue is not None:
            groups.append(self.by_cue[trigger.cue])
        if trigger.channel:
            groups.append(self._by_channel[trigger.channel])
        if trigger.watches or belief.needs or trigger.is_threshold:
            groups.append(self.conditional)
            others = set(trigger.channels)
            others.update(belief.needs.channels if belief.needs else ())
            groups += [
                self._by_channel[c] for c in sorted(filter(None, others - {trigger.channel}))
            ]
        if trigger.start or trigger.delay or trigger.at is not None:
            groups.append(self.need_clock)
        for action in belief.after:
            groups.append(self.by_prerequisite[action])
        return groups
