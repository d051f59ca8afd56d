"""The programs that host an assistant: which designs each can run, and its settings for one."""

from pmsim.basics.errors import unknown
from pmsim.hosts import crontab, hermes, openclaw
from pmsim.hosts.program import Program

PROGRAMS = {one.name: one for one in (openclaw.PROGRAM, hermes.PROGRAM, crontab.PROGRAM)}


def program_named(name: str) -> Program:
    if (program := PROGRAMS.get(name.strip().lower())) is None:
        raise unknown("host", name, PROGRAMS)
    return program
