"""A thread of turns with one agent: what it has been shown, and what it still is."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import evolve, frozen

from pmsim.policies.notebook import Notebook
from pmsim.protocol import (
    MAIN,
    Act,
    Decision,
    May,
    Note,
    Observation,
    Proposal,
    Role,
    Steps,
    Turn,
    Wake,
    World,
)

MAX_QUERIES = 32
_ONLY_TEXT = May(query=False, act=False)


@frozen
class _Start:
    """When a turn began, and where its observations begin in the thread."""

    at: int
    index: int


class Window(Sequence[Observation]):
    """Part of a list that only grows, without a copy."""

    __slots__ = ("_items", "_start", "_stop")

    def __init__(self, items: list[Observation], start: int, stop: int) -> None:
        self._items, self._start, self._stop = items, start, stop

    def __len__(self) -> int:
        return self._stop - self._start

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._items[self._start : self._stop][index]
        return self._items[range(self._start, self._stop)[index]]


class Conversation:
    """Takes turns with the agent, and keeps their history.

    Args:
        history: Seconds for which a wake stays in view after it. None keeps all, 0 none.
        notes: Let the agent keep notes, which it is shown in every call.
        capacity: The most notes that are kept.
        write_done: Mark a note as done when the agent acts on it.
        optional: Let the agent switch beats on and off. Its last word is in `wants_beats`.
        max_queries: The most queries in a turn. No channel is read twice in one.
        agent: The policy's option that holds the agent to call. By default it is the run's own.
    """

    def __init__(
        self,
        world: World,
        *,
        thread: str = MAIN,
        role: Role = Role.DECIDE,
        history: int | None = None,
        notes: bool = False,
        capacity: int | None = None,
        write_done: bool = True,
        optional: bool = False,
        max_queries: int = MAX_QUERIES,
        agent: str = MAIN,
    ) -> None:
        self._world, self._thread, self._role = world, thread, role
        self._agent = agent
        self._history, self._write_done, self._max_queries = history, write_done, max_queries
        self._may = May(edit=notes, beats=optional, capacity=capacity)
        self._may_not_query = evolve(self._may, query=False)
        self._keeps_state = notes or optional
        self._notebook = Notebook(capacity)
        self._seen: list[Observation] = []
        self._shown = self._trimmed = 0
        self._wakes: deque[_Start] = deque()
        self.wants_beats = False

    @property
    def notes(self) -> Sequence[Note]:
        """The notes that are pending."""
        return self._notebook.notes

    @property
    def idle(self) -> bool:
        """Whether the agent keeps notes and none is pending."""
        return self._may.edit and not self._notebook.by_number

    def turn(self, wake: Wake) -> Steps[list[Act]]:
        """Ask the agent; query, and ask again, while it wants to; act. Returns the acts."""
        world = self._world
        self.begin(wake)
        acted: list[Act] = []
        read: list[str] = []
        may_query = self._max_queries > 0
        while True:
            turn = self._next_turn(may_query)
            decision = yield from world.ask(turn)
            if self._keeps_state:
                self._heed(decision)
            for act in decision.acts if turn.may.act else ():
                self.did(world.act(act), act)
                acted.append(act)
            if not (decision.queries and may_query):
                return acted
            may_query = False
            for channel in decision.queries:
                if channel not in read and len(read) < self._max_queries:
                    self._seen.append((yield from world.query(channel)))
                    read.append(channel)
                    may_query = len(read) < self._max_queries

    def decide(self) -> Steps[None]:
        """Make one call with no queries on offer, and carry out its acts."""
        for act in (yield from self.ask(may_query=False)).acts:
            self.did(self._world.act(act), act)

    def begin(self, wake: Wake) -> None:
        """Start a turn: let old wakes leave the history, and queue this one to be shown."""
        if self._history is not None:
            now = self._world.now
            while self._wakes and self._wakes[0].at <= now - self._history:
                self._wakes.popleft()
            self._wakes.append(_Start(now, len(self._seen)))
            self._trimmed = self._wakes[0].index
            self._shown = max(self._shown, self._trimmed)
        self._seen += wake.observations

    def show(self, observations: Iterable[Observation]) -> None:
        """Queue observations for the next call. For words of your own, give a `Text`."""
        self._seen += observations

    def ask(self, *, may_query: bool = True, proposals: Sequence[Proposal] = ()) -> Steps[Decision]:
        """Make one call, and apply its edits. Its queries and acts are left to the caller."""
        turn = self._next_turn(may_query)
        turn.proposals = proposals
        decision = yield from self._world.ask(turn)
        self._heed(decision)
        return decision

    def write(self, request: str) -> Steps[str | None]:
        """Ask for free text, between turns. None if the call fails, or the agent writes none.

        The agent sees the conversation so far. The request and the answer do not become part of it.
        """
        return self._write(request, Role.WRITE)

    def _write(self, request: str, role: Role) -> Steps[str | None]:
        turn = evolve(self._next_turn(False), may=_ONLY_TEXT, role=role, request=request)
        return (yield from self._world.ask(turn)).text

    def _next_turn(self, may_query: bool) -> Turn:
        seen, shown, trimmed = self._seen, self._shown, self._trimmed
        self._shown = len(seen)
        may = self._may if may_query else self._may_not_query
        history = Window(seen, trimmed, shown)
        notes = self._notebook.notes if self._history is None else self._notebook.with_done
        turn = Turn(seen[shown:], history, notes, may, trimmed, self._thread, self._role)
        turn.agent = self._agent  # a keyword would slow the hottest call of a run
        return turn

    def _heed(self, decision: Decision) -> None:
        if decision.edits and self._may.edit:
            self._notebook.apply(decision.edits, self._world.now)
        if decision.beats is not None:
            self.wants_beats = decision.beats

    def did(self, acted: Observation, act: Act) -> None:
        """Record an act that was carried out, in the history and the notes."""
        self._seen.append(acted)
        if self._may.edit and self._write_done:
            self._notebook.mark_done(act, self._world.now)
