"""What the owner of an always-on assistant can set, and what goes wrong on its host."""

from typing import Annotated, Literal

from pmsim.clock.times import Hours
from pmsim.policies.assistant.hosts import HOSTS, HostProfile
from pmsim.policies.reactive import Heartbeat
from pmsim.policies.schedule import seconds_a_day
from pmsim.protocol import Agent
from pmsim.util.durations import DAY, MINUTE
from pmsim.util.errors import InputError
from pmsim.util.options import Between, Configurable, Duration, Interval, Share

CHEAP = "cheap"
"""The option that holds the cheaper model."""


class HostOptions(Configurable):
    every: Annotated[Interval | None, "Time between beats; none for no heartbeat"] = 30 * MINUTE
    active: Annotated[Hours | None, "Hours with beats, end excluded; none for all day"] = None
    cron: Annotated[bool, "Each timed reminder is a job, run in a fresh session"] = False
    cron_command: Annotated[bool, "With cron: a job just sends its text, with no model"] = True
    isolated: Annotated[bool, "Each beat gets a fresh session; the chat keeps its history"] = False
    light: Annotated[bool, "Beats get the host's short prefix"] = False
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
    host: Annotated[
        Literal["openclaw", "hermes", "crontab"] | None,
        "The host that pmsim's settings are pasted into; none for one that is told in chat",
    ] = None
    phase: Annotated[Duration | None, "Offset of the first beat; none for random per seed"] = None

    @property
    def profile(self) -> HostProfile:
        return HOSTS[self.host or "openclaw"]

    @property
    def beats_are_a_job(self) -> bool:
        """A heartbeat has no gate, but a job has."""
        return self.host is not None and (not self.profile.has_heartbeat or self.gate == "code")

    @property
    def beats_fit_the_clock(self) -> bool:
        return bool(self.active or DAY % (self.every or DAY) == 0)

    def _check_options(self) -> None:
        every, phase = self.every, self.phase
        if every and self.beats_are_a_job:
            if self.beats_fit_the_clock:
                phase = phase or 0
            else:
                every += self.profile.drift or 0
        self._schedule = Heartbeat(
            every=every, active=self.active, phase=phase, on_busy=self.on_busy
        )
        if CHEAP in (self.beat_model, self.gate) and self.cheap is None:
            raise InputError(
                "the cheaper model is not given. Add cheap=FILE.yaml, with its prices."
            )
        if self.beat_model == self.gate:
            raise InputError("the cheaper model would be its own gate. Remove one of the two.")
        if self.gate == "code" and None in (self.gate_miss, self.gate_pass):
            raise InputError("a gate in code needs its error rates. Add gate_miss and gate_pass.")
        if self.host:
            self._check_host(self.host)

    def _check_host(self, host: str) -> None:
        for name in (*self.profile.lacks, "on_busy"):
            if getattr(self, name) != getattr(HostOptions, name):
                raise InputError(f"{host} has no setting for {name}. Leave that option out.")
        if self.gate == CHEAP:
            raise InputError(f"{host} cannot put a model before another. Use beat_model=cheap.")
        if not self.every:
            return
        if self.every % MINUTE:
            raise InputError(f"{host} beats on whole minutes. Round `every` to one.")
        if self.active and self.every > seconds_a_day(self.active):
            raise InputError(f"{host} might never beat in hours shorter than `every`. Widen them.")
        if self.beats_are_a_job and not self.isolated:
            raise InputError(
                f"{host} runs these beats as a job, in a fresh session. Add isolated=true."
            )
        if not self.beats_fit_the_clock and self.profile.drift is None:
            raise InputError(
                f"{host} runs these beats by the clock. Use an interval that divides the hour or "
                "the day."
            )
