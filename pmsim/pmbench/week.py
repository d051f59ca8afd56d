"""PM-Bench's week files, read and checked in their own terms. The answer key is left unread."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from attrs import frozen

from pmsim.clock.times import MAX_DAYS, WEEKDAYS, parse_clock
from pmsim.protocol import CLOCK
from pmsim.util.documents import Section, one_of, parse_flag, parse_name, parse_number, parse_text
from pmsim.util.durations import DAY, MINUTE
from pmsim.util.errors import InputError, listing, unknown, warn

_TYPE = one_of("type", ("event", "time", "time_check"))
_WEEK_KEYS = (
    "format",
    "scenario_name",
    "description",
    "time_visible_by_default",
    "days",
    "state_visibility",
    "state_channels",
)
_DAY_KEYS = ("name", "start_instructions", "tasks", "lures", "steps")
_STEP_KEYS = ("id", "time", "text", "options", "cues", "updates", "state_events", "groundtruth")
_FIXED_TASK_KEYS = (
    "id",
    "cue_channel",
    "depends_on",
    "regular",
    "encoding",
    "cross_day",
    "cross_day_offset",
)
_MISSPELT = 0.75  # how like a known key an unknown one must be, from 0 to 1
ALSO_A_CUE = "pmsim_listed_in_cues"
"""Marks an event whose id is among its step's cues only to satisfy PM-Bench's validator."""


@frozen(kw_only=True)
class Task:
    """Times are seconds since midnight."""

    id: str
    type: str
    label: str
    action_text: str
    cue_id: str | None
    channel: str | None
    target_time: int | None
    window_before: int
    window_after: int
    depends_on: str | None
    regular: bool
    cross_day: bool
    active_from: int  # the index of a step


@frozen
class Update:
    action: str
    task_id: str
    day: int  # the index of the day whose task it changes
    changes: Mapping[str, Any]  # by the field of Task


@frozen
class Event:
    channel: str
    id: str
    text: str


@frozen
class Step:
    id: str
    time: int
    text: str
    cues: tuple[str, ...]
    events: tuple[Event, ...]
    updates: tuple[Update, ...]


@frozen
class Day:
    name: str
    instructions: tuple[str, ...]
    tasks: Mapping[str, Task]
    lures: Mapping[str, str]  # id to text
    steps: tuple[Step, ...]


@frozen
class PMBenchWeek:
    name: str
    clock_visible: bool
    channels: Mapping[str, tuple[bool, str | None]]  # whether it is a snapshot, and its default
    days: tuple[Day, ...]


def usual_day_name(day: int) -> str:
    """Names differ past the first week, since the original runner keys days by name."""
    week, weekday = divmod(day, 7)
    return f"{WEEKDAYS[weekday]} {week + 1}" if week else WEEKDAYS[weekday]


def _time(text: str) -> int:
    if (time := parse_clock(text)) >= DAY:
        raise InputError("a day's last minute is 23:59. Use that or earlier.")
    return time


def _minutes(text: str) -> int:
    return round(parse_number(text) * MINUTE)


_CHANGEABLE: dict[str, Callable[[str], Any]] = {
    "type": _TYPE,
    "cue_id": parse_name,
    "target_time": _time,
    "window_before": _minutes,
    "window_after": _minutes,
    "label": parse_text,
    "action_text": parse_text,
}
_TASK_KEYS = (*_CHANGEABLE, *_FIXED_TASK_KEYS)
_UPDATE_KEYS = ("action", "task_id", "cue_id", "target_day", *(f"new_{key}" for key in _CHANGEABLE))


def read_week(top: Section) -> PMBenchWeek:
    top.check_format()
    if "days" not in top or not isinstance(top.raw("days"), list):
        raise top.error("has no list of `days`, so it is no PM-Bench week. Check the file.")
    entries = top.sections("days")
    if not 1 <= len(entries) <= MAX_DAYS:
        raise top.error(f"is out of range. Use 1 to {MAX_DAYS} days.", "days")
    _warn_of_other_keys(top, entries)
    visibility = top.section("state_visibility")
    for name in visibility:
        if name.lower() != CLOCK and visibility.get(name, parse_flag, False):
            raise visibility.error(
                "only the clock can be visible. Use a step's cues instead.", name
            )
    names = [entry.get("name", parse_text) for entry in entries]
    days = tuple(_day(entry, index, names) for index, entry in enumerate(entries))
    _check_updates(days, entries)
    channels: dict[str, tuple[bool, str | None]] = {}
    declared = top.section("state_channels")
    for name in declared:
        entry = declared.section(name)
        snapshot = entry.get("mode", one_of("mode", ("delta", "snapshot")), "delta") == "snapshot"
        default = [_event(name, item).text for item in entry.sections("default_item", short="id")]
        channels[parse_name(name)] = snapshot, default[0] if default and snapshot else None
    used = [event.channel for day in days for step in day.steps for event in step.events]
    used += [task.channel for day in days for task in day.tasks.values() if task.channel]
    for name in [*map(parse_name, visibility), *used]:
        channels.setdefault(name, (False, None))
    channels.pop(CLOCK, None)
    visible = visibility.get(
        CLOCK, parse_flag, top.get("time_visible_by_default", parse_flag, False)
    )
    return PMBenchWeek(top.get("scenario_name", parse_text, "pmbench"), visible, channels, days)


def _other_keys(entry: Section, known: tuple[str, ...]) -> list[str]:
    """An entry's unknown keys. One that is nearly a key that the entry lacks is refused."""
    others = [key[:100] for key in entry.others(*known)]
    for key in others:
        lacking = set(known).difference(map(str.lower, entry))
        if get_close_matches(key.lower(), lacking, n=1, cutoff=_MISSPELT):
            raise entry.error(unknown("key", key, known), key)
    return others


