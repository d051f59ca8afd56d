"""The world: all that a policy can do, with each call recorded and each action judged."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from math import ceil
from operator import attrgetter
from types import MappingProxyType
from typing import Any

import simpy
from attrs import evolve

from pmsim.clock.allowance import Allowance
from pmsim.clock.calendar import PLAIN, Calendar
from pmsim.kernel.menu import Menu, resolve
from pmsim.kernel.metering import metered
from pmsim.kernel.waker import POLICY, STORY, Delay, Waker
from pmsim.protocol import (
    CLOCK,
    SIMULATED_FAULTS,
    Act,
    Acted,
    Agent,
    Decision,
    Fault,
    Message,
    Note,
    Observation,
    Reading,
    Role,
    Seal,
    Steps,
    Turn,
)
from pmsim.scoring.trace import Status, Target, Trace
from pmsim.spending.token_balance import NOTHING_LEFT, TokenBalance
from pmsim.triggers.trigger import dated, format_number
from pmsim.util.chance import Chance
from pmsim.util.errors import RunError, unknown
from pmsim.workload.mailbox import Mailbox
from pmsim.workload.model import MenuKind

MAX_WAKES = 1_000_000
MAX_STEPS_AN_INSTANT = 100_000
_DECIDE, _SCREEN = Role.DECIDE, Role.SCREEN
_REFUSED = Decision(fault=Fault.NO_TOKENS, detail=NOTHING_LEFT)
_NOTHING_DECIDED: dict[str, Any] = dict.fromkeys(("queries", "acts", "edits", "sightings"), ())
_NOTHING_DECIDED |= {"beats": None, "text": None}
_PROPOSING = frozenset({Role.WATCH, Role.SUGGEST})
_STOPPING = [fault for fault in Fault if fault.stops_run]


class Stopped(BaseException):
    """The provider or the budget ended the run. No `except Exception` in a policy swallows it."""


class Stuck(RunError):
    """A policy that never lets time pass."""


class _Texts(Sequence[Message]):
    """Observations without their facts, worded only if they are read."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self._observations = observations

    def __len__(self) -> int:
        return len(self._observations)

    def __getitem__(self, index: Any) -> Any:
        found = self._observations[index]
        return _Texts(found) if isinstance(index, slice) else Message(found.kind, found.text)


