"""Dates, time zones, rules and pushes."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pmsim
from pmsim.clock.calendar import Calendar
from pmsim.util.documents import load_yaml
from pmsim.util.durations import DAY, HOUR
from pmsim.workload.reader import read_workload
from tests.conditional_days import random_days
from tests.support import PERFECT, ROOT, completion, pick

SAMPLE = ROOT / "tests/samples/workload-2-dated.yaml"
CHANGES = [  # the day before the clocks change
    ("Europe/Berlin", date(2027, 3, 27)),
    ("Europe/Berlin", date(2027, 10, 30)),
    ("America/Santiago", date(2027, 9, 4)),  # midnight is skipped
    ("America/Santiago", date(2027, 4, 3)),
    ("Australia/Lord_Howe", date(2027, 10, 2)),  # by half an hour
]
BERLIN = "start: 2027-03-01\ntimezone: Europe/Berlin\ndays: 35\n"


def dues(results):
    """By the standard library alone, as Berlin's clock shows them."""
    first = datetime(2027, 2, 28, 23, tzinfo=UTC)
    times = sorted(results.table("intentions")["due"].to_pylist())
    moments = [(first + timedelta(seconds=t)).astimezone(ZoneInfo("Europe/Berlin")) for t in times]
    return [f"{moment:%m-%d %H:%M}" for moment in moments]


@pytest.mark.parametrize(("zone", "start"), CHANGES)
def test_a_wall_time_is_the_first_instant_at_which_the_clock_has_reached_it(zone, start):
    calendar, midnight = Calendar(start=start, timezone=zone), datetime(*start.timetuple()[:3])
    first = midnight.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    shown = {
        time: (first + timedelta(seconds=time)).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
        for time in range(0, 3 * DAY, 900)
    }
    for wall in range(0, 2 * DAY, 900):
        reached = min(t for t, clock in shown.items() if clock >= midnight + timedelta(0, wall))
        assert calendar.at(*divmod(wall, DAY)) == reached


@given(st.sampled_from(CHANGES), st.integers(20 * HOUR, 30 * HOUR))
def test_a_time_reads_back_even_in_the_hour_that_comes_twice(change, time):
    calendar = Calendar(start=change[1], timezone=change[0])
    assert calendar.parse(calendar.format(time)) == calendar.parse(calendar.say(time)) == time


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("at: Sun 09:00", ["03-07 09:00"]),
        ("at: 2027-03-27 12:00, every: 1d, until: d30 00:00",
         ["03-27 12:00", "03-28 13:00", "03-29 13:00"]),
        ("at: '12:00', daily: true, from: d27 00:00, until: d30 00:00, except: 2027-03-28",
         ["03-27 12:00", "03-29 12:00"]),
        ("cron: '30 2 28 * *'", ["03-28 03:00"]),
        ("cron: '0 9 13 * 0', until: 2027-03-15 00:00",
         ["03-07 09:00", "03-13 09:00", "03-14 09:00"]),
        ("cron: '@monthly', timezone: utc", ["03-01 01:00", "04-01 02:00"]),
        ("at: 2027-01-05 10:50, rrule: FREQ=WEEKLY;INTERVAL=2, timezone: America/New_York",
         ["03-02 16:50", "03-16 15:50", "03-30 16:50"]),
        ("at: 2027-02-26 08:00, rrule: FREQ=DAILY;COUNT=5", ["03-01 08:00", "03-02 08:00"]),
        ("at: '08:00', rrule: 'RRULE:FREQ=DAILY;UNTIL=20270302T070000Z'",
         ["03-01 08:00", "03-02 08:00"]),
        ("at: '08:00', rrule: FREQ=MONTHLY;BYDAY=-1FR", ["03-26 08:00"]),
    ],
)  # fmt: skip
@pytest.mark.parametrize("policy", ["adaptive", "heartbeat:every=15m,isolated=true"])
def test_what_falls_due_when(when, expected, policy, live):
    results = live(f"{BERLIN}intentions: [{{id: a, action: Do it, {when}}}]", policy)
    assert dues(results) == expected
    assert pick(results.row, "fp fn") == (0, 0)


@pytest.mark.parametrize("policy", ["adaptive", "store:every=5m", "heartbeat:every=5m"])
@pytest.mark.parametrize("seed", range(8))
def test_conditions_hold_across_a_change_of_the_clocks_and_on_channels_that_push(
    policy, seed, live
):
    workload, _ = random_days(seed)
    workload |= {"start": "2027-10-30", "timezone": "Europe/Berlin"}
    for channel in workload["channels"].values():
        channel["push"] = seed % 2 == 1 and channel.get("kind") != "gauge"
    assert pick(live(workload, policy).row, "fp fn lucky") == (0, 0, 0)


def test_the_sample_is_written_and_read_back_the_same():
    text = pmsim.generate(SAMPLE)
    first, again = (read_workload(load_yaml(one, "w"))[0] for one in (SAMPLE.read_text(), text))
    assert first == again
    assert text.startswith("format: 2\n")


def test_rates_keep_to_their_weekdays_and_hours_and_the_host_s_spans_recur():
    workload = read_workload(load_yaml(SAMPLE.read_text(), "w"))[0]
    chats = [workload.calendar.moment(scene.at) for scene in workload.scenes]
    assert {chat.weekday() for chat in chats} == {0, 1, 2, 3, 4}
    assert all(9 <= chat.hour < 17 for chat in chats)
    hours = [start / HOUR for start, _ in workload.host.down]
    assert hours == [4 + 24 * day - (day >= 4) for day in range(14)]


