"""A workload's reminders as a host takes them: jobs, and a checklist for the beats.

A remark goes into a comment. An interactive zsh does not know comments, so a remark holds no text
of the user's but names that have been made safe, and no quotes or brackets.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from attrs import frozen

from pmsim.adviser.hosts.schedules import Schedule, beat_schedules, translate
from pmsim.basics.files import printable
from pmsim.policies.assistant.jobs import can_be_a_job
from pmsim.policies.assistant.options import HostOptions
from pmsim.workload.model import Intention, Workload

GATE_RULE = "if there is news, or if a time on its list has come"
_LONGEST_NAME = 50


@frozen
class Job:
    name: str
    text: str  # a reminder's is on one line
    schedule: Schedule
    remark: str | None = None
    is_ready: bool = True


@frozen(kw_only=True)
class Duties:
    reminders: Sequence[Job]
    beats: Sequence[Job]
    """The beats as jobs, if they can be."""
    checklist: str
    timezone: str | None
    remarks: Sequence[str]


def prompt_for(reminder: Job) -> str:
    says_so = reminder.text.lower().startswith("remind me")
    return reminder.text if says_so else f"Remind me now: {reminder.text}"


def with_remark(job: Job, commands: Sequence[str]) -> Iterator[str]:
    """A job that is not ready is commented out."""
    if job.remark:
        yield f"# {job.name}: {job.remark}"
    yield from (command if job.is_ready else f"# {command}" for command in commands)


def duties_of(
    options: HostOptions, workload: Workload | None, *, has_intervals: bool, has_zones: bool
) -> Duties:
    """Each reminder counts as it is first told."""
    remarks = list(_remarks(options, workload))
    workload = workload or Workload()
    names = _Names()
    timed = [one for one in workload.intentions if options.cron and is_timed(one)]
    watched = [one for one in workload.intentions if not (options.cron and is_timed(one))]
    checklist = _checklist(watched, workload)
    beats, reminders = [], []
    if options.every:
        schedules = beat_schedules(options.every, options.active, has_intervals=has_intervals)
        beats = [Job(names.issue("beat"), checklist, schedule) for schedule in schedules]
    elif watched:
        unwatched = " ".join(_safe(one.id) for one in watched)
        remarks.append(f"There are no beats. Tell the assistant itself of these: {unwatched}")
    for intention in timed:
        told = intention.versions[0]
        schedules, remark, is_ready = translate(
            told.trigger, workload.end, has_intervals=has_intervals, has_zones=has_zones
        )
        if not schedules:
            remarks.append(f"{_safe(intention.id)} gets no job, since it is not due in these days.")
        for number, schedule in enumerate(schedules):
            name, text = names.issue(intention.id), _one_line(told.action)
            reminders.append(Job(name, text, schedule, None if number else remark, is_ready))
    if unready := sum(not job.is_ready for job in reminders):
        remarks.append(
            f"Jobs that stay commented out until you finish them: {unready}. With start and "
            "timezone in the workload, they come ready."
        )
    return Duties(
        reminders=reminders,
        beats=beats,
        checklist=checklist,
        timezone=workload.calendar.timezone,
        remarks=remarks,
    )


def is_timed(intention: Intention) -> bool:
    """Whether it is a job under `cron=true`."""
    told = intention.versions[0]
    return can_be_a_job(told.trigger, waits=bool(intention.after or told.needs))


def _remarks(options: HostOptions, workload: Workload | None) -> Iterator[str]:
    if options.context != HostOptions.context:
        yield f"The figures are for a model whose context is {options.context or 'endless'}."
    if workload is None:
        yield "The workload is generated, so its reminders are left out. Tune on a file of yours."
        return
    if workload.calendar.start:
        first, last = (workload.calendar.date_of(day) for day in (0, workload.days - 1))
        yield f"These settings are for {first} to {last}. For later days, import and tune again."
    yield "Reword any text that your assistant could not act on as it stands."
    if options.cron:
        yield "Remove older jobs that only remind you of the same. Keep those that run a task."
    changed = [one for one in workload.intentions if one.versions[1:] or one.adjustments]
    if names := " ".join(_safe(one.id) for one in changed):
        yield f"These are as first told, without their later updates: {names}"
    if names := " ".join(_safe(name) for name, one in workload.channels.items() if one.push):
        yield f"Give each of these channels a webhook, with the model and gate of a beat: {names}"


def _checklist(watched: Sequence[Intention], workload: Workload) -> str:
    if workload.intentions and not watched:
        return "There is nothing to check. This beat only keeps the prompt cache warm."
    actions = {one.id: one.versions[0].action for one in workload.intentions}
    lines = ["Go through this list. Tell me what has become due, and each thing only once."]
    for intention in watched:
        told = intention.versions[0]
        parts = [f"{told.action.rstrip('.')}: {told.trigger.describe()}"]
        parts += [f'only after "{actions[first]}"' for first in intention.after]
        parts += [f"with the latest {told.needs}"] if told.needs else []
        lines.append(f"- {_one_line(', '.join(parts))}.")
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name)[:_LONGEST_NAME]


class _Names:
    """Each job gets a name of its own, which is safe in a command and as a file's."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def issue(self, wanted: str) -> str:
        stem = f"pmsim-{_safe(wanted)}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name
