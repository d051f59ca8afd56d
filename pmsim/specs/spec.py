"""Names for policies, agents and workloads: `heartbeat:every=15m`, `mine.yaml`, `mine.py:Class`."""

import inspect
import os
import re
import sys
import types
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout, suppress
from functools import cached_property, lru_cache
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal

from attrs import evolve, field, frozen

from pmsim import agents, policies
from pmsim.basics.chance import fingerprint
from pmsim.basics.documents import load_yaml, parse_text
from pmsim.basics.errors import InputError, blame, place, unknown
from pmsim.basics.files import read_text
from pmsim.basics.options import REQUIRED, FileText, options_of, read_options
from pmsim.kernel.oracle import Oracle
from pmsim.protocol import Agent, Policy
from pmsim.specs.workloads import WorkloadFile, generate_from, source_content
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.timetable import Timetable

Kind = Literal["policy", "agent", "workload"]
Name = str | os.PathLike[str] | Policy | Agent | type
"""A spec string or a path; or, for a policy or an agent, its class or a configured instance."""

BUILT_IN: dict[Kind, dict[str, type]] = {
    "policy": {
        "reactive": policies.Reactive,
        "heartbeat": policies.Heartbeat,
        "ledger": policies.Ledger,
        "hierarchical": policies.Hierarchical,
        "store": policies.Store,
        "adaptive": policies.Adaptive,
        "oracle": Oracle,
        "idle": policies.Idle,
        "spam": policies.Spam,
    },
    "agent": {"mock": agents.Mock, "llm": agents.LLM},
    "workload": {"week": WeekGenerator},
}
_GROUPS = {"policy": "pmsim.policies", "agent": "pmsim.agents", "workload": "pmsim.workloads"}
_FILE = re.compile(r"(.+?\.(?:py|ya?ml|json))(?::(.*))?", re.I | re.S)
_METHODS = {"policy": "run", "agent": "decide", "workload": "generate"}
_MOST_HOPS = 8


