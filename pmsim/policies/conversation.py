"""A thread of turns with one agent."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from pmsim.policies.history import History, Recent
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
    Text,
    Turn,
    Wake,
    World,
)

MAX_QUERIES = 32
SUMMARY_REQUEST = (
    "All of the above will now be replaced by what you write. Summarise it for yourself. Keep "
    "every task that is still to do, with its exact words, its latest ref, and its time, cue, "
    "channel and conditions. Say which tasks are done or cancelled, and keep any value that a task "
    "will need."
)
SUMMARY_HEADING = "Your summary of what came before:"
_ONLY_TEXT = May(query=False, act=False)


class Conversation:
    """Takes turns with the agent, and keeps their history.

    `world`, `agent`, `max_queries` and `notebook` may be set between turns. A subclass can change
    what is shown in `next_turn`, and what comes of a reply in `heed` and `did`.

    Args:
        thread: The name of the agent's memory that it uses.
        history: A `History`, or the seconds for which a wake stays in view. None keeps all, 0 none.
        notes: Let the agent keep notes, which it is shown in every call.
        capacity: The most notes that are kept.
        write_done: Mark a note as done when the agent acts on it.
        optional: Let the agent switch beats on and off. Its last word is in `wants_beats`.
        max_queries: The most queries in a turn. No channel is read twice in one.
        agent: The policy's option that holds the agent to call. By default it is the run's own.

    Example:
        >>> def run(self, world):
        ...     chat = Conversation(world, notes=True)
        ...     while True:
        ...         yield from chat.turn((yield world.wait(1800)))
    """

    def __init__(
        self,
        world: World,
        *,
        thread: str = MAIN,
        role: Role = Role.DECIDE,
        history: History | int | None = None,
        notes: bool = False,
        capacity: int | None = None,
        write_done: bool = True,
        optional: bool = False,
        max_queries: int = MAX_QUERIES,
        agent: str = MAIN,
    ) -> None:
        self.world, self.agent, self.max_queries = world, agent, max_queries
        self.notebook = Notebook(capacity)
        self.wants_beats = False
        self._thread, self._role, self._write_done = thread, Role(role), write_done
        self._may = May(edit=notes, beats=optional, capacity=capacity)
        self._may_not_query = evolve(self._may, query=False)
        self._keeps_state = notes or optional
        if isinstance(history, History):
            self.history = history
        else:
            self.history = History() if history is None else Recent(history)
        self._shows_done = history is not None  # since its acts may have left the history

    @property
    def notes(self) -> Sequence[Note]:
        """The notes that are pending."""
        return self.notebook.notes

    @property
    def idle(self) -> bool:
        """Whether the agent keeps notes and none is pending."""
        return self._may.edit and not self.notebook.by_number

    def turn(self, wake: Wake) -> Steps[list[Act]]:
        """Ask the agent; query, and ask again, while it wants to; act. Returns the acts."""
        world = self.world
        self.begin(wake)
        acted: list[Act] = []
        read: list[str] = []
        may_query = self.max_queries > 0
        while True:
            turn = self.next_turn(may_query)
            decision = yield from world.ask(turn)
            if self._keeps_state:
                self.heed(decision)
            for act in decision.acts if turn.may.act else ():
                self.did(world.act(act), act)
                acted.append(act)
            if not (decision.queries and may_query):
                return acted
            may_query = False
            for channel in decision.queries:
                if channel not in read and len(read) < self.max_queries:
                    self.history.seen.append((yield from world.query(channel)))
                    read.append(channel)
                    may_query = len(read) < self.max_queries

    def decide(self) -> Steps[None]:
        """Make one call with no queries on offer, and carry out its acts."""
        for act in (yield from self.ask(may_query=False)).acts:
            self.did(self.world.act(act), act)

    def begin(self, wake: Wake) -> None:
        """Start a turn: let old wakes leave the history, and queue this one to be shown."""
        self.history.begin(self.world.now)
        self.history.seen += wake.observations

    def show(self, observations: Iterable[Observation]) -> None:
        """Queue observations for the next call. For words of your own, give a `Text`."""
        self.history.seen += observations

    def ask(self, *, may_query: bool = True, proposals: Sequence[Proposal] = ()) -> Steps[Decision]:
        """Make one call, and apply its edits. Its queries and acts are left to the caller."""
        turn = self.next_turn(may_query)
        turn.proposals = proposals
        decision = yield from self.world.ask(turn)
        self.heed(decision)
        return decision

    def write(self, request: str) -> Steps[str | None]:
        """Ask for free text, between turns. None if the call fails, or the agent writes none.

        The agent sees the conversation so far. The request and the answer do not become part of it.
        """
        return self._write(request, Role.WRITE)

    def compact(self, keep: Sequence[Observation] = ()) -> Steps[bool]:
        """Replace the history with the agent's summary and `keep`. Returns whether one came."""
        summary = yield from self._write(SUMMARY_REQUEST, Role.SUMMARISE)
        if summary:
            self.history.replace([Text(summary, SUMMARY_HEADING), *keep])
        return bool(summary)

    def _write(self, request: str, role: Role) -> Steps[str | None]:
        turn = evolve(self.next_turn(False), may=_ONLY_TEXT, role=role, request=request)
        return (yield from self.world.ask(turn)).text

    def next_turn(self, may_query: bool) -> Turn:
        """Return all that the next call shows."""
        turn = self.history.next_turn()
        turn.notes = self.notebook.with_done if self._shows_done else self.notebook.notes
        turn.may = self._may if may_query else self._may_not_query
        turn.thread, turn.role, turn.agent = self._thread, self._role, self.agent
        return turn

    def heed(self, decision: Decision) -> None:
        """Apply a reply's edits to the notes, and its word on beats."""
        if decision.edits and self._may.edit:
            self.notebook.apply(decision.edits, self.world.now)
        if decision.beats is not None:
            self.wants_beats = decision.beats

    def did(self, acted: Observation, act: Act) -> None:
        """Record an act that was carried out, in the history and the notes."""
        self.history.seen.append(acted)
        if self._may.edit and self._write_done:
            self.notebook.mark_done(act, self.world.now)
