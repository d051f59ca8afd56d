"""The scaffold that compacts its history."""

from typing import Annotated

from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.reactive import MaxQueries
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Steps, World
from pmsim.util.options import Between
from pmsim.util.tokens import tokens_in


class Summary(Scheduled):
    """`reactive`, but the agent sums up the history whenever it has grown long, and keeps that."""

    tokens: Annotated[
        int, Between(1), "Tokens of history, beyond the last summary, that are kept"
    ] = 2000
    max_queries: MaxQueries = MAX_QUERIES

    def run(self, world: World) -> Steps[None]:
        beats, chat = Beats(world, self), Conversation(world, max_queries=self.max_queries)
        seen, counted, tokens = chat.history.seen, 0, 0
        while True:
            yield from chat.turn((yield from beats.wait()))
            tokens += sum([tokens_in(observation.text) for observation in seen[counted:]])
            if tokens > self.tokens:
                yield from chat.compact()
                tokens = 0  # if no summary came, it waits until as much again has been added
            counted = len(seen)
