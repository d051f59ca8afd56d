"""A world in which some calls fail, and some of what is sent never arrives."""

from collections import Counter
from typing import Any, cast

from pmsim.protocol import Act, Acted, Decision, Fault, Steps, Turn, World


def unreliable(world: World, calls: float, deliveries: float) -> World:
    return cast(World, _Unreliable(world, calls, deliveries)) if calls or deliveries else world


class _Unreliable:
    def __init__(self, world: World, calls: float, deliveries: float) -> None:
        self._world, self._calls, self._deliveries = world, calls, deliveries
        self._draws: Counter[tuple[str, int]] = Counter()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)

    def ask(self, turn: Turn) -> Steps[Decision]:
        """A call that fails never reaches the agent, and is not billed."""
        if self._happens(self._calls, f"call {turn.thread}"):
            self._world.fail()
            return Decision(fault=Fault.TRANSPORT)
        return (yield from self._world.ask(turn))

    def act(self, act: Act) -> Acted:
        """The assistant takes it for sent, so it does not try again."""
        if self._happens(self._deliveries, f"delivery {act.ref or act.text}"):
            self._world.fail(act)
            return Acted(act, self._world.now)
        return self._world.act(act)

    def _happens(self, odds: float, what: str) -> bool:
        now = self._world.now
        self._draws[what, now] += 1
        return self._world.random(what, self._draws[what, now], now) < odds
