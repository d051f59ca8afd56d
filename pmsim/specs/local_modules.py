"""Finding the *local* modules that a plug-in imports: those that are not installed libraries."""

import ast
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from importlib.machinery import PathFinder
from importlib.util import decode_source, resolve_name
from pathlib import Path

from pmsim.util.errors import InputError
from pmsim.util.options import FileText

Modules = Mapping[str, FileText]
"""Modules by their full names."""

_LIBRARY_ROOTS = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1])
_added: set[str] = set()  # the folders that are on the path only because a plug-in is in them


@cache
def is_local(file: str) -> bool:
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not any(map(path.is_relative_to, _LIBRARY_ROOTS))


def is_package(module: FileText) -> bool:
    return Path(module.path).name == "__init__.py"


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
    return _reached(_imports(source, package=""), partial(_read, folders=folders))


def check_late_imports(plug_ins: Sequence[tuple[str, Modules]]) -> None:
    """Refuse a name that means two modules, if a function imports it: Python keeps only one.

    Each plug-in is given as its text and its modules.
    """
    for source, modules in plug_ins:
        for name, file in modules.items():
            late = re.compile(rf"^[ \t]+(import|from)\b.*\b{re.escape(name)}\b", re.M)
            texts = [source, *(one.text for one in modules.values())]
            is_shared = any(other.get(name, file).text != file.text for _, other in plug_ins)
            if is_shared and any(map(late.search, texts)):
                raise InputError(
                    f"{file.path}: another plug-in has a module called {name} too. Import it at "
                    "the top of the file, or rename one of them."
                )


def _reached(names: Iterable[str], find: Callable[[str], FileText | None]) -> Modules:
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
