"""When the mock's faults strike.

Every lapse is a keyed draw, so the same observations give the same beliefs whether they are taken
one by one or all at once, and under any policy.
"""

from collections.abc import Collection
from functools import cached_property, lru_cache
from math import erf, inf, log, sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.faults import Faults
from pmsim.clock.times import MAX_DAYS, NEVER
from pmsim.protocol import Change, Instruction
from pmsim.triggers import standing
from pmsim.triggers.leaves import watch_of
from pmsim.triggers.trigger import Trigger, untracked
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR

if TYPE_CHECKING:
    from pmsim.agents.mock.bulk_draws import BulkDraws

# What a draw about an intention is for. Each moment has room for eight kinds.
_STORE, _UPDATE, _LIFETIME, _ACT, _CUE, _TIME, _WRITE, _PASS = range(8)
_KINDS = 8
_SALT_SHIFT = 8  # leaves 56 of a draw's 64 bits

# One draw of 64 bits makes a wake's three choices. Each reads 21 bits of it as a number:
# the channels the lowest, the clock the next, and the impulse the highest.
_RANGE = 1 << 21
_MASK = _RANGE - 1
_CLOCK_SHIFT, _IMPULSE_SHIFT = 21, 43

_TINY = 1e-12
_FEW = 12  # draws, which are quicker one by one
_chance = lru_cache(maxsize=4096)(Chance)
_normal = NormalDist().inv_cdf


