"""The generator's plan: which one-off intentions there are, of what kind, and when.

Counts follow the options exactly, and each choice has a key of its own, so that changing one option
leaves what the others decide in place as far as it can.
"""

from collections.abc import Sequence
from math import ceil

from attrs import define

from pmsim.basics.chance import Chance
from pmsim.basics.times import DAY, HOUR, MINUTE, parse_clock
from pmsim.protocol import Change
from pmsim.workload.generator import phrases
from pmsim.workload.generator.options import WeekOptions

_TICK = 5 * MINUTE
_DAYTIME = range(8 * HOUR, 22 * HOUR, _TICK)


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
        routines = min(options.routines, total // (2 * days))
        self.timed_routines = phrases.TIMED_ROUTINES[: min(routines // 2, timed // (2 * days))]
        cued = min(routines - len(self.timed_routines), (total - timed - hidden) // (2 * days))
        self.cued_routines = phrases.CUED_ROUTINES[:cued]
        self.slots = [self._slots(day) for day in range(days)]

        count = total - days * (len(self.timed_routines) + len(self.cued_routines))
        self.errands = [Errand(n, Chance(seed, "errand", n), n % days) for n in range(count)]
        timed -= days * len(self.timed_routines)
        for rank, errand in enumerate(self._ranked("kind", self.errands)):
            errand.kind = (
                "time" if rank < timed else "channel" if rank >= count - hidden else "scene"
            )
        later = [errand for errand in self.errands if errand.day]
        for errand in self._ranked("cross-day", later)[: round(count * options.cross_day)]:
            errand.cross_day = True
        self._choose_updates()
        for errand in self.errands:
            self._place(errand)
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
        count = round(options.scenes * (day + 1)) - round(options.scenes * day) - 1 - len(fixed)
        drawn = [
            ticks[chance.between(n, len(ticks) * n // count, len(ticks) * (n + 1) // count)]
            for n in range(count)
        ]
        morning = 7 * HOUR + chance.between(-1, 0, 10) * _TICK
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
        left = {Change.CANCEL: cancels, Change.RESCHEDULE: moves}
        left[Change.OVERRIDE] = count - cancels - moves
        ranked = self._ranked("update", self.errands)
        crossing = [errand for errand in ranked if errand.cross_day][: ceil(count / 6)]
        ranked = crossing + [errand for errand in ranked if errand not in crossing]
        for errand in ranked:
            for change in (_fitting_change(errand), Change.CANCEL):
                if left[change] and not errand.change:
                    errand.change, left[change] = change, left[change] - 1
        for errand in [errand for errand in ranked if not errand.change][: sum(left.values())]:
            errand.change = _fitting_change(errand)

    def _place(self, errand: Errand) -> None:
        chance, slots = errand.chance, self.slots[errand.day]
        due = chance.between(1, 2 if errand.change else 1, len(slots))
        errand.due = errand.first_due = self.moment(errand, due, 2)
        update = 0
        if errand.cross_day:
            told_day = errand.day - chance.between(3, 1, min(self._options.span, errand.day) + 1)
            earlier = [at for day in self.slots[told_day : errand.day] for at in day]
            told = chance.between(4, 1, len(self.slots[told_day]) - 1)
            errand.told = earlier[told]
            errand.updated = earlier[chance.between(5, told + 1, len(earlier))]
        else:
            at_dawn = self._options.lockstep or chance.uniform(3) < 0.6
            told = 0 if at_dawn else chance.between(4, 0, due - bool(errand.change))
            errand.told = slots[told]
            if errand.change:
                update = chance.between(5, told + 1, due)
                errand.updated = slots[update]
        if errand.change in (Change.RESCHEDULE, Change.OVERRIDE):
            others = [slot for slot in range(update + 1, len(slots)) if slot != due]
            errand.first_due = self.moment(errand, chance.choice(6, others or [update]), 7)
            errand.first_due = max(errand.first_due, errand.updated)

    def moment(self, errand: Errand, slot: int, key: int) -> int:
        """When a trigger fires: at the slot's scene, or if it is hidden, since the one before."""
        slots = self.slots[errand.day]
        if errand.kind == "scene" or self._options.lockstep:
            return slots[slot]
        step = _TICK if errand.kind == "time" else MINUTE
        return slots[slot] - step * errand.chance.between(
            key, 0, (slots[slot] - slots[slot - 1]) // step
        )

    def _choose_near_misses(self) -> None:
        cued = [errand for errand in self.errands if errand.kind != "time"]
        wanted = round(len(cued) * self._options.ambiguity)
        for errand in self._ranked("near miss", cued):
            if not wanted:
                return
            slots = self.slots[errand.day]
            room = [n for n in range(1, len(slots)) if errand.told < slots[n] < errand.first_due]
            if room:
                errand.near_miss = self.moment(errand, errand.chance.choice(8, room), 9)
                wanted -= 1

    def _choose_prerequisites(self) -> None:
        """A prerequisite is told first, and falls due earlier on the same day."""
        wanted = round(len(self.errands) * self._options.dependent)
        if not wanted:
            return
        days: list[list[Errand]] = [[] for _ in self.slots]
        for errand in self.errands:
            days[errand.day].append(errand)
        able = [e for e in self.errands if any(_can_precede(first, e) for first in days[e.day])]
        for errand in sorted(self._ranked("after", able)[:wanted], key=lambda e: e.due):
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
