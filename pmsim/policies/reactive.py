"""The scaffolds that are one conversation."""

from typing import Annotated

from pmsim.policies.conversation import MAX_QUERIES, Conversation
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Steps, World
from pmsim.util.durations import MINUTE
from pmsim.util.errors import InputError
from pmsim.util.options import Between, Duration, Interval

History = Annotated[Duration | None, "How long a wake stays in view; none for the whole run"]
MaxQueries = Annotated[int, Between(0), "Most queries in a turn; no channel is read twice"]
SkipIdle = Annotated[bool, "Skip beats while no note is pending"]


class Reactive(Scheduled):
    """A turn at each scene, with the whole history."""

    history: History = None
    isolated: Annotated[bool, "No history at all, only a ledger of notes"] = False
    write_done: Annotated[bool, "Mark a note as done when the agent acts on it"] = True
    skip_idle: SkipIdle = False
    optional: Annotated[bool, "The agent switches beats on and off; they start off"] = False
    max_queries: MaxQueries = MAX_QUERIES

    def _check_options(self) -> None:
        super()._check_options()
        if self.isolated and self.history is not None:
            raise InputError("isolated=true shows no history. Remove one of the two options.")
        if (self.skip_idle or not self.write_done) and not (self.isolated or self._capacity()):
            raise InputError(
                "skip_idle and write_done need notes. Add isolated=true, or use ledger."
            )

    def _capacity(self) -> int | None:
        return None

    def run(self, world: World) -> Steps[None]:
        beats = Beats(world, self, running=not self.optional)
        chat = Conversation(
            world,
            history=0 if self.isolated else self.history,
            notes=self.isolated or self._capacity() is not None,
            capacity=self._capacity(),
            write_done=self.write_done,
            optional=self.optional,
            max_queries=self.max_queries,
        )
        while True:
            wake = yield from beats.wait(self.skip_idle and chat.idle)
            yield from chat.turn(wake)
            if self.optional:
                beats.pace(self.every if chat.wants_beats else None)


class Heartbeat(Reactive):
    """`reactive`, with a turn every so often as well."""

    every: Annotated[Interval | None, "Time between beats; none for no beats"] = 30 * MINUTE


class Ledger(Reactive):
    """The agent rewrites a todo list, which it is shown in each turn beside the history."""

    capacity: Annotated[int, Between(1), "Most notes on the list"] = 5

    def _capacity(self) -> int:
        return self.capacity
