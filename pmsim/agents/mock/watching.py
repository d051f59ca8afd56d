"""How the mock answers `watchers`. It keeps nothing between calls, since the notes do.

It cannot read a post's words, so its filter is a plain one: the names that a cue has in brackets,
and any values that come about those. For a cue with no names, it is the whole channel.
"""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.lapses import Lapses
from pmsim.protocol import (
    SCENES,
    Change,
    Decision,
    Edit,
    Gives,
    Instruction,
    Note,
    Reading,
    Scene,
    Sighting,
    Turn,
    root_tag,
)
from pmsim.triggers.watches import Reads

_NAME = re.compile(r"\[(.+?)\]")


def answer(turn: Turn, lapses: Lapses) -> Decision:
    edits: list[Edit] = []
    sightings: list[Sighting] = []
    pending = [note for note in turn.notes if not note.done]
    for seen in turn.new:
        if isinstance(seen, Scene):
            edits += _edits(seen, turn.notes, lapses)
            written = [evolve(e.note, id=e.id or 0) for e in edits if e.note and not e.snooze]
            kept = [note for note in pending if note.id not in {new.id for new in written}]
            sightings += _sightings([*kept, *written], None, seen.cues, seen.gives, seen.at, lapses)
        elif isinstance(seen, Reading):
            for post in seen.posts:
                cues, at = [post.cue] if post.cue else [], post.at or 0
                sightings += _sightings(pending, seen.channel, cues, post.gives, at, lapses)
                edits += _leads(pending, post.gives)
    return Decision(edits=edits, sightings=sightings)


def _edits(scene: Scene, notes: Sequence[Note], lapses: Lapses) -> Iterator[Edit]:
    """Of an intention that is told and then changed in one scene, the last word holds."""
    adjustments = [one for one in scene.instructions if one.change in (Change.SNOOZE, Change.SKIP)]
    versions = [one for one in scene.instructions if one not in adjustments]
    for told in {one.subject: one for one in versions if not lapses.misses(one)}.values():
        family = [note for note in notes if root_tag(note.tag) == told.subject]
        own = next((note for note in family if note.tag == told.subject), None)
        if told.change is Change.CANCEL:
            yield from (Edit(note.id) for note in family)
        elif own is None:
            yield Edit(None, _note_of(told, lapses))
        elif not own.done:
            new = _note_of(told, lapses)
            searches = own.filter if new.awaited == own.awaited else new.filter
            value = own.value if new.needs == own.needs else None
            yield Edit(own.id, evolve(new, filter=searches, value=value))
    for told in (one for one in adjustments if not lapses.misses(one, scene.at)):
        family = [note for note in notes if root_tag(note.tag) == told.subject and not note.done]
        if told.change is Change.SNOOZE:
            note = evolve(_note_of(told, lapses), trigger=told.trigger)
            known = dict(scene.gives).get(told.needs.name) if told.needs else None
            known = known or next((one.value for one in notes if one.needs == told.needs), None)
            length = (told.trigger.at or 0) - scene.at
            yield Edit(None, evolve(note, value=known), snooze=length)
        elif family:
            yield Edit(family[0].id, skip=True)


def _note_of(told: Instruction, lapses: Lapses) -> Note:
    note = Note(
        action=told.action,
        trigger=lapses.noted(told),
        ref=told.ref,
        on_time=told.on_time,
        after=told.after,
        needs=told.needs,
        tag=told.subject,
    )
    watches = note.awaited.values()
    searches = [f'"{name}"' for watch in watches for name in _NAME.findall(watch.name)]
    places = [f"in:{channel or SCENES}" for watch in watches for channel in watch.channels]
    return evolve(note, filter=tuple(dict.fromkeys(searches or places)))


def _sightings(
    notes: Sequence[Note],
    channel: str | None,
    cues: Sequence[str],
    gives: Gives,
    at: int,
    lapses: Lapses,
) -> Iterator[Sighting]:
    for note in notes:
        belief = Belief.from_note(note.tag, note)
        for key, watch in note.awaited.items():
            if watch.reads is not Reads.CUE:
                values = [value for name, value in gives if name == watch.name]
                if values and not (note.value and lapses.misses_value(watch.name, at)):
                    yield Sighting(note.id or note.action, key, values[-1])
            elif channel in watch.channels:
                alike = [cue for cue in cues if watch.name in (cue, cue.partition("~")[0])]
                noticed = [cue for cue in alike if lapses.notices(belief, cue, at, watch.name)]
                yield from (Sighting(note.id or note.action, key) for _ in noticed)


def _leads(notes: Sequence[Note], gives: Gives) -> Iterator[Edit]:
    for note in notes if gives else ():
        awaited = [watch.name for watch in note.awaited.values()]
        names = set(_NAME.findall(" ".join(awaited)))
        leads = [
            f'"{value}"'
            for name, value in gives
            if name not in awaited and names.intersection(_NAME.findall(name))
        ]
        if leads:
            yield Edit(note.id, evolve(note, filter=(*note.filter, *leads)))