def test_active_hours_and_the_budget_follow_the_clock(live):
    text = "start: 2027-03-27\ntimezone: Europe/Berlin\ndays: 3\nquery_budget: 1/day\n"
    text += "intentions: [{id: a, action: Do it, at: d3 23:00}]"
    results = live(text, "heartbeat:every=1h,phase=0s,active=00:00-01:00")
    assert results.table("wakes")["at"].to_pylist() == [0, 24 * HOUR, 47 * HOUR]
    assert pick(results.row, "queries queries_refused") == (3, 0)


@pytest.mark.parametrize(
    "at", ["2027-03-29 13:15", "2027-03-29T11:15:00.250Z", "2027-03-29T07:15:00-04:00", "Mon 13:15"]
)
def test_a_log_may_have_iso_times(at, judged):
    row = judged(SAMPLE.read_text(), {"at": at, "act": "dentist"})
    assert pick(row, "hit latency_mean") == (1, 0)


@pytest.mark.parametrize("policy", ["reactive", "hierarchical", "summary", "store", "retrieval"])
def test_every_scaffold_is_woken_by_a_push(policy, live):
    text = """
days: 1
channels: {hooks: {push: true}}
intentions: [{id: page, action: Answer the page, cue: paged, channel: hooks}]
posts: [{at: Mon 10:07, channel: hooks, cue: paged}]
host: {down: [[Mon 10:00, Mon 10:10]]}
"""
    assert pick(live(text, policy).row, "tp fp queries latency_mean") == (1, 0, 0, 180)


def test_a_dated_run_is_replayed_shown_and_saved(cli):
    run = pmsim.run("adaptive", workload=SAMPLE, agent=PERFECT, out="r").row
    assert pick(run, "tp fp fn") == (13, 0, 0)
    again = pmsim.replay("r", agent=PERFECT).row
    assert pick(again, "tp fp fn") == (13, 0, 0)
    told = cli("show r", run["run_id"], "page")[1]
    assert "2027-03-28 12:00  wake        Woken by a pushed post." in told
    assert json.loads(cli("show r --json", run["run_id"], "page")[1])["story"]
    pmsim.check_agent("mock", workload=SAMPLE)


def test_a_model_can_note_a_rule_as_it_was_told(server, live):
    def answer(request):
        text = json.dumps(request["messages"])
        if "You keep the notes" not in text:
            return completion({"acts": [{"note": 1}]})
        assert "on Monday 2027-03-01 at 15:00 and then by the rule" in text
        repeat = "cron 0 9 * * 1 in America/New_York except 2027-03-08"
        edit = {"op": "add", "action": "Call", "at": "2027-03-01 15:00", "repeat": repeat}
        return completion({"edits": [edit]})

    server.answer = answer
    call = "{id: a, action: Call, cron: 0 9 * * 1, timezone: America/New_York, except: d8}"
    row = live(f"{BERLIN}intentions: [{call}]", "adaptive", server.agent).row
    assert pick(row, "tp fp fn") == (4, 0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timezone: Europe/Berlin", "line 1, timezone: needs the date of day 1"),
        ("start: 03/01/2027", "is not a date"),
        ("start: 2027-03-01\ntimezone: Berlin", "Did you mean 'Europe/Berlin'"),
        ("scenes: [{at: 2027-03-01 09:00}]", "Give the workload `start`"),
        ("start: 2027-03-01\nscenes: [{at: 2027-03-01 09:00Z}]", "Give the workload `timezone`"),
        ("start: 2027-03-01\nscenes: [{at: 2027-02-01 09:00}]", "is before `start`"),
        ("intentions: [{id: a, action: b, cron: 0 9 * * *}]", "cron: needs dates"),
        (f"{BERLIN}intentions: [{{id: a, action: b, cron: 0 25 * * *}}]", r"\(bad hour\)"),
        (f"{BERLIN}intentions: [{{id: a, action: b, cron: '* * * * * *'}}]", "limit of 200,000"),
        (f"{BERLIN}intentions: [{{id: a, action: b, rrule: FREQ=DAILY}}]", "Add it as `at`"),
        (f"{BERLIN}intentions: [{{id: a, action: b, rrule: BYDAY=MO}}]", "has no FREQ"),
        (f"{BERLIN}intentions: [{{id: a, action: b, rrule: FREQ=SECONDLY}}]", "under an hour"),
        (f"{BERLIN}intentions: [{{id: a, action: b, rrule: FREQ=DAILY;INTERVAL=0}}]", "under an"),
        ("channels: {price: {kind: gauge, push: true}}", "only a feed can"),
        ("host: {down: [{for: 5m}]}", "says not when"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(text, message):
    Path("w.yaml").write_text(text)
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.validate("w.yaml")


def test_a_rule_that_never_fires_ends_and_is_warned_of():
    never = "{id: a, action: b, at: '09:00', rrule: FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30}"
    Path("w.yaml").write_text(f"{BERLIN}intentions: [{never}]")
    assert "never falls due" in pmsim.validate("w.yaml").warnings[0]
