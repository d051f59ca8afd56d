"""The keys of the registered kinds of trigger, as the fields of a model's edit."""

from collections.abc import Sequence
from typing import Any

from pmsim.protocol import CLOCK, Turn
from pmsim.triggers import standing
from pmsim.triggers.kind import Holds, Key, Kind, changed
from pmsim.triggers.trigger import Trigger, kinds_of
from pmsim.triggers.watches import Reads, Seen, Watch
from pmsim.util.documents import Section, one_of, parse_count, parse_text, parse_value
from pmsim.util.durations import parse_duration

_PARSERS = {Holds.COUNT: parse_count, Holds.NUMBER: parse_value, Holds.DURATION: parse_duration}
_FORMS = {
    Holds.COUNT: "a bare number, ",
    Holds.NUMBER: "a bare number, ",
    Holds.DURATION: 'like "2h", ',
}
_PLACES = {
    Holds.CUE: "its channel, or null if it shows in a scene",
    Holds.TIME_NAME: 'the channels that give it, with commas, and "scenes" if those do',
}


def meanings(kinds: Sequence[type[Kind]]) -> dict[str, str]:
    """Return each field's name, with its line of the prompt."""
    fields = {}
    for name, key in (item for kind in kinds for item in kind.keys.items()):
        fields[name] = _FORMS.get(key.holds, "") + key.meaning
        if key.holds in _PLACES:
            fields[f"{name}_channel"] = _PLACES[key.holds]
    return fields


def read(entry: Section, old: Trigger, turn: Turn) -> list[Kind]:
    """Return the kinds of a note's trigger, with what the edit changes."""
    keys = [item for kind in turn.kinds for item in kind.keys.items()]
    given = {name: _value(entry, name, key, turn) for name, key in keys if _text(entry, name)}
    has_a_leaf = any(_text(entry, name) for name in ("at", "cue", "below", "above"))
    before = [kind for kind in kinds_of(old) if not (kind.is_leaf and has_a_leaf)]
    return list(filter(None, [changed(kind, before, given) for kind in turn.kinds]))


def having_seen(entry: Section, trigger: Trigger, turn: Turn) -> Trigger:
    """Return the trigger, with the sighting that an edit reports."""
    watches = {watch.name: watch for watch in trigger.watches if not watch.calls_off}
    watch = watches[entry.get("cue", one_of("cue", watches))]
    value: float | None = None
    if watch.reads is not Reads.CUE or _text(entry, "value"):
        value = entry.get(
            "value", turn.calendar.parse if watch.reads is Reads.TIME else parse_value
        )
    at = entry.get("at", turn.calendar.parse)
    return standing.having_seen(trigger, Seen(watch, at, watch.channels[0], value))


def _text(entry: Section, name: str) -> str:
    return entry.get(name, str.strip, "")


def _value(entry: Section, name: str, key: Key, turn: Turn) -> Any:
    if _text(entry, name).lower() == "none":
        return None
    if key.holds in _PARSERS:
        return entry.get(name, _PARSERS[key.holds])
    place = one_of("channel", {*turn.channels, "scenes"} - {CLOCK})
    named = sorted(map(place, (_text(entry, f"{name}_channel") or "scenes").split(",")))
    channels = tuple(None if one == "scenes" else one for one in named)
    reads = Reads.CUE if key.holds is Holds.CUE else Reads.TIME
    return Watch(entry.get(name, parse_text), channels, reads)
