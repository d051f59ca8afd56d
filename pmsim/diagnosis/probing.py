"""Asking an agent what it believes, without touching it: a copy is loaded from its saved state."""

from collections.abc import Callable, Container, Sequence

from pmsim.protocol import Agent, Decision, Note, Turn


class Prober(Agent):
    """Passes calls on to an agent, and probes a copy of it after those with the given numbers."""

    def __init__(self, agent: Agent, fresh: Callable[[], Agent], calls: Container[int]) -> None:
        self._agent, self._fresh, self._calls = agent, fresh, calls
        self.facts = agent.facts  # type: ignore[misc]

    def reset(self, seed: int) -> None:
        self._seed, self._count = seed, 0
        self.beliefs: dict[int, Sequence[Note] | None] = {}
        self._agent.reset(seed)

    def decide(self, turn: Turn) -> Decision:
        decision = self._agent.decide(turn)
        if self._count in self._calls:
            copy = self._fresh()
            copy.reset(self._seed)
            copy.load(self._agent.save())
            self.beliefs[self._count] = copy.probe()
        self._count += 1
        return decision
