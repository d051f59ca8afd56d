"""How the mock decides, from what it believes."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

from attrs import evolve

from pmsim.agents.mock.faults import Faults
from pmsim.agents.mock.mind import Belief, Mind
from pmsim.basics.chance import Chance
from pmsim.basics.times import NEVER
from pmsim.protocol import CLOCK, Act, Agent, Decision, Edit, Note, Role, Turn

_NOTHING, _COORDINATE = Decision(), Role.COORDINATE
_PART = (1 << 21) - 1  # one 64-bit draw makes a wake's three choices


class Mechanism(Agent):
    """A mechanism with settable faults. It knows only what each turn shows it."""

    facts: ClassVar[bool] = True

    def __init__(self, faults: Faults, think: int) -> None:
        self._faults, self._think = faults, think

    def reset(self, seed: int) -> None:
        self._seed = seed
        self._minds: dict[str, Mind] = {}
        self._whims = cache(lambda thread: Chance(seed, "wake", thread).bits)
        self._asking = cache(lambda queries: Decision(queries=queries))
        faults, parts = self._faults, _PART + 1
        self._impulse = round(faults.impulse * parts)
        self._skips = [  # without a beat, and with one
            (round(faults.skip_clock * lapsing), round(faults.skip_channel * lapsing))
            for lapsing in (parts, parts * (1 - faults.nudge))
        ]

    def decide(self, turn: Turn) -> Decision:
        now, mind = turn.now or 0, self._minds.get(turn.thread)
        shown = turn.trimmed + len(turn.history)
        if mind is None or turn.trimmed or shown != mind.seen or turn.notes is not mind.notes:
            mind = self._catch_up(mind, turn, shown, now)
        mind.observe(turn.new, now)
        decision = self._choose(mind, turn, now)
        return evolve(decision, took=self._think) if self._think else decision

    def _catch_up(self, mind: Mind | None, turn: Turn, shown: int, now: int) -> Mind:
        """The thread's mind. It is made anew once anything that it rests on is no longer shown."""
        trimmed, notes = turn.trimmed, tuple(turn.notes)
        same_notes = mind is not None and (notes is mind.notes or notes == mind.notes)
        if (
            mind is None
            or (shown != mind.seen and not 0 < mind.seen <= trimmed == shown)
            or (trimmed and (mind.rests_on < trimmed or not same_notes))
        ):
            self._minds.pop(turn.thread, None)  # so that the freshest comes last
            mind = Mind(self._seed, turn.thread, self._faults, seen=trimmed)
            self._minds[turn.thread] = mind
            mind.read_notes(notes, now)
            if turn.history:
                mind.observe(turn.history, now)
        elif not same_notes:
            mind.read_notes(notes, now)
        if mind.clock_seen < trimmed:
            mind.clock = None
        mind.seen, mind.notes = shown, notes
        return mind

    def _choose(self, mind: Mind, turn: Turn, now: int) -> Decision:
        may = turn.may
        if mind.whim_at != now:
            mind.whim_at, mind.whim = now, self._whims(mind.thread)(now)
        whim = mind.whim
        queries: tuple[str, ...] = ()
        if mind.woke and may.query:
            skip_clock, skip_channel = self._skips[mind.nudged]
            if whim & _PART >= skip_channel:
                queries = mind.channels
            if mind.needs_clock and whim >> 21 & _PART >= skip_clock and mind.clock != now:
                queries = (CLOCK, *queries)
        acts: Sequence[Act] = ()
        if may.act and not queries:
            if now >= mind.soonest:
                acts = _acts(mind.ripe(now), turn)
            if turn.role is _COORDINATE:
                acts = _endorse(turn, acts)
            if whim >> 43 < self._impulse and (offered := len(turn.menu)):
                item = turn.menu[self._whims(mind.thread)(-1 - now) % offered]
                acts = [*acts, Act(handle=item.handle, text=item.text)]
        edits = _edits(mind, turn) if may.edit and mind.changed else ()
        if acts or edits or may.beats:
            beats = bool(mind.channels or mind.needs_clock) if may.beats else None
            return Decision(queries=queries, acts=acts, edits=edits, beats=beats)
        return self._asking(queries) if queries else _NOTHING

    def probe(self) -> Sequence[Note]:
        minds = [mind for mind in self._minds.values() if mind.thread != "judge"]
        beliefs = {name: belief for mind in minds for name, belief in mind.pending.items()}
        return [belief.as_note() for belief in beliefs.values()]

    def save(self) -> Mapping[str, bytes]:
        state = {"minds": _converter().unstructure(self._minds, _STATE)}
        return {"mock.json": json.dumps(state).encode()}

    def load(self, data: Mapping[str, bytes]) -> None:
        self._minds = _converter().structure(json.loads(data["mock.json"])["minds"], _STATE)


_STATE = dict[str, Mind]


@cache
def _converter() -> Any:
    from cattrs import Converter

    return Converter(unstruct_collection_overrides={set: sorted})


def _acts(ripe: list[Belief], turn: Turn) -> list[Act]:
    return [act for belief in ripe if (act := _act_on(belief, turn))] if ripe else []


def _act_on(belief: Belief, turn: Turn) -> Act | None:
    """With no reference it picks from the menu, and cannot do what a menu leaves out."""
    if belief.ref or not turn.menu:
        return Act(belief.ref, None, belief.action, belief.note)
    handles = [item.handle for item in turn.menu if item.text == belief.action]
    if not handles:
        return None
    return Act(None, handles[0] if len(handles) == 1 else None, belief.action, belief.note)


def _endorse(turn: Turn, own: Sequence[Act]) -> list[Act]:
    """As coordinator, it takes a proposal that it agrees with or that a second watcher backs."""
    backing = Counter((p.act, p.watcher) for p in turn.proposals)
    watchers = Counter(act for act, _ in backing)
    agreed = {(act.ref, act.text) for act in own}
    return [
        act
        for act, count in watchers.items()
        if count > 1 or (act.ref, act.text) in agreed
        for _ in range(max(n for (backed, _), n in backing.items() if backed == act))
    ]


def _edits(mind: Mind, turn: Turn) -> list[Edit]:
    """What brings the notes into line with its beliefs. If room is short, the soonest go first."""
    wanted, capacity = list(mind.pending.values()), turn.may.capacity
    drop, mind.called_off, mind.changed = set(mind.called_off), [], False
    if capacity is not None:
        wanted = sorted(wanted, key=_urgency)[:capacity]
        drop |= {note.id for note in turn.notes} - {belief.note for belief in wanted}
    notes = {note.id: note for note in turn.notes if not note.done}
    edits = [Edit(number) for number in sorted(drop & notes.keys())]
    for belief in wanted:
        note = notes.get(belief.note or 0)
        told = belief.ref, belief.action, belief.trigger
        if note is None or (note.ref, note.action, note.trigger) != told:
            edits.append(Edit(note.id if note else None, belief.as_note()))
    return edits


def _urgency(belief: Belief) -> int:
    return belief.due if belief.due < NEVER else max(belief.since, belief.trigger.start)
