"""Loading a user's class, from the text of a file or from an installed package's entry point."""

import inspect
import sys
import types
from contextlib import redirect_stdout, suppress
from functools import lru_cache
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points

from pmsim.basics.errors import InputError, blame, unknown
from pmsim.basics.options import FileText
from pmsim.protocol import Agent, Policy
from pmsim.specs.built_in import Kind
from pmsim.specs.local_modules import Modules, add_to_path, read_modules
from pmsim.specs.private_imports import builtins_for

_GROUPS = {
    "policy": "pmsim.policies",
    "agent": "pmsim.agents",
    "workload": "pmsim.workloads",
    "memory": "pmsim.memories",
}
_METHODS = {
    "policy": ["run"],
    "agent": ["decide"],
    "workload": ["generate"],
    "memory": ["reset", "add", "search"],
}
_BASES: dict[Kind, type] = {"policy": Policy, "agent": Agent}


def is_of_kind(kind: Kind, found: object) -> bool:
    is_class = inspect.isclass(found) and issubclass(found, _BASES.get(kind, object))
    return is_class and all(hasattr(found, method) for method in _METHODS[kind])


def modules_of(name: str, source: str) -> Modules:
    """The local modules that the plug-in `file.py:Class` imports, as they are now."""
    path = name.rpartition(":")[0]
    if "sys.path" in source:  # only running it shows where it looks; `load_class` reports errors
        with suppress(Exception, SystemExit):
            _run_file(path, source, tuple(read_modules(path, source).items()))
    return read_modules(path, source)


def load_class(kind: Kind, name: str, source: str | None, modules: Modules) -> type:
    """The class in `file.py:Class`, whose text is `source`; with none, the one registered."""
    try:
        if source is None:
            found = registered(kind)[name].load()
        else:
            found = _find(kind, name, source, modules)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot be loaded: {blame(error)}. Correct that.") from error
    if not (isinstance(found, type) and is_of_kind(kind, found)):
        needs = f"a subclass of pmsim.{_BASES[kind].__name__}" if kind in _BASES else "a class"
        *others, last = (f"{method}()" for method in _METHODS[kind])
        methods = f"the methods {', '.join(others)} and {last}" if others else f"a {last} method"
        raise InputError(f"is no {kind}. Make it {needs} with {methods}.")
    return found


def _find(kind: Kind, full_name: str, source: str, modules: Modules) -> object:
    path, _, name = full_name.rpartition(":")
    module = vars(_run_file(path, source, tuple(modules.items())))
    if name in module:
        return module[name]
    classes = [
        key
        for key, found in module.items()
        if getattr(found, "__module__", None) == module["__name__"]
        and hasattr(found, _METHODS[kind][-1])
    ]
    if name:
        raise unknown("class", name, classes)
    raise InputError(f"names no class. Write it like {path}:{classes[-1] if classes else 'Name'}.")


def registered(kind: Kind) -> dict[str, EntryPoint]:
    """What other installed packages offer under an entry point."""
    return {point.name: point for point in entry_points(group=_GROUPS[kind])}


@lru_cache(maxsize=64)
def _run_file(
    path: str, source: str, modules: tuple[tuple[str, FileText], ...]
) -> types.ModuleType:
    """A plug-in's module, under a name that no other can have."""
    texts = "".join([source, *(file.text for _, file in modules)])
    module = types.ModuleType(f"pmsim_plugin_{sha256(texts.encode()).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    add_to_path(path)
    if modules:
        vars(module)["__builtins__"] = builtins_for(dict(modules))
    with redirect_stdout(sys.stderr):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
