"""A Gymnasium environment for learning when to wake and what to query."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from numpy.typing import NDArray

from pmsim.bridges.driver import Driver, to_seconds
from pmsim.kernel.simulation import agent_seed
from pmsim.policies import Conversation
from pmsim.policies.store.conditions import looks
from pmsim.protocol import CLOCK, Agent, Steps
from pmsim.scoring.judge import Verdict
from pmsim.specs.names import Name, resolve
from pmsim.util.documents import one_of
from pmsim.util.durations import DAY, parse_duration
from pmsim.util.errors import InputError
from pmsim.util.files import Location, printable

_Vector = NDArray[Any]
_MANY_NOTES = 5


class _Assistant(Driver):
    """A driver in which an agent keeps notes and acts, and the player only wakes it and looks."""

    def __init__(self, workload: Name, agent: Agent, out: Location | None) -> None:
        self._agent = self._mind = agent
        self.unpaid = 0.0  # what the last step's refused queries would have cost
        super().__init__(workload, name="gym", out=out)

    def start(self, seed: int) -> None:
        self._mind.reset(agent_seed(seed, 0))
        self.reset(seed)
        self.world = self._simulation.world
        self._chat = Conversation(self.world, notes=True)
        self._read = dict.fromkeys(self.world.channels, 0)
        self._scene, self._step_began = False, 0

    def take(self, sleep: int, channels: Sequence[str]) -> tuple[int, int, bool]:
        """Returns the hits and the other actions that it led to, and whether the run is over."""
        self.unpaid, self._step_began = 0, len(self._chat.history.seen)
        actions = self._simulation.trace.judge.actions
        before = len(actions)
        self._perform(self._look_and_sleep(sleep, channels))
        hits = sum(action.verdict is Verdict.HIT for action in actions[before:])
        return hits, len(actions) - before - hits, self._over

    def _look_and_sleep(self, sleep: int, channels: Sequence[str]) -> Steps[None]:
        world, chat = self.world, self._chat
        for channel in channels:
            reading = yield from world.query(channel)
            chat.show([reading])
            if reading.refused:
                self.unpaid += world.channels[channel]
            else:
                self._read[channel] = world.now
        if channels:
            yield from chat.decide()
        wake = yield world.wait(sleep)
        self._scene = bool(wake.scenes)
        chat.begin(wake)
        yield from chat.decide()

    def describe(self) -> str:
        lines = [
            self.world.calendar.format(self.world.now),
            *(seen.text for seen in self._chat.history.seen[self._step_began :]),
        ]
        return "\n".join([*lines, *(f"Note {note.text}" for note in self._chat.notes)])

    def features(self) -> list[float]:
        now, notes = self.world.now, self._chat.notes
        dues = [due for note in notes if (due := note.trigger.next_time(note.since)) is not None]
        needs = [CLOCK if note.trigger.at is not None else note.trigger.channel for note in notes]
        needs += [name for note in notes if note.trigger.tracker for name in note.trigger.channels]
        needs += [channel for note in notes for channel in looks(note)]
        budget, left = self.world.budget, self.world.budget_left
        return [
            *(
                self.world.calendar.clock(now) / DAY,
                self._scene,
                (min(dues, default=inf) - now) / DAY,
            ),
            *(needs.count(channel) / _MANY_NOTES for channel in self._read),
            *((now - at) / DAY for at in self._read.values()),
            *([] if left is None else [left / (budget or 1)]),
        ]


class GymEnv(Env[_Vector, _Vector]):
    """The learner schedules; `agent` keeps the notes and acts.

    An action is the index of a sleep, then 0 or 1 for each of `channels`: read those, then sleep
    that long or until the next scene. An observation is, each clipped to 0..1: the time of day;
    whether a scene woke it; days to the next deadline in the notes; for each channel, the notes
    that need it over 5; for each channel, days since it was read; and if the workload has a query
    budget, the share of today's that is left. The reward is 1 for a hit and -1 for any other
    action, less the prices. The last step's `info` is the run's row.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        workload: Name = "week",
        *,
        agent: Name = "mock:profile=perfect",
        sleeps: Sequence[str | int] = ("5m", "15m", "30m", "1h", "4h"),
        query_price: float = 0.01,
        wake_price: float = 0.01,
        out: Location | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = render_mode and one_of("render_mode", ("ansi", "human"))(render_mode)
        built = resolve("agent", agent).checked().build()
        if built.calls_model:
            raise InputError("training on a model has no cap. Use a mock from `pmsim calibrate`.")
        self._sleeps = [to_seconds(sleep, parse_duration) for sleep in sleeps]
        if min(self._sleeps, default=0) < 1:
            raise InputError("sleeps: must let time pass. Give one or more, each 1s or longer.")
        self._assistant = _Assistant(workload, built, out)
        self._query_price, self._wake_price = query_price, wake_price
        self.channels = tuple(self._assistant.observe().channels)
        self.action_space = spaces.MultiDiscrete([len(self._sleeps), *[2] * len(self.channels)])
        size = 3 + 2 * len(self.channels) + (self._assistant.observe().budget_left is not None)
        self.observation_space = spaces.Box(0, 1, (size,), np.float32)
        self._over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._assistant.start(int(self.np_random.integers(2**31)) if seed is None else seed)
        self._over = False
        if self.render_mode == "human":
            self.render()
        return self._observation(), {}

    def step(self, action: _Vector) -> tuple[_Vector, float, bool, bool, dict[str, Any]]:
        if self._over or not self.action_space.contains(np.asarray(action)):
            raise InputError(
                "no run is under way, or the action is not in action_space. Call reset."
            )
        channels = [name for name, wanted in zip(self.channels, action[1:], strict=True) if wanted]
        hits, others, self._over = self._assistant.take(self._sleeps[action[0]], channels)
        cost = (
            sum(self._assistant.world.channels[name] for name in channels) - self._assistant.unpaid
        )
        reward = hits - others - self._query_price * cost - self._wake_price
        info = self._assistant.score() if self._over else {}
        if self.render_mode == "human":
            self.render()
        return self._observation(), float(reward), self._over, False, info

    def render(self) -> Any:
        """What the last step showed and did, and the notes: as text, or with `human` printed."""
        if self.render_mode is None:
            return None
        text = printable(self._assistant.describe())
        if self.render_mode == "ansi":
            return text
        print(text, end="\n\n")
        return None

    def _observation(self) -> _Vector:
        return np.clip(np.array(self._assistant.features(), np.float32), 0, 1)
