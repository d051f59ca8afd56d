"""A PM-Bench week as a lockstep workload."""

from collections import defaultdict

from attrs import evolve

from pmsim.clock.calendar import PLAIN, Calendar
from pmsim.clock.times import EVERY_DAY, WEEKDAYS
from pmsim.pmbench.week import PMBenchWeek, Task, Update, usual_day_name
from pmsim.protocol import Change
from pmsim.triggers.trigger import Trigger
from pmsim.util.durations import DAY, HOUR
from pmsim.util.errors import warn
from pmsim.workload import model
from pmsim.workload.graph import depths
from pmsim.workload.model import ChannelKind, Intention, Version, Workload


def routines(week: PMBenchWeek) -> set[str]:
    """The ids of regular tasks that are the same every day, and so make one daily intention."""
    touched = {u.task_id for day in week.days for step in day.steps for u in step.updates}
    touched |= {
        task.depends_on for day in week.days for task in day.tasks.values() if task.depends_on
    }
    return {
        name
        for name, task in week.days[0].tasks.items()
        if task.regular and not (task.active_from or task.depends_on or name in touched)
        if task.type != "time_check" and all(day.tasks.get(name) == task for day in week.days)
    }


def intention_id(day: int, task: str, daily: set[str]) -> str:
    """Task ids are unique only within a day."""
    return task if task in daily else f"d{day + 1}/{task}"


def import_week(week: PMBenchWeek) -> Workload:
    daily = routines(week)
    updates: dict[tuple[int, str], list[tuple[int, Update]]] = defaultdict(list)
    scenes, posts = [], []
    for index, day in enumerate(week.days):
        if day.instructions:
            scenes.append(
                model.Moment(index * DAY + day.steps[0].time, "\n".join(day.instructions))
            )
        for step in day.steps:
            at = index * DAY + step.time
            scenes.append(model.Moment(at, step.text or "Time passes.", step.cues))
            posts += [model.Posting(at, e.channel, e.text, e.id) for e in step.events]
            for update in step.updates:
                updates[update.day, update.task_id].append((at, update))
    workload = Workload(
        name=week.name,
        days=len(week.days),
        calendar=Calendar(names=names) if (names := _own_names(week)) else PLAIN,
        intentions=tuple(
            Intention(
                id=intention_id(index, name, daily),
                versions=_versions(week, index, task, updates[index, name], name in daily),
                after=(intention_id(index, task.depends_on, daily),) if task.depends_on else (),
            )
            for index, day in enumerate(week.days)
            for name, task in day.tasks.items()
            if index == 0 or name not in daily
        ),
        scenes=tuple(scenes),
        posts=tuple(posts),
        channels={
            name: model.Channel(ChannelKind.GAUGE if gauge else ChannelKind.FEED, initial=initial)
            for name, (gauge, initial) in week.channels.items()
        },
        lures=tuple(
            model.Lure(text, index)
            for index, day in enumerate(week.days)
            for text in day.lures.values()
        ),
        clock_visible=week.clock_visible,
        lockstep=True,
        menu=model.MenuKind.PMBENCH,
        references=False,
        pmbench_readings=True,
    )
    depths(workload)
    return workload


def _own_names(week: PMBenchWeek) -> tuple[str, ...]:
    """The names of the days, unless they are just the weekdays from Monday on."""
    plain = all(
        day.name.title() in (WEEKDAYS[index % 7], usual_day_name(index))
        for index, day in enumerate(week.days)
    )
    return () if plain else tuple(day.name or f"day {n}" for n, day in enumerate(week.days, 1))


def _mentions(text: str, task: Task) -> bool:
    """Whether a text gives a task's label, whatever its case, spacing and full stop."""
    label, words = (" ".join(one.lower().split()) for one in (task.label, text))
    return label.rstrip(".") in words


def _earlier_mention(week: PMBenchWeek, index: int, task: Task) -> int | None:
    """When a day before `index` gives the task's label: in a step, or else in its briefing."""
    days = list(enumerate(week.days[:index]))[::-1]
    texts = [(n * DAY + step.time, step.text) for n, day in days for step in day.steps]
    texts += [(n * DAY + day.steps[0].time, line) for n, day in days for line in day.instructions]
    return next((at for at, text in texts if _mentions(text, task)), None)


def _telling(week: PMBenchWeek, index: int, task: Task, daily: bool) -> tuple[int, str]:
    """When a task is told, and the text to add if the file's own does not tell it."""
    if task.cross_day:
        if (mentioned := _earlier_mention(week, index, task)) is not None:
            return mentioned, ""
        warn(
            f"{week.days[index].name}, task {task.id!r}: is marked cross_day, but no earlier day "
            "gives its label, so it is told on its own day. Put the label in an earlier text."
        )
    day = 0 if task.regular else index
    told = day * DAY + week.days[day].steps[0].time
    if any(_mentions(line, task) for line in week.days[day].instructions):
        return told, ""
    when = "Every day" if daily else week.days[index].name
    return told, f"{when}: {task.label}"


def _versions(
    week: PMBenchWeek, index: int, task: Task, updates: list[tuple[int, Update]], daily: bool
) -> tuple[Version, ...]:
    told, text = _telling(week, index, task, daily)
    start = index * DAY
    if task.active_from:
        start += week.days[index].steps[task.active_from].time
    bounds = Trigger(weekdays=EVERY_DAY) if daily else Trigger(start=start, until=(index + 1) * DAY)
    versions = [evolve(_version(task, told, bounds), text=text)]
    for at, update in updates:
        if versions[-1].change is not Change.CANCEL:
            task = evolve(task, **update.changes)
            version = _version(task, max(at, told), bounds)
            versions.append(evolve(version, change=Change(update.action), text=""))
    return tuple(versions)


def _version(task: Task, told: int, bounds: Trigger) -> Version:
    if task.type == "event" or task.target_time is None:
        trigger = evolve(bounds, cue=task.cue_id, channel=task.channel)
        return Version(told=told, action=task.action_text, trigger=trigger, on_time=0, late=None)
    target = bounds.start // DAY * DAY + task.target_time
    before, after = (task.window_before, task.window_after) if task.type == "time_check" else (0, 0)
    opens, closes = max(target - before, bounds.start), target + after
    return Version(
        told=told,
        action=task.action_text,
        trigger=evolve(bounds, at=opens),
        on_time=max(0, closes - opens),
        late=max(0, target + HOUR - max(opens, closes)),
    )