class Lapses:
    """The luck of one thread in one run. It has no memory: a question always has one answer."""

    def __init__(self, seed: int, thread: str, faults: Faults) -> None:
        self._seed, self.faults = seed, faults
        self._salt = Chance(thread).bits() >> _SALT_SHIFT  # threads differ in what they notice
        self._wake_draws = Chance(seed, "wake", thread)
        self._drawn_at, self._wake_draw = 0, self._wake_draws.bits(0)
        room = {False: _RANGE, True: _RANGE * (1 - faults.nudge)}  # by whether a beat nudges it
        self._skip_clock = {nudged: round(faults.skip_clock * room[nudged]) for nudged in room}
        self._skip_channel = {nudged: round(faults.skip_channel * room[nudged]) for nudged in room}
        self._impulse = round(faults.impulse * _RANGE)
        self.guesses_time = faults.clock_error > 0
        self.leaves_beats_off = _chance(seed, "beats").uniform() < faults.beats_off
        self._weights = sqrt((1 - faults.persistence) / 2), sqrt(faults.persistence / 2)  # for erf

    def checks_channels(self, now: int, nudged: bool) -> bool:
        if now != self._drawn_at:
            self._drawn_at, self._wake_draw = now, self._wake_draws.bits(now)
        return (self._wake_draw & _MASK) >= self._skip_channel[nudged]

    def checks_clock(self, now: int, nudged: bool) -> bool:
        if now != self._drawn_at:
            self._drawn_at, self._wake_draw = now, self._wake_draws.bits(now)
        return ((self._wake_draw >> _CLOCK_SHIFT) & _MASK) >= self._skip_clock[nudged]

    def has_impulse(self, now: int) -> bool:
        if now != self._drawn_at:
            self._drawn_at, self._wake_draw = now, self._wake_draws.bits(now)
        return (self._wake_draw >> _IMPULSE_SHIFT) < self._impulse

    def pick(self, now: int, offered: int) -> int:
        """The place on the menu that an impulse picks."""
        return self._wake_draws.between(-1 - now, 0, offered)  # no wake's draw has a negative index

    def misses(self, told: Instruction, moment: int = 0) -> bool:
        """Whether it fails to store a new intention, or misses an update.

        `moment` tells apart the snoozes and skips of one version.
        """
        if told.change is Change.NEW:
            odds, kind = self.faults.fail_store, _STORE
        else:
            odds, kind = self.faults.miss_update, _UPDATE
        return odds > 0 and self._draw(told, kind, moment) < odds

    def misses_value(self, name: str, at: int) -> bool:
        """Whether it keeps an old value when a new one is given."""
        return self.happens(self.faults.miss_update, name, at)

    def lifetime(self, told: Instruction, pending: int, now: int) -> int:
        """Seconds for which it remembers an intention, when that many are pending."""
        seconds = NEVER
        if daily := _rate(self.faults.forget) * (1 + self.faults.crowding * pending):
            seconds = min(NEVER, int(-log(self._draw(told, _LIFETIME)) / daily * DAY))
        if not self.faults.overnight or told.trigger.recurs:
            return seconds
        nightly = _rate(self.faults.overnight)
        nights = int(-log(self._draw(told, _LIFETIME, moment=1)) / nightly)  # that it gets through
        calendar = told.trigger.calendar
        return min(seconds, calendar.at(calendar.day(now) + 1 + min(nights, MAX_DAYS)) - now)

    def notices(self, belief: Belief, cue: str | None, at: int, awaited: str | None = None) -> bool:
        """Whether it takes `cue`, real or a near miss, for the `awaited` one or else its own."""
        is_real = cue == (awaited or belief.trigger.cue)
        odds = 1 - self.faults.overlook if is_real else self.faults.confuse
        return odds >= 1 or self._draw(belief, _CUE, at + self._salt) < odds

    def haste(self, belief: Belief, due: int) -> int:
        """Seconds by which it guesses too soon that `due` has come. Below 0 it is too late."""
        if not self.guesses_time:
            return 0
        error = _normal(self._draw(belief, _TIME, due + self._salt))
        return round(error * self.faults.clock_error)

    def forgets_act(self, belief: Belief, at: int) -> bool:
        odds = self.faults.forget_act
        return odds > 0 and self._draw(belief, _ACT, at) < odds

    def noted(self, told: Instruction) -> Trigger:
        """The trigger as it writes it down. A wrong one is an hour out, or has a garbled cue."""
        trigger, odds = told.trigger, self.faults.miswrite
        if not odds or (draw := self._draw(told, _WRITE)) >= odds:
            return trigger
        if tracker := trigger.tracker:  # it leaves the kinds out
            return untracked(trigger) if watch_of(tracker.base) else trigger
        if trigger.at is None:
            return standing.with_cue(trigger, f"{trigger.cue}~garbled", trigger.channel)
        sooner = draw < odds / 2 and trigger.at % DAY >= HOUR
        at = trigger.at - HOUR if sooner else trigger.at + HOUR
        return evolve(trigger, at=at % DAY if trigger.weekdays else at)

    def lets_pass(self, belief: Belief) -> bool:
        odds = self.faults.let_pass
        return odds > 0 and self._draw(belief, _PASS, belief.due) < odds

    def leaves_out(self, belief: Belief, odds: float, at: int) -> bool:
        """Whether a summary that it writes `at` loses an intention."""
        return odds > 0 and _chance(self._seed, "summary", belief.subject).uniform(at) < odds

    def happens(self, odds: float, what: str, at: int) -> bool:
        """Whether something with these odds happens at a wake. `what` names it."""
        if odds <= 0:
            return False
        index = at + self._salt
        fresh = _chance(self._seed, what).uniform(index)
        return self._mixed(fresh, _lasting(what, 0, index)) < odds

    def may_happen(self, odds: float, names: Collection[str], at: int) -> Collection[str]:
        """Return the names, less most of those that `happens` refuses at these odds or lower."""
        if len(names) <= _FEW:
            return names
        return self._bulk.below(odds, list(names), at + self._salt)

    @cached_property
    def _bulk(self) -> "BulkDraws":
        from pmsim.agents.mock.bulk_draws import BulkDraws  # NumPy and SciPy start slowly

        return BulkDraws(self._seed, self.faults.persistence)

    def _draw(self, about: Belief | Instruction, kind: int, moment: int = 0) -> float:
        """A number between 0 and 1, for one version of one intention."""
        version = about.ref or about.trigger.cue or about.trigger.at or 0
        index = kind + _KINDS * moment
        fresh = _chance(self._seed, about.subject, version).uniform(index)
        if not self.faults.persistence or kind == _WRITE:  # real slips of the pen differ by run
            return fresh
        mixed = self._mixed(fresh, _lasting(about.action, version, index))
        return min(max(mixed, _TINY), 1 - _TINY)

    def _mixed(self, fresh: float, lasting: float) -> float:
        """A uniform draw again, of whose variance `persistence` is due to the lasting part."""
        of_fresh, of_lasting = self._weights
        return (1 + erf(of_fresh * _normal(fresh) + of_lasting * lasting)) / 2


def _rate(chance: float) -> float:
    """The steady rate of loss at which something is lost with this chance in one period."""
    return -log(1 - chance) if chance < 1 else inf


@lru_cache(maxsize=32768)
def _lasting(what: str, version: str | int, index: int) -> float:
    """How hard something is: a normal draw that no seed or repeat changes."""
    return _normal(_chance(what, version).uniform(index))
