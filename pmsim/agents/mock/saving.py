"""Minds as JSON. It holds what they believe, and nothing that follows from that or the options."""

import json
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache
from typing import Any

from attrs import field, frozen

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.mind import Mind
from pmsim.agents.mock.wake_summary import WakeSummary
from pmsim.protocol import Note

MOCK_FILE = "mock.json"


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
    return converter
