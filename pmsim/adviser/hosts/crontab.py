"""A plain crontab, whose lines call commands of the user's own."""

import re
import shlex
from collections.abc import Iterator

from attrs import evolve

from pmsim.adviser.hosts.duties import GATE_RULE, Duties, Job, prompt_for, with_remark
from pmsim.adviser.hosts.program import Program
from pmsim.adviser.hosts.schedules import Cron, Once
from pmsim.basics.times import HOUR, MINUTE
from pmsim.policies.assistant.options import CHEAP, HostOptions

_SILENCE = "If nothing is due, say nothing."
_CHECKLIST = "$HOME/pmsim-checklist.txt"
_LONGEST_LINE = 998  # bytes; Vixie cron refuses a longer command
_COMMANDS = {
    "ASK": "gives its argument to your assistant, and sends you the reply",
    "ASK_CHEAP": "does the same with the cheaper model",
    "GATE": f"succeeds only {GATE_RULE}",
    "SEND": "sends you its argument",
}


def _lines(options: HostOptions, duties: Duties) -> Iterator[str]:
    ask = "ASK_CHEAP" if options.beat_model == CHEAP else "ASK"
    remind = "SEND" if options.cron_command else "ASK"
    gate = ["GATE"] if options.gate == "code" else []
    yield "# Lines for crontab -e. Fill in the commands first."
    if duties.timezone:
        yield f"# The times are those of {duties.timezone}, which must be the zone of the machine."
    yield from (f"# {remark}" for remark in duties.remarks)
    used = [*([ask, *gate] if duties.beats else []), *([remind] if duties.reminders else [])]
    for name in dict.fromkeys(used):
        yield f"# This command {_COMMANDS[name]}:"
        yield f"{name}=/path/to/command"
    if duties.beats:
        yield f"# A beat reads {_CHECKLIST}. Save these lines there, without their #:"
        yield from (f"#   {line}" for line in [*duties.checklist.splitlines(), _SILENCE])
    for job in duties.beats:
        beat = f'flock -n "$HOME/.pmsim-beat.lock" ${ask} "$(cat "{_CHECKLIST}")"'
        yield from _entry(job, f"$GATE && {beat}" if gate else beat)
    for job in duties.reminders:
        text = f"Reminder: {job.text}" if options.cron_command else prompt_for(job)
        yield from _entry(job, f"${remind} {_quoted(text)}")


def _quoted(text: str) -> str:
    """Cron ends a command at a % that has no backslash, and has its own use for two backslashes."""
    parts = re.split(r"([%\\])", text)
    special = {"%": r"'\%'", "\\": r"'\'", "": ""}
    return "".join(special[part] if part in special else shlex.quote(part) for part in parts)


def _entry(job: Job, command: str) -> Iterator[str]:
    if isinstance(when := job.schedule, Once):
        day = f"{when.day.day} {when.day.month}" if when.day else "DAY MONTH"
        year = when.day.year if when.day else "YEAR"
        fields = f"{when.clock % HOUR // MINUTE} {when.clock // HOUR} {day} *"
        command = rf'[ "$(date +\%Y)" = {year} ] && {command}'
    else:
        assert isinstance(when, Cron)
        fields = when.expression
    if len(command.encode()) > _LONGEST_LINE:
        job = evolve(job, remark="shorten it, since it is too long for cron.", is_ready=False)
    yield from with_remark(job, [f"{fields} {command}"])


PROGRAM = Program(
    name="crontab",
    file="crontab.txt",
    lacks=("light", "reset_hour"),
    has_intervals=False,
    lines=_lines,
)
