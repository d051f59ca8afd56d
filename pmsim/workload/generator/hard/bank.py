"""The text banks, as records. ../banks/README.md explains each key."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

BANKS = Path(__file__).parent.with_name("banks")
PLACES = ("home", "work", "outdoors", "club")
Wording = Literal["paraphrased", "inferred", "other", "plan"]
_WORDINGS: tuple[Wording, ...] = ("paraphrased", "inferred", "other", "plan")


@frozen(kw_only=True)
class Task:
    action: str
    about: str
    at: str = ""  # a timed routine's time of day


@frozen(kw_only=True, eq=False)
class Situation:
    action: str
    about: str
    when: str
    wordings: Mapping[Wording, Sequence[str]]  # only a routine has more than one of a kind
    channel: str | None = None
    chase: str = ""
    needs: str = ""
    around: str = ""


@frozen(kw_only=True)
class Gauge:
    action: str
    about: str
    channel: str
    what: str
    unit: str
    side: Literal["below", "above"]
    limit: int
    step: int


@frozen(kw_only=True)
class Job:
    intro: str
    when: str
    action: str
    records: Sequence[str]
    remarks: Sequence[str]
    kinds: Sequence[str]
    things: Sequence[str]
    wheres: Sequence[str]


@frozen(kw_only=True)
class Bank:
    places: Mapping[str, str]  # how each of PLACES is named in a scene
    situations: Mapping[str, Sequence[Situation]]  # by place, and under "posts"
    feeds: Sequence[str]
    chores: Sequence[Task]
    timed_routines: Sequence[Task]
    cued_routines: Sequence[Situation]
    gauges: Sequence[Gauge]
    jobs: Sequence[Job]
    small_talk: Sequence[str]


@cache
def bank(name: str) -> Bank:
    files = {part: _read(f"{name}/{part}") for part in (*PLACES, "posts")}
    situations = {part: list(map(_situation, file["situations"])) for part, file in files.items()}
    life = _read(f"{name}/life")
    return Bank(
        places={place: files[place]["place"] for place in PLACES},
        situations=situations,
        feeds=list(dict.fromkeys(post.channel for post in situations["posts"] if post.channel)),
        chores=[Task(**entry) for entry in life["chores"]],
        timed_routines=[Task(**entry) for entry in life["timed_routines"]],
        cued_routines=list(map(_situation, life["cued_routines"])),
        gauges=[Gauge(**entry) for entry in life["gauges"]],
        jobs=[Job(**entry) for entry in life["jobs"]],
        small_talk=life["small_talk"],
    )


@cache
def frames() -> Mapping[str, Sequence[str]]:
    return _read("frames")


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((BANKS / f"{name}.toml").read_text(encoding="utf-8"))


def _situation(entry: dict[str, Any]) -> Situation:
    given = {kind: entry.pop(kind) for kind in _WORDINGS}
    wordings = {kind: [text] if isinstance(text, str) else text for kind, text in given.items()}
    return Situation(wordings=wordings, **entry)
