"""A spec: a policy, an agent or a workload as plain data, which builds it on any machine."""

import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import cached_property, lru_cache
from typing import Any

from attrs import field, frozen

from pmsim.agents.llm.model import PRICES, ModelAgent
from pmsim.specs.built_in import BUILT_IN, Kind
from pmsim.specs.loading import current_load
from pmsim.specs.plug_ins import code_of, load_class, modules_of, version_of
from pmsim.specs.workloads import WorkloadFile, source_content
from pmsim.util.chance import fingerprint
from pmsim.util.errors import InputError, blame, place
from pmsim.util.options import REQUIRED, FileText, options_of, read_options
from pmsim.util.secrets import hide, hide_in_url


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
    is_stored: bool = False  # it comes from a folder of results
    load: str = field(factory=current_load, eq=False, repr=False)
    modules: Mapping[str, FileText] = field(repr=False)
    """The local modules that a plug-in imports, by name. Unless given, they are read at once."""

    @modules.default
    def _read_modules(self) -> Mapping[str, FileText]:
        is_file = self.source is not None and ".py:" in self.name.lower()
        return modules_of(self.name, self.source or "", self.load) if is_file else {}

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
        return load_class(self.kind, self.name, self.source, self.modules, self.load)

    @property
    def is_plug_in(self) -> bool:
        """Whether it is code, and not one of pmsim's own stand-ins."""
        return self.is_code and not self.cls.__module__.startswith("pmsim.")

    @property
    def may_have_changed(self) -> bool:
        """Whether it is a plug-in that does not vouch, by a `version`, for what its code reads."""
        return self.is_plug_in and version_of(self.cls) is None

    @property
    def agents(self) -> dict[str, "Spec"]:
        """The specs among its options: what a wrapper wraps, or a policy's agent or memory."""
        return {name: value for name, value in self.objects.items() if isinstance(value, Spec)}

    def family(self) -> Iterator["Spec"]:
        """Itself, and the agents among its options, however deeply they are nested."""
        yield self
        for agent in self.agents.values():
            yield from agent.family()

    def declares(self, trait: str) -> bool:
        """Whether it is an agent whose class sets `facts` or `calls_model`."""
        return self.kind == "agent" and bool(getattr(self.cls, trait, False))

    @cached_property
    def _values(self) -> dict[str, Any]:
        return read_options(self.cls, {**self.options, **self.objects})

    def build(self) -> Any:
        agents = {name: agent.build() for name, agent in self.agents.items()}
        built = self.cls(**(self._values | agents))
        if isinstance(built, WorkloadFile):
            built.open(self.name, self.source or "", is_stored=self.is_stored)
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
        values = {name: self._values.get(name, one.default) for name, one in declared.items()}
        if self.name in BUILT_IN[self.kind]:  # its `check` may have filled some in
            return {name: getattr(built, name) for name in declared} | self.agents
        if isinstance(built, ModelAgent):
            return values | {name: getattr(built, name) for name in PRICES if name in declared}
        return values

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
        code: object = (
            source_content(self.name, self.source) if self.cls is WorkloadFile else self.source
        )
        if code is None and self.is_code:
            code = code_of(self.cls)
        if self.modules:
            code = fingerprint(code, {name: file.text for name, file in self.modules.items()})
        if self.is_code and (version := version_of(self.cls)) is not None:
            code = fingerprint(code, str(version))
        if self.is_code:
            return fingerprint(self.kind, self.cls.__qualname__, code, chosen)
        return fingerprint(self.kind, "file" if code else self.name, code, chosen)

    def checked(self) -> "Spec":
        """Itself, if it can be built. A workload file's errors name their own place."""
        for agent in self.agents.values():
            agent.checked()
        where = f"{self.kind} {hide_credentials(self.label)}"
        with place(where) if self.is_code or self.source is None else nullcontext():
            _ = self.identity
        return self


class _Outside:
    """Whatever played a run from outside, or in a recording."""


@lru_cache(maxsize=64)
def outsider(kind: Kind, label: str) -> Spec:
    """A spec that only names who played, and builds nothing that can play."""
    return Spec(kind, "<outside>", label, given_class=_Outside)


def hide_credentials(text: str) -> str:
    """A name as a user typed it, for a message."""
    return re.sub(r"(?<=base_url=)[^,\s]*|//[^,\s]*", lambda url: hide_in_url(url[0]), hide(text))
