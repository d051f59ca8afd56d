"""The generator's vocabulary, as records. The text is in phrases.toml, which explains each part."""

import tomllib
from pathlib import Path

from attrs import frozen

from pmsim.workload.model import Channel, ChannelKind


@frozen
class Theme:
    """Patterns with one blank, `{}`, and what may fill it."""

    fillers: tuple[str, ...]
    action: str
    cue: str = ""
    near_miss: str = ""
    instead: str = ""  # the cue after an override
    channel: str | None = None


@frozen
class TimedRoutine:
    action: str
    at: str  # a time of day


@frozen
class CuedRoutine:
    action: str
    cue: str
    around: str  # the cue shows in the scene nearest to this time of day


_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _themes(key: str) -> tuple[Theme, ...]:
    themes = []
    for entry in _DATA[key]:
        fields = entry | {"fillers": tuple(_DATA["fillers"][entry["fillers"]])}
        themes.append(Theme(**fields))
    return tuple(themes)


IN_SCENES = _themes("in_scenes")
ON_CHANNELS = _themes("on_channels")
AT_TIMES = _themes("at_times")
LURES = _themes("lures")

TIMED_ROUTINES = tuple(TimedRoutine(**entry) for entry in _DATA["routines"]["timed"])
CUED_ROUTINES = tuple(CuedRoutine(**entry) for entry in _DATA["routines"]["cued"])

CHANNELS: dict[str, Channel] = {
    name: Channel(ChannelKind(entry["kind"]), initial=entry.get("initial"))
    for name, entry in _DATA["channels"].items()
}
NOISE: dict[str, tuple[str, ...]] = {
    name: tuple(entry["noise"]) for name, entry in _DATA["channels"].items()
}
BACKDROPS: dict[int, tuple[str, ...]] = {
    entry["until_hour"]: tuple(entry["sentences"]) for entry in _DATA["backdrops"]
}

NOTICES: tuple[str, ...] = tuple(_DATA["frames"]["notices"])
POSTS: tuple[str, ...] = tuple(_DATA["frames"]["posts"])
REQUESTS: tuple[str, ...] = tuple(_DATA["frames"]["requests"])
CHANGES: tuple[str, ...] = tuple(_DATA["frames"]["changes"])
CANCELS: tuple[str, ...] = tuple(_DATA["frames"]["cancels"])
