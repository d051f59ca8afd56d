"""An agent around another."""

from collections.abc import Callable, Mapping, Sequence

from pmsim.protocol import Agent, Decision, Note, Turn


class AgentWrapper(Agent):
    """Passes everything on to `agent`. A subclass overrides what it adds.

    Example:
        >>> class Mute(AgentWrapper):
        ...     def decide(self, turn):
        ...         return Decision(queries=super().decide(turn).queries)
    """

    def __init__(self, agent: Agent, **options: object) -> None:
        self.agent = agent
        # These are set on the class of a plain agent, but a wrapper has those of what it wraps.
        vars(self).update(
            facts=agent.facts, calls_model=agent.calls_model, _needs_time=agent._needs_time
        )
        super().__init__(**options)

    def reset(self, seed: int) -> None:
        self.agent.reset(seed)

    def decide(self, turn: Turn) -> Decision:
        return self.agent.decide(turn)

    def probe(self) -> Sequence[Note] | None:
        return self.agent.probe()

    def save(self) -> Mapping[str, bytes]:
        return self.agent.save()

    def load(self, data: Mapping[str, bytes]) -> None:
        self.agent.load(data)


class Watched(AgentWrapper):
    """After each call, `between` is given the agent, its seed and the call's number from 0.

    It returns the agent that takes the next call: the same one, or a replacement.
    """

    def __init__(self, agent: Agent, between: Callable[[Agent, int, int], Agent]) -> None:
        super().__init__(agent)
        self._between = between

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._seed, self._calls = seed, 0

    def decide(self, turn: Turn) -> Decision:
        decision = super().decide(turn)
        self.agent = self._between(self.agent, self._seed, self._calls)
        self._calls += 1
        return decision


def copy_memory(agent: Agent, into: Agent, seed: int) -> Agent:
    """Give a new agent what another has saved, and return it."""
    into.reset(seed)
    into.load(dict(agent.save()))
    return into
