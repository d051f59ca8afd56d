"""The trace: the ordered record of one run, from which every figure is computed."""

from enum import StrEnum

from attrs import define, field

from pmsim.protocol import Decision, Role
from pmsim.scoring.judge import Judge
from pmsim.spending.token_balance import TokenBalance

# These are written on every wake, where tuples cost a third of what records do.
TracedWake = tuple[int, int, int | None, bool, str | None]
"""When; how many scenes; when its beat was due; whether an alarm rang; what held the beat."""
Target = tuple[str | None, int | None]
"""The intention and the version that an act names."""
TracedCall = tuple[int, str, Role, int, Decision, list[Target] | None, str]
"""When; thread; role; observations trimmed; the decision; what a watcher proposed; which agent."""


class Status(StrEnum):
    OK = "ok"
    DEGRADED = "degraded"  # some calls gave no decision
    INCOMPLETE = "incomplete"  # stopped by the provider or the budget
    FAILED = "failed"  # stopped by an error in the policy or the agent

    @property
    def finished(self) -> bool:
        return self in (Status.OK, Status.DEGRADED)


@define
class Trace:
    judge: Judge  # holds the actions, and its witness the queries
    wakes: list[TracedWake] = field(factory=list)
    skipped: list[tuple[int, str]] = field(factory=list)  # beats: when due, and why not run
    pushes: set[int] = field(factory=set)  # the times of the wakes that brought a post
    calls: list[TracedCall] = field(factory=list)
    lost_calls: list[int] = field(factory=list)  # when the host failed to make one
    lost_acts: list[tuple[int, str | None]] = field(factory=list)  # when, and of which intention
    balance: TokenBalance | None = None
    screened: set[tuple[str, int | None]] = field(factory=set)  # posts that passed a filter
    policy_had_facts: bool = False
    served: set[str] = field(factory=set)  # the models that a provider says have answered
    dropped: set[str] = field(factory=set)  # the settings that an endpoint refused
    status: Status = Status.OK
    error: str | None = None
    stuck: bool = False  # it failed by never letting time pass
    live: bool = True  # False for a log, which does not say when it woke or what it called
