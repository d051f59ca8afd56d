"""How the mock decides, from what it believes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import ClassVar

from attrs import evolve

from pmsim.agents.mock import watching, writing
from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.faults import Faults
from pmsim.agents.mock.hunches import ABOUT_NOW, Hunches
from pmsim.agents.mock.lapses import Lapses
from pmsim.agents.mock.menu_index import MenuIndex
from pmsim.agents.mock.mind import Mind
from pmsim.agents.mock.observing import observe
from pmsim.agents.mock.saving import MOCK_FILE, dump_minds, load_minds
from pmsim.agents.mock.wake_summary import WakeSummary
from pmsim.clock.times import NEVER
from pmsim.protocol import CLOCK, WATCHING, Act, Agent, Decision, Edit, HostTurn, Note, Role, Turn

_NOTHING, _COORDINATE, _SUGGEST = Decision(), Role.COORDINATE, Role.SUGGEST
_READS_MENU = frozenset({Role.SUGGEST, Role.CHOOSE})
_BOUND_TO_NOTES = frozenset({Role.EDIT, Role.JUDGE})  # it is asked about the notes alone


class Mechanism(Agent):
    """A mechanism with settable faults. It knows only what each turn shows it."""

    facts: ClassVar[bool] = True

    def __init__(self, faults: Faults, think: int, summary_loss: float | None = None) -> None:
        self._faults, self._think = faults, think
        self._summary_loss = faults.fail_store if summary_loss is None else summary_loss
        self._has_hunches = faults.has_hunches

    def reset(self, seed: int) -> None:
        self._seed, self._menu = seed, MenuIndex()
        self._minds: dict[str, Mind] = {}  # by thread; the one that last started over comes last

    def decide(self, turn: Turn) -> Decision:
        if turn.role in WATCHING:
            lapses = Lapses(self._seed, turn.thread, self._faults)
            return evolve(watching.answer(turn, lapses), took=self._think)
        if type(turn) is HostTurn and turn.noted > turn.trimmed:
            turn = _without_what_is_noted(turn)
        now, mind = turn.now or 0, self._minds.get(turn.thread)
        shown = turn.trimmed + len(turn.history)
        if (
            mind is None
            or turn.trimmed
            or turn.picked
            or shown != mind.seen
            or turn.notes is not mind.notes
        ):
            mind = self._catch_up(mind, turn, shown, now)
        if turn.request is not None:
            return self._finished(mind, self._write(mind, turn, now))
        mind.keeps_notes, mind.acts = turn.may.edit, turn.may.act
        mind.learns = not (turn.conditions and turn.role is Role.JUDGE)
        observe(mind, turn.new, now)
        hunches = None
        if self._has_hunches or turn.may.one_query or turn.role in _READS_MENU:
            hunches = _hunches(mind, turn, now, self._menu)
        decision = self._choose(mind, turn, now, hunches)
        return self._finished(mind, decision) if self._think or mind.unread else decision

    def _write(self, mind: Mind, turn: Turn, now: int) -> Decision:
        """It lists what is pending. That answers a request for a summary, and it reads no other."""
        observe(mind, turn.new, now)
        if turn.role is not Role.SUMMARISE:
            mind.unread += 1
        return Decision(text=writing.write(mind, self._summary_loss, now))

    def _finished(self, mind: Mind, decision: Decision) -> Decision:
        unread, mind.unread = mind.unread, 0
        return evolve(decision, took=self._think, unread=unread)

    def _catch_up(self, mind: Mind | None, turn: Turn, shown: int, now: int) -> Mind:
        """The thread's mind. It starts over once anything that it rests on is no longer shown."""
        trimmed, notes = turn.trimmed, tuple(turn.notes)
        same_notes = mind is not None and (notes is mind.notes or notes == mind.notes)
        if (
            mind is None
            or turn.picked
            or (shown != mind.seen and not 0 < mind.seen <= trimmed == shown)
            or (trimmed and (mind.rests_on < trimmed or not same_notes))
        ):
            mind = self._minds.pop(turn.thread, None) or self._empty_mind(turn.thread)
            self._minds[turn.thread] = mind
            mind.start_over(notes, seen=trimmed)
            mind.keeps_notes, mind.acts = turn.may.edit, turn.may.act or turn.request is not None
            if turn.history:
                mind.noted_until = shown
                observe(mind, turn.history, now)
        elif not same_notes:
            mind.read_notes(notes, now)
        if mind.clock_seen < trimmed:
            mind.clock = None
        mind.seen, mind.notes = shown, notes
        return mind

    def _empty_mind(self, thread: str) -> Mind:
        return Mind(Lapses(self._seed, thread, self._faults))

    def _choose(self, mind: Mind, turn: Turn, now: int, hunches: Hunches | None) -> Decision:
        may, lapses, pending = turn.may, mind.lapses, mind.pending
        queries: tuple[str, ...] = ()
        if may.query and (mind.woke or may.one_query) and turn.budget_left != 0:
            nudged = mind.at_beat and not mind.at_scene  # a scene draws attention from a beat
            if lapses.checks_channels(now, nudged):
                queries = pending.channels()
                if turn.pushed:
                    queries = tuple([name for name in queries if name not in turn.pushed])
            if pending.need_clock and mind.clock != now:
                prompted = nudged and pending.may_be_ripe_by(now + ABOUT_NOW)
                if lapses.checks_clock(now, prompted):
                    queries = (CLOCK, *queries)
            if hunches:
                queries = hunches.queries(queries)
        acts: Sequence[Act] = ()
        if may.act and (not queries or turn.role is _SUGGEST):
            if pending.maybe_due or now >= pending.nearing.first:
                if hunches:
                    hunches.let_go()
                acts = [act for one in mind.ripe(now) if (act := _act_on(one, turn, self._menu))]
            if hunches:
                acts = hunches.acts(acts)
            if turn.role is _COORDINATE:
                acts = _endorse(turn, acts)
        if mind.at_scene and may.act and lapses.has_impulse(now) and turn.menu:
            item = turn.menu[lapses.pick(now, len(turn.menu))]
            acts = [*acts, Act(handle=item.handle, text=item.text)]
        edits = _edits(mind, turn) if may.edit and mind.changed else ()
        if acts or edits or may.beats:
            needs_beats = bool({*pending.channels()}.difference(turn.pushed) or pending.need_clock)
            beats = needs_beats and not lapses.leaves_beats_off if may.beats else None
            return Decision(queries=queries, acts=acts, edits=edits, beats=beats)
        return _asking(queries) if queries else _NOTHING

    def probe(self) -> Sequence[Note]:
        beliefs: dict[str, Belief] = {}
        for thread, mind in self._minds.items():
            if thread != "judge":
                beliefs |= mind.pending.by_subject
        return [belief.as_note() for belief in beliefs.values()]

    def save(self) -> Mapping[str, bytes]:
        return {MOCK_FILE: dump_minds(self._minds)}

    def load(self, data: Mapping[str, bytes]) -> None:
        self._minds = load_minds(data[MOCK_FILE], self._empty_mind)


