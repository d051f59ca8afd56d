"""Workloads, written as files that read back the same."""

from collections import Counter
from datetime import date
from itertools import pairwise
from typing import Any

import yaml
from attrs import evolve

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import EVERY_DAY, NEVER, WEEKDAYS, format_hours, format_time_of_day
from pmsim.protocol import Change
from pmsim.triggers.trigger import Trigger, kinds_of, untracked
from pmsim.util.durations import format_duration
from pmsim.workload.condition_keys import BUDGET, NONE, TOKEN_BUDGET, write_conditions
from pmsim.workload.kind_keys import write_kinds
from pmsim.workload.model import LATE, ON_TIME, Adjustment, Channel, Intention, Version, Workload
from pmsim.workload.reader import FORMAT, NEXT_SCENE

_Fields = dict[str, Any]
_QUICK_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # but it escapes emoji
_NEVER_WRAP = 1_000_000_000  # a line width that no entry reaches


def write_workload(workload: Workload) -> str:
    """The workload as YAML, one entry a line."""
    windows = Counter((i.versions[0].on_time, i.versions[0].late) for i in workload.intentions)
    on_time, late = max(windows, key=lambda window: windows[window], default=(ON_TIME, LATE))
    calendar = workload.calendar.unnamed()
    base = Version(told=0, action="", trigger=Trigger(), on_time=on_time, late=late)
    top: _Fields = {
        "format": FORMAT,
        "name": workload.name,
        "start": calendar.start,
        "timezone": calendar.timezone,
        "days": workload.days,
        "on_time": format_duration(on_time),
        "late": _late(late),
        "clock": "visible" if workload.clock_visible else "hidden",
        "lockstep": workload.lockstep,
        "menu": workload.menu.value,
        "references": workload.references,
        "readings": "pmbench" if workload.pmbench_readings else "dated",
    }
    if workload.query_budget is not None:
        top["query_budget"] = BUDGET.show(workload.query_budget)
    if workload.token_budget is not None:
        top["token_budget"] = TOKEN_BUDGET.show(workload.token_budget)
    if workload.tolerant:
        top["match"] = "tolerant"
    if workload.calendar.names:
        top["day_names"] = list(workload.calendar.names)
    if prices := workload.interruptions:
        night = format_hours(prices.night)
        top["interruptions"] = {
            "cost": prices.cost,
            "night_cost": prices.night_cost,
            "night": night,
        }
    if workload.host.busy or workload.host.down:
        top["host"] = {
            "busy": _spans(workload.host.busy, calendar),
            "down": _spans(workload.host.down, calendar),
        }
    lines = [f"{key}: {flow(value)}" for key, value in top.items() if value is not None]
    if workload.channels:
        lines.append("channels:")
        for name, channel in workload.channels.items():
            lines.append(f"  {flow(name)}: {flow(_channel(channel))}")
    for key, entries in _lists(workload, base).items():
        if entries:
            lines.append(f"{key}:")
            lines += [f"  - {flow(entry)}" for entry in entries]
    return "\n".join(lines) + "\n"


def flow(value: object) -> str:
    """A value on one line. It is dumped inside a list, since a bare scalar gets an end marker."""
    if isinstance(value, dict):
        value = {key: item for key, item in value.items() if item is not None}
    dumper = _QUICK_DUMPER if repr(value).isascii() else yaml.SafeDumper
    text = yaml.dump(
        [value],
        Dumper=dumper,
        default_flow_style=True,
        allow_unicode=True,
        sort_keys=False,
        width=_NEVER_WRAP,
    )
    return text.strip().removeprefix("[").removesuffix("]")


def _spans(spans: tuple[tuple[int, int], ...], calendar: Calendar) -> list[list[str]]:
    return [[calendar.format(start), calendar.format(end)] for start, end in spans]


def _late(late: int | None) -> str:
    return NEXT_SCENE if late is None else format_duration(late)


def _channel(channel: Channel) -> _Fields:
    return {
        "kind": channel.kind.value,
        "cost": channel.cost if channel.cost != 1 else None,
        "latency": format_duration(channel.latency) if channel.latency else None,
        "initial": channel.initial,
        "push": channel.push or None,
    }


