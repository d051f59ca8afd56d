"""What is pasted does what was simulated, and users' text stays text."""

import json
import re
import subprocess
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import pmsim
from pmsim.adviser.hosts.schedules import beat_schedules, by_date
from pmsim.clock.calendar import Calendar
from pmsim.policies import Assistant
from pmsim.triggers.trigger import firings
from tests.adviser.pasting import (
    AWKWARD,
    LIFE,
    MARCH_1,
    added,
    changes,
    flag,
    paste,
    settings,
    workload_of,
)

JOBS = "every=none,cron=true"
ON_ONE_LINE = " ".join(AWKWARD.split())
BERLIN = ZoneInfo("Europe/Berlin")
SCRIPTS = pytest.mark.parametrize("host", ["openclaw", "hermes"])
DAY = 86_400


def rings(schedule, zone=None, most=None):
    """When a scheduler in Berlin would run it, in the 40 days from 1 March 2027."""
    start = datetime(2027, 3, 1, tzinfo=BERLIN)
    if "T" in schedule:
        return [datetime.fromisoformat(schedule)]
    before = (start - timedelta(seconds=1)).astimezone(ZoneInfo(zone) if zone else BERLIN)
    times = CronSim(schedule.removesuffix(" 2027"), before)
    return list(islice(takewhile(lambda at: at < start + timedelta(40), times), most and int(most)))


def life(*intentions):
    return LIFE | {"intentions": [{"id": "a", "action": "A", **one} for one in intentions]}


@pytest.mark.parametrize(
    ("when", "jobs"),
    [
        ({"at": "07:30", "weekdays": "Fri-Sun"}, 1),
        ({"at": "24:00", "weekdays": "Fri,Sat"}, 1),
        ({"at": "09:00", "daily": True, "until": "2027-03-04 00:00"}, 1),
        ({"at": "09:00", "daily": True, "from": "2027-03-04 00:00", "except": ["2027-04-02"]}, 2),
        ({"at": "2027-03-29 05:40"}, 1),
        ({"at": "Mon 00:10", "every": "20m", "until": "Mon 02:00"}, 1),
        ({"at": "Mon 18:30", "every": "3d"}, 3),
        ({"at": "Mon 06:00", "every": "12h"}, 3),
        ({"cron": "0 9 1,15 MAR-apr *"}, 1),
        ({"cron": "0 5 9 * * sun,wed-fri"}, 1),
        ({"cron": "0 9 L * *"}, 1),
        ({"cron": "0 9 */2 * 1"}, 2),
        ({"cron": "5/20 9 1 3 *"}, 1),
        ({"at": "2027-03-09 19:00", "rrule": "FREQ=WEEKLY;INTERVAL=2"}, 2),
        ({"at": "2026-03-08 19:00", "rrule": "FREQ=WEEKLY;BYDAY=SU,TU"}, 1),
        ({"at": "2026-03-08 19:00", "rrule": "FREQ=YEARLY;INTERVAL=1"}, 1),
        ({"at": "2027-01-31 19:00", "rrule": "FREQ=MONTHLY;BYMONTHDAY=1,15"}, 1),
    ],
)
@pytest.mark.slow
def test_the_jobs_ring_at_every_occurrence_and_at_no_other_time(when, jobs):
    workload = workload_of(document := life(when))
    dues = firings(workload.intentions[0].versions[0].trigger, workload.end)
    due = [workload.calendar.moment(at) for at in dues]
    claw = added(settings("openclaw", JOBS, document))
    assert sorted(at for a in claw for at in rings(flag(a, "--cron") or flag(a, "--at"))) == due
    hermes = added(settings("hermes", JOBS, document))
    assert sorted(at for a in hermes for at in rings(a[-4], most=flag(a, "--repeat"))) == due
    lines = re.findall(r"^[\d*](?:\S* ){5}", settings("crontab", JOBS, document), re.M)
    assert sorted(at for line in lines for at in rings(line)) == due
    assert len(claw) == len(hermes) == len(lines) == jobs


@examples(max_examples=25)
@given(st.integers(0, 99), st.sampled_from([7, 50, 61, 1500]))
def test_dated_jobs_name_each_time_once_even_when_the_clocks_go_back(first, minutes):
    calendar = Calendar(start=date(2027, 10, 29), timezone="Europe/Berlin", days=5)
    times, rung = range(first * 60, 5 * DAY, minutes * 60), []
    for job in by_date(calendar, times):
        named = takewhile(lambda at: at.year == 2027, CronSim(job.expression, datetime(2027, 1, 1)))
        rung += job.times if len(job.times) == 1 else [at.replace(tzinfo=BERLIN) for at in named]
    assert sorted(at.timestamp() for at in rung) == [calendar.moment(t).timestamp() for t in times]


