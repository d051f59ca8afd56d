"""What identifies a class that is given as an object, as one from a notebook is.

A pickle would not do: it holds file names, line numbers, and sets in the order of their hashes.
"""

import ast
import builtins
import dis
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copyreg import dispatch_table
from functools import cached_property, partial, partialmethod
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from loky.backend.reduction import dumps

from pmsim.basics.chance import fingerprint
from pmsim.specs.local_modules import is_local

_PLAIN = (type(None), bool, int, float, complex, str, type(...))
_PICKLE_PROTOCOL = 4
_BOOKKEEPING = ("_abc_impl", "__hash__")  # attrs salts a `__hash__` anew in each process


def code_of(cls: type) -> str | None:
    """The source of a class, if that says all. Otherwise a hash of it and of all that it uses."""
    source = _source(cls)
    if not _is_users(cls):
        return source
    walk = _Walk(home=cls.__module__)
    description = walk.describe(cls)
    if source and not walk.files and _stands_alone(cls, source):
        return source
    return fingerprint(description, walk.files)


def _source(cls: type) -> str | None:
    with suppress(OSError, TypeError):
        return inspect.getsource(cls)
    return None


def _stands_alone(cls: type, source: str) -> bool:
    """Whether a class is defined at the top of its file, and uses only libraries."""
    namespace = vars(sys.modules[cls.__module__])
    if namespace.get(cls.__qualname__) is not cls or any(map(_is_users, cls.__mro__[1:])):
        return False
    nodes = ast.walk(ast.parse(dedent(source)))
    names = {node.id for node in nodes if isinstance(node, ast.Name)} - {cls.__name__}
    return not any(_is_users(namespace[name]) for name in names & namespace.keys())


def _is_users(value: object) -> bool:
    """Whether it is anything but a module, a class or a function of a library."""
    if isinstance(value, ModuleType):
        if file := vars(value).get("__file__"):
            return is_local(file)
        folders = list(vars(value).get("__path__", ()))
        in_library = value.__name__.partition(".")[0] in sys.stdlib_module_names
        return not in_library and all(map(is_local, folders))
    if isinstance(value, FunctionType):
        file = value.__globals__.get("__file__")
        return not file or is_local(file)
    if not isinstance(value, type):
        return not inspect.isbuiltin(value) and type(value).__module__ != "typing"
    if value.__module__ == "builtins":  # which is also what `exec` calls a nameless module
        return vars(builtins).get(value.__name__) is not value
    return value.__module__ not in sys.modules or _is_users(sys.modules[value.__module__])


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions and classes inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imported(steps: Sequence[dis.Instruction]) -> Iterator[str]:
    """The names in `import` statements that may be those of modules."""
    module = ""
    for step in steps:
        if step.opname == "IMPORT_NAME":
            module = step.argval
            yield module
        elif step.opname == "IMPORT_FROM":
            yield f"{module}.{step.argval}"


def _local_import(name: str) -> ModuleType | None:
    """What an `import` inside a function will get, if it is local."""
    with suppress(Exception):
        spec = find_spec(name.partition(".")[0])
        places = spec and ([spec.origin] if spec.has_location else spec.submodule_search_locations)
        if places and all(map(is_local, places)):
            return import_module(name)
    return None


