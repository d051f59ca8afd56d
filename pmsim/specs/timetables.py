"""A workload's spec and a seed become a timetable. The last few are kept for the next run."""

from functools import lru_cache
from typing import Any

from pmsim.basics.errors import InputError, blame
from pmsim.specs.spec import Spec
from pmsim.specs.workloads import generate_from
from pmsim.workload.timetable import Timetable

_MOST_SOURCES = 64
_sources: dict[str, Any] = {}


def source_of(workload: Spec) -> Any:
    """What generates a spec's workloads. It is built once in each process."""
    if workload.identity not in _sources:
        if len(_sources) > _MOST_SOURCES:
            _sources.clear()
        _sources[workload.identity] = workload.build()
    return _sources[workload.identity]


def is_seeded(workload: Spec) -> bool:
    return bool(getattr(source_of(workload), "seeded", True))


def timetable_of(workload: Spec, seed: int) -> Timetable:
    return _timetable(source_of(workload), seed if is_seeded(workload) else 0)


@lru_cache(maxsize=4)
def _timetable(source: Any, seed: int) -> Timetable:
    try:
        return Timetable(generate_from(source, seed))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the workload cannot be made: {blame(error)}. Correct that.") from error
