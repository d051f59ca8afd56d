"""Options, declared once on a class. Spec strings, YAML, `pmsim list` and the docs follow."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, dataclass_transform

from attrs import evolve, frozen

from pmsim.util import documents
from pmsim.util.chance import fingerprint
from pmsim.util.durations import format_duration, parse_duration
from pmsim.util.errors import InputError, place, unknown
from pmsim.util.files import read_text
from pmsim.util.secrets import hide


@frozen
class Codec:
    """How values of one type are read from text and written back."""

    name: str
    parse: Callable[[str], Any]
    show: Callable[[Any], str] = str
    identify: Callable[[Any], str] | None = None  # for a run's identity, where `show` will not do
    has_none: bool = False  # whether the word `none` is one of its values


@frozen
class Between:
    """The range of an option, both ends included."""

    low: float
    high: float = float("inf")


@frozen
class FileText:
    """A file named by an option. Its text travels with the run and is part of its identity."""

    path: str
    text: str


class RunTime:
    """Marks an option that cannot change a result, and so is no part of a run's identity."""


class Negotiable:
    """Marks an option whose default pmsim may do without. A value that is given is binding."""


class Blank(StrEnum):
    """The text of an option that is left empty. It unsets even one that has `none` as a value."""

    NONE = "none"


QUOTED_NONE = '"none"'
"""The value `none` in identities and manifests, where the bare word means unset."""


def _signed(parse: Callable[[str], float]) -> Callable[[str], float]:
    return lambda text: -parse(text.strip()[1:]) if text.strip()[:1] == "-" else parse(text)


def _parse_json(text: str) -> dict[str, Any]:
    """A JSON object, written out or in a .json file."""
    is_path = text.strip().lower().endswith(".json")
    remedy = 'Write it like {"top_k":20}, in single quotes in a shell, or name a .json file.'
    top = documents.load_json(
        read_text(text) if is_path else text, text if is_path else "it", remedy
    )
    return {key: top.raw(key) for key in top}


DURATION = Codec("duration", parse_duration, format_duration)
FILE = Codec(
    "file",
    parse=lambda path: FileText(path, read_text(path)),
    show=lambda file: file.path,
    identify=lambda file: fingerprint(file.text),
)
AGENT = Codec(
    "agent",
    parse=str,  # it stays a name until `pmsim.specs` resolves it
    show=lambda spec: str(getattr(spec, "label", spec)).replace(",", ";"),
    identify=lambda spec: spec.identity,
)
MEMORY, GATE = evolve(AGENT, name="memory"), evolve(AGENT, name="gate")
JSON = Codec(
    "json",
    _parse_json,
    show=lambda value: hide(json.dumps(value, separators=(",", ":"), sort_keys=True)),
)
Duration = Annotated[int, DURATION, Between(0)]
Interval = Annotated[int, DURATION, Between(1)]
Share = Annotated[float, Between(0, 1)]
Amount = Annotated[float, Between(0)]

_CODECS: dict[object, Codec] = {
    bool: Codec("true|false", documents.parse_flag, lambda value: str(value).lower()),
    int: Codec("integer", _signed(documents.parse_count)),
    float: Codec("number", _signed(documents.parse_number), lambda value: f"{value:.12g}"),
    str: Codec("text", str, show=lambda value: hide(str(value))),
    FileText: FILE,
}
REQUIRED: Any = inspect.Parameter.empty


