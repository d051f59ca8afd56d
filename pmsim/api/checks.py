"""Checks for the authors of plug-ins. Each raises RunError, saying what is wrong."""

from collections.abc import Callable
from typing import Any

from pmsim.agents import ModelAgent
from pmsim.agents.accounts import Budget, Journal
from pmsim.agents.llm.model import connect
from pmsim.basics.errors import InputError, RunError, blame
from pmsim.kernel.simulation import simulate
from pmsim.protocol import Agent, Decision, Turn
from pmsim.specs.spec import Name, Spec, resolve, timetable_of
from pmsim.storage.rows import DETAILS

_WEEK = "week:days=3"


def _live(workload: Spec, policy: Spec, agent: Agent, seed: int) -> list[Any]:
    """All that happened in a run, apart from how long it really took."""
    try:
        trace = simulate(timetable_of(workload, seed), policy.build(), agent, seed)
    except Exception as error:
        raise RunError(f"it does not start: {blame(error)}") from error
    if not trace.status.finished:
        raise RunError(f"the run with seed {seed} does not finish: {trace.error}")
    return [list(DETAILS[table](trace)) for table in ("wakes", "queries", "actions")]


def check_policy(policy: Name, *, workload: Name = _WEEK) -> None:
    """Check that a policy finishes, and that a seed decides all that it does."""
    spec, week = resolve("policy", policy).checked(), resolve("workload", workload).checked()
    first, _, again = (_live(week, spec, resolve("agent", "mock").build(), s) for s in (0, 1, 0))
    if first != again:
        raise RunError(
            f"{spec.label} is not deterministic: one seed gave two runs. Draw with world.random(), "
            "and keep no state on the class or the module."
        )


class _Meddler(Agent):
    """Passes calls on to an agent, which `between` may probe or replace after each."""

    def __init__(self, agent: Agent, between: Callable[[Agent, int], Agent]) -> None:
        self._agent, self._between = agent, between
        self.facts = agent.facts  # type: ignore[misc]

    def reset(self, seed: int) -> None:
        self._seed = seed
        self._agent.reset(seed)

    def decide(self, turn: Turn) -> Decision:
        decision = self._agent.decide(turn)
        self._agent = self._between(self._agent, self._seed)
        return decision


def check_agent(
    agent: Name,
    *,
    policy: Name = "reactive",
    workload: Name = _WEEK,
    max_dollars: float | None = None,
) -> None:
    """Check determinism, `reset`, `save` and `load`, and that `probe` changes nothing.

    An agent that calls a model makes the calls of two runs; the others replay their answers. If
    it has prices, it needs `max_dollars`.
    """
    spec = resolve("agent", agent).checked()
    rules, week = resolve("policy", policy).checked(), resolve("workload", workload).checked()
    priced = issubclass(spec.cls, ModelAgent) and spec.settings["price_in"] is not None
    if priced and max_dollars is None:
        raise InputError(f"{spec.label} has prices and no cap. Give max_dollars.")
    budget = Budget() if max_dollars is None else Budget(max_dollars)
    answers, journal = list[dict[str, Any]](), Journal()

    def fresh() -> Agent:
        built: Agent = spec.build()
        if isinstance(built, ModelAgent):
            connect(built, budget, journal)
        return built

    def differs(between: Callable[[Agent, int], Agent]) -> bool:
        nonlocal journal
        journal = Journal(answers)
        return _live(week, rules, _Meddler(fresh(), between), 0) != plain

    def probe(one: Agent, seed: int) -> Agent:
        before = dict(one.save())
        one.probe()
        if dict(one.save()) != before:
            raise RunError("probe() changes what save() gives. Make it read-only.")
        return one

    def reload(one: Agent, seed: int) -> Agent:
        files = dict(one.save())
        if not all(isinstance(k, str) and isinstance(v, bytes) for k, v in files.items()):
            raise RunError("save() must give a mapping from names to bytes.")
        copy = fresh()
        copy.reset(seed)
        copy.load(files)
        return copy

    plain = _live(week, rules, fresh(), 0)
    answers += journal.entries
    for between, problem in (
        (lambda one, seed: one, "is not deterministic. Seed its randomness in reset()"),
        (probe, "acts otherwise once it is probed. Make probe() read-only"),
        (reload, "acts otherwise after save() and load(). Save all of its memory"),
    ):
        if differs(between):
            raise RunError(f"{spec.label} {problem}.")
    journal = Journal(answers)
    _live(week, rules, used := fresh(), 1)
    if _live(week, rules, used, 0) != plain:
        raise RunError(
            f"{spec.label} remembers an earlier run. Clear all of its memory in reset()."
        )
