"""Which errands get a condition, and which days of a routine a snooze or a skip."""

from pmsim.util.chance import Chance
from pmsim.workload.generator.errands import Errand, Plan
from pmsim.workload.generator.options import CONDITIONS, WeekOptions

_SUITS = {
    "threshold": ("channel",),
    "needs": ("channel",),
    "unless": ("time",),
    "delay": ("scene", "channel"),
}


def count_conditions(options: WeekOptions, plan: Plan) -> dict[str, int]:
    """How many of each kind are wanted. Their sum follows `conditions` exactly."""
    total, counts = round(len(plan.errands) * options.conditions), {}
    whole, so_far = sum(getattr(options, kind) for kind in CONDITIONS) or 1, 0.0
    for kind in CONDITIONS:
        before, so_far = so_far, so_far + getattr(options, kind)
        counts[kind] = round(total * so_far / whole) - round(total * before / whole)
    return counts


def choose_conditions(plan: Plan, counts: dict[str, int], seed: int) -> dict[Errand, str]:
    """At most one for an errand, and none for one that has an update or is in a chain."""
    firsts = {errand.after for errand in plan.errands}
    free = [e for e in plan.errands if not (e.change or e.after or e in firsts)]
    if not any(counts.values()):
        return {}
    bits = Chance(seed, "conditions").bits
    free.sort(key=lambda errand: bits(errand.number))
    chosen: dict[Errand, str] = {}
    for condition, kinds in _SUITS.items():
        suited = [errand for errand in free if errand.kind in kinds and errand not in chosen]
        chosen |= dict.fromkeys(suited[: counts[condition]], condition)
    return chosen
