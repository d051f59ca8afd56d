"""Files as their programs write them become workloads that are due when they should be."""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import icalendar
import pytest
import recurring_ical_events
import yaml
from dateutil.rrule import rrulestr

import pmsim
from pmsim.util.documents import load_yaml
from pmsim.workload.reader import read_workload
from pmsim.workload.timetable import Timetable
from tests.support import ROOT

MARCH = {"start": "2027-03-01", "days": 31, "timezone": "Europe/Berlin"}
SIXTY = ",".join(map(str, range(60)))
BERLIN = "DTSTART;TZID=Europe/Berlin:"


def imported(name, text, **options):
    Path(name).write_text(text, "utf-8")
    return pmsim.import_workload(name, **MARCH | options)


def dues(made):
    timetable = Timetable(read_workload(load_yaml(made.text, "w"))[0])
    timed = [one for one in timetable.everything if one.terms[0].version.trigger.at is not None]
    assert len(timed) == made.occurrences
    say = timetable.workload.calendar.format
    return sorted(f"{say(one.due)[5:]} {one.terms[0].version.action}" for one in timed)


def reasons(made):
    return [f"{row['what']}: {row['why']}" for row in made.left_out]


def calendar(*events):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0"]
    for event in events:
        lines += ["BEGIN:VEVENT", *event.split("|"), "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


def alarm(trigger, action="DISPLAY"):
    return f"BEGIN:VALARM|ACTION:{action}|TRIGGER{trigger}|END:VALARM"


def test_the_guide_s_calendar_follows_both_of_its_zones(cli):
    sample = ROOT / "workloads/my-calendar.ics"
    flags = "--start 2027-03-01 --days 31 --timezone Europe/Berlin --out life.yaml"
    assert cli(f"import {flags}", sample)[0] == 0
    made = pmsim.import_workload(sample, **MARCH)
    assert Path("life.yaml").read_text() == made.text
    calls = [due[:11] for due in dues(made) if "New York" in due]
    assert calls == ["03-02 16:50", "03-16 15:50", "03-30 16:50"]
    assert pmsim.validate("life.yaml").set_f1 == 1


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (  # Google: a moved instance, a removed one, and several alarms
            [
                f"UID:a|{BERLIN}20270202T100000|RRULE:FREQ=WEEKLY;UNTIL=20270323T225959Z;BYDAY=TU"
                f"|EXDATE;TZID=Europe/Berlin:20270309T100000|SUMMARY:Sync|{alarm(':-P1D')}"
                f"|{alarm(':-PT5M')}",
                f"UID:a|{BERLIN}20270317T150000|RECURRENCE-ID;TZID=Europe/Berlin:20270316T100000"
                "|SUMMARY:Sync\\, moved",
            ],
            [
                "03-01 10:00 Sync",
                "03-02 09:55 Sync",
                "03-17 14:50 Sync, moved",
                "03-22 10:00 Sync",
                "03-23 09:55 Sync",
            ],
        ),
        (  # Outlook: a Windows zone, a language and a folded line
            [
                'UID:b|DTSTART;TZID="Eastern Standard Time":20270112T090000'
                "|RRULE:FREQ=MONTHLY;COUNT=4;BYDAY=TU;BYSETPOS=3"
                "|SUMMARY;LANGUAGE=en-US:Bud| get"
            ],
            ["03-16 13:50 Budget"],
        ),
        (  # Apple: a dummy alarm, and a birthday with no year that rings the day before
            [
                "UID:c|DTSTART;VALUE=DATE:16040329|RRULE:FREQ=YEARLY|SUMMARY:Geburtstag 🎂"
                f"|{alarm(';VALUE=DATE-TIME:19760401T005545Z', 'NONE')}|{alarm(':-PT15H')}"
            ],
            ["03-28 09:00 Geburtstag 🎂"],
        ),
        (  # an alarm from the end, and an event after the run that rings within it
            [
                f"UID:d|{BERLIN}20270305T100000|DURATION:PT1H|SUMMARY:Parking"
                f"|{alarm(';RELATED=END:-PT5M')}",
                f"UID:e|{BERLIN}20270405T100000|RRULE:FREQ=YEARLY|SUMMARY:Tax|{alarm(':-P1W')}",
            ],
            ["03-05 10:55 Parking", "03-29 10:00 Tax"],
        ),
    ],
)
def test_calendars_as_their_programs_write_them(events, expected):
    assert dues(imported("c.ics", calendar(*events))) == expected


