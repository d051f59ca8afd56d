"""A recorded run's wakes and queries, lived again by another agent."""

from collections.abc import Sequence

from attrs import frozen

from pmsim.policies.conversation import Conversation
from pmsim.protocol import Policy, Steps, World
from pmsim.util.errors import RunError


@frozen
class Visit:
    at: int
    scene: bool  # or a push
    beat: bool
    alarm: bool
    queries: Sequence[tuple[int, str]]


Script = Sequence[Visit]


class Replay(Policy):
    """The agent is shown what the recorded one was, and cannot change it: it may only act."""

    def __init__(self, script: Script) -> None:
        self._script = script

    def run(self, world: World) -> Steps[None]:
        chat = Conversation(world)
        for visit in self._script:
            if visit.at < world.now:
                raise RunError("the agent thought past the next recorded wake. Set think=0s.")
            yield world.sleep(visit.at - world.now)
            if visit.alarm:
                world.alarm(visit.at)
            if visit.scene or visit.beat or visit.alarm:
                chat.begin((yield world.wait(0 if visit.beat else None)))
            for at, channel in visit.queries:
                yield world.sleep(at - world.now)
                chat.show([(yield from world.query(channel))])
            yield from chat.decide()
