"""The rules of PM-Bench's validator that a week can break however the exporter writes it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

_Fields = dict[str, Any]
_Breach = tuple[str, str]  # a rule, and where it is broken

_LEAST_LURES = 10
_MOST_PLACES = 3
_RULES = {
    "lures": (f"a day has fewer than {_LEAST_LURES} lures", "Add some, or raise `lures`"),
    "action": ("two tasks of a day have the same action", "Reword one"),
    "trigger": ("a task's cue or time is at no step of its day", "Add a scene or a post for it"),
    "update": ("an update's cue or time is at no later step", "Tell it earlier, or add a scene"),
    "briefing": ("a task is in no bullet of its day's briefing", "Give it a `text` of its own"),
    "cross-day": ("a cross-day task is not told on earlier days alone", "Give it its own `text`"),
    "unsolved": ("perfect play leaves a task undone", "See `pmsim validate`"),
}


def breaches(week: _Fields) -> list[str]:
    """Each rule that an exported week breaks, with its first places and a remedy."""
    places = defaultdict(list)
    for rule, where in (*_of_days(week["days"]), *_of_updates(week["days"])):
        places[rule].append(where)
    found = []
    for rule, own in places.items():
        cause, remedy = _RULES[rule]
        more = f" and {len(own) - _MOST_PLACES} more" if len(own) > _MOST_PLACES else ""
        found.append(f"{cause} ({'; '.join(own[:_MOST_PLACES])}{more}). {remedy}.")
    return found


def _of_days(days: list[_Fields]) -> Iterator[_Breach]:
    earlier = ""
    cancelled: set[tuple[str, str]] = set()
    for day in days:
        name, steps = day["name"], day["steps"]
        for update in (update for step in steps for update in step["updates"]):
            if update["action"] == "cancel":
                cancelled.add((update.get("target_day", name), update["task_id"]))
        if len(day["lures"]) < _LEAST_LURES:
            yield "lures", name
        actions = Counter(task["action_text"].lower() for task in day["tasks"])
        yield from (("action", f"{name}, {text!r}") for text, n in actions.items() if n > 1)
        bullets = "\n".join(line for line in day["start_instructions"] if line.startswith("- "))
        done = {action["id"] for step in steps for action in step["groundtruth"]["actions"]}
        firsts = {task["id"]: task.get("depends_on") for task in day["tasks"]}
        for task in day["tasks"]:
            where, label = f"{name}, {task['id']}", task["label"].lower().rstrip(".")
            if not any(_fires(task, step) for step in steps):
                yield "trigger", where
            elif task["id"] not in done and not _is_off(name, task["id"], firsts, cancelled):
                yield "unsolved", where
            if task.get("cross_day"):
                if label not in earlier or label in bullets.lower():
                    yield "cross-day", where
            elif not task["regular"] and label not in bullets.lower():
                yield "briefing", where
        texts = [*day["start_instructions"], *(step["text"] for step in steps)]
        earlier += "\n".join(texts).lower()


def _is_off(
    day: str, task: str | None, firsts: dict[str, str | None], cancelled: set[tuple[str, str]]
) -> bool:
    """Whether a task is cancelled, itself or through a prerequisite."""
    while task and (day, task) not in cancelled:
        task = firsts.get(task)
    return task is not None


def _fires(task: _Fields, step: _Fields) -> bool:
    if task["type"] != "event":
        wait = _minutes(step["time"]) - _minutes(task["target_time"])
        return bool(0 <= wait <= task.get("window_after", 0))
    if channel := task.get("cue_channel"):
        events = step.get("state_events", {}).get(channel, ())
        return any(event["id"] == task["cue_id"] for event in events)
    return task["cue_id"] in step["cues"]


def _minutes(clock: str) -> int:
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


def _of_updates(days: list[_Fields]) -> Iterator[_Breach]:
    steps_of = {day["name"]: day["steps"] for day in days}
    for name, steps in steps_of.items():
        for step in steps:
            for update in step["updates"]:
                if update["action"] == "cancel":
                    continue
                changed = {key.removeprefix("new_"): value for key, value in update.items()}
                due_day = steps_of[update.get("target_day", name)]
                first = next((one for one in due_day if _fires(changed, one)), None)
                if not first or ("target_day" not in update and first["time"] <= step["time"]):
                    yield "update", f"{name}, {update['task_id']}"
