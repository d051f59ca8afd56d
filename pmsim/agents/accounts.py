"""A run's accounts, which reach every model call that is made inside the run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from attrs import define, evolve, field, fields_dict

from pmsim.agents.wrapper import AgentWrapper
from pmsim.protocol import Agent, Decision, Turn, Usage
from pmsim.spending.budget import Budget
from pmsim.spending.journal import Journal
from pmsim.spending.token_balance import TokenBalance
from pmsim.util.errors import RunError


class NeedsAccounts(BaseException):
    """A run that was taken to be free is about to call a model, and must start again.

    Nothing has been sent. No `except Exception` in a plug-in swallows it.
    """


class NoAnswer(Exception):
    """A model call that gave nothing to act on."""

    def __init__(self, failure: Decision) -> None:
        super().__init__(failure.detail)
        self.failure = failure


@define(eq=False)
class Accounts:
    """A study's budget and one run's journal. A run that is taken to be free has no budget."""

    budget: Budget | None = field(factory=Budget)
    journal: Journal = field(factory=Journal)
    run_id: str = ""
    usages: list[Usage] = field(factory=list)
    """Of the model calls that no turn has reported yet."""
    failure: Decision | None = None
    """Of the latest model call, if it failed and no turn has reported it yet."""
    needed: bool = False
    """Whether a run with no budget has tried to call a model."""
    stop: Decision | None = None
    """The failure, of the provider or the budget, that ends the run."""
    served: set[str] = field(factory=set)
    dropped: set[str] = field(factory=set)
    """The models that have answered, and the settings that they refused."""
    clock: Callable[[], int | None] = field(default=lambda: None)
    """The run's simulated time, for the journal alone."""
    balance: TokenBalance | None = None
    """That of the workload's token budget."""


_CURRENT: ContextVar[Accounts | None] = ContextVar("accounts", default=None)
_OPEN: list[Accounts] = []  # of the runs that are under way in this process


def current_accounts() -> Accounts | None:
    return _CURRENT.get()


def accounts_for(built_under: Accounts | None) -> Accounts:
    """The accounts of a model call. A thread that a plug-in starts does not inherit its run's."""
    under_way = list(_OPEN)
    if accounts := current_accounts() or (built_under if built_under in under_way else None):
        return accounts
    if len(under_way) > 1:
        raise RunError(
            "a model that runs share was called from a thread, so its run is unknown. "
            "Build the model in reset(), or use --jobs 1."
        )
    return under_way[0] if under_way else Accounts()


@contextmanager
def charging(accounts: Accounts) -> Iterator[None]:
    """Put every model call that is made inside on these accounts."""
    before = _CURRENT.set(accounts)
    _OPEN.append(accounts)
    try:
        yield
    finally:
        _OPEN.remove(accounts)
        _CURRENT.reset(before)


class Accounted(AgentWrapper):
    """Reports what a turn's model calls cost, and how they failed, if the agent does not."""

    def __init__(self, agent: Agent, accounts: Accounts) -> None:
        super().__init__(agent)
        self._accounts = accounts

    def decide(self, turn: Turn) -> Decision:
        accounts = self._accounts
        try:
            decision = super().decide(turn)
        except NoAnswer as error:
            decision = error.failure
        usages, failure = accounts.usages, accounts.failure
        accounts.usages, accounts.failure = [], None
        if not (usages and isinstance(decision, Decision)):
            return decision
        usage = _larger(total_usage(usages), decision.usage or Usage())
        # An agent that still decides something has fallen back on another way of its own.
        decided = decision.queries, decision.acts, decision.edits, decision.sightings
        gave_up = not (any(decided) or decision.text or decision.fault)
        outcome = accounts.stop or (failure if failure and gave_up else decision)
        return evolve(outcome, usage=usage, took=decision.took)


def _larger(counted: Usage, reported: Usage) -> Usage:
    """An agent may report costs of its own on top of its model calls."""
    amounts = {key: (getattr(counted, key), getattr(reported, key)) for key in fields_dict(Usage)}
    known = {key: [one for one in pair if one is not None] for key, pair in amounts.items()}
    return Usage(**{key: max(pair) for key, pair in known.items() if pair})


def total(amounts: Iterable[Any]) -> Any:
    """The sum, or None if any amount is unknown."""
    listed = list(amounts)
    return None if None in listed else sum(listed)


def total_usage(usages: Sequence[Usage]) -> Usage:
    return Usage(**{key: total(getattr(u, key) for u in usages) for key in fields_dict(Usage)})