class _Walk:
    """Describes values as JSON data that is the same in every process."""

    def __init__(self, home: str) -> None:
        self.files: dict[str, str] = {}
        """The checksums of the other local modules, since a worker imports them from the disk."""
        self._home = home
        self._seen: dict[int, tuple[int, object]] = {}  # it holds each, so that no id is reused

    def describe(self, value: Any) -> object:
        if type(value) in _PLAIN:
            return repr(value)
        if type(value) is bytes:
            return ["bytes", sha256(value).hexdigest()]
        if type(value) is tuple:
            return ["tuple", *map(self.describe, value)]
        if type(value) in (set, frozenset):
            return ["set", *map(self.describe, sorted(value, key=self._rank))]
        if isinstance(value, CodeType):
            return self._code(value)
        if isinstance(value, ModuleType):
            own = [n for n, one in vars(value).items() if not isinstance(one, ModuleType)]
            return self._module(value, names=list(filter(_is_public, own)))
        if id(value) in self._seen:
            return ["again", self._seen[id(value)][0]]
        self._seen[id(value)] = len(self._seen), value
        if type(value) is list:
            return ["list", *map(self.describe, value)]
        if type(value) is dict:
            return ["dict", *map(self.describe, value.items())]
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        return [self.describe(type(value)), self.describe(_contents(value))]

    def _rank(self, member: object) -> str:
        if type(member) in _PLAIN:
            return repr(member)
        trial = _Walk(self._home)
        trial._seen = dict(self._seen)
        return repr(trial.describe(member))

    def _class(self, cls: type) -> object:
        if not _is_users(cls):
            return [cls.__module__, cls.__qualname__]
        self._note_file(cls.__module__)
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            if name not in _BOOKKEEPING and (_is_public(name) or inspect.isroutine(member))
        }
        return [cls.__qualname__, self.describe(cls.__bases__), self.describe(members)]

    def _function(self, function: FunctionType) -> object:
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is still empty
                cells.append(cell.cell_contents)
        if not _is_users(function):  # but it may be a decorator's wrapper around the user's
            inner = [one for one in cells if isinstance(one, FunctionType) and _is_users(one)]
            wrapped = getattr(function, "__wrapped__", None)
            return [function.__module__, function.__qualname__, self.describe((*inner, wrapped))]
        self._note_file(function.__module__)
        steps = list(_instructions(function.__code__))
        names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
        read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = [function.__globals__[name] for name in sorted(read & function.__globals__.keys())]
        used += map(_local_import, _imported(steps))
        own = function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
        return [self.describe(own), *(self._used(value, names) for value in [*cells, *used])]

    def _used(self, value: object, names: Sequence[str]) -> object:
        return self._module(value, names) if isinstance(value, ModuleType) else self.describe(value)

    def _module(self, module: ModuleType, names: Sequence[str]) -> object:
        """Of a local module, only these names count."""
        if not _is_users(module):
            return ["module", module.__name__]
        self._note_file(module.__name__)
        members = vars(module)
        return {
            name: self._used(members[name], [other for other in names if other != name])
            for name in names
            if name in members
        }

    def _code(self, code: CodeType) -> object:
        arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        names = code.co_names, code.co_varnames, code.co_freevars
        return self.describe(
            (code.co_code, code.co_exceptiontable, code.co_consts, arguments, names)
        )

    def _note_file(self, module: str) -> None:
        file = getattr(sys.modules.get(module), "__file__", None)
        if file and module not in (self._home, "__main__", *self.files) and is_local(file):
            with suppress(OSError):
                self.files[module] = sha256(Path(file).read_bytes()).hexdigest()


def _is_public(name: str) -> bool:
    return not name.startswith("__")


def _is_librarys_own(value: object) -> bool:
    """Whether it is one that a library keeps, as `os.environ` and the generator of `random` are."""
    module = sys.modules.get(type(value).__module__)
    if module in (None, builtins) or _is_users(module):
        return False
    return any(member is value for member in list(vars(module).values()))


def _contents(value: Any) -> object:
    """What an object is made of. One that cannot be copied, such as a connection, has nothing."""
    if _is_librarys_own(getattr(value, "__self__", value) if inspect.isroutine(value) else value):
        return value.__name__ if inspect.isroutine(value) else None
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, partial | partialmethod):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, Mapping):
        return dict(value), getattr(value, "__dict__", None)
    with suppress(Exception):
        if hasattr(value, "__wrapped__"):
            return value.__wrapped__
        if not _is_users(type(value)):
            dumps(value)  # raises if any part of it cannot be sent to a worker
        reducer = dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
        if isinstance(recipe, str):
            return recipe
        return tuple(list(step) if isinstance(step, Iterator) else step for step in recipe)
    return None
