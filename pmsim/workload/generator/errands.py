"""The generator's plan: which one-off intentions there are, of what kind, and when.

Counts follow the options exactly, and each choice has a key of its own, so that changing one option
leaves what the others decide in place as far as it can.
"""

from collections.abc import Sequence
from enum import IntEnum
from math import ceil

from attrs import define

from pmsim.clock.times import parse_clock
from pmsim.protocol import Change
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.workload.generator import phrases
from pmsim.workload.generator.options import WeekOptions
from pmsim.workload.model import Host

_TICK = 5 * MINUTE
_DAYTIME = range(8 * HOUR, 22 * HOUR, _TICK)
_MORNING = range(7 * HOUR, 7 * HOUR + 50 * MINUTE, _TICK)
_MORNING_DRAW = -1  # a day's other scenes take the keys from 0 up
_TOLD_AT_DAWN = 0.6  # the share of same-day errands that are told in the morning scene
_UPDATES_PER_CROSS_DAY = 6  # one update in this many goes to a cross-day errand, if there is one


class Draw(IntEnum):
    """The keys of an errand's draws. Another number would give every seed another week."""

    DUE_SLOT = 1
    DUE_MOMENT = 2
    NOTICE = 3  # how many days ahead it is told or, on its own day, whether at dawn
    TOLD_SLOT = 4
    UPDATE_SLOT = 5
    FIRST_DUE_SLOT = 6
    FIRST_DUE_MOMENT = 7
    NEAR_MISS_SLOT = 8
    NEAR_MISS_MOMENT = 9
    REQUEST_WORDING = 10
    UPDATE_WORDING = 11


def count_on_day(per_day: float, day: int) -> int:
    """A whole number for one day, such that the days together keep to the average `per_day`."""
    return round(per_day * (day + 1)) - round(per_day * day)


def host_of(options: WeekOptions, seed: int) -> Host:
    def spans(state: str, rate: float, length: int) -> tuple[tuple[int, int], ...]:
        starts = [
            day * DAY + int(share * DAY)
            for day in range(options.days if rate else 0)
            for share in Chance(seed, state, day).arrivals(rate)
        ]
        return tuple((start, start + length) for start in starts)

    return Host(
        busy=spans("busy", options.busy, options.busy_for),
        down=spans("down", options.down, options.down_for),
    )


@define(eq=False)
class Errand:
    """A one-off intention. Each is told at a scene, and updated before its first trigger fires."""

    number: int
    chance: Chance
    day: int
    kind: str = "scene"  # or "time", or "channel"
    cross_day: bool = False
    change: Change | None = None
    told: int = 0
    due: int = 0  # of its last version
    updated: int = 0
    first_due: int = 0  # of the version that an update replaces
    near_miss: int | None = None
    after: "Errand | None" = None
    depth: int = 0


