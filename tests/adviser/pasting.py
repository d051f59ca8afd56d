"""Settings, and what a shell makes of them when they are pasted."""

import json
import subprocess
import sys
from pathlib import Path

import yaml

from pmsim.adviser.hosts import FILES
from pmsim.adviser.hosts.job_plan import job_plan
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of

AWKWARD = """-it's "100%" `touch run` $(touch run) ${HOME} \\%\\\\ é!; END\n#touch run"""
LIFE = {
    "start": "2027-03-01",
    "timezone": "Europe/Berlin",
    "days": 40,
    "channels": {"mail": {}},
    "intentions": [
        {"id": "it's (1)", "action": AWKWARD, "at": "07:30", "weekdays": "Fri-Sun"},
        {"id": "once", "action": "Check in", "at": "2027-03-29 05:40"},
        {"id": "club", "action": "Go", "at": "2027-03-09 19:00", "rrule": "FREQ=MONTHLY;BYDAY=2TU"},
        {"id": "call", "action": "Call", "cron": "0 11 * * TUE", "timezone": "America/New_York"},
        {"id": "boss", "action": f"Say {AWKWARD}", "cue": "boss", "channel": "mail", "rearm": True},
    ],
}
MARCH_1 = 1_803_855_600  # at midnight in Berlin

_FAKE_HOST = f"#!{sys.executable} -IS\n{Path(__file__).with_name('fake_host.py').read_text()}"
_PROGRAMS = {
    "sleep": "#!/bin/sh",
    "date": '#!/bin/sh\necho "$NOW"',
    "ask": '#!/bin/sh\nprintf %s "$1"',
    "openclaw": _FAKE_HOST,
    "hermes": _FAKE_HOST,
}


def workload_of(document):
    Path("w.yaml").write_text(yaml.safe_dump(document))
    return timetable_of(resolve("workload", "w.yaml"), 0).workload


def settings(host, design, document=LIFE, cache_ttl=0, to="telegram:12345"):
    options = resolve("policy", f"assistant:host={host},{design}").build()
    return FILES[host].write(job_plan(options, workload_of(document), cache_ttl, to))


def paste(text, now=MARCH_1 - 60, **variables):
    """Run it in a shell whose hosts are `fake_host.py`."""
    Path("bin").mkdir(exist_ok=True)
    for name, program in _PROGRAMS.items():
        Path("bin", name).write_text(program)
        Path("bin", name).chmod(0o755)
    Path("calls.jsonl").write_text("")
    home = {"PATH": f"{Path.cwd()}/bin:/usr/bin:/bin", "HOME": str(Path.cwd()), "NOW": str(now)}
    done = subprocess.run(["sh"], input=text, env=home | variables, capture_output=True, text=True)
    assert not Path("run").exists()
    return done


def changes():
    """The arguments and the input of each command of the last paste that changed something."""
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


def added(text, **more):
    """The arguments of each job that a paste adds."""
    done = paste(text, **more)
    assert done.returncode == 0, done.stderr
    return [words for words, _ in changes() if words[:2] in (["cron", "add"], ["cron", "create"])]


def flag(arguments, name):
    return arguments[arguments.index(name) + 1] if name in arguments else None
