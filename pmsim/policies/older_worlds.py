"""What a `World` has gained since the first release. A plug-in's wrapper of one may lack it."""

from collections.abc import Sequence

from pmsim.basics.calendar import PLAIN, Calendar
from pmsim.protocol import World


def budget_of(world: World) -> float | None:
    return getattr(world, "budget", None)


def calendar_of(world: World) -> Calendar:
    return getattr(world, "calendar", PLAIN)


def pushed_of(world: World) -> Sequence[str]:
    return getattr(world, "pushed", ())