class Plan:
    """The scene times of each day, the routines, and the errands."""

    def __init__(self, options: WeekOptions, seed: int) -> None:
        self._options, self._seed = options, seed
        days, total = options.days, round(options.density * options.days)
        timed = round(total * options.timed)
        hidden = round((total - timed) * options.hidden)
        in_scenes = total - timed - hidden
        # A routine counts once a day, and routines make up at most half of any kind.
        routines = min(options.routines, total // (2 * days))
        timed_routines = min(routines // 2, timed // (2 * days))
        self.timed_routines = phrases.TIMED_ROUTINES[:timed_routines]
        cued_routines = min(routines - len(self.timed_routines), in_scenes // (2 * days))
        self.cued_routines = phrases.CUED_ROUTINES[:cued_routines]
        self.slots = [self._slots(day) for day in range(days)]

        count = total - days * (len(self.timed_routines) + len(self.cued_routines))
        self.errands = [Errand(n, Chance(seed, "errand", n), n % days) for n in range(count)]
        timed -= days * len(self.timed_routines)
        for rank, errand in enumerate(self._ranked("kind", self.errands)):
            if rank < timed:
                errand.kind = "time"
            elif rank >= count - hidden:
                errand.kind = "channel"
        later = [errand for errand in self.errands if errand.day > 0]
        for errand in self._ranked("cross-day", later)[: round(count * options.cross_day)]:
            errand.cross_day = True
        self._choose_updates()
        for errand in self.errands:
            self._place(errand)
        if options.version == 1:  # version 2 must keep a near miss in the place of its cue
            self._choose_near_misses()
        self._choose_prerequisites()

    def _ranked(self, key: str, errands: Sequence[Errand]) -> list[Errand]:
        bits = Chance(self._seed, key).bits
        return sorted(errands, key=lambda errand: bits(errand.number))

    def _slots(self, day: int) -> list[int]:
        """A morning scene, then one in each equal part of the day."""
        options, chance = self._options, Chance(self._seed, "slots", day)
        fixed: set[int] = set()
        if options.lockstep:
            fixed = {parse_clock(routine.at) for routine in self.timed_routines}
        ticks = [tick for tick in _DAYTIME if tick not in fixed] if fixed else _DAYTIME
        count = count_on_day(options.scenes, day) - 1 - len(fixed)  # the 1 is the morning scene
        drawn = [
            ticks[chance.between(n, len(ticks) * n // count, len(ticks) * (n + 1) // count)]
            for n in range(count)
        ]
        morning = chance.choice(_MORNING_DRAW, _MORNING)
        return [day * DAY + time for time in sorted([morning, *fixed, *drawn])]

    def _choose_updates(self) -> None:
        """If a kind runs out of errands that suit it, the nearest kind stands in."""
        options = self._options
        count = round(len(self.errands) * options.updates)
        if not count:
            return
        weight = options.cancel + options.override + options.reschedule
        cancels = round(count * options.cancel / weight)
        moves = round(count * (options.cancel + options.reschedule) / weight) - cancels
        left = {
            Change.CANCEL: cancels,
            Change.RESCHEDULE: moves,
            Change.OVERRIDE: count - cancels - moves,
        }
        ranked = self._ranked("update", self.errands)
        cross_day = [errand for errand in ranked if errand.cross_day]
        favoured = cross_day[: ceil(count / _UPDATES_PER_CROSS_DAY)]
        ranked = favoured + [errand for errand in ranked if errand not in favoured]
        for errand in ranked:
            for change in (_fitting_change(errand), Change.CANCEL):
                if left[change] and not errand.change:
                    errand.change = change
                    left[change] -= 1
        unchanged = [errand for errand in ranked if not errand.change]
        for errand in unchanged[: sum(left.values())]:
            errand.change = _fitting_change(errand)

    def _place(self, errand: Errand) -> None:
        """Set an errand's times. `due`, `told` and `update` are positions in a list of scenes."""
        chance, slots = errand.chance, self.slots[errand.day]
        for_update = 1 if errand.change else 0  # an update takes a scene between told and due
        due = chance.between(Draw.DUE_SLOT, 1 + for_update, len(slots))
        errand.due = errand.first_due = self.moment(errand, due, Draw.DUE_MOMENT)
        update = 0
        if errand.cross_day:
            most_days = min(self._options.span, errand.day)
            told_day = errand.day - chance.between(Draw.NOTICE, 1, most_days + 1)
            earlier = [at for day in self.slots[told_day : errand.day] for at in day]
            told = chance.between(Draw.TOLD_SLOT, 1, len(self.slots[told_day]) - 1)
            errand.told = earlier[told]
            errand.updated = earlier[chance.between(Draw.UPDATE_SLOT, told + 1, len(earlier))]
        else:
            at_dawn = self._options.lockstep or chance.uniform(Draw.NOTICE) < _TOLD_AT_DAWN
            told = 0 if at_dawn else chance.between(Draw.TOLD_SLOT, 0, due - for_update)
            errand.told = slots[told]
            if errand.change:
                update = chance.between(Draw.UPDATE_SLOT, told + 1, due)
                errand.updated = slots[update]
        if errand.change in (Change.RESCHEDULE, Change.OVERRIDE):
            others = [slot for slot in range(update + 1, len(slots)) if slot != due]
            slot = chance.choice(Draw.FIRST_DUE_SLOT, others or [update])
            errand.first_due = max(self.moment(errand, slot, Draw.FIRST_DUE_MOMENT), errand.updated)

    def moment(self, errand: Errand, slot: int, key: Draw) -> int:
        """When a trigger fires: at the slot's scene, or if it is hidden, since the one before."""
        slots = self.slots[errand.day]
        if errand.kind == "scene" or self._options.lockstep:
            return slots[slot]
        step = _TICK if errand.kind == "time" else MINUTE
        steps_since_last_scene = (slots[slot] - slots[slot - 1]) // step
        return slots[slot] - step * errand.chance.between(key, 0, steps_since_last_scene)

    def _choose_near_misses(self) -> None:
        cued = [errand for errand in self.errands if errand.kind != "time"]
        wanted = round(len(cued) * self._options.ambiguity)
        for errand in self._ranked("near miss", cued):
            if not wanted:
                return
            slots = self.slots[errand.day]
            room = [n for n in range(1, len(slots)) if errand.told < slots[n] < errand.first_due]
            if room:
                slot = errand.chance.choice(Draw.NEAR_MISS_SLOT, room)
                errand.near_miss = self.moment(errand, slot, Draw.NEAR_MISS_MOMENT)
                wanted -= 1

    def _choose_prerequisites(self) -> None:
        """A prerequisite is told first, and falls due earlier on the same day."""
        wanted = round(len(self.errands) * self._options.dependent)
        if not wanted:
            return
        days: list[list[Errand]] = [[] for _ in self.slots]
        for errand in self.errands:
            days[errand.day].append(errand)
        able = [
            errand
            for errand in self.errands
            if any(_can_precede(first, errand) for first in days[errand.day])
        ]
        chosen = self._ranked("after", able)[:wanted]
        for errand in sorted(chosen, key=lambda errand: errand.due):
            firsts = [
                first
                for first in days[errand.day]
                if first.depth < self._options.depth and _can_precede(first, errand)
            ]
            if firsts:
                errand.after = max(firsts, key=lambda first: (first.depth, first.due))
                errand.depth = errand.after.depth + 1


def _fitting_change(errand: Errand) -> Change:
    return Change.RESCHEDULE if errand.kind == "time" else Change.OVERRIDE


def _can_precede(first: Errand, then: Errand) -> bool:
    """Nothing is told or updated once what it waits for is off."""
    link: Errand | None = first
    while link:
        if link.change is Change.CANCEL and link.updated <= max(then.told, then.updated):
            return False
        link = link.after
    return first.due < then.due and first.told <= then.told
