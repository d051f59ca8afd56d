"""Loading a user's class, from the text of a file or from an installed package's entry point."""

import inspect
import sys
import types
from contextlib import redirect_stdout
from functools import lru_cache
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from pmsim.basics.errors import InputError, blame, unknown
from pmsim.protocol import Agent, Policy
from pmsim.specs.built_in import Kind

_GROUPS = {"policy": "pmsim.policies", "agent": "pmsim.agents", "workload": "pmsim.workloads"}
_METHODS = {"policy": "run", "agent": "decide", "workload": "generate"}
_BASES: dict[Kind, type] = {"policy": Policy, "agent": Agent, "workload": object}


def load_class(kind: Kind, name: str, source: str | None) -> type:
    """The class in `file.py:Class`, whose text is `source`; with none, the one registered."""
    try:
        found = registered(kind)[name].load() if source is None else _find(kind, name, source)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot be loaded: {blame(error)}. Correct that.") from error
    method, base = _METHODS[kind], _BASES[kind]
    if not (inspect.isclass(found) and issubclass(found, base) and hasattr(found, method)):
        needs = "a class" if base is object else f"a subclass of pmsim.{base.__name__}"
        raise InputError(f"is no {kind}. Make it {needs} with a {method}() method.")
    return found


def _find(kind: Kind, full_name: str, source: str) -> object:
    path, _, name = full_name.rpartition(":")
    module = vars(_run_file(path, source))
    if name in module:
        return module[name]
    classes = [
        key
        for key, found in module.items()
        if getattr(found, "__module__", None) == module["__name__"]
        and hasattr(found, _METHODS[kind])
    ]
    if name:
        raise unknown("class", name, classes)
    raise InputError(f"names no class. Write it like {path}:{classes[-1] if classes else 'Name'}.")


def registered(kind: Kind) -> dict[str, EntryPoint]:
    """What other installed packages offer under an entry point."""
    return {point.name: point for point in entry_points(group=_GROUPS[kind])}


@lru_cache(maxsize=64)
def _run_file(path: str, source: str) -> types.ModuleType:
    """A plug-in's module, under a name that no other can have."""
    module = types.ModuleType(f"pmsim_plugin_{sha256(source.encode()).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # last, so that its neighbours import and hide nothing
    with redirect_stdout(sys.stderr):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
