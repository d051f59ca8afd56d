"""Short labels for long names. They are only for display: rows keep the whole names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

_SPEC = re.compile(r"(?<![^\s(])(?P<stem>[^\s=,(]+):(?P<options>[\w-]+=\S*[^\s,):;.])")
_NEXT_OPTION = re.compile(r",(?=[\w-]+=)")
_LONGEST = 48


class Labels:
    """Shortens the specs in some names to what tells them apart: models, and other options."""

    def __init__(self, names: Iterable[str]) -> None:
        families: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        for match in (match for name in names for match in _SPEC.finditer(name)):
            pairs = (part.partition("=") for part in _NEXT_OPTION.split(match["options"]))
            options = {key: value for key, _, value in pairs}
            base = options.get("model") or PurePath(match["stem"]).name
            families[base][match[0]] = options
        self._short: dict[str, str] = {}
        for base, family in families.items():
            keys = dict.fromkeys(key for options in family.values() for key in options)
            differing = [k for k in keys if len({own.get(k) for own in family.values()}) > 1]
            for spec, options in family.items():
                if len(spec) > _LONGEST or "://" in spec:
                    self._short[spec] = self._unique(_label(base, options, differing))

    def __call__(self, name: str) -> str:
        return _SPEC.sub(lambda match: self._short.get(match[0], match[0]), name)

    def _unique(self, label: str) -> str:
        stem = label if len(label) <= _LONGEST else f"{label[: _LONGEST - 1]}…"
        numbered = (f"{stem} #{n}" if n > 1 else stem for n in range(1, len(self._short) + 2))
        return next(one for one in numbered if one not in self._short.values())


def _label(base: str, options: dict[str, str], differing: list[str]) -> str:
    shown = [
        urlsplit(options[key]).netloc if key == "base_url" else f"{key}={options[key]}"
        for key in differing
        if key in options
    ]
    if shown:
        return f"{base} ({', '.join(shown)})"
    return base if "model" in options else f"{base}:…"
