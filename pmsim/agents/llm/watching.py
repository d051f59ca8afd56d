"""What the `llm` agent is shown under `watchers`, and how its reply becomes a decision.

An edit is a list of lines and not an object, since a strict schema would have it spell out a null
for every key that it does not use.
"""

import json
from typing import Any

from attrs import evolve

from pmsim.agents.llm.replies import read_edit, strict_object
from pmsim.protocol import Decision, Edit, Note, Role, Sighting, Turn
from pmsim.triggers.kinds import KEYS
from pmsim.triggers.trigger import keyed_watches
from pmsim.triggers.watches import Reads
from pmsim.util.documents import Section, one_of, parse_count, parse_text
from pmsim.util.errors import InputError

MOST_SEARCHES, LONGEST_SEARCH = 20, 200
_OPERATIONS = ["add", "patch", "drop", "skip", "snooze"]
_KEYS = (
    *("action", "ref", "on_time", "from", "until", "after", "at", "cue", "channel", "repeat"),
    *("below", "above", "delay", "unless", "needs", "value", "seen", *KEYS),
)
_LINES = {"type": "array", "items": {"type": "string"}}


def shown(turn: Turn) -> str:
    lines = [seen.text for seen in turn.new]
    lines += ["Notes:", *(_line(note, turn.role) for note in turn.notes)] if turn.notes else []
    lines += [] if turn.tokens_left is None else [f"Tokens left: {turn.tokens_left}"]
    return "\n".join(lines)


def _line(note: Note, role: Role) -> str:
    """A post is read for what it shows. When a note is due is none of its business.

    A trigger that awaits news is given by its keys alone: the filter says where the news will come.
    """
    parts = [f"#{note.id} {note.action}"]
    if role is Role.COMPILE:
        awaits_news = any(not watch.calls_off for watch in keyed_watches(note.trigger).values())
        parts += [] if awaits_news else [note.trigger.describe()]
        parts += [f"ref {note.ref}"] if note.ref else []
        parts += ["done"] if note.done else []
    if not note.done:
        parts += [f"{key}: {watch.name}" for key, watch in note.awaited.items()]
        parts += [f"filter: {json.dumps(note.filter, ensure_ascii=False)}"] if note.filter else []
    return " | ".join(parts)


def schema(turn: Turn) -> dict[str, Any]:
    def list_of(**fields: object) -> dict[str, Any]:
        return {"type": "array", "items": strict_object(fields)}

    number = {"type": "integer"}
    seen = list_of(note=number, key={"type": "string"}, value={"type": ["string", "null"]})
    if turn.role is Role.SCREEN:
        return strict_object({"seen": seen, "filters": list_of(note=number, filter=_LINES)})
    op, note = {"type": "string", "enum": _OPERATIONS}, {"type": ["integer", "null"]}
    edits = list_of(op=op, note=note, set=_LINES, filter=_LINES)
    return strict_object({"edits": edits, "seen": seen})


def read_reply(data: object, turn: Turn) -> Decision:
    """Raises ValueError, in words for the model, if any part is wrong."""
    reply, wanted = Section(data, "the reply"), schema(turn)["required"]
    reply.only(*wanted)
    if not any(key in reply for key in wanted):
        raise InputError(f"it needs the keys: {', '.join(wanted)}.")
    edits, sightings = [], []
    for entry in reply.sections("edits"):
        fields = _fields(entry, turn)
        edits.append(edit := _edit(fields, entry, turn))
        if edit.note and (key := fields.get("seen", one_of("key", edit.note.awaited), None)):
            sightings.append(Sighting(edit.id or edit.note.action, key))
    for entry in reply.sections("filters"):
        note = _note(entry, turn)
        edits.append(Edit(note.id, evolve(note, filter=_filter(entry) or note.filter)))
    sightings += [_sighting(entry, turn) for entry in reply.sections("seen")]
    return Decision(edits=edits, sightings=sightings)


def _note(entry: Section, turn: Turn) -> Note:
    number = entry.get("note", lambda text: parse_count(text.lstrip("#")))
    if note := next((note for note in turn.notes if note.id == number), None):
        return note
    raise entry.error("needs the number of a note that is shown.", "note")


def _filter(entry: Section) -> tuple[str, ...]:
    searches = tuple(filter(None, entry.values("filter", parse_text)))
    if len(searches) > MOST_SEARCHES or any(len(one) > LONGEST_SEARCH for one in searches):
        cause = f"a filter has at most {MOST_SEARCHES} searches of {LONGEST_SEARCH} characters."
        raise entry.error(cause, "filter")
    return searches


def _fields(entry: Section, turn: Turn) -> Section:
    """Return an edit's lines as the keys of the usual kind of edit."""
    lines = [
        line.partition(":") for line in "\n".join(entry.values("set", parse_text)).splitlines()
    ]
    fields: dict[str, object] = {key.strip().lower(): value for key, _, value in lines}
    Section(fields, entry.at("set")).only(*_KEYS)
    fields["after"] = [value for key, _, value in lines if key.strip().lower() == "after"]
    fields |= {"op": entry.get("op", one_of("op", _OPERATIONS)), "note": entry.raw("note")}
    if "total" in fields:  # which needs a channel, though here the filter says where to look
        fields.setdefault("channel", turn.channels[-1])
    return Section(fields, entry.where)


def _edit(fields: Section, entry: Section, turn: Turn) -> Edit:
    edit = read_edit(fields, evolve(turn, conditions=True))
    if edit.note is None:
        return edit
    before = _note(entry, turn).filter if edit.id else ()
    return evolve(edit, note=evolve(edit.note, filter=_filter(entry) or before))


def _sighting(entry: Section, turn: Turn) -> Sighting:
    note = _note(entry, turn)
    key = entry.get("key", one_of("key", note.awaited))
    if (reads := note.awaited[key].reads) is Reads.TIME:
        entry.get("value", turn.calendar.parse)  # so that what is no time is asked for again
    if reads is Reads.CUE:
        return Sighting(note.id, key, entry.get("value", parse_text, None))
    return Sighting(note.id, key, entry.get("value", parse_text))