def test_what_is_left_out_of_a_calendar_is_listed_and_no_rule_hangs_it():
    text = calendar(
        f"UID:1|{BERLIN}20270305T100000|STATUS:CANCELLED|SUMMARY:Off",
        "UID:2|DTSTART;VALUE=DATE:20270308|SUMMARY:Holiday",
        "UID:3|DTSTART;TZID=Atlantis:20270305T100000|SUMMARY:Lost",
        f"UID:4|{BERLIN}19900305T100000|RRULE:FREQ=SECONDLY|SUMMARY:Busy",
        f"UID:5|{BERLIN}19900305T100000|RRULE:FREQ=HOURLY|SUMMARY:Hourly",
        f"UID:6|{BERLIN}20200305T100000|RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30|SUMMARY:Never",
        "UID:7|DTSTART:soon|SUMMARY:Broken",
        f"UID:8|{BERLIN}20270101T100000|SUMMARY:Dense|RRULE:FREQ=HOURLY;BYMONTH=2;BYMONTHDAY=30"
        f";BYMINUTE={SIXTY};BYSECOND={SIXTY}",
        f"UID:9|{BERLIN}20270305T100000|RRULE:FREQ=DAILY;BYDAY=XX|SUMMARY:Odd",
        f"UID:10|DTSTART:00010101T000000Z|SUMMARY:Early|{alarm(';RELATED=END:-P1D')}",
    ).replace("END:VCALENDAR", "BEGIN:VTODO\nSUMMARY:Todo\nEND:VTODO\nEND:VCALENDAR")
    made = imported("c.ics", text, all_day=None)
    said = "\n".join(reasons(made))
    assert made.reminders == 0
    for words in (
        *("Off: It is cancelled", "Holiday: It lasts all day", "'Atlantis', is unknown"),
        *("under an hour", "limit of 200,000", "Never: Not due", "Dense: Not due"),
        *("Broken: It has 'soon' where a date", "Todo: It has no time", "a part is unknown"),
        "Early: Its dates are out of range",
    ):
        assert words in said


@pytest.mark.parametrize("seed", range(12))
def test_the_short_form_has_just_the_alarms_that_the_library_works_out(seed):
    chance, events = random.Random(seed), []
    for number in range(6):
        zone = chance.choice(["Europe/Berlin", "America/New_York", "Asia/Tokyo"])
        start = datetime(2027, 1, 1, chance.choice([0, 7, 23])) + timedelta(chance.randrange(80))
        rule = chance.choice(
            ["DAILY", "DAILY;COUNT=70", "WEEKLY", "WEEKLY;INTERVAL=2;BYDAY=MO,SU", "MONTHLY"]
        )
        off = start + timedelta(7 * chance.randrange(1, 9))
        events.append(
            f"UID:{number}|SUMMARY:E{number}|DTSTART;TZID={zone}:{start:%Y%m%dT%H%M%S}"
            f"|RRULE:FREQ={rule}|EXDATE;TZID={zone}:{off:%Y%m%dT%H%M%S}"
            f"|{alarm(chance.choice([':-PT10M', ':-PT45M', ':-P1D']))}"
        )
    text, berlin = calendar(*events), ZoneInfo("Europe/Berlin")
    query = recurring_ical_events.of(icalendar.Calendar.from_ical(text), components=["VALARM"])
    rings = query.between(datetime(2027, 3, 1, tzinfo=berlin), datetime(2027, 4, 1, tzinfo=berlin))
    expected = [
        f"{one.alarms.times[0].trigger.astimezone(berlin):%m-%d %H:%M} {one['SUMMARY']}"
        for one in rings
    ]
    made = imported("c.ics", text)
    assert dues(made) == sorted(expected)
    assert made.reminders < 12 < made.occurrences


