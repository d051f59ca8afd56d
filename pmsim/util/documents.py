"""YAML and JSON, read within limits into mappings that know where they stand in their file.

Every YAML scalar stays text until a reader says what it expects, so `11:00` and `no` are never
taken for a number or a truth value by accident.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeVar, overload

import yaml

from pmsim.util.errors import InputError, place, unknown

T = TypeVar("T")
D = TypeVar("D")

MAX_DEPTH = 32
MAX_VALUES = 300_000
FORMAT = 1

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_REQUIRED: Any = object()
_EXCERPT_REACH = 30  # characters on each side of a mistake
_PLAIN_JSON = "Leave out comments, fences and trailing commas."
_TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH}. Flatten it."


class Section:
    """A mapping from a file. Keys match in any letter case, and a null counts as absent."""

    def __init__(self, data: object, where: str) -> None:
        self.where = f"{data.source}, line {data.line}" if isinstance(data, _Map) else where
        if not isinstance(data, Mapping):
            raise InputError(f"{where}: expected keys and values, as in {{key: value}}.")
        self._data = data
        self._spelling: dict[str, str] = {}
        for key in data:
            if self._spelling.setdefault(_fold(key), key) != key:
                raise self.error(f"the key {key!r} appears twice. Keep one.")

    def __contains__(self, key: str) -> bool:
        return self.raw(key) is not None

    def __iter__(self) -> Iterator[str]:
        """The keys as they are spelt in the file."""
        return iter(self._data)

    def raw(self, key: str) -> Any:
        return self._data.get(self._spelling.get(_fold(key)))

    def at(self, key: str) -> str:
        """The place of one key, for a message."""
        if isinstance(self._data, _Map):
            line = self._data.lines.get(self._spelling.get(_fold(key), ""), self._data.line)
            return f"{self._data.source}, line {line}, {key}"
        return f"{self.where}, {key}"

    def error(self, message: object, key: str | None = None) -> InputError:
        return InputError(f"{self.at(key) if key else self.where}: {message}")

    def only(self, *keys: str) -> None:
        """Refuse any other key."""
        for key in self.others(*keys):
            hint = "" if key in self else " If it belongs to the value before it, quote that value."
            raise self.error(f"{unknown('key', key, keys)}{hint}", key[:100])

    def others(self, *keys: str) -> list[str]:
        """The keys that are not among `keys`, as they are spelt in the file."""
        return [str(key) for folded, key in self._spelling.items() if folded not in keys]

    def check_format(self, newest: int = FORMAT) -> None:
        """Refuse a file from a later release, before its keys can confuse."""
        version = self.get("format", parse_count, newest)
        if not 1 <= version <= newest:
            cause = f"format {version} is not one that this release reads (up to {newest})"
            raise self.error(f"{cause}. Upgrade pmsim, or correct the number.", "format")

    @overload
    def get(self, key: str, parse: Callable[[str], T]) -> T: ...
    @overload
    def get(self, key: str, parse: Callable[[str], T], default: D) -> T | D: ...
    def get(self, key: str, parse: Callable[[str], Any], default: Any = _REQUIRED) -> Any:
        """One value, parsed. With no default it is required."""
        value = self.raw(key)
        if value is not None:
            return self._parse(key, value, parse)
        if default is _REQUIRED:
            raise self.error(f"the key {key!r} is missing. Add it.")
        return default

    def values(self, key: str, parse: Callable[[str], T]) -> list[T]:
        """A list of values, parsed. A lone value is a list of one."""
        return [self._parse(key, item, parse) for item in self.items(key)]

    def items(self, key: str) -> list[Any]:
        value = self.raw(key)
        items = list(value) if isinstance(value, list | tuple) else [value]
        return [item for item in items if item is not None]

    def section(self, key: str) -> "Section":
        return Section(self.raw(key) if key in self else {}, self.at(key))

    def sections(self, key: str, short: str | None = None) -> list["Section"]:
        """A list of mappings. With `short`, a plain value stands for `{short: value}`."""
        where = self.at(key)
        sections = []
        for index, item in enumerate(self.items(key)):
            data = {short: item} if short and isinstance(item, str) else item
            sections.append(Section(data, f"{where}[{index}]"))
        return sections

    def _parse(self, key: str, value: object, parse: Callable[[str], T]) -> T:
        with place(self.at(key)):
            if isinstance(value, Mapping | list | tuple):
                raise InputError("expected one value. If it holds a colon or comma, quote it.")
            return parse(str(value))


def _fold(key: object) -> str:
    return str(key).strip().lower()


def parse_text(text: str) -> str:
    return text.encode(errors="replace").decode().strip()


def parse_name(text: str) -> str:
    """An id, cue or channel. Names match in any letter case."""
    if not 0 < len(text.strip()) <= 200:
        raise InputError("a name has 1 to 200 characters. Give one that does.")
    return parse_text(text).lower()


def parse_flag(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"{text[:100]!r} is neither true nor false. Write one of them.")
    return word in ("true", "yes", "on")


def parse_number(text: str) -> float:
    """A finite number that is not negative."""
    if not re.fullmatch(r"(\d{1,15}\.?\d{0,30}|\.\d{1,30})([eE][+-]?\d{1,2})?", text.strip()):
        raise InputError(f"{text[:100]!r} is not a number of 0 or more. Write it like 2 or 0.25.")
    return float(text)


def parse_value(text: str) -> float:
    """A finite number, of either sign."""
    digits = text.strip().replace("\u2212", "-")
    try:
        size = parse_number(digits[1:] if digits.startswith(("-", "+")) else digits)
    except InputError:
        raise InputError(
            f"{text[:100]!r} is not a plain number. Write it like 79.5 or -3, with no unit."
        ) from None
    return -size if digits.startswith("-") else size


def parse_count(text: str) -> int:
    if not re.fullmatch(r"\d{1,15}(\.0*)?", text.strip()):
        raise InputError(f"{text[:100]!r} is not a whole number of 0 or more. Write it like 7.")
    return int(float(text))


def one_of(what: str, names: Iterable[T]) -> Callable[[str], T]:
    """A parser that accepts only `names`, in any letter case."""
    known = {_fold(name): name for name in names}

    def parse(text: str) -> T:
        if _fold(text) not in known:
            raise unknown(what, text, known)
        return known[_fold(text)]

    return parse


class _Map(dict[str, Any]):
    """A YAML mapping with its lines."""

    def __init__(self, source: str, line: int) -> None:
        self.source, self.line = source, line
        self.lines: dict[str, int] = {}


class _Composer:
    """Builds data from YAML events, counting what aliases stand for without expanding them."""

    def __init__(self, text: str, source: str) -> None:
        self._events = yaml.parse(text, _LOADER)
        self._source = source
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def document(self) -> Any:
        found = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                found.append(value)
                if len(found) > 1:
                    raise self._error(event, "a second document starts. Keep one to a file.")
        if not found:
            raise InputError(f"{self._source}: is empty. Check that it is the right file.")
        return found[0]

    def _error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self._source}, line {event.start_mark.line + 1}: {message}")

    def _value(self, event: Any, depth: int) -> Any:
        before = self._size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} has no anchor above it. Define it.")
            value, size = self._anchors[str(event.anchor)]
            self._size += size
        else:
            self._size += 1
            value = self._node(event, depth)
            if event.anchor:
                self._anchors[event.anchor] = value, self._size - before
        if self._size > MAX_VALUES:
            cause = f"over the limit of {MAX_VALUES:,} values, aliases expanded"
            raise self._error(event, f"{cause}. Use recurrence and rates, or split the file.")
        return value

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in _NULLS else event.value
        if depth >= MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(child, depth + 1) for child in self._children()]
        mapping = _Map(self._source, event.start_mark.line + 1)
        for child in self._children():
            key = self._value(child, depth + 1)
            value = self._value(next(self._events), depth + 1)
            if not isinstance(key, str):
                raise self._error(child, "a key must be plain text. Quote it, or remove it.")
            if key in mapping.lines:
                raise self._error(child, f"the key {key!r} appears twice. Keep one.")
            if key == "<<" and isinstance(value, dict):
                mapping.update({name: value[name] for name in value if name not in mapping})
            else:
                mapping[key] = value
                mapping.lines[key] = child.start_mark.line + 1
        return mapping

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event


def _excerpt(text: str, line: int, column: int) -> str:
    """The text round a place, counted from 0, with odd spaces and marks made visible."""
    lines = text.split("\n")
    whole = lines[min(line, len(lines) - 1)]
    near = whole[max(0, column - _EXCERPT_REACH) : column + _EXCERPT_REACH]
    return repr(near.strip(" "))


@lru_cache(maxsize=4)  # a workload is read to name it, check it, hash it and run it
def load_yaml(text: str, source: str) -> Section:
    text = text.replace("\xa0", " ")  # text pasted from a web page has no-break spaces
    try:
        return Section(_Composer(text, source).document(), source)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        # The parser reads ahead, and may meet its own limit first.
        if "nesting depth" in str(cause):
            raise InputError(f"{where}: {_TOO_DEEP}") from None
        near = f" near {_excerpt(text, mark.line, mark.column)}" if mark else ""
        raise InputError(
            f"{where}: is not valid YAML{near} ({cause}). Indent with spaces, close each bracket, "
            "and quote text that holds a colon."
        ) from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise InputError(f"the key {key!r} appears twice")
        data[key] = value
    return data


def load_json(text: str, source: str, remedy: str = _PLAIN_JSON) -> Section:
    try:
        data = json.loads(text, object_pairs_hook=_unique)
    except RecursionError:
        raise InputError(f"{source}: nesting is over the limit. Flatten it.") from None
    except json.JSONDecodeError as error:
        if not text.strip():
            raise InputError(f"{source}: is empty. Check that it is the right file.") from None
        where = f"{source}, line {error.lineno}" if "\n" in text else source
        raise InputError(
            f"{where}: is not valid JSON near {_excerpt(text, error.lineno - 1, error.colno)} "
            f"({error.msg}). {remedy}"
        ) from None
    except ValueError as error:
        raise InputError(f"{source}: is not valid JSON ({error}). Correct that.") from None
    return Section(data, source)


def load_json_lines(text: str, source: str) -> list[Section]:
    """One mapping a line. Blank lines are skipped."""
    return [
        load_json(
            line, f"{source}, line {number}", f"Put one whole object on each line. {_PLAIN_JSON}"
        )
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    ]
