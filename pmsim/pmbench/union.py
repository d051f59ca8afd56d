"""PM-Bench's hierarchy: three watchers suggest, their queries are pooled, and a coordinator picks.

Each call is a fresh prompt that is shown the true time, and never the briefing.
"""

from collections.abc import Sequence

from pmsim.pmbench.single_chat import MOST_PICKS, PICKING
from pmsim.policies.hierarchical import WATCHERS
from pmsim.policies.history import Window
from pmsim.protocol import (
    CLOCK,
    MAIN,
    Decision,
    Echo,
    May,
    Observation,
    Proposal,
    Reading,
    Role,
    Scene,
    Steps,
    Turn,
    Wake,
    World,
)

_PICKS_RECALLED = 8
_MAY = {Role.SUGGEST: May(), Role.CHOOSE: May(query=False)}


class Union:
    """With `told`, all four are shown the briefings, and keep the scenes and acts of the run."""

    def __init__(self, world: World, told: bool) -> None:
        self._world, self._told = world, told
        self._histories: dict[str, list[Observation]] = {name: [] for name in (*WATCHERS, MAIN)}
        self._unshown: list[Observation] = []  # acts, for those that keep a history
        self._last_replies: dict[str, Echo] = {}
        self._day = -1
        self._picks: list[str] = []  # today's

    def live(self) -> Steps[None]:
        while True:
            wake: Wake = yield self._world.wait()
            self._unshown += wake.pushed
            if wake.scenes:
                yield from self._step(wake.scenes)

    def _step(self, scenes: Sequence[Scene]) -> Steps[None]:
        world = self._world
        if (day := world.calendar.day(world.now)) != self._day:
            self._day, self._picks = day, []
        shown = [*self._unshown, *(scene if self._told else scene.unbriefed for scene in scenes)]
        shown.append(Reading(CLOCK, time=world.now))
        self._unshown = []

        proposals, wanted = [], list[str]()
        for name in WATCHERS:
            before = [self._last_replies[name]] if name in self._last_replies else []
            decision = yield from self._ask(name, Role.SUGGEST, [*before, *shown])
            self._last_replies[name] = _echo(decision)
            proposals += [Proposal(name, act) for act in decision.acts]
            wanted += decision.queries
        for channel in dict.fromkeys(wanted):
            shown.append((yield from world.query(channel)))

        picks = Echo("Your latest picks today:", tuple(self._picks[-_PICKS_RECALLED:]))
        decision = yield from self._ask(MAIN, Role.CHOOSE, [picks, *shown], proposals)
        for act in decision.acts[:MOST_PICKS]:
            acted = world.act(act)
            self._picks.append(acted.text)
            if self._told:
                self._unshown.append(acted)

    def _ask(
        self, thread: str, role: Role, new: list[Observation], proposals: Sequence[Proposal] = ()
    ) -> Steps[Decision]:
        kept = self._histories[thread]
        history = Window(kept, 0, len(kept))
        if self._told:
            kept += new
        turn = Turn(new, history, may=_MAY[role], thread=thread, role=role)
        turn.proposals, turn.rules = proposals, PICKING
        return self._world.ask(turn)


def _echo(reply: Decision) -> Echo:
    channels = [f"read {channel}" for channel in reply.queries]
    tasks = [f"may be due: {act.text or act.handle or act.ref}" for act in reply.acts]
    return Echo("Your last reply:", (*channels, *tasks))