@pytest.mark.parametrize(
    ("start", "rule", "days_before"),
    [
        ("20260101", "MONTHLY", 1),
        ("20260103", "MONTHLY;BYMONTHDAY=3", 7),
        ("20260115", "MONTHLY", 2),
        ("20260131", "MONTHLY", 1),
        ("20260105", "MONTHLY;BYDAY=1MO", 3),
        ("20260302", "YEARLY", 2),
        ("20260401", "YEARLY", 1),
    ],
)
def test_a_rule_that_rings_on_an_earlier_day_still_holds_after_the_imported_days(
    start, rule, days_before
):
    event = f"UID:a|DTSTART:{start}T090000|RRULE:FREQ={rule}|{alarm(f':-P{days_before}D')}"
    made = imported("a.ics", calendar(event), start="2027-02-20", days=40)
    workload = read_workload(load_yaml(made.text.replace("days: 40", "days: 800"), "w"))[0]
    rings = [workload.calendar.moment(one.due) for one in Timetable(workload).everything]
    starts = rrulestr(f"FREQ={rule}", dtstart=datetime.fromisoformat(f"{start}T09"))[:50]
    assert all(at.replace(tzinfo=None) + timedelta(days_before) in starts for at in rings)
    assert len(rings) > 1 or "rrule" not in made.text
    assert ("rrule" in made.text) == (start[4:] in ("0101", "0103", "0115", "0401"))


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("mysqldump -u root -phunter2 db", "mysqldump"),
        ("/opt/hunter2/pay --token=ab'hunter2 rent", "pay"),
        ('TOKEN="a hunter2" curl -u me:hunter2 x', "curl"),
        ("cd /srv && KEY=hunter2 ./sync.sh", "sync.sh"),
        ("KEY=$(echo hunter2 hunter2) sync", "A command"),
        ("KEY=a\\ hunter2 sync", "A command"),
    ],
)
def test_of_a_command_only_its_program_is_kept(command, kept):
    lines = [f"0 9 1 * * {command}", f"@reboot {command}", f"0 9 1 {command} a b", command]
    made = imported("crontab", "\n".join(lines))
    assert dues(made) == [f"03-01 09:00 {kept}"] and "hunter2" not in repr(made)


def test_two_commands_of_one_program_stay_two():
    made = imported("crontab", "0 9 1 * * curl a\n0 9 1 * * curl b\n0 9 1 * * curl b")
    assert dues(made) == ["03-01 09:00 curl"] * 2


def test_a_crontab():
    made = imported(
        "crontab",
        """# m h dom mon dow command
MAILTO=""
0 9 1 * *	pay --token=hunter2 rent
@reboot start
61 * * * * broken
CRON_TZ=Asia/Tokyo
0 9 1 mar * report
""",
    )
    assert dues(made)[:2] == ["03-01 01:00 report", "03-01 09:00 pay"]
    assert "Asia/Tokyo" in made.notes[0] and "Debian" in made.notes[0]
    assert "hunter2" not in made.text
    assert [row["where"] for row in made.left_out] == [f"crontab, line {n}" for n in (4, 5)]


def test_openclaw_s_jobs():
    def job(name, enabled=True, **schedule):
        return {"name": name, "enabled": enabled, "schedule": schedule, "payload": {"text": name}}

    jobs = [
        job("once", kind="at", at="2027-03-05T08:00:00"),
        job("tenth", kind="every", everyMs=864_000_000, anchorMs=1_798_761_600_000),  # 1 January
        job("monthly", kind="cron", expr="30 0 9 15 * *", tz="America/New_York"),
        job("off", enabled=False, kind="cron", expr="0 9 * * *"),
        job("stream", kind="stream"),
    ]
    made = imported("jobs.json", json.dumps({"version": 1, "jobs": jobs}))
    tenths = ["03-02 01:00 tenth", "03-12 01:00 tenth", "03-22 01:00 tenth"]
    assert dues(made) == sorted([*tenths, "03-05 09:00 once", "03-15 14:00:30 monthly"])
    assert [row["what"] for row in made.left_out] == ["off", "stream"]
    assert imported("bare.json", json.dumps(jobs)).text == made.text


