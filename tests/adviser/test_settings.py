"""What is pasted does what was simulated, and users' text stays text."""

import json
import re
import subprocess
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from pmsim.adviser.hosts import PROGRAMS
from pmsim.adviser.hosts.schedules import beat_schedules
from pmsim.basics.triggers import firings
from pmsim.specs.names import resolve
from tests.adviser.pasting import AWKWARD, LIFE, flag, pasted, settings, workload_of

JOBS = "every=none,cron=true"
ON_ONE_LINE = " ".join(AWKWARD.split())
BERLIN = ZoneInfo("Europe/Berlin")


def rings(schedule, zone=None):
    """When a scheduler in Berlin would run it, in the 40 days from 1 March 2027."""
    start = datetime(2027, 3, 1, tzinfo=BERLIN)
    if "T" in schedule:
        return [datetime.fromisoformat(schedule).replace(tzinfo=BERLIN)]
    before = (start - timedelta(seconds=1)).astimezone(ZoneInfo(zone) if zone else BERLIN)
    return list(takewhile(lambda at: at < start + timedelta(40), CronSim(schedule, before)))


@pytest.mark.parametrize(
    ("when", "jobs"),
    [
        ({"at": "07:30", "weekdays": "Fri-Sun"}, 1),
        ({"at": "24:00", "weekdays": "Fri,Sat"}, 1),
        ({"at": "09:00", "daily": True, "until": "2027-03-04 00:00"}, 3),
        ({"at": "2027-03-29 05:40"}, 1),
        ({"at": "Mon 00:10", "every": "20m", "until": "Mon 02:00"}, 6),
        ({"at": "Mon 18:30", "every": "3d"}, 14),
        ({"cron": "0 9 1,15 MAR-apr *"}, 1),
        ({"cron": "0 5 9 * * sun,wed-fri"}, 1),
        ({"cron": "0 9 L * *"}, 1),
        ({"cron": "0 9 */2 * 1"}, 4),
        ({"cron": "5/20 9 1 3 *"}, 3),
        ({"at": "2027-03-09 19:00", "rrule": "FREQ=WEEKLY;INTERVAL=2"}, 3),
        *(
            ({"at": "2026-03-08 19:00", "rrule": f"FREQ={rule}"}, 1)
            for rule in ("DAILY", "WEEKLY", "WEEKLY;BYDAY=SU,TU", "YEARLY;INTERVAL=1")
        ),
        ({"at": "2027-01-31 19:00", "rrule": "FREQ=MONTHLY"}, 1),
        ({"at": "2027-01-31 19:00", "rrule": "FREQ=MONTHLY;BYMONTHDAY=1,15"}, 1),
        ({"at": "2027-01-31 19:00", "rrule": "FREQ=MONTHLY;BYDAY=1MO"}, 2),
    ],
)
def test_the_jobs_ring_just_when_the_reminder_is_due(when, jobs):
    document = LIFE | {"intentions": [{"id": "a", "action": "A", **when}]}
    workload = workload_of(document)
    dues = firings(workload.intentions[0].versions[0].trigger, workload.end)
    due = [workload.calendar.moment(at) for at in dues]
    _, *claw = (arguments for arguments, _ in pasted(settings("openclaw", JOBS, document)))
    assert [at for a in claw for at in rings(flag(a, "--cron") or flag(a, "--at"))] == due
    hermes = [arguments for arguments, _ in pasted(settings("hermes", JOBS, document))]
    assert [at for arguments in hermes for at in rings(arguments[2])] == due
    lines = re.findall(r"^[\d*](?:\S* ){5}", settings("crontab", JOBS, document), re.M)
    assert [at for line in lines for at in rings(line)] == due
    assert len(claw) == len(hermes) == len(lines) == jobs


def test_a_rule_in_another_zone_keeps_to_that_clock():
    def call(host):
        return [a for a, _ in pasted(settings(host, JOBS)) if "Remind me now: Call" in a]

    (claw,) = call("openclaw")
    by_rule = rings(flag(claw, "--cron"), flag(claw, "--tz"))
    assert by_rule == [at for arguments in call("hermes") for at in rings(arguments[2])]
    assert [at.astimezone(BERLIN).hour for at in by_rule] == [17, 17, 16, 16, 17, 17]


@examples(max_examples=60)
@given(st.sampled_from([1, 4, 7, 20, 45, 55, 90, 240]), st.integers(0, 47), st.integers(1, 47))
def test_beats_by_cron_come_at_their_interval_within_their_hours(minutes, opens, length):
    start, end = opens * 1800, (opens + length) * 1800
    found = beat_schedules(minutes * 60, (start, end), has_intervals=False)
    times = (at for one in found for at in rings(one.expression.replace("* * *", "1 3 *")))
    clocks = sorted(at.hour * 3600 + at.minute * 60 for at in times)
    assert clocks == sorted(at % 86400 for at in range(start, end, minutes * 60)) or (
        not found and minutes in (7, 45, 55, 90)
    )


