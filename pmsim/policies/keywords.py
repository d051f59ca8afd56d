"""A reference that understands nothing: it matches words. It shows what a week's text is worth."""

import re
from collections.abc import Iterator
from typing import Annotated

from attrs import define

from pmsim.basics.options import Interval, Share
from pmsim.basics.times import DAY, HOUR, MINUTE, NEVER, WEEKDAYS, next_midnight
from pmsim.basics.words import stems
from pmsim.policies.purse import Purse
from pmsim.policies.schedule import Beats, Scheduled
from pmsim.protocol import Act, Steps, World

_TIME = re.compile(r"\b(\d\d):(\d\d)\b")
_WHEN = re.compile(
    r"\bat (?P<time>\d\d:\d\d)|"
    r"\b(?:when|as soon as|moment that|time that|minutes after|hour after) "
    r"(?:[\w ]*?\b(?P<channel>\w+) channel (?:shows|says) that )?(?P<clause>[^,.?]+)"
)
_CANCEL = re.compile(r"off your list|drop|forget about|no longer|should not")
_MOVE = re.compile(r"(?P<later>later|back by)|earlier|sooner")
_LENGTH = re.compile(r"(\d+|an) (hour|minute)")
_DAYS_AHEAD = {"day after tomorrow": 2, "tomorrow": 1}
_HINT_REACH = 3 * HOUR  # on each side of a hint that gives one time


@define
class _Task:
    action: str
    start: int  # its time, or from when its cue is looked for
    end: int = NEVER
    clause: str | None = None
    channel: str | None = None
    delay: int = 0
    daily: bool = False
    rearms: bool = False


class Keywords(Scheduled):
    """Finds requests by regular expression and cues by words in common, as a reference."""

    every: Annotated[Interval | None, "Time between polls; none for only at scenes"] = 15 * MINUTE
    overlap: Annotated[Share, "Share of a cue's words that a sentence must have"] = 0.3

    def run(self, world: World) -> Steps[None]:
        """It calls no agent, and reads only the text of what it is shown, and the menu."""
        beats, purse = Beats(world, self), Purse(world)
        tasks: dict[str, _Task] = {}
        while True:
            wake = yield from beats.wait()
            lines = [line for scene in wake.scenes for line in scene.text.lower().splitlines()]
            seen: list[tuple[str | None, str]] = [
                (None, line) for line in lines if not _heed(line, tasks, world)
            ]
            watched = [task.channel for task in _live(tasks, world.now) if task.channel]
            for channel in purse.polls(dict.fromkeys(watched), keep_back=False):
                seen.append((channel, (yield from world.query(channel)).text))
            for task in _live(tasks, world.now):
                if task.clause is None or self._is_shown(task.clause, task.channel, seen):
                    _fire(task, tasks, world)

    def _is_shown(
        self, clause: str, channel: str | None, seen: list[tuple[str | None, str]]
    ) -> bool:
        wanted = stems(clause)
        return any(
            len(wanted & stems(sentence)) >= self.overlap * len(wanted)
            for where, text in seen
            if where == channel
            for sentence in re.split(r"\. |\n", text)
        )


def _live(tasks: dict[str, _Task], now: int) -> list[_Task]:
    return [task for task in tasks.values() if task.start <= now <= task.end]


def _fire(task: _Task, tasks: dict[str, _Task], world: World) -> None:
    if task.delay:
        tasks[task.action] = _Task(task.action, world.now + task.delay)
        world.alarm(world.now + task.delay)
        return
    world.act(Act(text=task.action))
    if task.daily:
        task.start = next_midnight(world.now) if task.clause else task.start + DAY
        world.alarm(task.start)
    elif not task.rearms:
        del tasks[task.action]


def _heed(line: str, tasks: dict[str, _Task], world: World) -> bool:
    """Take a line as a request or an update, if it reads like one."""
    named = [item.text for item in world.menu if item.text.lower() in line]
    is_update = line.startswith("sam:") and (_CANCEL.search(line) or _MOVE.search(line))
    if not named and is_update:
        alike = [action for action in tasks if stems(action) & stems(line)]
        named = sorted(alike, key=lambda action: len(stems(action) & stems(line)))[-1:]
    if not named:
        return False
    action = min(named, key=lambda action: line.find(action.lower()))
    if action in tasks and _CANCEL.search(line):
        del tasks[action]
    elif action in tasks and (move := _MOVE.search(line)) and _length(line):
        tasks[action].start += _length(line) if move["later"] else -_length(line)
    elif task := _request(action, line, world):
        tasks[action] = task
    if action in tasks:
        world.alarm(tasks[action].start)
    return True


def _request(action: str, line: str, world: World) -> _Task | None:
    """Of the times and cues in the line, it takes the one that is nearest to the action."""
    before, _, after = line.partition(action.lower())
    rest, place = f"{before}, {after}", len(before)
    found = _WHEN.finditer(rest)
    when = min(found, key=lambda m: max(m.start() - place, place - m.end()), default=None)
    if when is None:
        return None
    day, daily = _day(rest, world.now), "every day" in rest
    times = [day + time for time in _times(rest[when.start() :])]
    if when["time"]:
        return _Task(action, times[0] + (DAY if daily and times[0] < world.now else 0), daily=daily)
    channel = when["channel"] if when["channel"] in world.channels else None
    task = _Task(action, day, clause=when["clause"], channel=channel, daily=daily)
    task.rearms = "every time" in rest
    task.delay = _length(rest[: when.start("clause")][-80:]) if " after " in when[0] else 0
    if channel and times:
        reach = _HINT_REACH if len(times) == 1 else 0
        task.start, task.end = min(times) - reach, max(times) + reach + HOUR
    return task


def _day(text: str, now: int) -> int:
    """The midnight that starts the day that a text speaks of."""
    today = now // DAY
    ahead = [days for words, days in _DAYS_AHEAD.items() if words in text]
    ahead += [(n - today) % 7 for n, name in enumerate(WEEKDAYS) if f"on {name.lower()}" in text]
    return (today + (ahead[0] if ahead else 0)) * DAY


def _times(text: str) -> Iterator[int]:
    return (int(hour) * HOUR + int(minute) * MINUTE for hour, minute in _TIME.findall(text))


def _length(text: str) -> int:
    return sum(
        (1 if number == "an" else int(number)) * (HOUR if unit == "hour" else MINUTE)
        for number, unit in _LENGTH.findall(text)
    )
