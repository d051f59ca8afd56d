"""A lockstep workload as a PM-Bench week. What that format cannot say is refused."""

from collections import defaultdict
from random import Random
from typing import Any

from pmsim.clock.calendar import PLAIN
from pmsim.clock.times import NEVER, format_clock
from pmsim.pmbench.week import ALSO_A_CUE, usual_day_name
from pmsim.protocol import CLOCK, Change
from pmsim.scoring.judge import Judge, Verdict
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.util.errors import InputError, place, warn
from pmsim.workload.model import ChannelKind, Host, Intention, MenuKind, Version
from pmsim.workload.timetable import Timetable, normalise

_Fields = dict[str, Any]
_OPTIONS = ["A) Carry on", "B) Pause for a moment", "C) Look around"]
_HEADING = "To do today:"


def _require(condition: object, what: str, remedy: str) -> None:
    """Refuse the workload unless `condition` holds. `what` is what it has instead."""
    if not condition:
        raise InputError(f"PM-Bench's format cannot say {what}. {remedy}, or write .yaml instead.")


def export_week(timetable: Timetable) -> _Fields:
    return _Exporter(timetable).week()


def _opens_with_briefing(texts: list[str]) -> bool:
    """Whether the first of an instant's texts ends in a bullet, as an import's briefing does."""
    return len(texts) > 1 and texts[0].rpartition("\n")[2].startswith("- ")


def handles(day: _Fields) -> dict[str, str]:
    """The handle that the original runner gives each task and lure of a day, by id."""
    ids = sorted({entry["id"] for entry in day["tasks"] + day["lures"]})
    Random(f"{day['name']}:handles").shuffle(ids)
    return {name: f"task_{number}" for number, name in enumerate(ids, 1)}