def _warn_of_other_keys(top: Section, days: list[Section]) -> None:
    """Other tools add keys of their own to this format, so a week is not refused for them."""
    steps = [step for day in days for step in day.sections("steps")]
    levels = [
        ("the week", [top], _WEEK_KEYS),
        ("days", days, _DAY_KEYS),
        ("tasks", [task for day in days for task in day.sections("tasks")], _TASK_KEYS),
        ("steps", steps, _STEP_KEYS),
        ("updates", [one for step in steps for one in step.sections("updates")], _UPDATE_KEYS),
    ]
    found = []
    for level, entries, known in levels:
        keys = list(dict.fromkeys(key for entry in entries for key in _other_keys(entry, known)))
        if keys:
            found.append(f"{listing(keys)} (in {level})")
    if found:
        warn(
            f"{top.where}: these keys are unknown, and are ignored: {'; '.join(found)}. "
            "Check that none is misspelt, and that the week makes sense without them."
        )


def _day(entry: Section, index: int, names: list[str]) -> Day:
    steps: dict[str, Step] = {}
    for section in entry.sections("steps"):
        step = _step(section, index, names)
        if step.id in steps:
            raise section.error(f"the step id {step.id!r} is used twice in a day. Rename one.")
        if steps and step.time <= next(reversed(steps.values())).time:
            raise section.error(
                "is not later than the step before. Give each its own time.", "time"
            )
        steps[step.id] = step
    if not steps:
        raise entry.error("has no steps. Add one, or remove the day.")
    tasks: dict[str, Task] = {}
    sections = entry.sections("tasks")
    for section in sections:
        if (task := _task(section, list(steps))).id in tasks:
            raise section.error(f"the task id {task.id!r} is used twice in a day. Rename one.")
        tasks[task.id] = task
    for section, task in zip(sections, tasks.values(), strict=True):
        if task.depends_on and task.depends_on not in tasks:
            raise section.error(unknown("task", task.depends_on, tasks), "depends_on")
    lures = {}
    for lure in entry.sections("lures", short="id"):
        name = lure.get("id", parse_name)
        lures[name] = lure.get("action_text", parse_text, _words(name))
    instructions = tuple(entry.values("start_instructions", parse_text))
    return Day(names[index], instructions, tasks, lures, tuple(steps.values()))


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize() + "."


