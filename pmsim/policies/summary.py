"""The scaffold that compacts its history."""

from typing import Annotated

from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.reactive import MaxQueries
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Role, Steps, Text, World
from pmsim.util.options import Between
from pmsim.util.tokens import tokens_in

REQUEST = (
    "All of the above will now be replaced by what you write. Summarise it for yourself. Keep "
    "every task that is still to do, with its exact words, its latest ref, and its time, cue, "
    "channel and conditions. Say which tasks are done or cancelled, and keep any value that a task "
    "will need."
)
HEADING = "Your summary of what came before:"


class Summary(Scheduled):
    """`reactive`, but the agent sums up the history whenever it has grown long, and keeps that."""

    tokens: Annotated[
        int, Between(1), "Tokens of history, beyond the last summary, that are kept"
    ] = 2000
    max_queries: MaxQueries = MAX_QUERIES

    def run(self, world: World) -> Steps[None]:
        beats, chat = Beats(world, self), _Compacting(world, max_queries=self.max_queries)
        while True:
            yield from chat.turn((yield from beats.wait()))
            if chat.grown() > self.tokens:
                yield from chat.compact()


class _Compacting(Conversation):
    _counted = _tokens = 0  # observations, and the tokens in those since the last summary

    def grown(self) -> int:
        self._tokens += sum([tokens_in(seen.text) for seen in self._seen[self._counted :]])
        self._counted = len(self._seen)
        return self._tokens

    def compact(self) -> Steps[None]:
        """If no summary comes, the history stays, until it has grown by as much again."""
        if summary := (yield from self._write(REQUEST, Role.SUMMARISE)):
            self._trimmed = len(self._seen)
            self._seen.append(Text(summary, HEADING))
            self._shown = self._counted = len(self._seen)
        self._tokens = 0