@pytest.mark.parametrize("host", ["openclaw", "hermes"])
def test_a_shell_passes_awkward_text_on_as_it_is(host):
    calls = [arguments for arguments, _ in pasted(settings(host, "cron=true,isolated=true"))]
    (job,) = (one for one in calls if flag(one, "--name") == "pmsim-it-s-1-")
    assert f"Remind me now: {ON_ONE_LINE}" in job


def test_a_job_with_no_model_prints_the_text_as_it_is():
    calls = pasted(settings("openclaw", f"{JOBS},cron_command=true"))
    command = json.loads(flag(calls[1][0], "--command-argv"))
    assert subprocess.check_output(command, text=True) == ON_ONE_LINE
    (job, _), *_ = pasted(settings("hermes", f"{JOBS},cron_command=true"))
    script = Path(".hermes/scripts", flag(job, "--script"))
    assert subprocess.check_output(["sh", script], text=True) == ON_ONE_LINE


def test_cron_passes_awkward_text_on_as_it_is():
    """Cron takes the backslash from before a % or a backslash, and stops at any other %."""
    line = re.search(r"^30 7 \* \* \S+ (.*)", settings("crontab", JOBS), re.M)[1]
    assert "%" not in re.sub(r"\\.", "", line)
    ((arguments, _),) = pasted("ASK=ask\n" + re.sub(r"\\([%\\])", r"\1", line))
    assert arguments == [f"Remind me now: {ON_ONE_LINE}"]


def test_the_config_has_the_design_and_a_checklist_of_what_is_no_job():
    design = "every=1h30m,active=22:00-06:00,cron=true,isolated=true,light=true,reset_hour=3"
    config = json.loads(pasted(settings("openclaw", design))[0][1])
    prompt = config["agents"]["defaults"]["heartbeat"].pop("prompt")
    assert config["agents"]["defaults"]["heartbeat"] == {
        "every": "90m",
        "activeHours": {"start": "22:00", "end": "06:00", "timezone": "Europe/Berlin"},
        "isolatedSession": True,
        "lightContext": True,
        "target": "owner",
        "model": None,
    }
    assert config["session"] == {"reset": {"mode": "daily", "atHour": 3}}
    assert " $${HOME} " in prompt and "Check in" not in prompt
    assert "Check in: on Monday 2027-03-29" in settings("openclaw", "cron=false")


@pytest.mark.parametrize("host", PROGRAMS)
def test_what_a_job_cannot_say_is_remarked_on(host):
    reminders = [
        {"id": "a", "action": AWKWARD, "at": "d9 05:40"},
        {
            "id": "b",
            "action": "B",
            "at": "09:00",
            "daily": True,
            "except": ["d3"],
            "from": "d2 00:00",
        },
    ]
    text = settings(host, JOBS, {"days": 10, "intentions": reminders})
    assert "# pmsim-a: fill in the date of day 9." in text
    assert "pause it before day 2, on day 3." in text
    assert all(line.startswith("#") for line in text.splitlines() if "touch" in line)
    remarks = [line for line in text.splitlines() if line.startswith("#") and "touch" not in line]
    assert not re.search(r"""['"`();&|<>]""", "".join(remarks))


def test_the_days_that_are_known_are_said_and_a_day_off_is_no_late_start():
    daily = {"id": "a", "action": "A", "at": "09:00", "daily": True, "except": ["2027-03-01"]}
    text = settings("openclaw", JOBS, LIFE | {"intentions": [daily]})
    assert "for 2027-03-01 to 2027-04-09" in text and "pause it on 2027-03-01." in text


def test_a_reminder_that_gets_no_job_and_a_context_that_is_no_setting_are_remarked_on():
    rare = {"id": "a", "action": "A", "at": "2027-01-09 09:00", "rrule": "FREQ=MONTHLY;INTERVAL=6"}
    text = settings("openclaw", f"{JOBS},context=20000", LIFE | {"intentions": [rare]})
    assert "# a gets no job" in text and "whose context is 20000" in text


@pytest.mark.parametrize(
    ("host", "design", "message"),
    [
        ("openclaw", "on_busy=defer", "no setting for on_busy"),
        ("openclaw", "gate=cheap,cheap=mock", "Use beat_model=cheap"),
        ("openclaw", "every=8h,active=09:00-13:00", "might never beat"),
        ("openclaw", "every=90s", "whole minutes"),
        ("openclaw", "gate=code,gate_miss=0,gate_pass=0", "Add isolated=true"),
        ("hermes", "isolated=false", "Add isolated=true"),
        ("hermes", "isolated=true,light=true", "no setting for light"),
        ("hermes", "isolated=true,every=55m,active=07:00-23:00", "divides the hour"),
        ("crontab", "isolated=true,every=55m", "divides the hour"),
    ],
)
def test_a_host_objects_to_what_it_cannot_run(host, design, message):
    assert message in PROGRAMS[host].objection(resolve("policy", f"assistant:{design}").build())
