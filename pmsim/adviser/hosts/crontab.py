"""A plain crontab, whose lines call commands of the user's own."""

import re
import shlex
from collections.abc import Iterator

from pmsim.adviser.hosts.job_plan import GATE_RULE, Job, JobPlan
from pmsim.adviser.hosts.prompts import job_prompt
from pmsim.adviser.hosts.schedules import Dated, Every
from pmsim.policies.assistant.options import CHEAP
from pmsim.util.errors import InputError

_SILENCE = "If nothing is due, say nothing."
_CHECKLIST = "$HOME/pmsim-checklist.txt"
_LONGEST_LINE = 998  # bytes; Vixie cron refuses a longer command
_COMMANDS = {
    "ASK": "gives its argument to your assistant, and sends you the reply",
    "ASK_CHEAP": "does the same with the cheaper model",
    "GATE": f"succeeds only {GATE_RULE}",
    "SEND": "sends you its argument",
}


def settings(plan: JobPlan) -> str:
    return "".join(f"{line}\n" for line in _lines(plan))


def _lines(plan: JobPlan) -> Iterator[str]:
    options = plan.options
    ask = "ASK_CHEAP" if options.beat_model == CHEAP else "ASK"
    remind = "SEND" if options.cron_command else "ASK"
    gate = ["GATE"] if options.gate == "code" else []
    yield "# Lines for crontab -e. They replace any earlier ones of pmsim. Fill in the commands."
    if plan.timezone:
        yield f"# The times are those of {plan.timezone}, which must be the zone of the machine."
    yield from (f"# {remark}" for remark in plan.remarks)
    used = [*([ask, *gate] if plan.beats else []), *([remind] if plan.reminders else [])]
    for name in dict.fromkeys(used):
        yield f"# This command {_COMMANDS[name]}:"
        yield f"{name}=/path/to/command"
    if plan.beats:
        yield f"# A beat reads {_CHECKLIST}. Save these lines there, without their #:"
        yield from (f"#   {line}" for line in [*plan.prompt.splitlines(), _SILENCE])
    for job in plan.beats:
        beat = f'flock -n "$HOME/.pmsim-beat.lock" ${ask} "$(cat "{_CHECKLIST}")"'
        yield _entry(job, f"$GATE && {beat}" if gate else beat)
    for job in plan.reminders:
        text = f"Reminder: {job.text}" if options.cron_command else job_prompt(job.text)
        yield _entry(job, f"${remind} {_quoted(text)}")


def _quoted(text: str) -> str:
    """Cron ends a command at a % that has no backslash, and has its own use for two backslashes."""
    parts = re.split(r"([%\\])", text)
    special = {"%": r"'\%'", "\\": r"'\'", "": ""}
    return "".join(special[part] if part in special else shlex.quote(part) for part in parts)


def _entry(job: Job, command: str) -> str:
    assert not isinstance(job.schedule, Every), "the policy refuses an interval for this host"
    if isinstance(job.schedule, Dated):
        command = rf'[ "$(date +\%Y)" = {job.schedule.times[0].year} ] && {command}'
    if len(command.encode()) > _LONGEST_LINE:
        raise InputError(f"{job.name}: its action is too long for a line of cron. Shorten it.")
    return f"{job.schedule.expression} {command}"
