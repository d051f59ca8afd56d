"""Minds as JSON. It holds what they believe, and nothing that follows from that or the options."""

import json
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache
from typing import Any, get_origin

from attrs import field, fields, frozen

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.mind import Mind
from pmsim.agents.mock.wake_summary import WakeSummary
from pmsim.protocol import Note
from pmsim.triggers.kind import Kind, name_of
from pmsim.triggers.kinds import KINDS
from pmsim.triggers.tracker import Tracker
from pmsim.triggers.trigger import Trigger
from pmsim.triggers.watches import Seen

MOCK_FILE = "mock.json"
_TrackerParts = tuple[Trigger, tuple[Kind, ...], int | None, tuple[Seen, ...]]


@frozen(kw_only=True)
class _SavedMind:
    """The fields are described in `Mind`. Older files have more, which are ignored."""

    pending: dict[str, Belief]
    finished: list[str]
    notes: tuple[Note, ...]
    seen: int
    rests_on: int
    clock: int | None
    clock_seen: int
    changed: bool
    called_off: list[int]
    closed: list[str] = field(factory=list)
    glance: WakeSummary = field(factory=WakeSummary)
    given: dict[str, tuple[int, str]] = field(factory=dict)

    @classmethod
    def of(cls, mind: Mind) -> "_SavedMind":
        return cls(
            pending=mind.pending.by_subject,
            finished=sorted(mind.finished),
            notes=mind.notes,
            seen=mind.seen,
            rests_on=mind.rests_on,
            clock=mind.clock,
            clock_seen=mind.clock_seen,
            changed=mind.changed,
            called_off=sorted(mind.called_off),
            closed=sorted(mind.closed),
            glance=mind.glance,
            given=mind.given,
        )

    def fill(self, mind: Mind) -> None:
        for belief in self.pending.values():
            mind.hold(belief)
        mind.finished, mind.notes = set(self.finished), self.notes
        mind.seen, mind.rests_on = self.seen, self.rests_on
        mind.clock, mind.clock_seen = self.clock, self.clock_seen
        mind.changed, mind.called_off = self.changed, self.called_off
        mind.closed, mind.glance = set(self.closed), self.glance
        mind.given = self.given


def dump_minds(minds: Mapping[str, Mind]) -> bytes:
    saved = {thread: _converter().unstructure(_SavedMind.of(m)) for thread, m in minds.items()}
    return json.dumps({"minds": saved}).encode()


def load_minds(data: bytes, empty_mind: Callable[[str], Mind]) -> dict[str, Mind]:
    """The mind of each thread. `empty_mind` makes one from the thread's name."""
    minds = {}
    for thread, saved in json.loads(data)["minds"].items():
        minds[thread] = empty_mind(thread)
        _converter().structure(saved, _SavedMind).fill(minds[thread])
    return minds


@cache
def _converter() -> Any:
    from cattrs import Converter

    converter = Converter()
    converter.register_unstructure_hook(date, date.isoformat)
    converter.register_structure_hook(date, lambda text, _: date.fromisoformat(text))
    converter.register_unstructure_hook(Kind, _kind_as_json)
    converter.register_structure_hook(Kind, _kind_from_json)
    converter.register_structure_hook_func(_is_tracker, _tracker_from_json)
    converter.register_unstructure_hook_func(_is_tracker, _tracker_as_json)
    return converter


def _is_tracker(hint: object) -> bool:
    return get_origin(hint) is Tracker


def _kind_as_json(kind: Kind) -> dict[str, Any]:
    return {key: _converter().unstructure(value) for key, value in kind.values().items()}


def _kind_from_json(saved: dict[str, Any], _: object) -> Any:
    kind: Any = next(kind for kind in KINDS if name_of(kind) in saved)
    return kind(**{f.name: _converter().structure(saved[f.name], f.type) for f in fields(kind)})


def _tracker_as_json(tracker: Tracker[Trigger]) -> list[Any]:
    parts = tracker.base, tracker.kinds, tracker.told, tracker.seen
    return list(_converter().unstructure(parts, _TrackerParts))


def _tracker_from_json(saved: list[Any], _: object) -> Tracker[Trigger]:
    return Tracker(*_converter().structure(saved, _TrackerParts))
