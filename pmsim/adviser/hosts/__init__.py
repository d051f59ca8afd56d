"""The programs that host an assistant: which designs each can run, and its settings for one."""

from pmsim.adviser.hosts import crontab, hermes, openclaw
from pmsim.adviser.hosts.program import Program
from pmsim.basics.errors import unknown

PROGRAMS = {one.name: one for one in (openclaw.PROGRAM, hermes.PROGRAM, crontab.PROGRAM)}


def program_named(name: str) -> Program:
    if (program := PROGRAMS.get(name.strip().lower())) is None:
        raise unknown("host", name, PROGRAMS)
    return program
