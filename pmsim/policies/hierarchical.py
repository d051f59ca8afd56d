"""Three watchers, and a vote."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Annotated, Literal, TypeVar

from attrs import evolve

from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.reactive import History, MaxQueries
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Act, Proposal, Role, Steps, Wake, World

Key = TypeVar("Key", bound=Hashable)
WATCHERS = ("event", "status", "update")
QUORUM = {"majority": 2, "unanimous": 3}


def elect(ballots: Iterable[Sequence[Key]], quorum: int) -> list[Key]:
    """What at least `quorum` ballots name, as many times as that many of them name it."""
    votes = Counter(
        (key, nth) for ballot in ballots for key, n in Counter(ballot).items() for nth in range(n)
    )
    return [key for (key, _), count in votes.items() if count >= quorum]


class Hierarchical(Scheduled):
    """Event, status and update watchers, each with notes and no history, propose; a vote picks."""

    vote: Annotated[
        Literal["coordinator", "majority", "unanimous"], "Who picks among the proposals"
    ] = "coordinator"
    history: History = None
    max_queries: MaxQueries = MAX_QUERIES

    def run(self, world: World) -> Steps[None]:
        beats = Beats(world, self)
        watchers = [
            Conversation(world, thread=name, role=Role.WATCH, history=0, notes=True)
            for name in WATCHERS
        ]
        coordinator = Conversation(world, role=Role.COORDINATE, history=self.history)
        everyone = [*watchers, coordinator]
        while True:
            wake: Wake = yield from beats.wait()
            ballots, wanted = [], list[str]()
            for chat in everyone:
                chat.begin(wake)
            for watcher in watchers:
                decision = yield from watcher.ask()
                ballots.append(decision.acts)
                wanted += decision.queries
            if channels := list(dict.fromkeys(wanted))[: self.max_queries]:
                for channel in channels:
                    reading = yield from world.query(channel)
                    for chat in everyone:
                        chat.show([reading])
                for n, watcher in enumerate(watchers):
                    ballots[n] = (yield from watcher.ask(may_query=False)).acts
            for act in (yield from self._pick(ballots, coordinator)):
                acted = world.act(act)
                for chat in everyone:
                    chat.did(acted, acted.act)

    def _pick(self, ballots: list[Sequence[Act]], coordinator: Conversation) -> Steps[list[Act]]:
        # A note's number means something only to the watcher that keeps it.
        ballots = [[evolve(act, note=None) for act in ballot] for ballot in ballots]
        if self.vote == "coordinator":
            proposals = [
                Proposal(w, a) for w, acts in zip(WATCHERS, ballots, strict=True) for a in acts
            ]
            decision = yield from coordinator.ask(may_query=False, proposals=proposals)
            return [evolve(act, note=None) for act in decision.acts]
        acts = {_name(act): act for ballot in ballots for act in ballot}
        elected = elect(([_name(act) for act in ballot] for ballot in ballots), QUORUM[self.vote])
        return [acts[name] for name in elected]


def _name(act: Act) -> str | None:
    return act.ref or act.handle or act.text
