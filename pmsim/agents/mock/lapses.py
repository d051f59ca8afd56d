"""When the mock's faults strike.

Every lapse is a keyed draw, so the same observations give the same beliefs whether they are taken
one by one or all at once, and under any policy.
"""

from functools import lru_cache
from math import inf, log
from statistics import NormalDist

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.faults import Faults
from pmsim.basics.chance import Chance
from pmsim.basics.times import DAY, NEVER
from pmsim.protocol import Change, Instruction

# What a draw about an intention is for. Each moment has room for eight kinds.
_STORE, _UPDATE, _LIFETIME, _ACT, _CUE, _TIME = range(6)
_KINDS = 8
_SALT_SHIFT = 8  # leaves 56 of a draw's 64 bits

# One 64-bit draw, the whim, makes a wake's three choices. Each reads 21 bits of it as a number:
# the channels the lowest, the clock the next, and the impulse the highest.
_RANGE = 1 << 21
_MASK = _RANGE - 1
_CLOCK_SHIFT, _IMPULSE_SHIFT = 21, 43

_chance = lru_cache(maxsize=4096)(Chance)
_normal = NormalDist().inv_cdf


class Lapses:
    """The luck of one thread in one run. It has no memory: a question always has one answer."""

    def __init__(self, seed: int, thread: str, faults: Faults) -> None:
        self._seed, self._faults = seed, faults
        self._salt = Chance(thread).bits() >> _SALT_SHIFT  # threads differ in what they notice
        self._whims = Chance(seed, "wake", thread)
        self._whim_at, self._whim = 0, self._whims.bits(0)
        room = {False: _RANGE, True: _RANGE * (1 - faults.nudge)}  # by whether a beat nudges it
        self._skip_clock = {nudged: round(faults.skip_clock * room[nudged]) for nudged in room}
        self._skip_channel = {nudged: round(faults.skip_channel * room[nudged]) for nudged in room}
        self._impulse = round(faults.impulse * _RANGE)
        self.guesses_time = faults.clock_error > 0

    def checks_channels(self, now: int, nudged: bool) -> bool:
        if now != self._whim_at:
            self._whim_at, self._whim = now, self._whims.bits(now)
        return (self._whim & _MASK) >= self._skip_channel[nudged]

    def checks_clock(self, now: int, nudged: bool) -> bool:
        if now != self._whim_at:
            self._whim_at, self._whim = now, self._whims.bits(now)
        return ((self._whim >> _CLOCK_SHIFT) & _MASK) >= self._skip_clock[nudged]

    def has_impulse(self, now: int) -> bool:
        if now != self._whim_at:
            self._whim_at, self._whim = now, self._whims.bits(now)
        return (self._whim >> _IMPULSE_SHIFT) < self._impulse

    def pick(self, now: int, offered: int) -> int:
        """The place on the menu that an impulse picks."""
        return self._whims.between(-1 - now, 0, offered)  # no whim has a negative index

    def misses(self, told: Instruction) -> bool:
        """Whether it fails to store a new intention, or misses an update."""
        if told.change is Change.NEW:
            odds, kind = self._faults.fail_store, _STORE
        else:
            odds, kind = self._faults.miss_update, _UPDATE
        return odds > 0 and self._draw(told, kind) < odds

    def lifetime(self, told: Instruction, pending: int) -> int:
        """Seconds for which it remembers an intention, when that many are pending."""
        forget = self._faults.forget
        daily = -log(1 - forget) if forget < 1 else inf
        daily *= 1 + self._faults.crowding * pending
        if not daily:
            return NEVER
        return min(NEVER, int(-log(self._draw(told, _LIFETIME)) / daily * DAY))

    def notices(self, belief: Belief, cue: str, at: int) -> bool:
        """Whether it takes `cue`, which is the belief's own or a near miss, for the belief's."""
        odds = 1 - self._faults.overlook if cue == belief.trigger.cue else self._faults.confuse
        return odds >= 1 or self._draw(belief, _CUE, at + self._salt) < odds

    def haste(self, belief: Belief, due: int) -> int:
        """Seconds by which it guesses too soon that `due` has come. Below 0 it is too late."""
        if not self.guesses_time:
            return 0
        error = _normal(self._draw(belief, _TIME, due + self._salt))
        return round(error * self._faults.clock_error)

    def forgets_act(self, belief: Belief, at: int) -> bool:
        odds = self._faults.forget_act
        return odds > 0 and self._draw(belief, _ACT, at) < odds

    def _draw(self, about: Belief | Instruction, kind: int, moment: int = 0) -> float:
        """A number between 0 and 1, for one version of one intention."""
        version = about.ref or about.trigger.cue or about.trigger.at or 0
        return _chance(self._seed, about.subject, version).uniform(kind + _KINDS * moment)
