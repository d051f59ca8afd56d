"""What a kind of trigger must have. Files, prompts, policies and the judge all follow from it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar

import attrs

from pmsim.triggers.leaves import Leaf
from pmsim.triggers.watches import Firing, Firings, Sightings, Watch
from pmsim.util.errors import InputError


class Holds(Enum):
    """What a key's value is."""

    COUNT = auto()
    NUMBER = auto()
    DURATION = auto()  # in seconds
    CUE = auto()  # a Watch, written like {cue: shipped, channel: mail}
    TIME_NAME = auto()  # a Watch, written as the name under which scenes and posts give a time


@attrs.frozen
class Key:
    holds: Holds
    meaning: str
    """For a model's prompt."""


class Kind(ABC):
    """A frozen attrs record with one field for each of its `keys`. The first key names it."""

    keys: ClassVar[Mapping[str, Key]]
    is_leaf: ClassVar[bool] = False
    """Whether it takes the place of a time or a cue. If not, it narrows or moves their firings."""

    @abstractmethod
    def firings(self, inner: Firings, seen: Sightings, since: int) -> Iterator[Firing]:
        """Yield its firings from `since` on, in order. `inner` gives those of what it wraps."""

    @abstractmethod
    def describe(self, inner: str) -> str:
        """Return the trigger in words, given the words for what it wraps."""

    def watches(self, inner: Sequence[Watch]) -> Sequence[Watch]:
        """Return what must be watched for: by default `inner`, and each key's `Watch`."""
        return [*inner, *(value for value in self.values().values() if isinstance(value, Watch))]

    def check(self, base: Leaf, kinds: Sequence["Kind"]) -> None:
        """Raise InputError if it does not fit the time or cue, or the other kinds."""
        return

    def values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.keys}


def name_of(kind: type[Kind]) -> str:
    return next(iter(kind.keys))


def registered(*kinds: type[Kind]) -> tuple[type[Kind], ...]:
    """Return the kinds, or raise TypeError for one that lacks a part."""
    taken: set[str] = set()
    for kind in kinds:
        keys = getattr(kind, "keys", {})
        if inspect.isabstract(kind):
            raise TypeError(f"{kind.__name__} lacks {', '.join(sorted(kind.__abstractmethods__))}.")
        if not (keys and attrs.has(kind) and attrs.fields_dict(kind).keys() == keys.keys()):
            raise TypeError(f"{kind.__name__} needs `keys`, and an attrs field for each of them.")
        if kind.__hash__ is None or not all(key.meaning for key in keys.values()):
            raise TypeError(f"{kind.__name__} must be frozen, and each key needs a meaning.")
        if taken.intersection(keys):
            raise TypeError(f"{kind.__name__} has a key of another kind's.")
        taken.update(keys)
    return kinds


def changed(kind: type[Kind], old: Sequence[Kind], given: Mapping[str, Any]) -> Kind | None:
    """Return the one of this kind among `old`, with some keys given. None takes a key away."""
    before = next((one.values() for one in old if type(one) is kind), {})
    own = before | {key: given[key] for key in kind.keys if key in given}
    name = name_of(kind)
    if own.get(name) is None:
        if stray := [key for key in kind.keys if given.get(key) is not None]:
            raise InputError(f"`{stray[0]}` goes with `{name}`. Add that, or remove this.")
        return None
    try:
        return kind(**{key: value for key, value in own.items() if value is not None})
    except TypeError:
        raise InputError(f"`{name}` needs more keys. Give: {', '.join(kind.keys)}.") from None