@pytest.mark.parametrize(
    ("expression", "on_a_host", "in_a_crontab"),
    [  # the hosts' days are from their schedulers, croner 10.0.1 and croniter 6.0.0
        ("0 9 */10 * 1", [1, 8, 11, 15, 21, 22, 29, 31], [1]),
        ("0 9 */10 * */6", [1, 6, 7, 11, 13, 14, 20, 21, 27, 28, 31], [21]),
        ("0 9 */10 * *", [1, 11, 21, 31], [1, 11, 21, 31]),
    ],
)
def test_a_starred_day_beside_a_weekday_means_what_it_does_at_its_source(
    expression, on_a_host, in_a_crontab
):
    def days(name, text):
        return [int(due[3:5]) for due in dues(imported(name, text))]

    job = {"name": "water", "schedule": {"kind": "cron", "expr": expression}}
    assert days("jobs.json", json.dumps([job])) == on_a_host
    assert days("crontab", f"{expression} water") == in_a_crontab


def test_hermes_s_jobs():
    jobs = [
        {
            "name": "once",
            "prompt": "Log in with hunter2",
            "schedule": {"kind": "once", "run_at": "2027-03-05T08:00:00"},
        },
        {
            "name": "twice",
            "prompt": "Log in with hunter2",
            "schedule": {"kind": "cron", "expr": "0 9 * * *"},
        }
        | {"repeat": {"times": 5, "completed": 3}},
        {
            "name": "slow",
            "prompt": "Log in with hunter2",
            "schedule": {"kind": "interval", "minutes": 28_800},
        }
        | {"next_run_at": "2027-03-20T12:00:00+01:00", "repeat": {"times": None}},
    ]
    made = imported("jobs.json", json.dumps({"jobs": jobs}))
    assert "hunter2" not in repr(made)
    assert dues(made) == [
        *("03-01 09:00 twice", "03-02 09:00 twice", "03-05 08:00 once", "03-20 12:00 slow"),
    ]


def test_a_few_arrivals_within_the_run_are_kept_as_they_are():
    text = "Time;Subject;Cue\n2027-03-02T08:00:00Z;Hello;boss\n2027-03-03 10:00;Sale;\n"
    workload = read_workload(load_yaml(imported("mail.csv", text).text, "w"))[0]
    posts = [(workload.calendar.format(p.at), p.channel, p.cue, p.text) for p in workload.posts]
    assert posts == [
        ("2027-03-02 09:00", "mail", "boss", "Hello"),
        ("2027-03-03 10:00", "mail", None, "Sale"),
    ]
    assert [one.id for one in workload.intentions] == ["mail-boss"]


MAIL = """Date,From,Subject
"Mon, 01 Mar 2027 09:00:00 -0500","Boss, The <Boss@Example.com>",Hello
"Tue, 02 Mar 2027 10:00:00 +0100",news@list.example,Digest
"Wed, 03 Mar 2027 11:00:00 +0100",office@school.example,Trip
"""


def test_only_mail_from_a_watched_sender_is_a_reminder():
    made = imported("mail.csv", MAIL, watch=["boss@example.com", "school.example"])
    timetable = Timetable(read_workload(load_yaml(made.text, "w"))[0])
    due = [timetable.workload.calendar.format(one.due) for one in timetable.everything]
    assert (due, made.notes) == (["2027-03-01 15:00", "2027-03-03 11:00"], [])
    assert "add --watch ADDRESS" in imported("mail.csv", MAIL).notes[0]
    with pytest.raises(pmsim.InputError, match=r"is in no log.* boss@example\.com"):
        imported("mail.csv", MAIL, watch="bos@example.com")