def test_a_job_is_never_early_and_waits_until_it_is_told():
    (job,) = added(settings("openclaw", JOBS, life({"at": "2027-03-02 05:40:01"})))
    assert flag(job, "--at") == "2027-03-02T05:41:00+01:00"
    told = life({"at": "09:00", "daily": True, "told": "2027-04-07 12:00"})
    assert "--cron '0 0 9 8,9 4 * 2027'" in settings("openclaw", JOBS, told)


def test_a_rule_in_another_zone_keeps_to_that_clock():
    document = life({"cron": "0 11 * * TUE", "timezone": "America/New_York"})
    (claw,) = added(settings("openclaw", JOBS, document))
    by_rule = rings(flag(claw, "--cron"), flag(claw, "--tz"))
    hermes = added(settings("hermes", JOBS, document))
    assert by_rule == sorted(at for job in hermes for at in rings(job[-4]))
    assert [at.astimezone(UTC).hour for at in by_rule] == [16, 16, 15, 15, 15, 15]


@examples(max_examples=60)
@given(st.sampled_from([1, 4, 7, 20, 45, 55, 90, 240]), st.integers(0, 47), st.integers(8, 47))
def test_beats_by_cron_come_at_their_interval_within_their_hours(minutes, opens, length):
    start, end = opens * 1800, (opens + length) * 1800
    found = beat_schedules(Assistant(every=minutes * 60, active=(start, end)))
    times = (at for one in found for at in rings(one.expression.replace("* * *", "1 3 *")))
    clocks = sorted(at.hour * 3600 + at.minute * 60 for at in times)
    assert clocks == sorted(at % DAY for at in range(start, end, minutes * 60))


@SCRIPTS
def test_a_shell_passes_awkward_text_on_as_it_is(host):
    jobs = added(settings(host, "cron=true,cron_command=false,isolated=true"))
    assert sum(f"Remind me now: {ON_ONE_LINE}" in job for job in jobs) == 1


def test_a_job_needs_no_model_by_default_and_prints_the_text_as_it_is():
    document = life({"action": AWKWARD, "at": "Tue 09:00"})
    (job,) = added(settings("openclaw", JOBS, document))
    command = json.loads(flag(job, "--command-argv"))
    assert subprocess.check_output(command, text=True) == ON_ONE_LINE
    (job,) = added(settings("hermes", JOBS, document))
    script = Path(".hermes/scripts", flag(job, "--script"))
    assert subprocess.check_output(["sh", script], text=True) == ON_ONE_LINE


def test_cron_passes_awkward_text_on_as_it_is():
    """Cron takes the backslash from before a % or a backslash, and stops at any other %."""
    line = re.search(r"^30 7 \* \* \S+ (.*)", settings("crontab", JOBS), re.M)[1]
    assert "%" not in re.sub(r"\\.", "", line)
    said = paste("SEND=ask\n" + re.sub(r"\\([%\\])", r"\1", line)).stdout
    assert said == f"Reminder: {ON_ONE_LINE}"


@pytest.mark.parametrize(("isolated", "light"), [(True, False), (False, True)])
def test_the_config_has_the_design_the_cache_and_the_recipient(isolated, light):
    design = f"every=1h30m,active=22:00-06:00,cron=true,isolated={isolated},light={light}"
    jobs = added(settings("openclaw", f"{design},reset_hour=3", cache_ttl=3600, to="slack:u:1"))
    config, route = (json.loads(given) for _, given in changes()[:2])
    prompt = config["agents"]["defaults"]["heartbeat"].pop("prompt")
    assert config["agents"]["defaults"] == {
        "heartbeat": {
            "every": "90m",
            "activeHours": {"start": "22:00", "end": "06:00", "timezone": "Europe/Berlin"},
            "isolatedSession": isolated,
            "lightContext": light,
        },
        "params": {"cacheRetention": "long"},
    }
    assert route["agents"]["defaults"]["heartbeat"] == {
        "target": "slack",
        "to": "u:1",
        "model": None,
    }
    assert {(flag(job, "--channel"), flag(job, "--to")) for job in jobs} == {("slack", "u:1")}
    assert config["session"] == {"reset": {"mode": "daily", "atHour": 3}}
    assert all(part in prompt for part in (" $${HOME} ", "channels/mail.txt", "pmsim-told.txt"))
    assert "Check in" not in prompt


