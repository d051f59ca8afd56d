"""A workload's spec and a seed become a timetable. The last few are kept for the next run.

Nothing is warned of while they are made, or every worker would repeat it. A workload file has given
its warnings when its spec was checked, and `warn_of_week` gives those of one seed.
"""

from functools import lru_cache
from typing import Any, NamedTuple

from pmsim.specs.spec import Spec
from pmsim.specs.workloads import generate_from
from pmsim.util.errors import InputError, blame, holding_warnings, warn
from pmsim.workload.timetable import Timetable

_MOST_SOURCES = 64
_sources: dict[object, Any] = {}


class _Made(NamedTuple):
    timetable: Timetable
    warnings: list[str]


def source_of(workload: Spec) -> Any:
    """What generates a spec's workloads. It is built once in each process."""
    key = workload.identity, workload.is_stored, workload.is_code and workload.load
    if key not in _sources:
        if len(_sources) > _MOST_SOURCES:
            _sources.clear()
        with holding_warnings():
            _sources[key] = workload.build()
    return _sources[key]


def is_seeded(workload: Spec) -> bool:
    return bool(getattr(source_of(workload), "seeded", True))


def timetable_of(workload: Spec, seed: int) -> Timetable:
    return _made(workload, seed).timetable


def warn_of_week(workload: Spec, seed: int) -> None:
    """Give the warnings that arose when this seed's week was made, however long ago that was."""
    for message in _made(workload, seed).warnings:
        warn(message)


def _made(workload: Spec, seed: int) -> _Made:
    return _make(source_of(workload), seed if is_seeded(workload) else 0)


@lru_cache(maxsize=4)
def _make(source: Any, seed: int) -> _Made:
    try:
        with holding_warnings() as warnings:
            return _Made(Timetable(generate_from(source, seed)), warnings)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the workload cannot be made: {blame(error)}. Correct that.") from error
