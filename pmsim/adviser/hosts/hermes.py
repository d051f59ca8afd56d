"""Hermes Agent: a command for each job. It has no heartbeat, so the beats are a job too."""

import shlex
from collections.abc import Iterator

from attrs import evolve

from pmsim.adviser.hosts.duties import GATE_RULE, Duties, Job, prompt_for, with_remark
from pmsim.adviser.hosts.program import Program
from pmsim.adviser.hosts.schedules import Cron, Every, Once
from pmsim.policies.assistant.options import HostOptions

_SILENCE = "If nothing is due, reply [SILENT]."
_SCRIPTS = '"${HERMES_HOME:-$HOME/.hermes}/scripts"'


def _lines(options: HostOptions, duties: Duties) -> Iterator[str]:
    yield "# Settings for Hermes Agent. Name where your alerts go, then paste them into a shell."
    if duties.timezone:
        yield f"# The times are those of {duties.timezone}, which must be its timezone."
    yield from (f"# {remark}" for remark in duties.remarks)
    yield "deliver=telegram"
    if options.reset_hour is not None:
        yield "hermes config set --force session_reset.mode daily"
        yield f"hermes config set --force session_reset.at_hour {options.reset_hour}"
    for job in duties.beats:
        payload = [f"{' '.join(job.text.split())} {_SILENCE}"]
        if options.gate == "code":
            payload += ["--script", "GATE.py"]
            remark = f"fill in your script. It must set wakeAgent only {GATE_RULE}."
            job = evolve(job, remark=remark, is_ready=False)
        yield from with_remark(job, [_create(job, payload)])
    if options.cron_command and duties.reminders:
        yield f"mkdir -p {_SCRIPTS}"
    for job in duties.reminders:
        commands = _sending(job) if options.cron_command else [_create(job, [prompt_for(job)])]
        yield from with_remark(job, commands)


def _sending(job: Job) -> list[str]:
    """A job with no model sends what its script prints."""
    script, file = shlex.join(["printf", "%s", job.text]), f"{job.name}.sh"
    return [
        f"printf %s {shlex.quote(script)} > {_SCRIPTS}/{file}",
        _create(job, ["--script", file, "--no-agent"]),
    ]


def _create(job: Job, payload: list[str]) -> str:
    match job.schedule:
        case Cron(expression):
            when = expression
        case Every(minutes):
            when = f"every {minutes}m"
        case Once() as once:
            when = once.iso
    words = [when, *payload, "--name", job.name]
    return f'hermes cron create {shlex.join(words)} --deliver "$deliver"'


PROGRAM = Program(name="hermes", file="hermes.sh", lacks=("light", "beat_model"), lines=_lines)
