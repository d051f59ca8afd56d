"""Loading a user's class, from the text of a file or from an installed package's entry point."""

import inspect
import sys
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points
from importlib.util import decode_source
from pathlib import Path

from pmsim.protocol import Agent, Policy
from pmsim.specs.built_in import Kind
from pmsim.specs.loading import run_file
from pmsim.specs.local_modules import Modules, is_local, read_modules
from pmsim.util.errors import InputError, blame, unknown
from pmsim.util.options import options_of

_GROUPS = {
    "policy": "pmsim.policies",
    "agent": "pmsim.agents",
    "workload": "pmsim.workloads",
    "memory": "pmsim.memories",
    "gate": "pmsim.gates",
}
_METHODS = {
    "policy": ["run"],
    "agent": ["decide"],
    "workload": ["generate"],
    "memory": ["reset", "add", "search"],
    "gate": ["pick"],
}
_BASES: dict[Kind, type] = {"policy": Policy, "agent": Agent}


def is_of_kind(kind: Kind, found: object) -> bool:
    is_class = inspect.isclass(found) and issubclass(found, _BASES.get(kind, object))
    return is_class and all(hasattr(found, method) for method in _METHODS[kind])


def modules_of(name: str, source: str, load: str) -> Modules:
    """The local modules that the plug-in `file.py:Class` imports, as they are now."""
    path = name.rpartition(":")[0]
    if "sys.path" in source:  # only running it shows where it looks; `load_class` reports errors
        with suppress(Exception, SystemExit):
            run_file(path, source, tuple(read_modules(path, source).items()), load)
    return read_modules(path, source)


def load_class(kind: Kind, name: str, source: str | None, modules: Modules, load: str) -> type:
    """The class in `file.py:Class`, whose text is `source`; with none, the one registered."""
    try:
        if source is None:
            found = registered(kind)[name].load()
        else:
            found = _find(kind, name, source, modules, load)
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


def _find(kind: Kind, full_name: str, source: str, modules: Modules, load: str) -> object:
    path, _, name = full_name.rpartition(":")
    module = vars(run_file(path, source, tuple(modules.items()), load))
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


def version_of(cls: type) -> object:
    """The `version` that the class itself declares, if any. One that is annotated is an option."""
    return None if "version" in options_of(cls) else vars(cls).get("version")


def code_of(cls: type) -> object:
    """What identifies a class that is given as an object, or is installed.

    With a version, that is its files. Without, its runs are done again anyway, so its own source
    will do, and an edit elsewhere in its script does not rename them.
    """
    if version_of(cls) is None:
        with suppress(OSError, TypeError):
            return inspect.getsource(cls)
        return None
    texts = []
    for own in cls.__mro__:
        path = getattr(sys.modules.get(own.__module__), "__file__", None)
        if path and (own is cls or is_local(path)) and path.endswith(".py") and Path(path).exists():
            source = decode_source(Path(path).read_bytes())
            texts += [source, *(file.text for file in read_modules(path, source).values())]
    return texts
