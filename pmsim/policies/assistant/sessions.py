"""The assistant's sessions: the chat, which keeps its history, and those that start afresh."""

from collections import deque
from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from pmsim.policies.assistant.jobs import Jobs
from pmsim.policies.assistant.options import HostOptions
from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.notebook import Notebook
from pmsim.protocol import (
    MAIN,
    Act,
    Decision,
    Edit,
    HostTurn,
    May,
    Note,
    Observation,
    Prefix,
    Reading,
    Steps,
    Wake,
    World,
)
from pmsim.util.durations import DAY, HOUR
from pmsim.util.tokens import tokens_in

_NOTHING, _ONLY_EDITS = May(query=False, act=False), May(query=False, act=False, edit=True)
_NEARLY_FULL = 0.9  # of the context
_MOST_KEPT = 20_000  # recent tokens that a compaction keeps, and at most a tenth of the context


class Checklist:
    """Gives the notes that a beat sees: those that are no jobs, and their prerequisites."""

    def __init__(self, book: Notebook, is_job: Callable[[Note], bool]) -> None:
        self._book, self._is_job = book, is_job
        self._of: tuple[Note, ...] = ()
        self._notes: tuple[Note, ...] = ()

    def __call__(self) -> tuple[Note, ...]:
        if (notes := self._book.with_done) is not self._of:
            firsts = {action for note in notes for action in note.after}
            kept = [note for note in notes if not self._is_job(note) or note.action in firsts]
            self._of, self._notes = notes, tuple(kept)
        return self._notes


@frozen(kw_only=True)
class TurnKind:
    """What sets the turns of a chat apart from those of a beat."""

    world: World
    notes: Callable[[], Sequence[Note]]
    prefix: Prefix
    agent: str = MAIN
    may_act: bool = True
    may_edit_checklist: bool = True


class Session(Conversation):
    """A thread over shared notes. By default it keeps no history."""

    def __init__(
        self, world: World, book: Notebook, jobs: Jobs, thread: str, history: int | None = 0
    ) -> None:
        super().__init__(world, thread=thread, history=history, notes=True)
        self.notebook, self._jobs, self._reliable = book, jobs, world
        self._noted = self._shown_before = 0
        self._last = Decision()
        self._calls = 0
        self.changed_jobs: list[int] = []
        """The numbers of those that the last turn patched, dropped or snoozed."""

    def take_turn(
        self, kind: TurnKind, observations: Sequence[Observation], *, may_query: bool
    ) -> Steps[list[Observation]]:
        """Returns what it did. News that a failed call left unread comes again."""
        self._kind, self.world, self.agent = kind, kind.world, kind.agent
        self.max_queries = MAX_QUERIES if may_query else 0
        unread = self._unread() if self.has_failed else []
        self._noted, self._calls, self.changed_jobs = len(self.history.seen), 0, []
        yield from self.turn(Wake((*unread, *observations)))
        return [seen for seen in self.history.seen[self._noted :] if seen.kind == "act"]

    @property
    def has_failed(self) -> bool:
        return self._last.fault is not None

    def use_tools(self, calls: int, traffic: int = 0) -> Steps[None]:
        """Bring the turn up to the calls that it takes on a host, where tools keep the notes."""
        while self._calls < calls and not self.has_failed:
            turn = self.next_turn(False)
            turn.may = _NOTHING
            if traffic and self._calls == calls:
                turn.prefix = evolve(turn.prefix, traffic=traffic)
            yield from self._reliable.ask(turn)

    def _unread(self) -> list[Observation]:
        """Of the last turn: the scenes of its failed call, and the posts since its last act."""
        posts: list[Observation] = []
        for seen in self.history.seen[self._noted : self.history.shown]:
            if seen.kind == "act":
                posts = []
            elif isinstance(seen, Reading) and seen.posts:
                posts.append(seen)
        scenes = [seen for seen in self.history.seen[self._shown_before :] if seen.kind == "scene"]
        return [*scenes, *posts]

    def did(self, acted: Observation, act: Act) -> None:
        if (note := self.notebook.find(act)) and self._jobs.is_ahead(note):
            self.history.seen.append(acted)
        else:
            super().did(acted, act)

    def next_turn(self, may_query: bool) -> HostTurn:
        self._shown_before = self.history.shown
        plain = super().next_turn(may_query)
        turn = HostTurn(
            plain.new,
            plain.history,
            self._kind.notes(),
            plain.may,
            plain.trimmed,
            plain.thread,
            agent=self.agent,
            prefix=self._kind.prefix,
            noted=self._noted,
        )
        if not self._kind.may_act:
            turn.may = _ONLY_EDITS
        self._calls += 1
        return turn

    def heed(self, decision: Decision) -> None:
        if decision.edits:
            of_jobs = [edit for edit in decision.edits if self._changes_a_job(edit)]
            self.changed_jobs += [edit.id or 0 for edit in of_jobs]
            if not self._kind.may_edit_checklist:
                allowed = [one for one in decision.edits if one.id is None or one in of_jobs]
                decision = evolve(decision, edits=allowed)
        super().heed(decision)
        self._last = decision

    def _changes_a_job(self, edit: Edit) -> bool:
        note = self.notebook.by_number.get(edit.id or 0)
        is_snooze = edit.snooze or (edit.id is None and edit.note and edit.note.trigger.snoozed)
        return bool(is_snooze or (note and self._jobs.owns(note)))


class Chat(Session):
    """Its history is compacted near the context's limit, and may be dropped each day."""

    def __init__(self, world: World, book: Notebook, jobs: Jobs, options: HostOptions) -> None:
        super().__init__(world, book, jobs, MAIN, history=None)
        self._context, self._reset_hour = options.context, options.reset_hour
        self._day: int | None = None
        self._ends: deque[tuple[int, int]] = deque()  # of each turn: observations, and tokens

    def reset_if_due(self) -> bool:
        """Drop the history at the owner's first message after the day's reset. No beat does."""
        if self._reset_hour is None:
            return False
        day = (self.world.calendar.wall(self.world.now) - self._reset_hour * HOUR) // DAY
        is_due, self._day = self._day not in (None, day), day
        if is_due:
            self.history.replace([])
            self._ends.clear()
        return is_due

    def forget_turn(self) -> None:
        """Take the last turn out of the history."""
        self.history.take_back(self._noted)

    def compact_if_full(self, kind: TurnKind) -> Steps[None]:
        if self._context and not self.has_failed:
            self._ends.append((len(self.history.seen), self._tokens()))
            if self._ends[-1][1] > _NEARLY_FULL * self._context:
                self._kind, self.agent = kind, kind.agent
                yield from self._compact(keep=min(_MOST_KEPT, self._context // 10))

    def _tokens(self) -> int:
        """As the last call reported them, or else those of the history alone."""
        if self._last.usage and self._last.usage.tokens_in:
            return self._last.usage.tokens_in
        counted, tokens = self._ends[-1] if self._ends else (self.history.trimmed, 0)
        return tokens + sum(tokens_in(seen.text) for seen in self.history.seen[counted:])

    def _compact(self, keep: int) -> Steps[None]:
        """It is not worth a call unless there is more to drop than to keep."""
        first, last = self._ends[0][1], self._ends[-1][1]
        if last - first <= 2 * keep:
            return
        cut = next(end for end, tokens in self._ends if last - tokens <= keep)
        self._noted = len(self.history.seen)
        yield from self.compact(keep=self.history.seen[cut:])
        self._ends.clear()
