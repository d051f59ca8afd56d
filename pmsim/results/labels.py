"""Short labels for long names. They are only for display: rows keep the whole names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePath

_SPEC = re.compile(r"(?<![^\s(])(?P<stem>[^\s=,(]+):(?P<options>[\w-]+=\S*[^\s,):;.])")
_NEXT_OPTION = re.compile(r",(?=[\w-]+=)")
_INNER_URL = re.compile(r";base_url=[^;]*")
_LONGEST = 48


class Labels:
    """Shortens the specs in some names to what tells them apart: models, and other options.

    A spec with no model and no URL keeps its options, since nothing else says what it is.
    """

    def __init__(self, names: Iterable[str]) -> None:
        families: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        for match in (match for name in names for match in _SPEC.finditer(name)):
            pairs = (part.partition("=") for part in _NEXT_OPTION.split(match["options"]))
            options = {key: value for key, _, value in pairs}
            stem = PurePath(match["stem"]).name
            if model := options.get("model"):
                families[model if stem == "llm" else f"{stem} on {model}"][match[0]] = options
            elif "://" in match[0]:
                families[stem][match[0]] = options
        short = {
            spec: _label(base, options, family)
            for base, family in families.items()
            for spec, options in family.items()
            if len(spec) > _LONGEST or "://" in spec
        }
        uses = Counter(short.values())
        self._short = {spec: label for spec, label in short.items() if uses[label] == 1}

    def __call__(self, name: str) -> str:
        return _SPEC.sub(lambda match: self._short.get(match[0], match[0]), name)


def _label(base: str, options: dict[str, str], family: dict[str, dict[str, str]]) -> str:
    shown = [
        value.partition("://")[2] if key == "base_url" else f"{key}={_INNER_URL.sub('', value)}"
        for key, value in options.items()
        if "model" not in options or any(other.get(key) != value for other in family.values())
    ]
    return f"{base} ({', '.join(shown)})" if shown else base