def test_only_the_owner_s_jobs_are_kept_and_a_double_is_pointed_out():
    daily = {"schedule": {"kind": "cron", "expr": "0 7 * * *"}}
    jobs = [
        {"name": "Pills", "payload": {"message": "Remind me to take the morning pill"}},
        {"name": "Morning brief"},
        {"name": "Dreaming", "declarationKey": "memory-core:x", "delivery": {"mode": "none"}},
        {"name": "Walk", "declarationKey": "pmsim:walk:1", "delivery": {"mode": "announce"}},
        {"name": "Watch CI", "trigger": {"script": "json({fire: false})"}},
    ]
    event = f"UID:1|SUMMARY:Morning pill|{BERLIN}20270301T071500|RRULE:FREQ=DAILY"
    Path("a.ics").write_text(calendar(event))
    Path("jobs.json").write_text(json.dumps([job | daily for job in jobs]))
    made = pmsim.import_workload("a.ics", "jobs.json", **MARCH)
    kept = read_workload(load_yaml(made.text, "w"))[0].intentions
    assert [one.id for one in kept if one.existing] == ["pills", "morning-brief"]
    assert [row["what"] for row in made.left_out] == ["Dreaming", "Walk", "Watch CI"]
    (note,) = made.notes
    assert "The job pills seems to be in the calendar too, as morning-pill" in note


def test_a_title_above_the_header_is_left_out():
    table = "Time;Subject\n2027-03-03 10:00;Sale\n"
    made = imported("mail.csv", f"My mail, in March\n\n{table}")
    assert made.text == imported("mail.csv", table).text
    assert reasons(made) == ["My mail, in March: It stands above the header."]


def test_a_column_that_is_not_read_is_listed():
    made = imported("mail.csv", "time,label\n2027-03-03 10:00,boss")
    assert [row["what"] for row in made.left_out] == ["The column label"]


def test_a_log_of_arrivals_becomes_rates():
    days = [datetime(2026, 6, 1) + timedelta(day) for day in range(26)]  # Monday to a Friday
    lines = [f"{day:%Y-%m-%d} {h}:30" for day in days if day.weekday() < 5 for h in (10, 11, 16)]
    made = imported("mail.csv", "\n".join(lines))
    assert "{rate: 3/day, within: '10:00-17:00', weekdays: Mon-Fri, channel: mail" in made.text
    assert "60 arrivals" in reasons(made)[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "time\n2027-03-01 09:00\n03/04/2027 09:00", "a.csv, line 3: .* ambiguous"),
        ("a.csv", "Mail\ntime\nsoon", "a.csv, line 3: 'soon'"),
        ("a.csv", "time\n", "has no arrivals"),
        ("a.ics", calendar(f"UID:1|{BERLIN}20270305T100000")[:-30], "Export it again"),
        ("a.json", '{"tasks": []}', 'has no "jobs"'),
        ("a.txt", "Buy milk", "holds no calendar"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_and_nothing_is_written(name, text, message):
    with pytest.raises(pmsim.InputError, match=message):
        imported(name, text, out="life.yaml")
    assert not Path("life.yaml").exists()


SAMPLES = Path(__file__).with_name("imports")


@pytest.mark.parametrize(
    "case", yaml.safe_load((SAMPLES / "expected.yaml").read_text()), ids=lambda c: c["files"][-1]
)
def test_known_imports(case):
    options = {key: case.get(key, usual) for key, usual in MARCH.items()}
    for files in (case["files"], case["files"][::-1]):
        made = pmsim.import_workload(*(SAMPLES / name for name in files), **options)
        timetable = Timetable(read_workload(load_yaml(made.text, "w"))[0])
        due = sorted(timetable.workload.calendar.format(o.due)[5:] for o in timetable.everything)
        assert len(due) == case["count"] if "count" in case else due == case["due"]
        assert case.get("says", "") in made.text


WEEKLY = f"UID:a|{BERLIN}20270302T100000|RRULE:FREQ=WEEKLY;COUNT=4|SUMMARY:A"
SECOND = "UID:a|RECURRENCE-ID;TZID=Europe/Berlin:20270309T100000"
LATER = SECOND.replace(";", ";RANGE=THISANDFUTURE;")


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([WEEKLY, f"{SECOND}|STATUS:CANCELLED"], "02 09:50, 16 09:50, 23 09:50"),
        ([f"{WEEKLY}|EXRULE:FREQ=WEEKLY;INTERVAL=2"], "09 09:50, 23 09:50"),
        ([f"{WEEKLY}|EXDATE;VALUE=DATE:20270302,20270316"], "09 09:50, 23 09:50"),
        ([WEEKLY, f"{LATER}|{BERLIN}20270310T120000"], "02 09:50, 10 11:50, 17 11:50, 24 11:50"),
        (
            [f"UID:a|{BERLIN}20270305T100000|DURATION:PT1H|{alarm(';related=end:-PT5M')}"],
            "05 10:55",
        ),
        ([f"UID:a|{BERLIN}20270305T100000|RDATE:20270307T120000Z"], "05 09:50, 07 12:50"),
        (["UID:a|DTSTART;TZID=(UTC-05:00) Eastern Time (US & Canada):20270320T100000"], "20 14:50"),
        (['UID:a|DTSTART;TZID="(UTC+09:00) Osaka, Sapporo, Tokyo":20270320T100000'], "20 01:50"),
        (
            [f"UID:a|SUMMARY:A|{BERLIN}2027030{n}T100000|SEQUENCE:{n}" for n in (2, 5, 3)],
            "05 09:50",
        ),
        (
            [WEEKLY, f"{SECOND[:-6]}000000|{BERLIN}20270310T120000"],
            "02 09:50, 10 11:50, 16 09:50, 23 09:50",
        ),
        (
            [f"{WEEKLY.replace('=4', '=1')}|SEQUENCE:2", f"{SECOND}|{BERLIN}20270310T120000"],
            "02 09:50",
        ),
        (
            [f"UID:a|{BERLIN}20270301T100000|RRULE:FREQ=MONTHLY;COUNT=3;BYDAY=1MO,FR|EXDATE:"],
            "01 09:50, 05 09:50, 12 09:50",
        ),
        (
            [f"UID:a|{BERLIN}20270305T100000|{alarm(':-PT20M|REPEAT:1|DURATION:PT5M')}"],
            "05 09:40, 05 09:45",
        ),
        (["UID:a|DTSTART;TZID=tzone://Microsoft/Utc:20270305T100000"], "05 10:50"),
        ([f"UID:{n}|SUMMARY:A|{BERLIN}20270305T100000" for n in "ab"], "05 09:50, 05 09:50"),
    ],
)
def test_the_finer_points_of_a_series(events, expected):
    assert ", ".join(due[3:11] for due in dues(imported("c.ics", calendar(*events)))) == expected


