"""The JSON that the `llm` agent asks for, and how it becomes a decision."""

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import evolve

from pmsim.agents.llm import kind_fields
from pmsim.clock import times
from pmsim.clock.calendar import Calendar, parse_zone
from pmsim.clock.series import parse_cron, parse_rrule
from pmsim.protocol import CLOCK, Act, Decision, Edit, Needs, Note, Turn
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger, Unless, series_of, tracked, untracked
from pmsim.util.documents import Section, one_of, parse_count, parse_flag, parse_text, parse_value
from pmsim.util.durations import parse_duration
from pmsim.util.errors import InputError

_TEXT, _NUMBER = {"type": ["string", "null"]}, {"type": ["integer", "null"]}
_EDIT_TEXTS = ("action", "ref", "at", "cue", "channel", "repeat", "from", "until", "on_time")
_OPERATIONS = ("add", "patch", "drop")
# These are asked for only on a workload that has conditions.
_CONDITION_TEXTS = (
    "delay",
    "below",
    "above",
    "unless",
    "unless_channel",
    "needs",
    "needs_channel",
    "value",
)
_ADJUSTMENTS = ("snooze", "skip")
_NO_SERIES: dict[str, Any] = {"every": None, "cron": None, "rrule": None}


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    """Strict schemas need every key required, and no other allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _list(items: dict[str, Any]) -> dict[str, Any]:
    """There is no `maxItems`, since several providers refuse a schema that has it."""
    return {"type": "array", "items": items}


def _operations(turn: Turn) -> list[str]:
    return [
        *_OPERATIONS,
        *(_ADJUSTMENTS if turn.conditions else ()),
        *(["saw"] if turn.kinds else ()),
    ]


def schema(turn: Turn) -> dict[str, Any]:
    """The reply's schema: only the parts of a decision that are wanted."""
    parts: dict[str, Any] = {}
    if turn.may.edit:
        edit = {
            "op": {"type": "string", "enum": _operations(turn)},
            "note": _NUMBER,
            **dict.fromkeys(_EDIT_TEXTS, _TEXT),
            "after": _list({"type": "string"}),
            **dict.fromkeys(_CONDITION_TEXTS if turn.conditions else (), _TEXT),
            **dict.fromkeys(kind_fields.meanings(turn.kinds), _TEXT),
        }
        parts["edits"] = _list(strict_object(edit))
    if turn.may.query:
        parts["queries"] = _list({"type": "string", "enum": list(turn.channels)})
    if turn.may.act:
        act = {"text": _TEXT, "ref": _TEXT, "handle": _TEXT, "note": _NUMBER}
        if turn.conditions:
            act["value"] = _TEXT
        parts["acts"] = _list(strict_object(act))
    if turn.may.beats:
        parts["beats"] = {"type": "boolean"}
    return strict_object(parts)


def read_reply(data: object, turn: Turn) -> Decision:
    """The decision in a reply. Raises ValueError, in words for the model, if any part is wrong."""
    reply = Section(data, "the reply")
    may, wanted = turn.may, schema(turn)["required"]
    reply.only("edits", "queries", "acts", "beats")
    if not any(key in reply for key in wanted):
        raise InputError(f"it needs the keys: {', '.join(wanted)}.")
    return Decision(
        queries=reply.values("queries", one_of("channel", turn.channels)) if may.query else (),
        acts=[_act(entry, turn) for entry in reply.sections("acts")] if may.act else (),
        edits=[read_edit(entry, turn) for entry in reply.sections("edits")] if may.edit else (),
        beats=reply.get("beats", parse_flag, None) if may.beats else None,
    )


def _given(entry: Section, key: str, parse: Callable[[str], Any] = parse_text) -> Any:
    """A value, parsed. None if it is absent or blank."""
    return entry.get(key, lambda text: parse(text) if text.strip() else None, None)


def _note(entry: Section, turn: Turn) -> Note | None:
    number = _given(entry, "note", lambda text: parse_count(text.lstrip("#")))
    return next((note for note in turn.notes if note.id == number), None)


def _act(entry: Section, turn: Turn) -> Act:
    note = _note(entry, turn)
    ref, handle, text = (_given(entry, key) for key in ("ref", "handle", "text"))
    value = _given(entry, "value") if turn.conditions else None
    if note:
        return Act(ref or note.ref, handle, text or note.action, note.id, value or note.value)
    if not (ref or handle or text):
        raise entry.error("an act needs a ref, a handle, a text or the number of a note.")
    return Act(ref, handle, text, value=value)


def read_edit(entry: Section, turn: Turn) -> Edit:
    operation = entry.get("op", one_of("op", _operations(turn)))
    old = None if operation == "add" else _note(entry, turn)
    if operation == "snooze":
        return _snooze(entry, old)
    if operation != "add" and old is None:
        raise entry.error(f"{operation} needs the number of a note that is shown.")
    if old and operation == "drop":
        return Edit(old.id)
    if old and operation == "skip":
        return Edit(old.id, skip=True)
    if old and operation == "saw":
        return Edit(old.id, evolve(old, trigger=kind_fields.having_seen(entry, old.trigger, turn)))
    base = old or Note(action=entry.get("action", parse_text), trigger=Trigger())
    whole, kinds = base.trigger, kind_fields.read(entry, base.trigger, turn)
    base, has_leaf = evolve(base, trigger=untracked(whole)), any(kind.is_leaf for kind in kinds)
    on_time = _given(entry, "on_time", parse_duration)
    note = Note(
        action=_given(entry, "action") or base.action,
        trigger=_trigger(entry, base.trigger, turn, has_leaf=has_leaf),
        ref=_given(entry, "ref") or base.ref,
        on_time=base.on_time if on_time is None else on_time,
        after=tuple(entry.values("after", parse_text)) or base.after,
    )
    if turn.conditions:
        note = _with_conditions(
            entry, evolve(note, needs=base.needs, value=base.value), base.trigger, turn
        )
    note = evolve(note, trigger=tracked(note.trigger, kinds, None, whole))
    return Edit(old.id if old else None, note)


