"""Finding the *local* modules that a plug-in imports: those that are not installed libraries."""

import ast
import sys
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from importlib.machinery import PathFinder
from importlib.util import decode_source, resolve_name
from pathlib import Path

from pmsim.basics.options import FileText

Modules = Mapping[str, FileText]
"""Modules by their full names."""

_LIBRARY_ROOTS = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1])
_STARTED = time.time()
_added: set[str] = set()  # the folders that are on the path only because a plug-in is in them


@cache
def is_local(file: str) -> bool:
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not any(map(path.is_relative_to, _LIBRARY_ROOTS))


def is_package(module: FileText) -> bool:
    return Path(module.path).name == "__init__.py"


def is_imported_as_is(modules: Modules) -> bool:
    """Whether this process has imported each of them, from a file that nobody has edited since."""
    for name, file in modules.items():
        path, loaded = Path(file.path), sys.modules.get(name)
        if getattr(loaded, "__file__", None) != file.path or not path.exists():
            return False
        compiled = Path(getattr(loaded, "__cached__", None) or path)
        edited = path.stat().st_mtime
        if edited >= _STARTED or (compiled.exists() and edited > compiled.stat().st_mtime):
            return False
        if decode_source(path.read_bytes()) != file.text:
            return False
    return True


def add_to_path(plug_in: str) -> None:
    if (folder := str(Path(plug_in).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # last, so that its neighbours import and hide nothing
        _added.add(folder)


def read_modules(plug_in: str, source: str) -> Modules:
    """What the `import` statements of a plug-in lead to, at any depth. No code is run.

    Its own neighbours come before those of other plug-ins.
    """
    usual = [folder for folder in sys.path if folder not in _added]
    folders = [*usual, str(Path(plug_in).resolve().parent), *sys.path]
    PathFinder.invalidate_caches()
    return reached(_imports(source, package=""), partial(_read, folders=folders))


def reached(names: Iterable[str], find: Callable[[str], FileText | None]) -> Modules:
    """Those of these modules that `find` knows, with their packages and all that they import."""
    found: dict[str, FileText | None] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) and name not in found:
            parent = name.rpartition(".")[0]
            waiting.append(parent)
            found[name] = module = find(name)
            if module:
                waiting += _imports(module.text, package=name if is_package(module) else parent)
    return {name: module for name in sorted(found) if (module := found[name])}


@lru_cache(maxsize=256)
def _imports(source: str, package: str) -> tuple[str, ...]:
    """Every name in an `import` statement that may be a module's."""
    try:
        return tuple(name for node in ast.walk(ast.parse(source)) for name in _named(node, package))
    except (SyntaxError, ValueError):
        return ()  # running it will say what is wrong


def _named(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        try:
            module = resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            return
        yield from (f"{module}.{alias.name}" for alias in node.names)


def _read(name: str, folders: list[str]) -> FileText | None:
    """A module's source, if it is local. A package with no `__init__.py` gets an empty one."""
    steps = name.split(".")
    if steps[0] in ("pmsim", "__main__", *sys.builtin_module_names):
        return None
    for step in steps:
        if not (spec := PathFinder.find_spec(step, folders)):
            return None
        folders = list(spec.submodule_search_locations or ())
        if not all(map(is_local, [spec.origin] if spec.origin else folders)):
            return None
    assert spec
    if spec.origin is None:
        return FileText(str(Path(folders[0], "__init__.py")), "")
    if not spec.origin.endswith(".py"):
        return None
    try:
        return FileText(spec.origin, decode_source(Path(spec.origin).read_bytes()))
    except (OSError, SyntaxError, ValueError):
        return None  # importing it will say what is wrong