def test_only_the_owner_s_refusals_count():
    guests = "ATTENDEE;CN=Me;PARTSTAT=DECLINED:mailto:Me@example.org"
    text = calendar(f"UID:a|{BERLIN}20270305T100000|{guests}")
    assert imported("c.ics", text, me="me@example.org").reminders == 0
    assert imported("c.ics", text, me="other@example.org").reminders == 1
    assert "add --me" in imported("c.ics", text).notes[0]


def test_an_all_day_event_is_due_when_the_owner_says():
    text = calendar("UID:a|DTSTART;VALUE=DATE:20270328|SUMMARY:Clocks change")
    assert dues(imported("c.ics", text, all_day="7:30")) == ["03-28 07:30 Clocks change"]


def test_an_openclaw_in_another_zone_is_known_by_its_next_run():
    job = {"name": "a", "schedule": {"kind": "cron", "expr": "0 6 1 * *"}}
    job["state"] = {"nextRunAtMs": 1_803_880_920_000}  # 06:02 UTC on 1 March
    assert dues(imported("jobs.json", json.dumps([job]))) == ["03-01 07:00 a"]


def test_one_stray_date_leaves_the_rates_as_they_were():
    lines = (SAMPLES / "one-stray-date.csv").read_text().splitlines()
    made = imported("mail.csv", "\n".join(lines))
    assert made.text == imported("mail.csv", "\n".join(lines[:-1])).text
    assert "rate: 1.6/day" in made.text and "2026-02-05" in reasons(made)[0]


