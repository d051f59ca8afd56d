"""What the owner of an always-on assistant can set, and what goes wrong on its host."""

from typing import Annotated, Literal

from pmsim.basics.errors import InputError
from pmsim.basics.options import Between, Configurable, Hours, Interval, Share
from pmsim.basics.times import MINUTE
from pmsim.policies.reactive import Heartbeat
from pmsim.protocol import Agent

CHEAP = "cheap"
"""The option that holds the cheaper model."""


class HostOptions(Configurable):
    every: Annotated[Interval | None, "Time between beats; none for no heartbeat"] = 30 * MINUTE
    active: Annotated[Hours | None, "Hours with beats, end excluded; none for all day"] = None
    cron: Annotated[bool, "Each timed reminder is a job, run in a fresh session"] = False
    cron_command: Annotated[bool, "With cron: a job just sends its text, with no model"] = False
    isolated: Annotated[bool, "Each beat gets a fresh session; the chat keeps its history"] = False
    light: Annotated[bool, "Beats get the agent's light_tokens in place of its prefix"] = False
    cheap: Annotated[Agent | None, "A cheaper model, for beat_model or gate"] = None
    beat_model: Annotated[Literal["main", "cheap"], "Which model takes the beats"] = "main"
    gate: Annotated[
        Literal["off", "code", "cheap"], "What looks first, and wakes the model only for news"
    ] = "off"
    gate_miss: Annotated[Share | None, "Chance that a gate in code drops a relevant post"] = None
    gate_pass: Annotated[Share | None, "Chance that it lets an irrelevant one through"] = None
    context: Annotated[
        int | None, Between(1000), "Tokens near which the chat is compacted; none for no limit"
    ] = 200_000
    reset_hour: Annotated[
        int | None, Between(0, 23), "The chat starts afresh each day at this hour; none for never"
    ] = None
    on_busy: Annotated[
        Literal["drop", "defer"], "A beat that meets a busy host, or a turn that is still running"
    ] = "drop"
    call_failure: Annotated[Share, "Chance that a call of a beat or a job fails"] = 0
    delivery_failure: Annotated[Share, "Chance that what it sends never arrives"] = 0

    def check(self) -> None:
        self._schedule = Heartbeat(every=self.every, active=self.active, on_busy=self.on_busy)
        if CHEAP in (self.beat_model, self.gate) and self.cheap is None:
            raise InputError(
                "the cheaper model is not given. Add cheap=FILE.yaml, with its prices."
            )
        if self.beat_model == self.gate:
            raise InputError("the cheaper model would be its own gate. Remove one of the two.")
        if self.gate == "code" and None in (self.gate_miss, self.gate_pass):
            raise InputError("a gate in code needs its error rates. Add gate_miss and gate_pass.")