@frozen
class Option:
    name: str
    default: Any
    codec: Codec
    help: str = ""
    optional: bool = False
    limits: Between | None = None
    run_time: bool = False
    is_negotiable: bool = False

    def read(self, value: object) -> Any:
        """A checked value, from text or from a Python value of the right type."""
        with place(f"{self.name}={hide(str(value))[:100]}"):
            unsets = value is Blank.NONE or str(value).lower() == self.show(None)
            if value is None or (self.optional and unsets):
                if self.optional:
                    return None
                raise InputError(f"needs a value ({self.codec.name}). Give one.")
            parsed = self.codec.parse(value) if isinstance(value, str) else value
            if self.limits and not self.limits.low <= parsed <= self.limits.high:  # type: ignore[operator]
                low, high = self.limits.low, self.limits.high
                top = "or more" if high == float("inf") else f"to {self.show(high)}"
                raise InputError(f"is out of range. Use {self.show(low)} {top}.")
            return parsed

    def show(self, value: object) -> str:
        """Text that `read` takes back. Unset is `none`, or `null` where `none` is a value."""
        if value is None:
            return "null" if self.codec.has_none else "none"
        return self.codec.show(value)

    def store(self, value: object) -> str:
        """The text for a manifest, in which unset is always `none`."""
        if value is None:
            return "none"
        text = self.codec.show(value)
        return QUOTED_NONE if self.optional and self.codec.has_none and text == "none" else text

    def identify(self, value: object) -> str:
        if value is not None and self.codec.identify:
            return self.codec.identify(value)
        return self.store(value)


def _guess(text: str) -> object:
    """The value of an option that has no annotation."""
    for codec in (_CODECS[int], _CODECS[float], DURATION, _CODECS[bool]):
        try:
            return codec.parse(text)
        except InputError:
            continue
    return text


def _option(name: str, hint: Any, default: object) -> Option:
    marks: list[object] = []
    optional = default is None
    while (origin := typing.get_origin(hint)) in (Annotated, typing.Union, types.UnionType):
        hint, *rest = typing.get_args(hint)
        if origin is Annotated:
            marks += rest
        else:
            optional = optional or type(None) in rest
    if typing.get_origin(hint) is Literal:
        names = typing.get_args(hint)
        known = {str(name): name for name in names}
        parse = documents.one_of("value", names)
        marks.append(Codec("|".join(known), parse, has_none="none" in names))

    def marked(kind: type, otherwise: Any) -> Any:
        return next((mark for mark in marks if isinstance(mark, kind)), otherwise)

    usual = (
        _CODECS.get(hint)
        or getattr(hint, "_codec", None)
        or Codec("value", _guess, show=lambda value: hide(str(value)))
    )
    codec = marked(Codec, usual)
    if isinstance(default, str) and codec is DURATION:
        with place(f"the default of {name}"):
            default = codec.parse(default)
    limits = marked(Between, None)
    about = marked(str, "")
    return Option(
        name, default, codec, about, optional, limits, RunTime in marks, Negotiable in marks
    )


@cache
def options_of(cls: type) -> dict[str, Option]:
    """A class's options: its constructor's parameters, or else its public annotated attributes."""
    init = cls.__init__  # type: ignore[misc]
    parameters = list(inspect.signature(init).parameters.values())[1:]
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    found = {}
    if issubclass(cls, Configurable) and any(p.kind is p.VAR_KEYWORD for p in parameters):
        for name, hint in typing.get_type_hints(cls, include_extras=True).items():
            if not name.startswith("_") and typing.get_origin(hint) is not ClassVar:
                found[name] = _option(name, hint, getattr(cls, name, REQUIRED))
    hints = typing.get_type_hints(init, include_extras=True) if named else {}
    for parameter in named:
        found[parameter.name] = _option(
            parameter.name, hints.get(parameter.name), parameter.default
        )
    return found


def read_options(cls: type, given: Mapping[str, object]) -> dict[str, Any]:
    """The given options of `cls`, parsed and checked. Names match in any letter case."""
    declared = {name.lower(): option for name, option in options_of(cls).items()}
    values = {}
    for name, value in given.items():
        option = declared.get(name.lower().replace("-", "_"))
        if option is None:
            raise unknown("option", name, declared)
        values[option.name] = option.read(value)
    return values


@dataclass_transform(kw_only_default=True)
class Configurable:
    """A class whose annotated attributes are its options, set by keyword as values or as text."""

    def __init__(self, /, **options: object) -> None:
        cls: type = type(self)
        spelt = {
            name: option.default
            for name, option in options_of(cls).items()
            if option.codec is DURATION and isinstance(getattr(self, name, None), str)
        }
        for name, value in (spelt | read_options(cls, options)).items():
            setattr(self, name, value)
        self._check_options()

    def _check_options(self) -> None:
        """Raise InputError if the options do not fit together."""