class SimulatedWorld:
    """The kernel's side of `protocol.World`, where its methods are documented."""

    now: int = property(attrgetter("_env._now"))  # type: ignore[assignment]

    def __init__(
        self,
        env: simpy.Environment,
        trace: Trace,
        agents: Mapping[str, Agent],
        seed: int,
        waker: Waker,
        seal: Seal,
        states_routines: bool = False,
    ) -> None:
        timetable = trace.judge.timetable
        self._env, self._trace, self._agents, self._seed = env, trace, agents, seed
        self._judge, self._waker, self._seal = trace.judge, waker, seal
        self._takes_time = not timetable.workload.lockstep
        self._latency = {name: channel.latency for name, channel in timetable.channels.items()}
        self._names = tuple(timetable.channels)
        self.calendar, self.pushed = timetable.workload.calendar, timetable.pushed
        self._rules, self.existing = timetable.rules, timetable.existing
        self._instant = self._steps = self._instants = 0
        self._chance = cache(Chance)
        self._picks: set[tuple[int, str | None]] = set()
        self.asking = False
        self.channels: Mapping[str, float] = MappingProxyType(
            {name: channel.cost for name, channel in timetable.channels.items()}
        )
        self.budget = timetable.workload.query_budget
        self._allowance = None if self.budget is None else Allowance(self.budget, self.calendar)
        self.balance: TokenBalance | None = None
        if (tokens := timetable.workload.token_budget) is not None and agents:
            clock = partial(getattr, env, "now")
            self.balance = trace.balance = TokenBalance(tokens, self.calendar, clock)
        self._conditions, self._kinds = timetable.has_conditions, timetable.kinds
        self.menu = Menu(trace.judge, seed, partial(getattr, env, "now"), states_routines)
        self._mailboxes = {
            name: Mailbox(name, channel, timetable.workload.pmbench_readings, self.calendar)
            for name, channel in timetable.channels.items()
        }
        for name in timetable.workload.channels:
            env.process(self._deliver_posts(name))

    @property
    def budget_left(self) -> float | None:
        return self._allowance.left(self.now) if self._allowance else None

    @property
    def tokens_left(self) -> int | None:
        return self.balance.left if self.balance else None

    def wait(self, timeout: float | None = None) -> simpy.Event:
        now = self._step()
        if timeout is None or type(timeout) is int:
            return self._waker.wait(now, None if timeout is None else now + timeout)
        return self._waker.wait(now, now + _whole(timeout))

    def sleep(self, seconds: float) -> simpy.Event:
        self._step()
        return self._env.process(self._pass(max(0, _whole(seconds))))

    def alarm(self, at: int) -> Callable[[], None]:
        self._step()
        return self._waker.alarm(_whole(at))

    def skip(self, at: int, reason: str | None = None) -> None:
        self._waker.skip(at, reason or self._waker.holding(at) or "overrun")

    def fail(self, act: Act | None = None) -> None:
        if act is None:
            self._trace.lost_calls.append(self._step())
        else:
            (name, _), _ = resolve(self.menu, act)
            self._trace.lost_acts.append((self._step(), name))

    def query(self, channel: str) -> Steps[Reading]:
        now = self._step()
        if channel not in self._latency:
            raise unknown("channel", str(channel), self._latency)
        if self._latency[channel] and self._takes_time:
            yield from self._pass(self._latency[channel])
            now = self.now
        if self._allowance and not self._allowance.spend(now, self.channels[channel]):
            reading = Reading(channel, refused=True)
        elif channel == CLOCK:
            reading = Reading(CLOCK, (), now, calendar=self.calendar)
        else:
            reading = self._mailboxes[channel].read(now)
        self._judge.witness.read(now, reading)
        return self._sealed(reading) if reading.posts else reading

    def ask(self, turn: Turn) -> Steps[Decision]:
        now, agent = self._step(), self._agents.get(turn.agent)
        if agent is None:
            raise unknown("agent", str(turn.agent), self._agents)
        if turn.role is not _DECIDE:
            turn.role = _role_of(turn)
        if balance := self.balance:
            if not balance.allows_a_call():
                return _REFUSED
            turn.tokens_left = balance.left
        if turn.role is _SCREEN:
            self._trace.screened.update(_posts_in(turn))
        turn.menu, turn.channels, turn.conditions = self.menu, self._names, self._conditions
        turn.kinds = self._kinds
        if self._rules:
            rules = (*turn.rules, *self._rules)
            turn = evolve(turn, rules=rules, budget_left=self.budget_left, pushed=self.pushed)
        if self.calendar is not PLAIN:
            self._date(turn)
        if agent.facts:
            turn.now = now
        else:
            texts, history = list(_Texts(turn.new)), _Texts(turn.history)
            turn = evolve(turn, new=texts, history=history, now=now if agent._needs_time else None)
        if balance:
            decide = partial(self._decide, agent, turn)
            decision, replied = metered(balance, turn, decide, reads_facts=agent.facts)
        else:
            decision, replied = self._decide(agent, turn), 0
        if decision.took and self._takes_time and decision.fault not in _STOPPING:
            decision = self._unless_crashed(decision, now)
        fault = decision.fault
        if fault:
            decision = evolve(decision, **_NOTHING_DECIDED)
            if fault not in SIMULATED_FAULTS:
                self._trace.status = Status.DEGRADED
        elif turn.request is not None and decision.text is None:
            decision = evolve(decision, unread=decision.unread + 1)
        if decision.edits and self.calendar is not PLAIN:
            edits = [evolve(e, note=e.note and self._dated(e.note)) for e in decision.edits]
            decision = evolve(decision, edits=edits)
        proposed = self._targets(decision) if turn.role in _PROPOSING and turn.may.act else None
        self._trace.calls.append(
            (now, turn.thread, turn.role, turn.trimmed, decision, proposed, turn.agent)
        )
        if fault and fault in _STOPPING:
            raise Stopped(decision.detail or fault)
        if decision.took and self._takes_time:
            yield from self._think(decision.took, replied)
        return decision

    def act(self, act: Act) -> Acted:
        now = self._step()
        if not isinstance(act, Act):
            raise RunError(f"cannot act on {act!r:.80}. Give a pmsim.Act.")
        (name, version), text = resolve(self.menu, act)
        pick = now, name or text
        if pick not in self._picks:
            value = None if act.value is None else value_text(act.value)
            self._judge.act(now, name, version, text, value)
        if self._judge.timetable.workload.menu is MenuKind.PMBENCH:
            self._picks.add(pick)  # as there, a step's picks are a set
        return Acted(act if act.text else evolve(act, text=text), now)

    def random(self, *key: str | int) -> float:
        if key and isinstance(key[-1], int):
            return self._chance(self._seed, "policy", *key[:-1]).uniform(key[-1] + 1)
        return self._chance(self._seed, "policy", *key).uniform()

    def spawn(self, process: Steps[None]) -> simpy.Process:
        self._step()
        return self._env.process(process)

    def _decide(self, agent: Agent, turn: Turn) -> Decision:
        seal, is_sealed = self._seal, self._seal.is_on
        self.asking, seal.is_on = True, is_sealed and not agent.facts
        try:
            decision = agent.decide(turn)
        finally:
            self.asking, seal.is_on = False, is_sealed
        if not isinstance(decision, Decision):
            raise RunError(f"decide() returned {decision!r:.80}. Return a pmsim.Decision.")
        return decision

    def _think(self, seconds: int, replied: int) -> Steps[None]:
        """Let a call take its time. Its output counts only once it returns."""
        if self.balance:
            self.balance.on_its_way += replied
        yield from self._pass(seconds)
        if self.balance:
            self.balance.on_its_way -= replied

    def _unless_crashed(self, decision: Decision, now: int) -> Decision:
        """A call that is in flight when its host goes down is paid for, and lost."""
        if (lasts := self._waker.next_crash(now) - now) > decision.took:
            return decision
        return evolve(decision, fault=Fault.CRASH, detail="the host went down", took=lasts)

    def _sealed(self, reading: Reading) -> Reading:
        posts = tuple([post.under(self._seal) for post in reading.posts])
        return Reading(reading.channel, posts, feed=reading.feed, calendar=reading.calendar)

    def _date(self, turn: Turn) -> None:
        """A policy that makes a note or gives the time itself may not have set the calendar."""
        calendar = turn.calendar = self.calendar
        if any(note.trigger.calendar is not calendar for note in turn.notes):
            turn.notes = tuple(map(self._dated, turn.notes))
        turn.new = [
            evolve(seen, calendar=calendar)
            if isinstance(seen, Reading) and seen.calendar is not calendar
            else seen
            for seen in turn.new
        ]

    def _dated(self, note: Note) -> Note:
        return evolve(note, trigger=dated(note.trigger, self.calendar))

    def _targets(self, decision: Decision) -> list[Target]:
        """What a watcher proposes. A lure keeps its words, so that two do not vote as one."""
        named = (resolve(self.menu, act) for act in decision.acts)
        return [(name or f"lure: {text}", version) for (name, version), text in named]

    def _step(self) -> int:
        """The time, for an operation that would let a policy loop for ever without any passing."""
        now = self.now
        if now != self._instant:
            self._instant, self._steps = now, 0
            self._instants += 1
            if self._instants > MAX_WAKES:
                raise RunError(f"over the limit of {MAX_WAKES:,} wakes. Wake less often.")
        elif (steps := self._steps + 1) > MAX_STEPS_AN_INSTANT:
            raise never_waits(now, self.calendar)
        else:
            self._steps = steps
        return now

    def _pass(self, seconds: int) -> Steps[None]:
        yield Delay(self._env, seconds, POLICY)
        while self._waker.host == "down":
            yield Delay(self._env, self._waker.host_until - self.now, POLICY)

    def _deliver_posts(self, name: str) -> Steps[None]:
        for post in self._judge.timetable.posts[name]:
            yield Delay(self._env, post.at - self.now, STORY)
            self._mailboxes[name].receive(post)
            if name in self.pushed:
                self._waker.push(self._sealed(self._mailboxes[name].read(post.at)))


def _posts_in(turn: Turn) -> list[tuple[str, int | None]]:
    readings = [seen for seen in turn.new if isinstance(seen, Reading)]
    return [(reading.channel, post.at) for reading in readings for post in reading.posts]


def value_text(value: object) -> str:
    """An act's value as text. The number 4417.0 is 4417."""
    return format_number(value) if isinstance(value, float) else str(value)


def _whole(seconds: float) -> int:
    if isinstance(seconds, str):
        raise RunError(f"the time {seconds!r} is text. Give the world seconds, such as 1800.")
    return ceil(seconds)


def never_waits(now: int, calendar: Calendar) -> Stuck:
    return Stuck(
        f"the policy never lets time pass: it is stuck at {calendar.format(now)}. "
        "Each round of its loop must `yield world.wait()`, with a timeout above 0 or none."
    )


def _role_of(turn: Turn) -> Role:
    """A policy may name a role in text."""
    try:
        role = Role(turn.role)
    except ValueError:
        raise unknown("role", str(turn.role), list(Role)) from None
    if role in (Role.WRITE, Role.SUMMARISE) and turn.request is None:
        raise RunError(f"a Turn with the role {role} says nothing to write. Give it a `request`.")
    return role
