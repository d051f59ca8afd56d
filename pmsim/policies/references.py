"""Policies that mark the ends of the scale. Perfect play, the oracle, is in the kernel."""

from typing import ClassVar

from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Act, Policy, Steps, World


class Idle(Policy):
    """Does nothing, as a reference."""

    def run(self, world: World) -> Steps[None]:
        while True:
            yield world.wait()


class Spam(Scheduled):
    """Does everything on the menu (or with none, all it was told) at every wake, as a reference."""

    facts: ClassVar[bool] = True

    def run(self, world: World) -> Steps[None]:
        beats, told = Beats(world, self), dict[str, Act]()
        while True:
            for scene in (yield from beats.wait()).scenes:
                told |= {i.subject: Act(ref=i.ref, text=i.action) for i in scene.instructions}
            for act in [Act(handle=item.handle) for item in world.menu] or told.values():
                world.act(act)