def _snooze(entry: Section, old: Note | None) -> Edit:
    if not (length := _given(entry, "delay", parse_duration)):
        raise entry.error('snooze needs its length in "delay", like "30m".')
    if old:
        return Edit(old.id, snooze=length)
    note = Note(action=entry.get("action", parse_text), trigger=Trigger(), ref=_given(entry, "ref"))
    return Edit(None, note, snooze=length)


def _channel(entry: Section, key: str, turn: Turn) -> Any:
    return _given(entry, key, one_of("channel", set(turn.channels) - {CLOCK}))


def _with_conditions(entry: Section, note: Note, old: Trigger, turn: Turn) -> Note:
    trigger, needs = note.trigger, note.needs
    if trigger.counted_from:  # a running delay, which the patch has given no new time or cue
        trigger = standing.with_cue(trigger, trigger.counted_from, None)
    if trigger.at is None and (delay := _given(entry, "delay", parse_duration)) is not None:
        trigger = evolve(trigger, delay=delay)
    if cue := _given(entry, "unless"):
        trigger = evolve(trigger, unless=Unless(cue, _channel(entry, "unless_channel", turn)))
    if name := _given(entry, "needs"):
        channel = _channel(entry, "needs_channel", turn)
        needs = Needs(name, (channel,) if channel else (), in_scenes=not channel)
    value = _given(entry, "value") or note.value
    return evolve(note, trigger=standing.running_from(trigger, old), needs=needs, value=value)


def _threshold(entry: Section, trigger: Trigger, turn: Turn) -> Trigger | None:
    below, above = (_given(entry, key, parse_value) for key in ("below", "above"))
    if below is None and above is None:
        return None
    channel = _channel(entry, "channel", turn) or trigger.channel
    if channel is None or None not in (below, above):
        raise entry.error("a threshold needs a channel, and one of `below` and `above`.")
    return evolve(trigger, at=None, channel=channel, below=below, above=above, **_NO_SERIES)


def _repeat(text: str, calendar: Calendar) -> Trigger:
    word, _, days = text.strip().lower().partition(" except ")
    days_off = sorted(map(calendar.parse_day, days.removeprefix("on ").split(","))) if days else []
    if calendar.start and word.startswith(("cron ", "freq=", "rrule:")):
        return evolve(_series(word), days_off=tuple(days_off))
    return evolve(_recurrence(word.rstrip(",")), days_off=tuple(days_off))


def _series(text: str) -> Trigger:
    rule, _, zone = text.partition(" in ")
    timezone = parse_zone(zone) if zone else None
    if rule.startswith("cron "):
        return Trigger(cron=parse_cron(rule.removeprefix("cron ")), timezone=timezone)
    return Trigger(rrule=parse_rrule(rule), timezone=timezone)


def _recurrence(word: str) -> Trigger:
    if word == "once":
        return Trigger()
    if word == "daily":
        return Trigger(weekdays=times.EVERY_DAY)
    if word == "each time":
        return Trigger(rearm=True)
    interval = word.removeprefix("every ")
    if interval[:1].isdigit():
        return Trigger(every=parse_duration(interval) or None)
    return Trigger(weekdays=tuple(sorted(map(times.parse_weekday, word.split(",")))))


def _trigger(entry: Section, old: Trigger, turn: Turn, *, has_leaf: bool) -> Trigger:
    repeat: Trigger = _given(entry, "repeat", partial(_repeat, calendar=turn.calendar)) or old
    parse_time = turn.calendar.parse
    trigger = evolve(
        old,
        weekdays=repeat.weekdays,
        every=repeat.every,
        rearm=repeat.rearm,
        cron=repeat.cron,
        rrule=repeat.rrule,
        timezone=repeat.timezone,
        days_off=repeat.days_off,
        calendar=turn.calendar,
        start=_given(entry, "from", parse_time) or old.start,
        until=_given(entry, "until", parse_time) or old.until,
    )
    if has_leaf:
        return standing.with_neither(trigger)
    if turn.conditions and (threshold := _threshold(entry, trigger, turn)):
        return threshold
    if cue := _given(entry, "cue"):
        return evolve(
            standing.with_cue(trigger, cue, _channel(entry, "channel", turn)), **_NO_SERIES
        )
    at = _given(entry, "at", times.parse_clock if trigger.weekdays else parse_time)
    if at is not None:
        trigger = evolve(standing.with_time(trigger, at), rearm=False)
    elif old.at is None and old.cue is None:
        raise entry.error("a new note needs `at` or `cue`.")
    if trigger.cron or trigger.rrule:
        series_of(trigger)  # a rule that cannot be followed makes the reply invalid
    return trigger
