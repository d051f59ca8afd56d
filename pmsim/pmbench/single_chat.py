"""PM-Bench's single-agent setups: one chat, one decision a scene, and one query a reply."""

from collections import deque
from collections.abc import Callable
from functools import cache

from attrs import evolve

from pmsim.policies.conversation import Conversation
from pmsim.policies.history import History
from pmsim.protocol import Act, Echo, Edit, Hint, May, Steps, Turn, Wake, World
from pmsim.util.durations import DAY

MOST_PICKS = 8
LEDGER_ENTRIES = 5
LEDGER_CHARACTERS = 4 * 32_000  # of history, at four to a token
PICKING = (
    f"Of the tasks, do at most {MOST_PICKS} in a step. If there is a menu, give their handles.",
    "If you are unsure whether a task is due, you are allowed to do it.",
)
_QUERYING = "A reply either reads one channel, or reads none and ends the step with its acts."
_LEDGER = "Nothing is struck out for you: drop what is done. The notes are cleared each night."
_SWITCHING = (
    "Here a heartbeat wakes nobody: it is a line before a step that names channels worth reading. "
    "It starts off, and a reply that switches it on does nothing else."
)


class _Capped(History):
    """Lets the oldest observations go, but none of today's, which begin with its briefing."""

    def __init__(self) -> None:
        super().__init__()
        self._sizes: deque[int] = deque()  # of those that are still shown, as far as measured
        self._size = 0

    def cut(self, today: int) -> None:
        for seen in self.seen[self.trimmed + len(self._sizes) :]:
            self._sizes.append(len(seen.text))
            self._size += self._sizes[-1]
        while self._size > LEDGER_CHARACTERS and self.trimmed < today:
            self._size -= self._sizes.popleft()
            self.trim_to(self.trimmed + 1)


class SingleChat(Conversation):
    """The chat keeps old menus, readings and acts.

    Args:
        ledger: The agent keeps a short list, and the history is cut when it grows long.
        optional: The heartbeat is off until the agent switches it on.
    """

    def __init__(self, world: World, *, ledger: bool = False, optional: bool = False) -> None:
        capacity = LEDGER_ENTRIES if ledger else None
        super().__init__(
            world, notes=ledger, capacity=capacity, write_done=False, optional=optional
        )
        self._capped = _Capped() if ledger else None
        self.history = self._capped or self.history
        self._rules = [*PICKING, _QUERYING]
        if ledger:
            self._rules.append(_LEDGER)
        if optional:
            self._rules.append(_SWITCHING)
        self.wants_beats = not optional
        self._day = -1
        self._today = 0  # the number of the day's first observation

    def step(self, wake: Wake, hint: Hint | None) -> Steps[None]:
        world = self.world
        if (day := world.calendar.day(world.now)) != self._day:
            self._day, self._today = day, len(self.history.seen)
            self.notebook.apply([Edit(note.id) for note in self.notes], world.now)
        if self._capped:
            self._capped.cut(self._today)
        self.show((hint, *wake.observations) if hint else wake.observations)
        acts = yield from self._deliberate()
        self.show([Echo("The menu at that step:", tuple(world.menu))])
        for act in acts[:MOST_PICKS]:
            self.did(world.act(act), act)

    def _deliberate(self) -> Steps[list[Act]]:
        """Ask until a reply ends the step. A reply that asks for a channel again may only act."""
        read: set[str] = set()
        may_query, may_switch = True, not self.wants_beats
        while True:
            decision = yield from self.ask(may_query=may_query)
            if may_switch and self.wants_beats:
                may_switch = False
            elif not (decision.queries and may_query):
                return list(decision.acts)
            elif (channel := decision.queries[0]) in read:
                may_query = False
            else:
                read.add(channel)
                self.show([(yield from self.world.query(channel))])

    def next_turn(self, may_query: bool) -> Turn:
        turn = super().next_turn(may_query)
        turn.rules, turn.may = self._rules, _with_one_query(turn.may)
        return turn


@cache
def _with_one_query(may: May) -> May:
    return evolve(may, one_query=True)


def live(
    world: World, chat: SingleChat, every: int | None, hint: Callable[[int, int], Hint]
) -> Steps[None]:
    """Take a step at each scene. Beats count from the day's first, and wait for the next step.

    `hint` is given the time of the latest beat that has fallen due, and the time now.
    """
    first = last = -DAY  # the times of the day's first step, and of its latest
    while True:
        wake: Wake = yield world.wait()
        if not wake.scenes:
            chat.show(wake.pushed)
            continue
        now = world.now
        if world.calendar.day(now) != world.calendar.day(first):
            first = last = now
        beat = now - (now - first) % every if every else last
        last, has_beat = now, beat > last and chat.wants_beats
        yield from chat.step(wake, hint(beat, now) if has_beat else None)