def _lists(workload: Workload, base: Version) -> dict[str, list[Any]]:
    calendar = workload.calendar.unnamed()
    updates = [
        (version.told, {version.change.value: intention.id, **_version(version, before)})
        for intention in workload.intentions
        for before, version in pairwise(intention.versions)
    ]
    updates += [
        (one.told, {one.change.value: intention.id, **_adjustment(one, calendar)})
        for intention in workload.intentions
        for one in intention.adjustments
    ]
    return {
        "intentions": [_intention(intention, base) for intention in workload.intentions],
        "updates": [entry for _, entry in sorted(updates, key=lambda update: update[0])],
        "scenes": [
            {
                "at": calendar.format(scene.at),
                "text": scene.text,
                "cues": list(scene.cues) or None,
                "gives": dict(scene.gives) or None,
            }
            for scene in workload.scenes
        ],
        "posts": [
            {
                "at": calendar.format(p.at),
                "channel": p.channel,
                "cue": p.cue,
                "sender": p.sender or None,
                "subject": p.subject or None,
                "text": p.text,
                "value": p.value,
                "gives": dict(p.gives) or None,
            }
            for p in workload.posts
        ],
        "lures": [
            lure.action if lure.day is None else {"action": lure.action, "day": lure.day + 1}
            for lure in workload.lures
        ],
    }


def _intention(intention: Intention, base: Version) -> _Fields:
    return {
        "id": intention.id,
        **_version(intention.versions[0], base),
        **recurrence_keys(untracked(intention.versions[0].trigger)),
        "after": list(intention.after) or None,
        "value": intention.value,
        "existing": intention.existing or None,
    }


def recurrence_keys(trigger: Trigger) -> _Fields:
    daily = trigger.weekdays == EVERY_DAY
    weekdays = [WEEKDAYS[day][:3] for day in trigger.weekdays]
    return {
        "daily": daily or None,
        "weekdays": weekdays if weekdays and not daily else None,
        "every": format_duration(trigger.every) if trigger.every else None,
        "rearm": trigger.rearm or None,
        "cron": trigger.cron,
        "rrule": trigger.rrule,
        "timezone": trigger.timezone,
        "except": [_day(day, trigger.calendar) for day in trigger.days_off] or None,
    }


def _version(version: Version, before: Version) -> _Fields:
    kinds = write_kinds(kinds_of(version.trigger), kinds_of(before.trigger))
    version, before = (evolve(one, trigger=untracked(one.trigger)) for one in (version, before))
    trigger, calendar = version.trigger, version.trigger.calendar.unnamed()
    told = calendar.format(version.told)
    if version.change is Change.CANCEL:
        return {"told": told, "text": version.text}
    until = calendar.format(trigger.until) if trigger.until < NEVER else NONE
    return {
        "action": version.action if version.action != before.action else None,
        "told": told,
        "at": format_at(trigger),
        "cue": None if trigger.is_threshold else trigger.cue,
        "channel": trigger.channel,
        **kinds,
        **write_conditions(version, before),
        "from": calendar.format(trigger.start) if trigger.start != before.trigger.start else None,
        "until": until if trigger.until != before.trigger.until else None,
        "on_time": format_duration(version.on_time) if version.on_time != before.on_time else None,
        "late": _late(version.late) if version.late != before.late else None,
        "text": version.text,
    }


def format_at(trigger: Trigger) -> str | None:
    if trigger.at is None or trigger.cron:
        return None
    if trigger.weekdays:
        return format_time_of_day(trigger.at)
    if trigger.timezone:
        there = trigger.calendar.moment(trigger.at, trigger.timezone)
        return f"{there:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return trigger.calendar.unnamed().format(trigger.at)


def _day(day: int, calendar: Calendar) -> date | str:
    return calendar.date_of(day) if calendar.start else f"d{day + 1}"


def _adjustment(adjustment: Adjustment, calendar: Calendar) -> _Fields:
    length = format_duration(adjustment.length) if adjustment.length else None
    return {"told": calendar.format(adjustment.told), "for": length, "text": adjustment.text}