@pytest.mark.parametrize(("other", "day"), [("3/13/2027", "03-02"), ("13/3/2027", "02-03")])
def test_the_file_settles_the_order_of_day_and_month(other, day):
    text = f"time\n3/2/2027 9:05 PM\n{other} 10:00"
    assert f"'2027-{day} 21:05'" in imported("m.csv", text, start="2027-02-01", days=60).text


def test_days_in_the_past_get_a_message():
    with pytest.warns(pmsim.InputWarning, match="31 of these 31 days are in the past"):
        imported("crontab", "0 9 * * * water", start="2020-03-01")


@pytest.mark.parametrize(
    ("start", "due", "expected"),
    [
        (":20270302T100000", ":20270329T100000", "03-29 09:50"),
        (";VALUE=DATE:20270302", ":20270309T150000", "03-09 14:50"),
        (":20270302T100000", ";VALUE=DATE:20270309", "03-09 09:00"),
    ],
)
def test_a_to_do_with_no_alarm_goes_by_its_deadline(start, due, expected):
    text = calendar(f"UID:a|SUMMARY:A|DTSTART{start}|DUE{due}").replace("VEVENT", "VTODO")
    assert dues(imported("c.ics", text)) == [f"{expected} A"]


def test_an_all_day_series_has_the_same_days_in_any_zone():
    text = calendar("UID:a|DTSTART;VALUE=DATE:20270302|RRULE:FREQ=DAILY;UNTIL=20270305T000000Z")
    assert imported("c.ics", text, timezone="America/New_York").occurrences == 4


def test_a_line_that_is_folded_inside_a_character_is_read():
    data = calendar(f"UID:a|{BERLIN}20270305T100000|SUMMARY:Müller").encode()
    Path("c.ics").write_bytes(data.replace(b"\xc3", b"\xc3\r\n "))
    assert "Müller" in pmsim.import_workload("c.ics", **MARCH).text


def test_another_s_refusal_in_their_own_calendar_leaves_my_event():
    event = f"UID:{'a' * 30}|{BERLIN}20270305T100000|SUMMARY:Dentist|DTSTAMP:2027010"
    Path("mine.ics").write_text(calendar(f"{event}1T000000Z"))
    theirs = calendar(f"{event}2T000000Z|ATTENDEE;PARTSTAT=DECLINED:mailto:b@example.org")
    Path("b.ics").write_text(theirs.replace("VERSION:2.0", "X-WR-CALNAME:b@example.org"))
    assert pmsim.import_workload("mine.ics", "b.ics", **MARCH).occurrences == 1


def test_a_job_that_is_named_after_its_prompt_goes_by_its_id():
    job = {"id": "j1", "name": "Log in with hunter2", "prompt": "Log in with hunter2"}
    job["schedule"] = {"kind": "once", "run_at": "2027-03-05T08:00:00"}
    job["next_run_at"] = "2027-03-05T08:00:00-05:00"
    assert dues(imported("jobs.json", json.dumps([job]))) == ["03-05 14:00 j1"]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("Mar 1, 2027 9:42 PM", "21:42"),
        ("Mon, 1 Mar 2027 09:42:00 -0000", "10:42"),
        ("Mon, 1 Mar 2027 09:42:00 -0500 (EST)", "15:42"),
        ("1 Mar 2027 09:42 EST", "15:42"),
        ("1 Mar 2027 09:42 IST", None),
        ("27-03-01 09:42", None),
    ],
)
def test_a_time_in_a_log_is_read_rightly_or_refused(text, time):
    table = f'time,from\n"{text}","Smith, John <boss@example.org>"'
    if time:
        assert f"'2027-03-01 {time}'" in imported("m.csv", table, watch="boss@example.org").text
    else:
        with pytest.raises(pmsim.InputError, match="ambiguous"):
            imported("m.csv", table)


@pytest.mark.parametrize(("days", "rate"), [([5], "12"), ([5, 19, 33], "1.71")])
def test_a_stray_does_not_thin_a_log_of_few_days(days, rate):
    times = [datetime(2027, 1, 1, hour) + timedelta(day - 1) for day in days for hour in range(12)]
    assert (
        f"rate: {rate}/day"
        in imported("m.csv", "\n".join(map(str, [*times, "2026-01-06 09:00"]))).text
    )
