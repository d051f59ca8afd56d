"""Settings, and what a shell makes of them when they are pasted."""

import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

from pmsim.adviser.hosts import PROGRAMS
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
_RECORDER = f"""#!{sys.executable} -IS
import json, sys
given = sys.stdin.read() if "--stdin" in sys.argv else None
print(json.dumps([sys.argv[1:], given]), file=open("calls.jsonl", "a"))
"""


def workload_of(document):
    Path("w.yaml").write_text(yaml.safe_dump(document))
    return timetable_of(resolve("workload", "w.yaml"), 0).workload


def settings(host, design, document=LIFE):
    options = resolve("policy", f"assistant:{design}").build()
    assert PROGRAMS[host].objection(options) is None
    return PROGRAMS[host].settings(options, workload_of(document))


def pasted(text, *, unfinished=False):
    """The arguments and the input of each command. `unfinished` runs those in comments too."""
    if unfinished:
        text = re.sub(r"^# (?=openclaw |hermes )", "", text, flags=re.M)
    Path("bin").mkdir(exist_ok=True)
    for name in ("openclaw", "hermes", "ask"):
        Path("bin", name).write_text(_RECORDER)
        Path("bin", name).chmod(0o755)
    Path("calls.jsonl").write_text("")
    home = {"PATH": f"{Path.cwd()}/bin:/usr/bin:/bin", "HOME": str(Path.cwd())}
    subprocess.run(["sh", "-eu"], input=text.encode(), env=home, check=True)
    assert not Path("run").exists()
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


def flag(arguments, name):
    return arguments[arguments.index(name) + 1] if name in arguments else None
