"""The real programs take what is written for them. Each runs with its own home and no network."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.adviser.pasting import AWKWARD, LIFE, pasted, settings

pytestmark = pytest.mark.slow

GATE = "gate=code,gate_miss=0,gate_pass=0,isolated=true"
UNDATED = {"intentions": [{"id": "a", "action": "A", "at": "Mon 18:30", "every": "3d"}]}


def real(variable):
    if not (program := os.environ.get(variable)):
        pytest.skip(f"set {variable} to the path of the real program")

    def run(arguments, given=""):
        home = os.environ | {"HOME": str(Path.cwd()), "NO_COLOR": "1"}
        command = ["unshare", "--map-root-user", "--net", program, *arguments]
        done = subprocess.run(command, input=given, env=home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("design", "document"),
    [
        ("every=none,cron=true,cron_command=true", LIFE),
        ("every=4m,cron=true", UNDATED),
        ("every=1h30m,active=22:00-06:00,cron=true,isolated=true,light=true,reset_hour=0", LIFE),
        ("active=09:00-24:00,beat_model=cheap,cheap=mock", LIFE),
        (f"{GATE},light=true,beat_model=cheap,cheap=mock", LIFE),
    ],
)
def test_openclaw_validates_each_config_and_knows_each_flag(design, document):
    """A job can only be added to a running gateway, so its flags are looked up."""
    openclaw = real("PMSIM_TEST_OPENCLAW")
    known = set(re.findall(r"--[a-z-]+", openclaw(["cron", "add", "--help"])))
    for arguments, given in pasted(settings("openclaw", design, document), unfinished=True):
        if arguments[0] == "config":
            openclaw(arguments, given or "")
        else:
            assert {word for word in arguments if word.startswith("--")} <= known
    assert "heartbeat" in Path(".openclaw/openclaw.json").read_text()
    openclaw(["config", "validate"])


def test_openclaw_refuses_a_key_that_it_does_not_know():
    openclaw = real("PMSIM_TEST_OPENCLAW")
    Path(".openclaw").mkdir()
    config = {"agents": {"defaults": {"heartbeat": {"phase": "5m"}}}}
    Path(".openclaw/openclaw.json").write_text(json.dumps(config))
    with pytest.raises(AssertionError, match="phase"):
        openclaw(["config", "validate"])


@pytest.mark.parametrize(
    "design",
    [
        "every=55m,cron=true,isolated=true,reset_hour=4",
        f"active=09:30-17:00,cron=true,cron_command=true,{GATE}",
    ],
)
def test_hermes_makes_each_job(design):
    """It refuses a time that has passed, so these are in 2127."""
    hermes = real("PMSIM_TEST_HERMES")
    document = json.loads(json.dumps(LIFE).replace("2027", "2127")) | {"days": 10}
    calls = [one for one, _ in pasted(settings("hermes", design, document), unfinished=True)]
    for arguments in calls:
        hermes(arguments)
    jobs = json.loads(Path(".hermes/cron/jobs.json").read_text())["jobs"]
    assert len(jobs) == sum(arguments[0] == "cron" for arguments in calls)
    assert {job["schedule"]["kind"] for job in jobs} >= {"cron", "once"}
    assert " ".join(AWKWARD.split()) in jobs[0]["prompt"]
