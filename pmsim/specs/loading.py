"""Running a plug-in's file, with the very local modules that its spec holds."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import lru_cache
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source, decode_source
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from types import ModuleType
from uuid import uuid4

from pmsim.specs.local_modules import Modules, add_to_path, is_package
from pmsim.util.chance import fingerprint
from pmsim.util.options import FileText

_STARTED = time.time()
_load = [uuid4().hex]
_imported: dict[str, tuple[str, FileText, ModuleType]] = {}  # by name: in which load, and of what
_importing = RLock()


def current_load() -> str:
    """Specs with the same load share the modules that they run."""
    return _load[0]


def start_new_load() -> None:
    """Have later specs run their files again, since what those read may have changed."""
    _load[0] = uuid4().hex


@lru_cache(maxsize=64)
def run_file(
    path: str, source: str, modules: tuple[tuple[str, FileText], ...], load: str
) -> ModuleType:
    """Return a plug-in's module, under a name that no other can have."""
    module = ModuleType(f"pmsim_plugin_{fingerprint(source, [file.text for _, file in modules])}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    add_to_path(path)
    with _importing, redirect_stdout(sys.stderr), _importable(dict(modules), load):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def _importable(modules: Modules, load: str) -> Iterator[None]:
    """Inside, an import gives these texts. Those that only a function imports are imported last."""
    if not all(_is_current(name, file, load) for name, file in modules.items()):
        for name in [name for name in sys.modules if name.partition(".")[0] in modules]:
            del sys.modules[name]
    missing = [name for name in modules if name not in sys.modules]
    for name in missing:
        with suppress(OSError):  # Python's cache misses an edit within the same second
            Path(cache_from_source(modules[name].path)).unlink()
    with _first_on_the_path(modules):
        yield
        for name in missing:
            with suppress(Exception, SystemExit):  # it fails again where the plug-in imports it
                import_module(name)
    for name in missing:
        if name in sys.modules:
            _imported[name] = load, modules[name], sys.modules[name]


def _is_current(name: str, file: FileText, load: str) -> bool:
    """One that the calling program has imported is shared, unless its file is newer than that."""
    if (module := sys.modules.get(name)) is None:
        return True
    if name in _imported and _imported[name][2] is module:
        return _imported[name][:2] == (load, file)
    if not Path(file.path).exists():  # a package with no __init__.py
        return getattr(module, "__file__", None) is None
    is_the_same = getattr(module, "__file__", None) == file.path and _is_on_disk(file)
    return is_the_same and Path(file.path).stat().st_mtime < _STARTED


def _is_on_disk(file: FileText) -> bool:
    path = Path(file.path)
    if path.exists():
        return decode_source(path.read_bytes()) == file.text
    return is_package(file) and not file.text and path.parent.is_dir()


@contextmanager
def _first_on_the_path(modules: Modules) -> Iterator[None]:
    """Their own folders come first, or if a file is gone or edited, a folder with copies."""
    with TemporaryDirectory(prefix="pmsim-") as scratch:
        if all(map(_is_on_disk, modules.values())):
            tops = [file for name, file in modules.items() if "." not in name]
            folders = [str(Path(file.path).parents[is_package(file)]) for file in tops]
        else:
            folders = [scratch]
            for name, file in modules.items():
                parts = [*name.split("."), *(["__init__"] if is_package(file) else [])]
                copy = Path(scratch, *parts).with_suffix(".py")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(file.text, encoding="utf-8")
        sys.path[:0] = folders
        invalidate_caches()
        try:
            yield
        finally:
            for folder in folders:
                sys.path.remove(folder)