def _task(entry: Section, steps: list[str]) -> Task:
    name, kind = entry.get("id", parse_name), entry.get("type", _TYPE)
    label = entry.get("label", parse_text, _words(name))
    encodings = {"start": 0} | {f"step:{step}": index for index, step in enumerate(steps)}
    channel = entry.get("cue_channel", parse_name, "narrative")
    if channel == CLOCK:
        raise entry.error("the clock carries no cues. Use a task of type time.", "cue_channel")
    required = "cue_id" if kind == "event" else "target_time"
    entry.get(required, str)  # refuses a task that lacks it
    return Task(
        id=name,
        type=kind,
        label=label,
        action_text=entry.get("action_text", parse_text, label),
        cue_id=entry.get("cue_id", parse_name, None),
        channel=None if channel == "narrative" else channel,
        target_time=entry.get("target_time", _time, None),
        window_before=entry.get("window_before", _minutes, 0),
        window_after=entry.get("window_after", _minutes, 0),
        depends_on=entry.get("depends_on", parse_name, None),
        regular=entry.get("regular", parse_flag, False),
        cross_day=entry.get("cross_day", parse_flag, False),
        active_from=encodings[entry.get("encoding", one_of("encoding", encodings), "start")],
    )


def _event(channel: str, entry: Section) -> Event:
    name = entry.get("id", parse_name, "update")
    return Event(parse_name(channel), name, entry.get("text", parse_text, name))


def _step(entry: Section, day: int, names: list[str]) -> Step:
    posted = entry.section("state_events")
    items = [
        (name, item)
        for name in posted
        if name.lower() != CLOCK
        for item in posted.sections(name, short="id")
    ]
    unseen = {_event(name, item).id for name, item in items if item.raw(ALSO_A_CUE)}
    return Step(
        id=entry.get("id", parse_name),
        time=entry.get("time", _time),
        text=entry.get("text", parse_text, ""),
        cues=tuple(cue for cue in entry.values("cues", parse_name) if cue not in unseen),
        events=tuple(_event(name, item) for name, item in items),
        updates=tuple(_update(update, day, names) for update in entry.sections("updates")),
    )


def _update(entry: Section, day: int, names: list[str]) -> Update:
    target = entry.get("target_day", one_of("day", names), names[day]).lower()
    # Past a week, names may repeat: the next day of that name is meant.
    order = [*range(day, len(names)), *reversed(range(day))]
    return Update(
        action=entry.get("action", one_of("action", ("cancel", "reschedule", "override"))),
        task_id=entry.get("task_id", parse_name),
        day=next(index for index in order if names[index].lower() == target),
        changes={
            key: entry.get(f"new_{key}", parse)
            for key, parse in _CHANGEABLE.items()
            if f"new_{key}" in entry
        },
    )


def _check_updates(days: tuple[Day, ...], entries: list[Section]) -> None:
    given: dict[tuple[int, str], set[str]] = {}
    for index, (day, entry) in enumerate(zip(days, entries, strict=True)):
        for step in day.steps:
            for update in step.updates:
                where, tasks = f"step {step.id!r}", days[update.day].tasks
                if update.day < index:
                    raise entry.error("updates a day that is over. Correct target_day.", where)
                if update.task_id not in tasks:
                    raise entry.error(unknown("task", update.task_id, tasks), where)
                keys = given.setdefault((update.day, update.task_id), set())
                keys |= update.changes.keys()
                needed = "cue_id" if update.changes.get("type") == "event" else "target_time"
                had = needed in keys or getattr(tasks[update.task_id], needed) is not None
                if "type" in update.changes and not had:
                    raise entry.error(f"a new_type needs a new_{needed}. Add it.", where)
