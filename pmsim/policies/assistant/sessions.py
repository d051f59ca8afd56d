"""The assistant's sessions: the chat, which keeps its history, and those that start afresh."""

from collections import deque
from collections.abc import Callable, Sequence

from pmsim.basics.times import DAY, HOUR
from pmsim.basics.tokens import tokens_in
from pmsim.policies.assistant.jobs import Jobs
from pmsim.policies.assistant.options import HostOptions
from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.notebook import Notebook
from pmsim.policies.summary import HEADING, REQUEST
from pmsim.protocol import (
    MAIN,
    Act,
    Decision,
    Note,
    Observation,
    Reading,
    Role,
    Steps,
    Text,
    Turn,
    Wake,
    World,
)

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


class Session(Conversation):
    """A thread over shared notes, of which it sees `shown()`. By default it keeps no history."""

    def __init__(
        self,
        world: World,
        book: Notebook,
        jobs: Jobs,
        thread: str,
        shown: Callable[[], Sequence[Note]],
        history: int | None = 0,
    ) -> None:
        super().__init__(world, thread=thread, history=history, notes=True)
        self._notebook, self._jobs, self._notes_shown = book, jobs, shown
        self._light, self._noted, self._shown_before = False, 0, 0
        self._last = Decision()

    def take_turn(
        self,
        world: World,
        observations: Sequence[Observation],
        *,
        may_query: bool,
        agent: str = MAIN,
        light: bool = False,
    ) -> Steps[list[Observation]]:
        """Returns all that it saw and did. News that a failed call left unread comes again."""
        self._world, self._agent, self._light = world, agent, light
        self._max_queries = MAX_QUERIES if may_query else 0
        unread = self._unread() if self._last.fault else []
        self._noted = len(self._seen)
        yield from self.turn(Wake((*unread, *observations)))
        return self._seen[self._noted + len(unread) :]

    def _unread(self) -> list[Observation]:
        """Of the last turn: the scenes of its failed call, and the posts since its last act."""
        posts: list[Observation] = []
        for seen in self._seen[self._noted : self._shown]:
            if seen.kind == "act":
                posts = []
            elif isinstance(seen, Reading) and seen.posts:
                posts.append(seen)
        scenes = [seen for seen in self._seen[self._shown_before :] if seen.kind == "scene"]
        return [*scenes, *posts]

    def did(self, acted: Observation, act: Act) -> None:
        if (note := self._notebook.find(act)) and self._jobs.is_ahead(note):
            self._seen.append(acted)
        else:
            super().did(acted, act)

    def _next_turn(self, may_query: bool) -> Turn:
        self._shown_before = self._shown
        turn = super()._next_turn(may_query)
        turn.notes, turn.light, turn.noted = self._notes_shown(), self._light, self._noted
        return turn

    def _heed(self, decision: Decision) -> None:
        super()._heed(decision)
        self._last = decision


class Chat(Session):
    """Its history is compacted near the context's limit, and may be dropped each day."""

    def __init__(self, world: World, book: Notebook, jobs: Jobs, options: HostOptions) -> None:
        super().__init__(world, book, jobs, MAIN, lambda: book.with_done, history=None)
        self._context, self._reset_hour = options.context, options.reset_hour
        self._day: int | None = None
        self._ends: deque[tuple[int, int]] = deque()  # of each turn: observations, and tokens

    def take_turn(
        self,
        world: World,
        observations: Sequence[Observation],
        *,
        may_query: bool,
        agent: str = MAIN,
        light: bool = False,
    ) -> Steps[list[Observation]]:
        if self._reset_hour is not None:
            day = (world.calendar.wall(world.now) - self._reset_hour * HOUR) // DAY
            if self._day not in (None, day):
                self._start_anew([])
            self._day = day
        seen = yield from super().take_turn(
            world, observations, may_query=may_query, agent=agent, light=light
        )
        if self._context and not self._last.fault:
            self._ends.append((len(self._seen), self._tokens()))
            if self._ends[-1][1] > _NEARLY_FULL * self._context:
                yield from self._compact(keep=min(_MOST_KEPT, self._context // 10))
        return seen

    def _tokens(self) -> int:
        """As the last call reported them, or else those of the history alone."""
        if self._last.usage and self._last.usage.tokens_in:
            return self._last.usage.tokens_in
        counted, tokens = self._ends[-1] if self._ends else (self._trimmed, 0)
        return tokens + sum(tokens_in(seen.text) for seen in self._seen[counted:])

    def _compact(self, keep: int) -> Steps[None]:
        """It is not worth a call unless there is more to drop than to keep."""
        first, last = self._ends[0][1], self._ends[-1][1]
        if last - first <= 2 * keep:
            return
        cut = next(end for end, tokens in self._ends if last - tokens <= keep)
        self._agent, self._light, self._noted = MAIN, False, len(self._seen)
        if summary := (yield from self._write(REQUEST, Role.SUMMARISE)):
            self._start_anew([Text(summary, HEADING), *self._seen[cut:]])
        self._ends.clear()

    def _start_anew(self, history: list[Observation]) -> None:
        self._trimmed = len(self._seen)
        self._seen += history
        self._shown = len(self._seen)
        self._ends.clear()
