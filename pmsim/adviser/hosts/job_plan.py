"""A workload's reminders as a host takes them: jobs, and a checklist for the beats."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from attrs import frozen

from pmsim.adviser.hosts.prompts import beat_prompt, one_line
from pmsim.adviser.hosts.schedules import Schedule, beat_schedules, schedules_of
from pmsim.policies.assistant.options import HostOptions
from pmsim.workload.model import Intention, Workload

GATE_RULE = "if there is news, or if a time on its list has come"
_LONGEST_NAME = 50


@frozen
class Job:
    name: str
    text: str  # a reminder's is on one line
    schedule: Schedule


@frozen(kw_only=True)
class JobPlan:
    options: HostOptions
    reminders: Sequence[Job]
    beats: Sequence[Job]
    """If the host runs them as jobs."""
    prompt: str
    """Of a beat."""
    start: datetime | None
    """Of the workload's first day."""
    timezone: str | None
    cache_ttl: int
    """The life of the prompt cache that was priced, or 0."""
    to: str | None
    """The recipient, as CHANNEL:ID."""
    remarks: Sequence[str]
    """They hold no text of the user's but names that have been made safe."""


def job_plan(
    options: HostOptions, workload: Workload | None, cache_ttl: int, to: str | None
) -> JobPlan:
    """Each reminder counts as it is first told. A workload that has any must have dates."""
    remarks = list(_remarks(options, workload))
    workload = workload or Workload()
    ours = [one for one in workload.intentions if not one.existing]
    watched = [one for one in ours if not is_a_job(one, options)]
    if watched and not options.every:
        remarks.append(f"There are no beats, so nothing watches for these: {_names(watched)}")
    reminders = []
    for intention in (one for one in ours if is_a_job(one, options)):
        first = intention.versions[0]
        schedules = schedules_of(
            first.trigger, first.told, workload.end, has_zones=options.host == "openclaw"
        )
        if not schedules:
            remarks.append(f"{_names([intention])} gets no job, since it is not due in these days.")
        reminders += [Job(job_name(intention.id), one_line(first.action), one) for one in schedules]
    prompt, calendar = beat_prompt(watched, workload), workload.calendar
    beats = beat_schedules(options) if options.beats_are_a_job else []
    return JobPlan(
        options=options,
        reminders=reminders,
        beats=[Job(job_name("beat"), prompt, schedule) for schedule in beats],
        prompt=prompt,
        start=calendar.moment(0) if calendar.start else None,
        timezone=calendar.timezone,
        cache_ttl=cache_ttl,
        to=to,
        remarks=remarks,
    )


def is_a_job(intention: Intention, options: HostOptions) -> bool:
    return intention.existing or (options.cron and intention.is_timed)


def job_name(name: str) -> str:
    """It is safe in a command and as a file's name, but need not be unique."""
    return f"pmsim-{_safe(name)}"


def _remarks(options: HostOptions, workload: Workload | None) -> Iterator[str]:
    if options.context != HostOptions.context:
        yield f"The figures are for a model whose context is {options.context or 'endless'}."
    if workload is None:
        yield "The workload is generated, so its reminders are left out. Tune on a file of yours."
        return
    first, last = (workload.calendar.date_of(day) for day in (0, workload.days - 1))
    yield f"They are for {first} to {last}. For later days, import again and run pmsim settings."
    changed = [one for one in workload.intentions if one.versions[1:] or one.adjustments]
    if changed:
        yield f"These are as first told, without their later updates: {_names(changed)}"
    if names := " ".join(_safe(name) for name, one in workload.channels.items() if one.push):
        yield f"Give each of these channels a webhook, with the model and gate of a beat: {names}"


def _names(intentions: Sequence[Intention]) -> str:
    return " ".join(_safe(one.id) for one in intentions)


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name)[:_LONGEST_NAME]