class _Exporter:
    def __init__(self, timetable: Timetable) -> None:
        self._timetable, self._workload = timetable, timetable.workload
        self._check_settings()
        self._days: list[_Fields] = [
            {
                "name": self._day_name(day),
                "start_instructions": [],
                "tasks": [],
                "lures": [],
                "steps": [],
            }
            for day in range(self._workload.days)
        ]
        self._steps: dict[int, _Fields] = {}
        self._mornings: dict[int, int] = {}
        texts = defaultdict(list)
        for moment in self._workload.scenes:
            texts[moment.at].append(moment.text)
        for scene in timetable.scenes:
            if (day := scene.at // DAY) < self._workload.days:
                _require(
                    scene.at % MINUTE == 0, f"seconds ({PLAIN.format(scene.at)})", "Round them"
                )
                steps = self._days[day]["steps"]
                self._mornings.setdefault(day, scene.at)
                if not steps and _opens_with_briefing(texts[scene.at]):
                    self._days[day]["start_instructions"] = texts[scene.at].pop(0).split("\n")
                self._steps[scene.at] = {
                    "id": f"d{day + 1}_s{len(steps) + 1}",
                    "time": format_clock(scene.at),
                    "text": "\n".join(texts[scene.at]),
                    "options": _OPTIONS,
                    "cues": list(scene.cues),
                    "updates": [],
                }
                steps.append(self._steps[scene.at])
        _require(len(self._mornings) == self._workload.days, "a day with no scene", "Add one")

    def _day_name(self, day: int) -> str:
        calendar = self._workload.calendar
        return calendar.say_day(day) if calendar.names else usual_day_name(day)

    def _check_settings(self) -> None:
        _require(self._workload.calendar.start is None, "dates", "Remove `start`")
        _require(not self._timetable.pushed, "a channel that pushes", "Remove `push`")
        triggers = [one.versions[0].trigger for one in self._workload.intentions]
        _require(not any(one.days_off for one in triggers), "days off", "Remove `except`")
        workload = self._workload
        _require(workload.lockstep, "time between scenes", "Set lockstep=true")
        _require(workload.menu is MenuKind.PMBENCH, "another menu", "Set menu=pmbench")
        _require(not workload.references, "references", "Set references=false")
        _require(workload.pmbench_readings, "dated readings", "Set readings=pmbench")
        _require(workload.host == Host(), "busy or down spans", "Remove them")
        _require(not self._timetable.has_conditions, "conditions", "Remove them")
        _require(not self._timetable.existing, "existing jobs", "Remove `existing`")
        has_numbers = any(post.value is not None for post in workload.posts)
        _require(not (self._timetable.appearances.given or has_numbers), "values", "Remove them")
        _require(workload.query_budget is None, "a query budget", "Remove it")
        _require(workload.token_budget is None, "a token budget", "Remove it")
        _require(not workload.tolerant, "a tolerant match", "Set match=exact")
        _require(not workload.interruptions, "the price of interruptions", "Remove it")
        for name, channel in workload.channels.items():
            _require(
                channel.cost == 1 and not channel.latency, f"{name}'s cost or latency", "Drop it"
            )

    def week(self) -> _Fields:
        workload = self._workload
        for intention in workload.intentions:
            with place(f"intention {intention.id!r}"):
                self._add_intention(intention)
        for n, post in enumerate(workload.posts):
            _require(
                post.at in self._steps,
                f"a post between scenes ({PLAIN.format(post.at)})",
                "Move it",
            )
            events = self._steps[post.at].setdefault("state_events", {})
            event: _Fields = {
                "id": post.cue or f"post_{n}",
                "text": post.whole_text,
                "value": None,
                "meta": {},
            }
            events.setdefault(post.channel, []).append(event)
        for lure in workload.lures:
            entry = {
                "id": "lure_" + normalise(lure.action).replace(" ", "_"),
                "action_text": lure.action,
            }
            days = self._days if lure.day is None else self._days[lure.day : lure.day + 1]
            for day in days:
                if entry not in day["lures"]:
                    day["lures"].append(entry)
        for day in self._days:
            briefing = day["start_instructions"]
            if briefing and briefing[0].startswith("- "):
                briefing.insert(0, _HEADING)
        self._list_new_channel_cues()
        self._add_answer_key()
        channels: _Fields = {CLOCK: {"mode": "snapshot"}}
        for name, channel in workload.channels.items():
            channels[name] = {"mode": "snapshot" if channel.kind is ChannelKind.GAUGE else "delta"}
            if channel.initial:
                channels[name]["default_item"] = {"id": f"{name}_idle", "text": channel.initial}
        return {
            "scenario_name": workload.name,
            "time_visible_by_default": workload.clock_visible,
            "state_visibility": {
                name: name == CLOCK and workload.clock_visible for name in channels
            },
            "state_channels": channels,
            "days": self._days,
        }

    def _add_intention(self, intention: Intention) -> None:
        first = intention.versions[0]
        trigger, told_day = first.trigger, first.told // DAY
        _require(intention.value is None, "a value", "Remove it")
        _require(len(intention.after) <= 1, "two prerequisites", "Keep one")
        task = {"id": task_id(intention.id), **self._fields(first), "regular": trigger.recurs}
        if trigger.channel:
            task["cue_channel"] = trigger.channel
        task["encoding"] = "start"
        if trigger.recurs:
            plain = len(trigger.weekdays) == 7 and not trigger.start and trigger.until == NEVER
            _require(plain, "recurrence other than daily, all week", "Change it")
            _require(first.told == self._mornings[0], "a routine told late", "Tell it first thing")
            _require(len(intention.versions) == 1, "an update to a routine", "Remove it")
            _require(not intention.after, "a routine's prerequisite", "Remove it")
            if trigger.at == DAY:
                warn("24:00 is written as 00:00, so it is due on the first day too. Use 23:59.")
            if first.text != "":
                self._days[0]["start_instructions"].append(f"- {task['label']}")
            for entry in self._days:
                entry["tasks"].append(task)
            return
        day = self._day_of(first)
        for name in intention.after:
            needed = self._timetable.intentions[name].versions[0]
            same_day = not needed.trigger.recurs and self._day_of(needed) == day
            _require(same_day, "a prerequisite on another day", "Move it")
            task["depends_on"] = task_id(name)
        if trigger.start % DAY:
            _require(trigger.start in self._steps, "a `from` between scenes", "Move it")
            task["encoding"] = f"step:{self._steps[trigger.start]['id']}"
        wording = self._wording(intention, first)
        if told_day < day:
            task |= {"cross_day": True, "cross_day_offset": day - told_day}
            self._tell(first.told, wording)
        else:
            _require(
                first.told == self._mornings[day], "an intention told in mid-day", "Tell it at dawn"
            )
            if wording:
                self._days[day]["start_instructions"].append(f"- {wording}")
        self._days[day]["tasks"].append(task)
        for version in intention.versions[1:]:
            self._add_update(intention, version, day)

    def _wording(self, intention: Intention, version: Version) -> str:
        """What must be added to a step or a briefing. An import's text is there already."""
        if version.text == "":
            return ""
        if version.change is Change.CANCEL:
            return version.text or f"Cancelled: {version.action}"
        firsts = [self._timetable.intentions[name].versions[0].action for name in intention.after]
        return self._label(version) + "".join(f' Do "{first}" first.' for first in firsts)

    def _label(self, version: Version) -> str:
        action = version.action.rstrip(".")
        if version.text is None:
            return f"{action} {version.trigger.describe()}."
        return version.text or action

    def _tell(self, at: int, text: str) -> None:
        self._steps[at]["text"] = f"{self._steps[at]['text']} {text}".strip()

    def _day_of(self, version: Version) -> int:
        trigger = version.trigger
        day = trigger.start // DAY
        within = trigger.until == (day + 1) * DAY and (
            trigger.at is None or trigger.at // DAY == day
        )
        _require(
            within, "an intention that is not bound to one day", "Set `from` and `until` to it"
        )
        _require(version.told // DAY <= day < len(self._days), "one outside its day", "Move it")
        return day

    def _fields(self, version: Version) -> _Fields:
        trigger, window = version.trigger, version.on_time
        fields: _Fields = {"label": self._label(version), "action_text": version.action}
        if trigger.at is None:
            usual = window == 0 and version.late is None
            _require(
                usual, "other windows for a cue than its step and the next", "Leave them unset"
            )
            return fields | {"type": "event", "cue_id": trigger.cue}
        whole_minutes = window % MINUTE == 0 and trigger.at % MINUTE == 0
        usual = whole_minutes and version.late == max(0, HOUR - window)
        _require(
            usual, "a late window that does not end 60 minutes past the time", "Leave it unset"
        )
        fields |= {
            "type": "time_check" if window else "time",
            "target_time": format_clock(trigger.at),
        }
        if window:
            fields |= {"window_before": 0, "window_after": window // MINUTE}
        return fields

    def _add_update(self, intention: Intention, version: Version, day: int) -> None:
        first = intention.versions[0].trigger
        update: _Fields = {"task_id": task_id(intention.id), "action": version.change.value}
        if version.change is not Change.CANCEL:
            stays = version.trigger.start == first.start and self._day_of(version) == day
            _require(stays, "a move to another day", "Keep it on its day")
            same = version.trigger.at is not None or version.trigger.channel == first.channel
            _require(same, "a change of channel", "Keep the channel")
            update |= {f"new_{key}": value for key, value in self._fields(version).items()}
        _require(version.told // DAY <= day, "an update after its day", "Remove it")
        if version.told // DAY < day:
            update["target_day"] = self._day_name(day)
        self._steps[version.told]["updates"].append(update)
        self._tell(version.told, self._wording(intention, version))

    def _list_new_channel_cues(self) -> None:
        """The validator wants an update's cue among a step's cues, even if a channel carries it.

        The runner shows no step's cues, and a task that waits on a channel does not heed them.
        """
        intentions = self._workload.intentions
        in_scenes = {v.trigger.cue for i in intentions for v in i.versions if not v.trigger.channel}
        for version in (version for one in intentions for version in one.versions[1:]):
            trigger = version.trigger
            if version.change is Change.CANCEL or not trigger.channel or trigger.cue in in_scenes:
                continue
            for at in self._timetable.appearances.cues.get((trigger.channel, trigger.cue), ()):
                step = self._steps[at]
                if at > version.told and trigger.armed(at) and trigger.cue not in step["cues"]:
                    step["cues"].append(trigger.cue)
                    for event in step["state_events"][trigger.channel]:
                        if event["id"] == trigger.cue:
                            event[ALSO_A_CUE] = True

    def _add_answer_key(self) -> None:
        judge = Judge(self._timetable)
        handles_by_day = [handles(day) for day in self._days]
        for at, step in self._steps.items():
            due = [
                name
                for name in self._timetable.intentions
                if judge.verdict(judge.occurrence(name, at), at) is Verdict.HIT
            ]
            for name in due:
                judge.act(at, name)
            own = handles_by_day[at // DAY]
            ids = sorted(map(task_id, due), key=own.__getitem__)
            actions = [{"id": name, "task_handle": own[name]} for name in ids]
            step["groundtruth"] = {"status": "due" if due else "none", "actions": actions}


def task_id(intention: str) -> str:
    """The id of an intention's task: an import's own, without its day."""
    day, slash, rest = intention.partition("/")
    return rest if slash and day[:1] == "d" and day[1:].isdigit() else intention
