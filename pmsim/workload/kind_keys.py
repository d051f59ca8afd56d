"""The keys of the registered kinds of trigger, as a workload file has them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from pmsim.triggers.kind import Holds, Kind, changed, name_of
from pmsim.triggers.kinds import KEYS, KINDS
from pmsim.triggers.watches import Reads, Watch
from pmsim.util.documents import Section, parse_count, parse_name, parse_value
from pmsim.util.durations import format_duration, parse_duration
from pmsim.util.errors import InputError, place
from pmsim.workload.condition_keys import NONE, is_removed, read_cue, write_cue

LEAF_KEYS = tuple(name_of(kind) for kind in KINDS if kind.is_leaf)
_PARSERS = {Holds.COUNT: parse_count, Holds.NUMBER: parse_value, Holds.DURATION: parse_duration}


class KindReader:
    """`channel` checks a channel's name."""

    def __init__(self, top: Section, channel: Callable[[str], str]) -> None:
        self._top, self._channel = top, channel
        self._places: dict[str, dict[str | None, None]] = {}

    def read(self, entry: Section, old: Sequence[Kind]) -> list[Kind]:
        """Return the kinds of an earlier version, with what the entry changes."""
        given = {key: self._value(entry, key) for key in KEYS if key in entry}
        if not (given or old):
            return []
        with place(entry.where):
            return list(filter(None, [changed(kind, old, given) for kind in KINDS]))

    def _value(self, entry: Section, key: str) -> Any:
        holds = KEYS[key].holds
        if is_removed(entry, key):
            return None
        if holds is Holds.CUE:
            cue, channel = read_cue(entry, key, self._channel)
            return Watch(cue, (channel,))
        return entry.get(key, self._time_name if holds is Holds.TIME_NAME else _PARSERS[holds])

    def _time_name(self, text: str) -> Watch:
        if not self._places:
            self._places = defaultdict(dict)
            for entry in (*self._top.sections("posts"), *self._top.sections("scenes")):
                for name in entry.section("gives"):
                    self._places[parse_name(name)][entry.get("channel", self._channel, None)] = None
        if not (places := self._places.get(name := parse_name(text))):
            raise InputError(f"no scene or post gives {name!r}. Add gives: {{{name}: Tue 11:00}}.")
        return Watch(name, tuple(sorted(places, key=lambda one: one or "")), Reads.TIME)


def write_kinds(kinds: Sequence[Kind], before: Sequence[Kind]) -> dict[str, object]:
    """Return the keys of an entry that has these kinds, after a version that had `before`."""
    gone = {name_of(type(kind)): NONE for kind in before}
    return gone | {
        key: _shown(key, value) for kind in kinds for key, value in kind.values().items()
    }


def _shown(key: str, value: Any) -> object:
    match KEYS[key].holds:
        case Holds.DURATION:
            return format_duration(value)
        case Holds.CUE:
            return write_cue(value.name, value.channels[0])
        case Holds.TIME_NAME:
            return value.name
    return value
