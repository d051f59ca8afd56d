"""A world in which some calls fail, and some of what is sent never arrives."""

from collections import Counter

from pmsim.policies.world_wrapper import WorldWrapper
from pmsim.protocol import Act, Acted, Decision, Fault, Steps, Turn, World


def unreliable(world: World, calls: float, deliveries: float) -> World:
    return _Unreliable(world, calls, deliveries) if calls or deliveries else world


class _Unreliable(WorldWrapper):
    def __init__(self, world: World, calls: float, deliveries: float) -> None:
        super().__init__(world)
        self._calls, self._deliveries = calls, deliveries
        self._draws: Counter[tuple[str, int]] = Counter()

    def ask(self, turn: Turn) -> Steps[Decision]:
        """A call that fails never reaches the agent, and is not billed."""
        if self._happens(self._calls, f"call {turn.thread}"):
            self.world.fail()
            return Decision(fault=Fault.TRANSPORT)
        return (yield from self.world.ask(turn))

    def act(self, act: Act) -> Acted:
        """The assistant takes it for sent, so it does not try again."""
        if self._happens(self._deliveries, f"delivery {act.ref or act.text}"):
            self.world.fail(act)
            return Acted(act, self.world.now)
        return self.world.act(act)

    def _happens(self, odds: float, what: str) -> bool:
        now = self.world.now
        self._draws[what, now] += 1
        return self.world.random(what, self._draws[what, now], now) < odds
