"""`reference`: what `watchers` would cost if its agent read only what matters."""

from collections.abc import Sequence
from typing import ClassVar

from pmsim.policies.watchers.gate import Filters
from pmsim.policies.watchers.inbox import Inbox, Letter
from pmsim.policies.watchers.notes import WatchedNotes, counts_from
from pmsim.policies.watchers.policy import Watching
from pmsim.protocol import Gives, Note, Scene, Steps, World


class Reference(Watching):
    """`watchers` with a perfect gate, as a yardstick: the facts tell it what is worth reading."""

    facts: ClassVar[bool] = True

    def run(self, world: World) -> Steps[None]:
        notes = WatchedNotes(world.calendar)
        return self._run(world, notes, _WhatMatters(world, notes, Filters()))


class _WhatMatters(Inbox):
    def notes_for_scene(self, scene: Scene) -> list[Note] | None:
        cued = {n.id for n in self._notes.watching if _awaits(n, scene.cues, scene.gives)}
        return self.named_in(scene, also=cued) if cued or scene.instructions else None

    def notes_for_post(self, letter: Letter, notes: Sequence[Note]) -> list[Note]:
        cue, gives = letter.post.cue, letter.post.gives
        if not (cue or gives):
            return []
        return [n for n in notes if _awaits(n, [cue], gives) and letter.at >= counts_from(n)]


def _awaits(note: Note, cues: Sequence[str | None], gives: Gives) -> bool:
    names = {*cues, *dict(gives)}
    return any(watch.name in names for watch in note.awaited.values())
