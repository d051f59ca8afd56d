"""A name becomes a spec: `heartbeat:every=15m`, `mine.yaml`, `mine.py:Class`, or an object."""

import inspect
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeGuard

from attrs import evolve

from pmsim.protocol import Agent, Policy
from pmsim.specs.built_in import BUILT_IN, PRESETS, Kind
from pmsim.specs.plug_ins import is_of_kind, registered
from pmsim.specs.spec import Spec, hide_credentials
from pmsim.util.documents import load_yaml, parse_text
from pmsim.util.errors import InputError, place, unknown, warn
from pmsim.util.files import read_text
from pmsim.util.options import (
    AGENT,
    FILE,
    GATE,
    MEMORY,
    REQUIRED,
    Blank,
    Codec,
    options_of,
    read_options,
)
from pmsim.util.secrets import MASK_START

Name = str | os.PathLike[str] | Policy | Agent | type
"""A spec string or a path; or, for a policy or an agent, its class or a configured instance."""

_FILE = re.compile(r"(.+?\.(?:py|ya?ml|json))(?::(.*))?", re.I | re.S)
_MOST_HOPS = 8
_PARTS: dict[Codec, Kind] = {AGENT: "agent", MEMORY: "memory", GATE: "gate"}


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
    """The spec that a name stands for, not yet checked as a whole. Paths start from `folder`.

    `hops` counts the files and wrappers that have led here.
    """
    if hops > _MOST_HOPS:
        raise InputError("these files name each other in a ring. Name a built-in in one of them.")
    if not isinstance(name, str | os.PathLike):
        return _with_usual_agents(_from_object(kind, name), folder, hops)
    text = os.fspath(name).strip()
    with place(f"{kind} {hide_credentials(text)}"):
        stem, given = _split(text)
    path = str(folder / stem)
    if re.search(r"\.(ya?ml|json)$", stem, re.I):
        spec = evolve(_from_file(kind, path, hops), label=stem)
    elif ".py:" in stem.lower():
        spec = Spec(kind, path, stem, source=read_text(path.rpartition(":")[0]))
    elif stem.lower() in BUILT_IN[kind]:
        spec = Spec(kind, stem.lower(), stem.lower())
    elif kind == "workload" and stem.lower() in PRESETS:
        spec = evolve(resolve(kind, PRESETS[stem.lower()]), label=stem.lower())
    elif stem in registered(kind):
        spec = Spec(kind, stem, stem)
    elif not BUILT_IN[kind]:
        raise InputError(f"{stem!r:.80} is no {kind}. Name a class, as in {kind}=mine.py:Mine.")
    elif kind == "workload" and stem.lower().endswith(".ics"):
        raise InputError(f"{stem}: is a calendar. Make a workload of it with `pmsim import`.")
    elif "=" in stem:
        raise InputError(
            f"{hide_credentials(text)!r} is an option with no {kind} before it. Write "
            "name:key=value,key=value, and in a YAML list put that in quotes."
        )
    else:
        raise unknown(kind, stem, names_of(kind))
    with place(f"{kind} {stem.rstrip(':')}"):
        return _with_usual_agents(with_options(spec, given, folder, hops), folder, hops)


def names_of(kind: Kind) -> list[str]:
    return [*BUILT_IN[kind], *(PRESETS if kind == "workload" else ()), *registered(kind)]


def with_options(
    spec: Spec, given: Mapping[str, object], folder: Path = Path(), hops: int = 0
) -> Spec:
    """The spec with some options set, from text or from values. Paths start from `folder`."""
    if not given:
        return spec
    declared = options_of(spec.cls)
    files = {name for name, option in declared.items() if option.codec is FILE}
    rooted = {
        name: str(folder / value) if name in files and _is_path(value) else value
        for name, value in given.items()
    }
    values = read_options(spec.cls, rooted)
    for name, value in values.items():
        if (kind := _PARTS.get(declared[name].codec)) and value is not None:
            values[name] = resolve(kind, value, folder, hops + 1)

    shown = {name: declared[name].show(value) for name, value in values.items()}
    for name, text in shown.items():
        if isinstance(value := values[name], str) and MASK_START in text and text != value:
            warn(
                f"{name}: seems to hold a key. It is used, but only a mask of it is stored. It is "
                "safer to keep a key in a variable, and to write api_key_env=NAME with no $."
            )
    stem, earlier = _split(spec.label)
    listed = ",".join(f"{name}={text}" for name, text in (earlier | shown).items())
    objects = {name: value for name, value in spec.objects.items() if name not in values}
    objects |= {name: value for name, value in values.items() if not _is_told(value, shown[name])}
    return evolve(
        spec, label=f"{stem}:{listed}", options={**spec.options, **shown}, objects=objects
    )


def _is_path(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.lower() != "none"


def _is_told(value: Any, text: str) -> bool:
    """Whether its text carries a value whole. That of a key does not, since it is masked."""
    if isinstance(value, str):
        return text == value
    return value is None or isinstance(value, bool | int | float)


def _with_usual_agents(spec: Spec, folder: Path, hops: int) -> Spec:
    """An agent that is an option's default becomes a spec too, so that each run builds its own."""
    usual = {
        name: resolve("agent", option.default, folder, hops + 1)
        for name, option in options_of(spec.cls).items()
        if option.codec is AGENT and option.default not in (None, REQUIRED)
        if name not in spec.options
    }
    return evolve(spec, objects={**spec.objects, **usual}) if usual else spec


def _from_file(kind: Kind, path: str, hops: int) -> Spec:
    """A file is a name with options, `policy: heartbeat`; or for a workload, maybe a script."""
    text = read_text(path)
    if kind == "workload" and path.lower().endswith(".json"):
        return Spec(kind, path, path, source=text)
    top = load_yaml(text, path)
    if kind == "workload" and kind not in top:
        return Spec(kind, path, path, source=text)
    if kind not in top and "intentions" in top:
        raise InputError(f"{path}: is a workload, and no {kind}. Give it with --workload.")
    top.check_format()
    folder, named = Path(path).parent, top.get(kind, parse_text)
    with place(top.at(kind)):
        spec = resolve(kind, named, folder, hops + 1)
    for key in top:
        if key.lower() not in (kind, "format"):
            given = {key: top.get(key, parse_text, Blank.NONE)}
            with place(top.at(key)):
                spec = with_options(spec, given, folder, hops)
    return spec


def _from_object(kind: Kind, given: object) -> Spec:
    cls: type = given if inspect.isclass(given) else type(given)
    if kind == "workload" or not is_of_kind(kind, cls):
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
    insisted = {name for name in declared if declared[name].is_negotiable and name in vars(given)}
    chosen = {n: v for n, v in values.items() if v != declared[n].default or n in insisted}
    return with_options(spec, chosen)