@frozen(slots=False)
class Spec:
    """All that it takes to build one policy, agent or workload, on any machine.

    It is plain data. No code is loaded until `cls` is read.
    """

    kind: Kind
    name: str  # built-in, registered, `file.py:Class`, or a workload file's path
    label: str
    options: Mapping[str, str] = field(factory=dict)  # as given, in their standard spelling
    source: str | None = field(default=None, repr=False)  # the text of the file in `name`
    objects: Mapping[str, Any] = field(factory=dict)  # option values that text does not carry
    given_class: type | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("cls", "_values")}

    @property
    def is_code(self) -> bool:
        """Whether building it would run code that is not pmsim's."""
        scripted = self.kind == "workload" and self.source is not None and ".py:" not in self.name
        return self.name not in BUILT_IN[self.kind] and not scripted

    @cached_property
    def cls(self) -> type:
        if self.given_class or self.name in BUILT_IN[self.kind]:
            return self.given_class or BUILT_IN[self.kind][self.name]
        if not self.is_code:
            return WorkloadFile
        try:
            found = self._load()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot be loaded: {blame(error)}. Correct that.") from error
        method = _METHODS[self.kind]
        base = {"policy": Policy, "agent": Agent, "workload": object}[self.kind]
        if not (inspect.isclass(found) and issubclass(found, base) and hasattr(found, method)):
            needs = "a class" if base is object else f"a subclass of pmsim.{base.__name__}"
            raise InputError(f"is no {self.kind}. Make it {needs} with a {method}() method.")
        return found

    def _load(self) -> object:
        if self.source is None:
            return registered(self.kind)[self.name].load()
        path, _, name = self.name.rpartition(":")
        module = vars(_run_file(path, self.source))
        if name not in module:
            classes = [
                key
                for key, found in module.items()
                if getattr(found, "__module__", None) == module["__name__"]
                and hasattr(found, _METHODS[self.kind])
            ]
            if name:
                raise unknown("class", name, classes)
            raise InputError(f"names no class. Write it like {path}:{['Name', *classes][-1]}.")
        return module[name]

    @cached_property
    def _values(self) -> dict[str, Any]:
        return read_options(self.cls, {**self.options, **self.objects})

    def build(self) -> Any:
        built = self.cls(**self._values)
        if isinstance(built, WorkloadFile):
            built.open(self.name, self.source or "")
        return built

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every option's value, defaults included. Reading it checks that the spec builds."""
        declared = options_of(self.cls)
        for name, option in declared.items():
            if option.default is REQUIRED and name not in self._values:
                raise InputError(f"the option {name!r} is missing. Add {name}=….")
        try:
            built = self.build()
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"cannot be built: {blame(error)}. Correct that.") from error
        own = self.name in BUILT_IN[self.kind]
        return {
            name: getattr(built, name) if own else self._values.get(name, option.default)
            for name, option in declared.items()
        }

    @cached_property
    def identity(self) -> str:
        """A hash of all in it that can change a result.

        Defaults are left out, so that an option that a later release adds changes no identity.
        """
        declared = options_of(self.cls)
        chosen = {
            name: declared[name].identify(value)
            for name, value in self.settings.items()
            if not declared[name].run_time and value != declared[name].default
        }
        code = source_content(self.name, self.source) if self.cls is WorkloadFile else self.source
        if code is None and self.is_code:
            with suppress(OSError, TypeError):
                code = inspect.getsource(self.cls)
        name = self.cls.__qualname__ if self.is_code else "file" if code else self.name
        return fingerprint(self.kind, name, code, chosen)

    def with_options(self, given: Mapping[str, object]) -> "Spec":
        """The same, with some options set from text or from values."""
        if not given:
            return self
        declared, values = options_of(self.cls), read_options(self.cls, given)
        shown = {name: declared[name].show(value) for name, value in values.items()}
        plain = (str, bool, int, float, type(None))
        objects = {name: value for name, value in values.items() if not isinstance(value, plain)}
        stem, earlier = _split(self.label)
        listed = ",".join(f"{name}={text}" for name, text in (earlier | shown).items())
        return evolve(
            self,
            label=f"{stem}:{listed}",
            options={**self.options, **shown},
            objects={k: v for k, v in self.objects.items() if k not in values} | objects,
        )

    def checked(self) -> "Spec":
        """Itself, if it can be built. A workload file's errors name their own place."""
        where = f"{self.kind} {_hide_credentials(self.label)}"
        with place(where) if self.is_code or self.source is None else nullcontext():
            _ = self.identity
        return self


class _Outside:
    """Whatever played a run from outside, or in a recording."""


def stand_in(kind: Kind, label: str) -> Spec:
    """A spec that only names who played, and builds nothing that can play."""
    return Spec(kind, "<outside>", label, given_class=_Outside)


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


def _hide_credentials(text: str) -> str:
    return re.sub(r"//[^/@]*@|\?.*", "…", text)


def _split(text: str) -> tuple[str, dict[str, str]]:
    """The name and the options of a spec string."""
    match = _FILE.fullmatch(text)
    if match and ("=" not in match[1] or Path(match[1]).is_file()):
        name, rest = match[1], match[2] or ""
        if name.lower().endswith(".py"):
            cls, _, rest = rest.partition(":")
            name = f"{name}:{cls}"
    else:
        name, _, rest = text.partition(":")
    options: dict[str, str] = {}
    for part in re.split(r",(?=\s*[\w-]+\s*=)", rest.rstrip(",")) if rest.strip() else ():
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals or key in options:
            cause = "is given twice" if equals else "has no value"
            raise InputError(f"the option {key!r} {cause}. Write name:key=value,key=value.")
        options[key] = value
    return name.strip(), options


