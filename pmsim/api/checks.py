"""Checks for the authors of plug-ins. Each raises RunError, saying what is wrong."""

from collections.abc import Callable
from functools import cache
from math import inf

from pmsim.agents.accounts import Accounts, charging
from pmsim.agents.llm.endpoint import why_capped
from pmsim.agents.wrapper import Watched, copy_memory
from pmsim.protocol import Agent
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.spending.budget import UNLIMITED, Budget, Spending
from pmsim.spending.journal import Exchange, InMemory, Journal, Slot
from pmsim.storage.details import ActionRow, QueryRow, WakeRow
from pmsim.study.runner import simulate_on
from pmsim.util.errors import InputError, RunError, blame

_WEEK = "week:days=3"


class _Trials:
    """Runs of one policy on one workload. A seed's model calls are paid for only the first time."""

    def __init__(self, policy: Name, workload: Name, budget: Budget) -> None:
        self.policy = resolve("policy", policy).checked()
        self._workload, self._budget = resolve("workload", workload).checked(), budget
        self._answers: dict[int, dict[Slot, Exchange]] = {}

    def live(self, build: Callable[[], Agent], seed: int) -> list[object]:
        """All that happened in a run, apart from how long it really took."""
        answers = InMemory(self._answers.setdefault(seed, {}))
        accounts = Accounts(self._budget, Journal(keeper=answers))
        try:
            with charging(accounts):
                timetable = timetable_of(self._workload, seed)
                trace = simulate_on(accounts, timetable, self.policy.build(), build(), seed, 0)
        except Exception as error:
            raise RunError(f"it does not start: {blame(error)}") from error
        if not trace.status.finished:
            raise RunError(f"the run with seed {seed} does not finish: {trace.error}")
        return [*WakeRow.of(trace, ""), *QueryRow.of(trace, ""), *ActionRow.of(trace, "")]


def check_policy(policy: Name, *, workload: Name = _WEEK) -> None:
    """Check that a policy finishes, and that a seed decides all that it does. It raises if not.

    Args:
        policy: As for `run`.
        workload: What to try it on.

    Example:
        >>> check_policy("heartbeat:every=1h", workload="week:days=1")
    """
    trials, mock = _Trials(policy, workload, Budget()), resolve("agent", "mock")
    _refuse_uncapped(trials.policy, "Check it with a mock in the model's place.")
    first, _, again = (trials.live(mock.build, seed) for seed in (0, 1, 0))
    if first != again:
        raise RunError(
            f"{trials.policy.label} is not deterministic: one seed gave two runs. Draw with "
            "world.random(), and keep no state on the class or the module."
        )


def check_agent(
    agent: Name,
    *,
    policy: Name = "reactive",
    workload: Name = _WEEK,
    max_dollars: float | None = None,
    max_calls: int | None = None,
) -> None:
    """Check determinism, `reset`, `save` and `load`, and that `probe` changes nothing.

    An agent that calls a model makes the calls of two runs; the others replay their answers. If
    it has prices or is on another machine, it needs `max_dollars` or `max_calls`.

    Args:
        agent: As for `run`.
        policy, workload: What to try it under, and on.

    Example:
        >>> check_agent("mock", workload="week:days=1")
    """
    spec = resolve("agent", agent).checked()
    prices = _prices(spec)
    # A cap on a model that is known to have no prices has nothing to limit.
    capped = max_dollars is not None and (not prices or any(p is not None for p in prices))
    cap = Spending(max_dollars or 0 if capped else inf, inf if max_calls is None else max_calls)
    trials = _Trials(policy, workload, Budget(cap))
    if cap == UNLIMITED:
        for own in (spec, trials.policy):
            _refuse_uncapped(own, "Give max_dollars, or with no prices max_calls.")

    def probe(one: Agent, seed: int, call: int) -> Agent:
        before = dict(one.save())
        one.probe()
        if dict(one.save()) != before:
            raise RunError("probe() changes what save() gives. Make it read-only.")
        return one

    def reload(one: Agent, seed: int, call: int) -> Agent:
        if not all(isinstance(k, str) and isinstance(v, bytes) for k, v in one.save().items()):
            raise RunError("save() must give a mapping from names to bytes.")
        return copy_memory(one, spec.build(), seed)

    plain = trials.live(spec.build, 0)
    if trials.live(spec.build, 0) != plain:
        raise RunError(f"{spec.label} is not deterministic. Seed its randomness in reset().")
    if trials.live(lambda: Watched(spec.build(), probe), 0) != plain:
        raise RunError(f"{spec.label} acts otherwise once it is probed. Make probe() read-only.")
    if trials.live(lambda: Watched(spec.build(), reload), 0) != plain:
        raise RunError(
            f"{spec.label} acts otherwise after save() and load(). Save all of its memory."
        )
    reused = cache(spec.build)
    trials.live(reused, 1)
    if trials.live(reused, 0) != plain:
        raise RunError(
            f"{spec.label} remembers an earlier run. Clear all of its memory in reset()."
        )


def _prices(spec: Spec) -> list[float | None]:
    """The input price of each model in a spec that has that option."""
    models = [one.settings for one in spec.family() if one.declares("calls_model")]
    return [settings["price_in"] for settings in models if "price_in" in settings]


def _refuse_uncapped(spec: Spec, remedy: str) -> None:
    for model in (one.settings for one in spec.family() if one.declares("calls_model")):
        if why_capped(model.get("base_url"), model.get("price_in")):
            raise InputError(f"{spec.label} may cost money, and has no cap. {remedy}")
