"""What can be named, with its options."""

import inspect
from collections.abc import Iterator
from typing import Any

from pmsim.specs.built_in import BUILT_IN, PRESETS
from pmsim.specs.names import names_of, resolve
from pmsim.specs.spec import Spec
from pmsim.specs.workloads import WorkloadFile
from pmsim.util.documents import load_yaml
from pmsim.util.errors import InputError, unknown
from pmsim.util.options import REQUIRED, options_of


def catalogue(name: str | None = None) -> list[dict[str, Any]]:
    """List each policy, agent and workload that has a name, or just the one that `name` stands for.

    Returns:
        For each, its `kind`, `name`, `about` and `options`. An option has its `name`, `type`,
        `default` and `about`.

    Example:
        >>> catalogue("heartbeat")[0]["kind"]
        'policy'
    """
    names = {kind: names_of(kind) for kind in BUILT_IN}
    if name is None:
        listed = [(kind, one) for kind, known in names.items() for one in known]
        return [
            _preset(one) if one in PRESETS else _entry(Spec(kind, one, one)) for kind, one in listed
        ]
    stem = name.lower().partition(":")[0]
    if "." not in name and not any(stem in known for known in names.values()):
        raise unknown("name", name, (one for known in names.values() for one in known))
    errors = []
    for kind in sorted(names, key=lambda kind: stem not in names[kind]):
        try:
            spec = resolve(kind, name)
            if spec.cls is WorkloadFile:
                _refuse_other_kinds(spec)
            return [_entry(spec)]
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _preset(name: str) -> dict[str, Any]:
    return {"kind": "workload", "name": name, "about": f"`{PRESETS[name]}`", "options": []}


def _refuse_other_kinds(workload: Spec) -> None:
    """Any YAML resolves as a workload, even a policy's or an agent's that has a mistake in it."""
    if not workload.name.lower().endswith(".json"):
        top = load_yaml(workload.source or "", workload.name)
        for kind in BUILT_IN:
            if kind in top:
                resolve(kind, workload.name)


def _entry(spec: Spec) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": spec.kind, "name": spec.label}
    try:
        about = (inspect.getdoc(spec.cls) or "").partition("\n\n")[0]
        return entry | {"about": " ".join(about.split()), "options": list(_options(spec))}
    except InputError as error:  # one broken package does not hide the rest
        return entry | {"about": str(error), "options": []}


def _options(spec: Spec) -> Iterator[dict[str, str]]:
    for name, option in options_of(spec.cls).items():
        default = "required" if option.default is REQUIRED else option.store(option.default)
        shown = spec.options.get(name, default)
        yield {"name": name, "type": option.codec.name, "default": shown, "about": option.help}
