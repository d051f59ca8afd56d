"""A plug-in's local modules run from the texts in its spec, and not from the disk or a cache.

Each version of a module is imported inside a package of its own, whose name is a hash of its text
and of all that it imports. So several versions can live in one process, and plug-ins that import
the same version share it. If the calling program has surely imported that very version, the plug-in
shares the program's module instead.
"""

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from pmsim.basics.chance import fingerprint
from pmsim.specs.local_modules import Modules, is_imported_as_is, is_package, reached


class _Importer(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self._packages: dict[str, Modules] = {}

    def package_for(self, top: str, modules: Modules) -> str:
        """The private package in which the top-level module `top` is to be found."""
        own = _needed_by(top, modules)
        package = f"pmsim_local_{fingerprint({n: [m.path, m.text] for n, m in own.items()})}"
        self._packages.setdefault(package, own)
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        return package

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package not in self._packages:
            return None
        if not name:
            return ModuleSpec(fullname, self, is_package=True)
        if not (file := self._packages[package].get(name)):
            return None
        spec = ModuleSpec(fullname, self, origin=file.path)
        spec.has_location = True
        if is_package(file):
            spec.submodule_search_locations = [str(Path(file.path).parent)]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        package, _, name = module.__name__.partition(".")
        if name:
            modules = self._packages[package]
            vars(module)["__builtins__"] = builtins_for(modules)
            code = compile(modules[name].text, modules[name].path, "exec", dont_inherit=True)
            exec(code, vars(module))


_importer = _Importer()


def _needed_by(top: str, modules: Modules) -> Modules:
    return reached([name for name in modules if name.partition(".")[0] == top], modules.get)


def builtins_for(modules: Modules) -> dict[str, Any]:
    """Python's built-ins, but with an `import` statement that takes these modules first."""
    packages = {
        top: _importer.package_for(top, modules)
        for top in modules
        if "." not in top and not is_imported_as_is(_needed_by(top, modules))
    }

    def private_import(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in packages:
            return __import__(name, globals, locals, fromlist or (), level)
        module = __import__(f"{packages[top]}.{name}", globals, locals, fromlist or ())
        return module if fromlist else sys.modules[f"{packages[top]}.{top}"]

    return vars(builtins) | {"__import__": private_import}
