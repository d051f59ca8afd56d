"""A run's accounts, which reach every model call that is made inside the run."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from attrs import define, evolve, field, fields_dict

from pmsim.agents.wrapper import Wrapper
from pmsim.basics.budget import Budget
from pmsim.basics.journal import Journal
from pmsim.protocol import Agent, Decision, Turn, Usage


class NeedsAccounts(BaseException):
    """A run that was taken to be free is about to call a model, and must start again.

    Nothing has been sent. No `except Exception` in a plug-in swallows it.
    """


class NoAnswer(Exception):
    """A model call that gave nothing to act on."""

    def __init__(self, failure: Decision) -> None:
        super().__init__(failure.detail)
        self.failure = failure


@define
class Accounts:
    """A study's budget and one run's journal. A run that is taken to be free has no budget."""

    budget: Budget | None = field(factory=Budget)
    journal: Journal = field(factory=Journal)
    run_id: str = ""
    usages: list[Usage] = field(factory=list)
    """Of the model calls that no turn has reported yet."""
    stop: Decision | None = None
    """The failure, of the provider or the budget, that ends the run."""


_CURRENT: ContextVar[Accounts | None] = ContextVar("accounts", default=None)


def current_accounts() -> Accounts | None:
    return _CURRENT.get()


@contextmanager
def charging(accounts: Accounts) -> Iterator[None]:
    """Put every model call that is made inside on these accounts."""
    before = _CURRENT.set(accounts)
    try:
        yield
    finally:
        _CURRENT.reset(before)


class Accounted(Wrapper):
    """Reports what a turn's model calls cost, and a stop, even if the agent leaves them out."""

    def __init__(self, agent: Agent, accounts: Accounts) -> None:
        super().__init__(agent)
        self._accounts = accounts

    def decide(self, turn: Turn) -> Decision:
        accounts = self._accounts
        try:
            decision = super().decide(turn)
        except NoAnswer as error:
            decision = error.failure
        usages, accounts.usages = accounts.usages, []
        if not (usages and isinstance(decision, Decision)):
            return decision
        return evolve(accounts.stop or decision, usage=total_usage(usages), took=decision.took)


def total(amounts: Iterable[Any]) -> Any:
    """The sum, or None if any amount is unknown."""
    listed = list(amounts)
    return None if None in listed else sum(listed)


def total_usage(usages: Sequence[Usage]) -> Usage:
    return Usage(**{key: total(getattr(u, key) for u in usages) for key in fields_dict(Usage)})
