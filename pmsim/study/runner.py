"""One run of a cell: its policy and agent are built, given their accounts, and simulated."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from attrs import evolve

from pmsim.agents.accounts import Accounted, Accounts, NeedsAccounts, NoAnswer, charging
from pmsim.kernel.simulation import simulate
from pmsim.kernel.world import SimulatedWorld
from pmsim.policies.random_queries import RandomQueries
from pmsim.policies.replay import Replay
from pmsim.protocol import Agent, Policy
from pmsim.scoring.judge import Judge
from pmsim.scoring.trace import Status, Trace
from pmsim.specs.timetables import timetable_of
from pmsim.spending.budget import Budget
from pmsim.spending.journal import Journal
from pmsim.study.plan import Cell
from pmsim.util.errors import blame
from pmsim.workload.model import Host
from pmsim.workload.timetable import Timetable

OpenJournal = Callable[[str, int, int], AbstractContextManager[Journal]]
"""Opens the journal of the run with this id, seed and repeat."""


def unkept(run_id: str, seed: int, repeat: int) -> AbstractContextManager[Journal]:
    return nullcontext(Journal())


def failure(timetable: Timetable, error: str | None, status: Status = Status.FAILED) -> Trace:
    return Trace(Judge(timetable), status=status, error=error)


class Runner:
    """With no budget, a run that calls a model raises NeedsAccounts. `watch` may wrap the agent."""

    def __init__(
        self,
        budget: Budget | None = None,
        journals: OpenJournal = unkept,
        watch: Callable[[Agent], Agent] = lambda agent: agent,
    ) -> None:
        self._budget, self._journals, self._watch = budget, journals, watch
        self._queries: dict[tuple[str, int, int], Counter[str]] = {}  # for cost-matched arms
        self._stuck: dict[str, str | None] = {}  # cells that have hung, and never done otherwise
        self._sound: set[str] = set()

    def run(self, cell: Cell, seed: int, repeat: int) -> Trace:
        timetable = timetable_of(cell.workload, seed)
        if cell.id in self._stuck:
            return failure(timetable, self._stuck[cell.id])
        if cell.arm.matched and (cell.unmatched.id, seed, repeat) not in self._queries:
            model = self.run(cell.unmatched, seed, repeat)
            if not model.status.finished:
                return failure(timetable, model.error, model.status)
        run_id = cell.run_id(seed, repeat)
        try:
            with self._journals(run_id, seed, repeat) as journal:
                trace = self._simulate(cell, seed, repeat, Accounts(self._budget, journal, run_id))
        except Exception as error:
            return failure(timetable, blame(error))
        if trace.status.finished:
            self._sound.add(cell.id)
            self._queries[cell.id, seed, repeat] = trace.judge.witness.answered()
        elif trace.stuck and cell.id not in self._sound:
            self._stuck[cell.id] = trace.error
        return trace

    def _simulate(self, cell: Cell, seed: int, repeat: int, accounts: Accounts) -> Trace:
        timetable = timetable_of(cell.workload, seed)
        with charging(accounts):
            policy, agent = cell.arm.policy.build(), cell.arm.agent.build()
            if cell.arm.matched:
                policy = _matching(
                    timetable, self._queries[cell.unmatched.id, seed, repeat], policy
                )
            if cell.recorded:
                policy, timetable = Replay(cell.recorded[seed, repeat]), _without_delays(timetable)
            return simulate_on(accounts, timetable, policy, self._watch(agent), seed, repeat)


def simulate_on(
    accounts: Accounts, timetable: Timetable, policy: Policy, agent: Agent, seed: int, repeat: int
) -> Trace:
    """Simulate a run inside `charging(accounts)`. A model call that stops it is never hidden."""

    def keep_time(world: SimulatedWorld) -> None:
        accounts.clock, accounts.balance = lambda: world.now, world.balance

    try:
        if accounts.budget is None:
            trace = simulate(timetable, policy, agent, seed, repeat)
        else:
            accounted = partial(Accounted, accounts=accounts)
            trace = simulate(timetable, policy, agent, seed, repeat, accounted, keep_time)
    except NoAnswer as error:  # in the agent's reset
        trace = failure(timetable, str(error))
    finally:
        if accounts.needed:
            raise NeedsAccounts
    trace.served, trace.dropped = accounts.served, accounts.dropped
    if accounts.stop:  # it may be the policy that called the model
        trace.status, trace.error = Status.INCOMPLETE, accounts.stop.detail
    return trace


def _matching(timetable: Timetable, counts: Counter[str], policy: object) -> RandomQueries:
    """The baseline for a policy, within its active hours, and early enough to be delivered."""
    workload = timetable.workload
    end = timetable.scenes[-1].at + 1 if workload.lockstep and timetable.scenes else workload.end
    return RandomQueries(counts, min(end, workload.end), getattr(policy, "active", None))


def _without_delays(timetable: Timetable) -> Timetable:
    """A replay's times already hold what the host and the channels' latency did to them."""
    workload = timetable.workload
    channels = {name: evolve(channel, latency=0) for name, channel in workload.channels.items()}
    return Timetable(evolve(workload, host=Host(), channels=channels))
