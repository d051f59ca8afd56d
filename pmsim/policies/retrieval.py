"""The scaffold that looks its history up."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Annotated, Protocol

from attrs import evolve

from pmsim.policies.bm25 import BM25
from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.history import History
from pmsim.policies.reactive import MaxQueries
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Beat, Observation, Reading, Steps, Text, Turn, World
from pmsim.util.errors import RunError
from pmsim.util.options import MEMORY, Between


class Memory(Protocol):
    """What `retrieval` asks of a memory. A class of your own need not inherit from this."""

    def reset(self) -> None:
        """Start a run with nothing in it."""

    def add(self, text: str) -> None:
        """Take in one observation."""

    def search(self, query: str, k: int) -> Iterable[str]:
        """At most k texts to show: ones that were added, or words of its own."""


class Retrieval(Scheduled):
    """`reactive`, but of the past the agent sees only what best fits the wake in hand."""

    k: Annotated[int, Between(1), "Past observations that are shown in a call"] = 10
    memory: Annotated[
        Memory | None, MEMORY, "file.py:Class, with reset, add and search; none for BM25"
    ] = None
    max_queries: MaxQueries = MAX_QUERIES

    def run(self, world: World) -> Steps[None]:
        history = _Retrieved(BM25() if self.memory is None else self.memory, self.k)
        chat = Conversation(world, history=history, max_queries=self.max_queries)
        beats = Beats(world, self)
        while True:
            yield from chat.turn((yield from beats.wait()))


class _Retrieved(History):
    def __init__(self, memory: Memory, k: int) -> None:
        super().__init__()
        self._k, self._memory = k, memory
        self._memory.reset()
        self._past = 0  # how many observations came before this wake
        self._places: dict[str, list[int]] = defaultdict(list)  # of each text that was added

    def begin(self, now: int) -> None:
        for place in range(self._past, len(self.seen)):
            if _is_news(self.seen[place]):
                text = self.seen[place].text
                self._memory.add(text)
                self._places[text].append(place)
        self._past = len(self.seen)

    def next_turn(self) -> Turn:
        """Each call searches with all that this wake has shown so far."""
        shown, turn = self.shown, super().next_turn()
        if isinstance(self._memory, BM25) and self._past <= self._k:
            return turn
        query = "\n".join(seen.text for seen in self.seen[self._past :])
        places, others = self._found(query) if self._places else ([], [])
        earlier = [self.seen[place] for place in places if place < shown]
        history = [*others, *earlier, *self.seen[self._past : shown]]
        return evolve(turn, history=history, trimmed=max(0, shown - len(history)), picked=True)

    def _found(self, query: str) -> tuple[list[int], list[Text]]:
        """The places of the observations that the memory gives back, and its words of its own."""
        found = self._memory.search(query, self._k)
        texts = (
            list(found) if isinstance(found, Iterable) and not isinstance(found, str) else [None]
        )
        if not all(isinstance(text, str) for text in texts):
            raise RunError(f"the memory's search() gave {found!r:.80}. Return a list of strings.")
        counts = Counter(map(str, texts[: self._k]))
        places = [at for text, n in counts.items() for at in self._places.get(text, [])[-n:]]
        return sorted(places), [Text(text) for text in counts if text not in self._places]


def _is_news(seen: Observation) -> bool:
    """Beats, the time and empty readings would only crowd out the rest."""
    return not isinstance(seen, Beat) and not (isinstance(seen, Reading) and not seen.posts)
