"""One run: a policy and an agent live a workload, and leave a trace."""

import signal
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, nullcontext

import simpy

from pmsim.kernel.privileged import Privileged
from pmsim.kernel.waker import END, POLICY, Delay, Waker
from pmsim.kernel.world import SimulatedWorld, Stopped, Stuck, never_waits
from pmsim.protocol import MAIN, Agent, Policy, Seal, Steps
from pmsim.scoring.judge import Judge
from pmsim.scoring.trace import Status, Trace
from pmsim.util.chance import Chance
from pmsim.util.errors import RunError, blame
from pmsim.util.options import AGENT, options_of
from pmsim.workload.timetable import Timetable

PATIENCE = 3.0
"""Seconds of processor time between two looks at whether a plug-in policy still moves."""


def agent_seed(seed: int, repeat: int, name: str = MAIN) -> int:
    """What an agent is reset with: the same under every policy, and new for each repeat."""
    chance = Chance(seed, "agent", repeat) if name == MAIN else Chance(seed, "agent", repeat, name)
    return chance.bits() // 2**32  # many libraries take no seed of over 32 bits


class Simulation:
    """The processes of one run, ready to start."""

    def __init__(
        self,
        timetable: Timetable,
        agents: Mapping[str, Agent],
        seed: int,
        *,
        with_host: bool = True,
        states_routines: bool = False,
    ) -> None:
        self.env = simpy.Environment()
        self.trace = Trace(Judge(timetable))
        self._seal = seal = Seal()
        waker = Waker(self.env, self.trace, seal, with_host=with_host)
        self.world = SimulatedWorld(
            self.env, self.trace, agents, seed, waker, seal, states_routines
        )
        self._end = Delay(self.env, timetable.workload.end, END)
        self.env.run(until=Delay(self.env, 0, POLICY))  # the first instant's story comes first too

    def advance(self, steps: Steps[object]) -> bool:
        """Run a process until it returns (True), or the run ends first (False)."""
        if self._end.processed:
            return False
        process = self.env.process(steps)
        while not (process.processed or self._end.processed):
            self.env.step()
        return not self._end.processed

    def play(self, policy: Policy) -> Trace:
        """Run a policy to the end. An error in it or in the agent ends up in the trace."""
        trace = self.trace
        trace.policy_had_facts = policy.facts is True
        self._seal.is_on = not trace.policy_had_facts
        try:
            built_in = type(policy).__module__.startswith("pmsim.")
            with nullcontext() if built_in else self._watchdog():
                if isinstance(policy, Privileged):
                    steps = policy.play(self.world, trace)
                else:
                    steps = policy.run(self.world)
                if not isinstance(steps, Generator):
                    raise RunError("run() never yields. It must `yield world.wait()` in a loop.")
                self.env.process(steps)
                self.env.run(until=self._end)
            steps.close()
        except Stopped as stop:
            trace.status, trace.error = Status.INCOMPLETE, str(stop)
        except (Exception, SystemExit) as error:
            # SimPy raises a copy of a process's exception, with the original as its cause.
            cause: BaseException = error
            while type(cause.__cause__) is type(error):
                cause = cause.__cause__ or cause
            trace.stuck = isinstance(cause, Stuck)
            trace.status, trace.error = Status.FAILED, blame(cause)
            if 'yield value "<generator' in str(cause):
                trace.error = f"the policy yields a generator. Use `yield from` here:{cause}"
        self._seal.is_on = False
        self._let_go()
        return trace

    def _let_go(self) -> None:
        """Drop the processes that still wait. Their cycles would keep the whole run in memory.

        Left to the garbage collector, that takes a tenth of a run's time.
        """
        for *_, event in self.env._queue:
            if event.callbacks:
                event.callbacks.clear()
        self.env._queue.clear()

    @contextmanager
    def _watchdog(self) -> Iterator[None]:
        """Catch a loop that never calls the world. Only a main thread on POSIX can be stopped."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        if not (on_main_thread and hasattr(signal, "setitimer")):
            yield
            return
        seen = [(self.world.now, len(self.trace.calls))]

        def look(*_: object) -> None:
            seen.append((self.world.now, len(self.trace.calls)))
            if seen[-1] == seen[-2] and not self.world.asking:
                raise never_waits(self.world.now, self.world.calendar)

        before = signal.signal(signal.SIGVTALRM, look)
        signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE, PATIENCE)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, before)


def simulate(
    timetable: Timetable,
    policy: Policy,
    agent: Agent,
    seed: int,
    repeat: int = 0,
    wrap: Callable[[Agent], Agent] = lambda agent: agent,
    begun: Callable[[SimulatedWorld], object] = lambda world: None,
) -> Trace:
    """Run a policy with `agent`, and with any agents that are among its own options.

    Each agent is put through `wrap`, and then reset. `begun` is then given the world.
    """
    named = {name: wrap(one) for name, one in {**_agents_of(policy), MAIN: agent}.items()}
    for name, one in named.items():
        one.reset(agent_seed(seed, repeat, name))
    if not isinstance(policy, Privileged):
        simulation = Simulation(timetable, named, seed)
        begun(simulation.world)
        return simulation.play(policy)
    simulation = Simulation(
        timetable, named, seed, with_host=policy.meets_host, states_routines=policy.states_routines
    )
    begun(simulation.world)
    return policy.scored(simulation.play(policy))


def _agents_of(policy: Policy) -> dict[str, Agent]:
    cls: type = type(policy)
    names = [name for name, option in options_of(cls).items() if option.codec is AGENT]
    if MAIN in names:
        raise RunError(f"{MAIN!r} is the name of the run's own agent. Rename the policy's option.")
    return {name: agent for name in names if (agent := getattr(policy, name, None))}
