"""An agent around another."""

from collections.abc import Mapping, Sequence

from pmsim.protocol import Agent, Decision, Note, Turn


class Wrapper(Agent):
    """Passes everything on to `agent`. A subclass overrides what it adds."""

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