def _without_what_is_noted(turn: HostTurn) -> Turn:
    """Other sessions have changed the notes since, so it goes by those and not by its history."""
    count = turn.noted - turn.trimmed
    new = turn.new[max(0, count - len(turn.history)) :]
    return evolve(turn, new=new, history=turn.history[count:], trimmed=turn.noted)


def _hunches(mind: Mind, turn: Turn, now: int, menu: MenuIndex) -> Hunches | None:
    if turn.role in _BOUND_TO_NOTES:
        return None
    if mind.woke:
        mind.glance = WakeSummary()
    mind.glance.take_in(turn.new)
    return Hunches(mind, turn, now, menu)


@lru_cache(maxsize=1024)
def _asking(queries: tuple[str, ...]) -> Decision:
    return Decision(queries=queries)


def _act_on(belief: Belief, turn: Turn, menu: MenuIndex) -> Act | None:
    """With no reference it picks from the menu, and cannot do what a menu leaves out."""
    if belief.needs and belief.value is None:  # it waits to be given one
        return None
    if belief.ref or not turn.menu:
        return Act(ref=belief.ref, text=belief.action, note=belief.note, value=belief.value)
    handles = [item.handle for item in menu.of(turn.menu).get(belief.action, ())]
    if not handles:
        return None
    handle = handles[0] if len(handles) == 1 else None
    return Act(handle=handle, text=belief.action, note=belief.note, value=belief.value)


def _endorse(turn: Turn, own: Sequence[Act]) -> list[Act]:
    """As coordinator, it takes a proposal that it agrees with or that a second watcher backs."""
    backing: dict[Act, Counter[str]] = defaultdict(Counter)  # how often each watcher proposes it
    for proposal in turn.proposals:
        backing[proposal.act][proposal.watcher] += 1
    agreed = {(act.ref, act.text) for act in own}
    return [
        act
        for act, watchers in backing.items()
        if len(watchers) > 1 or (act.ref, act.text) in agreed
        for _ in range(max(watchers.values()))
    ]


def _edits(mind: Mind, turn: Turn) -> list[Edit]:
    """What brings the notes into line with its beliefs. If room is short, the soonest go first."""
    wanted, capacity = list(mind.pending.by_subject.values()), turn.may.capacity
    drop = set(mind.called_off)
    mind.called_off, mind.changed = [], False
    if capacity is not None:
        wanted = sorted(wanted, key=_urgency)[:capacity]
        drop |= {note.id for note in turn.notes} - {belief.note for belief in wanted}
    notes = {note.id: note for note in turn.notes if not note.done}
    edits = [Edit(number) for number in sorted(drop & notes.keys())]
    for belief in wanted:
        note = notes.get(belief.note or 0)
        if note is None or _is_behind(note, belief):
            edits.append(Edit(note.id if note else None, belief.as_note()))
    return edits


def _is_behind(note: Note, belief: Belief) -> bool:
    """No act marks a note when its delay starts or it is called off, so then it must be told."""
    told = belief.ref, belief.action, belief.trigger, belief.on_time, belief.value
    if (note.ref, note.action, note.trigger, note.on_time, note.value) != told:
        return True
    trigger = belief.trigger
    return bool(trigger.delay or trigger.watches) and trigger.recurs and note.since < belief.since


def _urgency(belief: Belief) -> int:
    return belief.due if belief.due < NEVER else max(belief.since, belief.trigger.start)