def resolve(kind: Kind, name: Name, folder: Path = Path(), hops: int = 0) -> Spec:
    """The spec that a name stands for, not yet checked as a whole. Paths start from `folder`."""
    if not isinstance(name, str | os.PathLike):
        return _from_object(kind, name)
    text = os.fspath(name).strip()
    with place(f"{kind} {_hide_credentials(text)}"):
        stem, given = _split(text)
    path = str(folder / stem)
    if re.search(r"\.(ya?ml|json)$", stem, re.I):
        spec = evolve(_from_file(kind, path, hops), label=stem)
    elif ".py:" in stem.lower():
        spec = Spec(kind, path, stem, source=read_text(path.rpartition(":")[0]))
    elif stem.lower() in BUILT_IN[kind]:
        spec = Spec(kind, stem.lower(), stem.lower())
    elif stem in registered(kind):
        spec = Spec(kind, stem, stem)
    elif "=" in stem:
        raise InputError(
            f"{_hide_credentials(text)!r} is an option with no {kind} before it. Write "
            "name:key=value,key=value, and in a YAML list put that in quotes."
        )
    else:
        raise unknown(kind, stem, [*BUILT_IN[kind], *registered(kind)])
    with place(f"{kind} {stem.rstrip(':')}"):
        return spec.with_options(_rooted(spec, given, folder))


def _rooted(spec: Spec, given: Mapping[str, str], folder: Path) -> dict[str, str]:
    files = {name for name, option in options_of(spec.cls).items() if option.codec.name == "file"}
    return {key: str(folder / text) if key in files else text for key, text in given.items()}


def _from_file(kind: Kind, path: str, hops: int) -> Spec:
    """A file is a name with options, `policy: heartbeat`; or for a workload, maybe a script."""
    text = read_text(path)
    if kind == "workload" and path.lower().endswith(".json"):
        return Spec(kind, path, path, source=text)
    top = load_yaml(text, path)
    top.check_format()
    if kind == "workload" and kind not in top:
        return Spec(kind, path, path, source=text)
    if hops >= _MOST_HOPS:
        raise top.error("these files name each other in a ring. Name a built-in in one of them.")
    folder, named = Path(path).parent, top.get(kind, parse_text)
    with place(top.at(kind)):
        spec = resolve(kind, named, folder, hops + 1)
    for key in top:
        if key.lower() not in (kind, "format"):
            given = _rooted(spec, {key: top.get(key, parse_text, "none")}, folder)
            with place(top.at(key)):
                spec = spec.with_options(given)
    return spec


def _from_object(kind: Kind, given: object) -> Spec:
    cls = given if inspect.isclass(given) else type(given)
    if kind == "workload" or not issubclass(cls, Policy if kind == "policy" else Agent):
        raise InputError(f"{given!r:.80} is no {kind}. Give a name, as `pmsim list` shows them.")
    name = next((name for name, known in BUILT_IN[kind].items() if known is cls), None)
    spec = Spec(kind, name, name) if name else Spec(kind, f"<{cls.__name__}>", cls.__name__)
    spec = evolve(spec, given_class=None if name else cls)
    if given is cls:
        return spec
    declared = options_of(cls)
    if lost := [name for name in declared if not hasattr(given, name)]:
        raise InputError(
            f"{cls.__name__} does not keep its option {lost[0]!r}. Set self.{lost[0]}."
        )
    values = {name: getattr(given, name) for name in declared}
    return spec.with_options({n: v for n, v in values.items() if v != declared[n].default})


_sources: dict[str, Any] = {}


def source_of(workload: Spec) -> Any:
    """What generates a spec's workloads. It is built once in each process."""
    if workload.identity not in _sources:
        if len(_sources) > 64:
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


def describe(spec: Spec) -> dict[str, Any]:
    """A spec as the manifest keeps it."""
    declared = options_of(spec.cls)
    files = {name: value for name, value in spec.settings.items() if isinstance(value, FileText)}
    return {
        "kind": spec.kind,
        "name": spec.name,
        "options": {name: declared[name].show(value) for name, value in spec.settings.items()},
        "sha256": spec.source and sha256(spec.source.encode()).hexdigest(),
        "files": {name: sha256(file.text.encode()).hexdigest() for name, file in files.items()},
        "seeded": is_seeded(spec) if spec.kind == "workload" else None,
    }
