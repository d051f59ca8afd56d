"""A crontab: each job is known by its program's name alone, since the rest may hold secrets."""

import re

from pmsim.adviser.importing.draft import Draft
from pmsim.clock.calendar import Calendar, parse_zone
from pmsim.clock.series import parse_cron
from pmsim.triggers.trigger import Trigger
from pmsim.util.errors import InputError, place

_VARIABLE = re.compile(r"""(\w+)\s*=\s*["']?(.*?)["']?""")
_JOB = re.compile(r"(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(\S.*)")
_PROGRAM = re.compile(
    r"""(?:root\s+)?(?:(?:cd|source|\.)\s+[\w./~$-]+\s*(?:&&|;)\s*)*
    (?:\w+=(?:[\w./:@+-]*|'[^']*'|"[^"\\`$]*")\s+)*+
    (?:[\w.~$-]*/)*+(?P<name>[\w.+-]{1,60})(?=\s|;|$)""",
    re.X,
)


def cron_trigger(expression: str, timezone: str | None, calendar: Calendar) -> Trigger:
    other_zone = timezone if timezone != calendar.timezone else None
    return Trigger(at=0, cron=parse_cron(expression), timezone=other_zone, calendar=calendar)


def read_crontab(path: str, text: str, draft: Draft) -> None:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    if not any(_JOB.fullmatch(line) for _, line in lines):
        raise InputError(
            f"{path}: holds no calendar, list of jobs or crontab. Give an .ics, a .json, a .csv "
            "or what `crontab -l` prints."
        )
    timezone = None
    for number, line in lines:
        where = f"{path}, line {number}"
        if variable := _VARIABLE.fullmatch(line):
            if variable[1] == "CRON_TZ":
                with place(where):
                    timezone = parse_zone(variable[2]) if variable[2] else None
                draft.notes.append(
                    f"{where}: later jobs are read in {timezone or draft.calendar.timezone}, as "
                    "cronie reads CRON_TZ. The cron of Debian and Ubuntu ignores that line: if "
                    "you use it, delete the line and import again."
                )
        elif not (job := _JOB.fullmatch(line)):
            draft.leave_out(where, "A line", "It is not five times and a command.")
        elif job[1].lower() == "@reboot":
            draft.leave_out(where, _program(job[2]), "It runs at a restart, and has no time.")
        else:
            try:
                trigger = cron_trigger(job[1], timezone, draft.calendar)
                draft.remind(where, _program(job[2]), trigger, identity=job[2], does=job[2])
            except InputError:  # with a time too few, the message would quote the command
                draft.leave_out(where, "A line", "Its times cannot be read, or are too many.")


def _program(command: str) -> str:
    """The name of the first program, after any `cd`, `source` or plain setting of a variable."""
    match = _PROGRAM.match(command)
    return match["name"] if match else "A command"