def test_the_cache_gets_the_life_that_was_priced():
    assert '"cacheRetention": "short"' in settings("openclaw", JOBS, cache_ttl=300)
    assert "prompt_caching.cache_ttl 1h" in settings("hermes", JOBS, cache_ttl=3600)
    assert "cacheRetention" not in settings("openclaw", JOBS)


@pytest.mark.parametrize("host", ["openclaw", "hermes", "crontab"])
@pytest.mark.parametrize("design", [JOBS, "isolated=true"])
def test_an_existing_job_is_left_alone(host, design):
    document = life({"action": "Check CI", "at": "Mon 01:00", "every": "2h", "existing": True})
    assert "Check CI" not in settings(host, design, document)


TO = {"PMSIM_TO": "a:b"}


@pytest.mark.parametrize(
    ("host", "design", "variables", "message"),
    [
        ("openclaw", JOBS, {}, "no recipient"),
        ("hermes", JOBS, {}, "no recipient"),
        ("openclaw", JOBS, {"PMSIM_TO": 'a:b"}'}, "strange character"),
        ("openclaw", JOBS, TO | {"ENTRIES": '"heartbeat": {'}, "heartbeat of its own"),
        ("openclaw", "beat_model=cheap,cheap=mock", TO, "set PMSIM_CHEAP"),
        ("hermes", "isolated=true,gate=code,gate_miss=0,gate_pass=0", TO, "set PMSIM_GATE"),
    ],
)
def test_it_stops_before_any_change_if_something_is_missing(host, design, variables, message):
    done = paste(settings(host, design, to=None), **variables)
    assert (done.returncode, message in done.stderr, changes()) == (1, True, [])


@SCRIPTS
def test_it_stops_at_the_first_error(host):
    done = paste(settings(host, f"{JOBS},cron_command=false"), REFUSED="Check in")
    assert done.returncode == 1 and "refused a job" in done.stderr
    assert sum(words[0] == "cron" for words, _ in changes()) == 1


def test_it_fails_if_a_job_has_no_route():
    done = paste(settings("openclaw", JOBS), ROUTE="no route, will fail-closed")
    assert done.returncode == 1 and done.stdout.endswith("pmsim: 0 of 4 jobs have a route.\n")


@SCRIPTS
def test_a_second_paste_changes_nothing_and_next_month_s_only_its_own(host):
    def jobs_after(document, now):
        assert paste(settings(host, JOBS, document), now).returncode == 0
        return [words[1] for words, _ in changes() if words[0] == "cron"]

    daily, once = {"at": "09:00", "daily": True}, {"id": "b", "at": "2027-03-02 10:00"}
    paste(f"{host} cron add --name pmsim-a </dev/null")
    assert len(jobs_after(life(daily, once), MARCH_1)) == 2
    assert jobs_after(life(daily, once), MARCH_1 + 2 * DAY) == []
    april = life(daily, once | {"at": "2027-04-02 10:00"}) | {"start": "2027-04-01"}
    changed = jobs_after(april, MARCH_1 + 31 * DAY)
    assert changed == (["add", "rm"] if host == "openclaw" else ["create", "remove"])


def test_a_paste_before_its_month_keeps_what_is_still_due_in_this_one():
    paste(settings("openclaw", JOBS, life({"at": "2027-03-30 10:00"})))
    april = settings("openclaw", JOBS, life({"at": "2027-04-02 10:00"}) | {"start": "2027-04-01"})
    assert "kept 1 that are due before 2027-04-01" in paste(april).stdout
    assert "rm" not in [words[1] for words, _ in changes()]


def test_what_is_past_is_left_out():
    now = MARCH_1 + 10 * DAY
    document = life({"at": "2027-03-02 10:00"}, {"id": "b", "at": "Mon 18:30", "every": "3d"})
    assert len(added(settings("openclaw", JOBS, document), now=now)) == 3
    repeats = [flag(job, "--repeat") for job in added(settings("hermes", JOBS, document), now=now)]
    assert repeats == ["5", "2", "3"]


def test_a_reminder_that_gets_no_job_and_a_context_that_is_no_setting_are_remarked_on():
    rare = life({"at": "2027-01-09 09:00", "rrule": "FREQ=MONTHLY;INTERVAL=6"})
    text = settings("openclaw", f"{JOBS},context=20000", rare)
    assert "# a gets no job" in text and "whose context is 20000" in text
    assert "for 2027-03-01 to 2027-04-09" in text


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
        ("crontab", "isolated=true,every=55m", "divides the hour"),
    ],
)
def test_a_host_objects_to_what_it_cannot_run(host, design, message):
    with pytest.raises(pmsim.InputError, match=message):
        settings(host, design)
