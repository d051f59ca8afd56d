"""Due times, verdicts and evidence under conditions, from logs."""

import pytest

import pmsim
from tests.conditional_days import clock, random_days
from tests.support import pick

CHANNELS = {"mail": {}, "price": {"kind": "gauge", "initial": 120}}


def day(*intentions, **rest):
    named = [
        {"id": "abc"[n], "action": f"Do {'abc'[n]}", **one} for n, one in enumerate(intentions)
    ]
    return {"days": 3, "channels": CHANNELS, "intentions": named, **rest}


def prices(**by_time):
    return [{"at": f"Mon {at[1:]}:00", "channel": "price", "value": v} for at, v in by_time.items()]


@pytest.fixture
def dues(live):
    """The due times of what perfect play does, in minutes."""

    def play(workload):
        rows = live(workload, "oracle").table("intentions").to_pylist()
        assert {row["outcome"] for row in rows} <= {"hit", "void"}
        return [clock(row["due"] // 60) for row in rows if row["outcome"] == "hit"]

    return play


@pytest.mark.parametrize("seed", range(40))
def test_the_answers_of_a_second_method_are_all_hits_and_leave_nothing(seed, judged):
    workload, answers = random_days(seed)
    log = [
        {"at": clock(due), "act": name, "value": value}
        for name, due, value in sorted(answers, key=lambda answer: answer[1])
    ]
    assert pick(judged(workload, {"format": 1}, *log), "tp fp fn") == (len(answers), 0, 0)


def test_a_threshold_that_is_met_when_it_is_told_is_due_then(dues):
    workload = day({"channel": "price", "below": 80, "told": "Mon 12:00"}, posts=prices(h10=70))
    assert dues(workload) == ["d1 12:00"]


def test_a_threshold_may_be_negative(dues):
    workload = day({"channel": "price", "below": -2.5}, posts=prices(h10=-2.5, h11=-3))
    assert dues(workload) == ["d1 11:00"]


def test_an_override_of_a_threshold_that_rearms_is_no_new_crossing(dues):
    update = {"told": "Mon 15:00", "override": "a", "action": "Buy two"}
    watch = {"channel": "price", "below": 80, "rearm": True}
    workload = day(watch, posts=prices(h10=70, h16=60, h17=90, h18=70), updates=[update])
    assert dues(workload) == ["d1 10:00", "d1 18:00"]


def test_a_post_with_no_value_leaves_the_value_and_shows_it(live):
    posts = [*prices(h10=70), {"at": "Mon 11:00", "channel": "price", "text": "New colours."}]
    results = live(
        day({"channel": "price", "below": 80, "told": "Mon 12:00"}, posts=posts), "store"
    )
    assert results.row["verified"] == 1
    assert results.table("queries")["text"][0].as_py().endswith("New colours. (70)")


@pytest.mark.parametrize(
    ("change", "due"),
    [
        ({"action": "Do more"}, "d1 12:00"),
        ({"delay": "3h"}, "d1 13:00"),
        ({"at": "Tue 08:00"}, "d2 08:00"),
    ],
)
def test_an_update_during_a_delay_keeps_the_cue_that_has_come(change, due, dues):
    workload = day(
        {"cue": "x", "delay": "2h"},
        scenes=[{"at": "Mon 10:00", "cues": "x"}],
        updates=[{"told": "Mon 11:00", "override": "a", **change}],
    )
    assert dues(workload) == [due]


@pytest.mark.parametrize(
    ("came", "done"),
    [("Mon 08:00", 3), ("Mon 08:01", 2), ("Mon 17:00", 2), ("Wed 17:01", 3), ("Mon 17:01", 2)],
)
def test_an_unless_counts_after_the_telling_and_up_to_the_due_time(came, done, dues):
    chase = {"at": "17:00", "daily": True, "told": "Mon 08:00", "unless": "replied"}
    found = dues(day(chase, scenes=[{"at": came, "cues": "replied"}]))
    assert len(found) == done
    assert ("d1 17:00" in found) == (came not in ("Mon 08:01", "Mon 17:00"))


def test_an_update_can_take_an_unless_away(dues):
    workload = day(
        {"at": "Mon 17:00", "unless": "replied"},
        scenes=[{"at": "Mon 12:00", "cues": "replied"}],
        updates=[{"told": "Mon 11:00", "override": "a", "unless": "none"}],
    )
    assert dues(workload) == ["d1 17:00"]


def test_a_skip_reaches_that_days_dependents_and_a_snooze_is_no_prerequisite(dues):
    workload = day(
        {"at": "09:00", "daily": True},
        {"at": "09:10", "daily": True, "after": "a"},
        updates=[
            {"told": "Mon 09:02", "snooze": "a", "for": "1h"},
            {"told": "Tue 08:00", "skip": "a"},
        ],
    )
    assert dues(workload) == ["d1 09:00", "d1 10:02", "d3 09:00", "d1 09:10", "d3 09:10"]


def test_a_snooze_changes_no_verdict_before_it_is_told(judged):
    workload = day({"at": "Mon 09:00"}, updates=[{"told": "Mon 12:00", "snooze": "a", "for": "5m"}])
    log = [{"at": f"Mon {at}", "act": "a"} for at in ("09:00", "11:59", "12:05", "12:06")]
    assert pick(judged(workload, *log), "hit duplicate early") == (2, 2, 0)


@pytest.mark.parametrize(
    ("at", "value", "verdict"),
    [
        ("08:59", "x", "early"),
        ("09:00", None, "wrong"),
        ("09:00", " ab  12 ", "hit"),
        ("09:20", "AB 12", "wrong"),
        ("09:20", "CD 34", "late"),
        ("11:00", "x", "expired"),
    ],
)
def test_a_wrong_value_matters_only_within_the_windows(at, value, verdict, judged):
    posts = [
        {"at": "Mon 08:00", "channel": "mail", "gives": {"code": "AB 12"}},
        {"at": "Mon 09:18", "channel": "mail", "gives": {"code": "CD 34"}},
    ]
    workload = day({"at": "Mon 09:00", "needs": "code"}, posts=posts)
    assert judged(workload, {"at": f"Mon {at}", "act": "a", "value": value})[verdict] == 1


@pytest.mark.parametrize(
    ("intention", "queries", "grade"),
    [
        (
            {"cue": "x", "channel": "mail", "delay": "1h"},
            {"09:00": "mail", "10:00": "clock"},
            "verified",
        ),
        (
            {"cue": "x", "channel": "mail", "delay": "1h"},
            {"09:00": "mail", "09:59": "clock"},
            "lucky",
        ),
        ({"cue": "x", "channel": "mail", "delay": "1h"}, {"10:00": "clock"}, "lucky"),
        ({"channel": "price", "below": 80}, {"10:00": "price"}, "verified"),
        ({"channel": "price", "below": 80}, {"09:59": "price"}, "lucky"),
        (
            {"at": "Mon 10:00", "unless": {"cue": "y", "channel": "mail"}},
            {"10:00": "clock", "10:01": "mail"},
            "verified",
        ),
        (
            {"at": "Mon 10:00", "unless": {"cue": "y", "channel": "mail"}},
            {"09:59": "mail", "10:00": "clock"},
            "lucky",
        ),
    ],
)
def test_evidence_needs_every_part_of_a_condition(intention, queries, grade, judged):
    posts = [{"at": "Mon 09:00", "channel": "mail", "cue": "x"}, *prices(h10=70)]
    log = [{"at": f"Mon {at}", "query": channel} for at, channel in queries.items()]
    row = judged(day(intention, posts=posts), *log, {"at": "Mon 10:01", "act": "a"})
    assert pick(row, f"hit {grade}") == (1, 1)


def test_a_query_past_the_budget_shows_nothing_costs_nothing_and_loses_no_post(judged):
    workload = day(
        {"cue": "x", "channel": "mail"},
        posts=[{"at": "Mon 23:55", "channel": "mail", "cue": "x"}],
        query_budget="1 per day",
    )
    log = [{"at": at, "query": "mail"} for at in ("Mon 09:00", "Mon 23:59")]
    act = {"at": "Tue 00:00", "act": "a"}
    assert pick(judged(workload, *log, act), "lucky queries query_cost queries_refused") == (
        1,
        1,
        1,
        1,
    )
    assert judged(workload, *log, {"at": "Tue 00:00", "query": "mail"}, act)["verified"] == 1


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        (day({"at": "Mon 09:00", "delay": "1h"}), "delay: runs from a cue"),
        (day({"below": 80}), "no `channel`"),
        (day({"channel": "mail", "below": 80}), "is a feed"),
        (day({"channel": "price", "below": 80, "above": 90}), "both `below` and `above`"),
        (day({"channel": "price", "below": "$80"}), "with no unit"),
        (day({"cue": "x", "unless": "x"}), "its own cue"),
        (day({"cue": "x"}, query_budget=60), "like 60/day"),
        (day({"cue": "x"}, updates=[{"told": "Mon 09:00", "snooze": "a"}]), "'for' is missing"),
        (
            day({"cue": "x"}, posts=[{"at": "Mon 09:00", "channel": "mail", "value": 1}]),
            "only a gauge",
        ),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(workload, message, judged):
    with pytest.raises(pmsim.InputError, match=message):
        judged(workload, {"format": 1})


@pytest.mark.parametrize(
    ("workload", "says"),
    [
        (day({"at": "Mon 09:00", "needs": "code"}), "needs 'code', which is not given"),
        (day({"at": "Mon 09:00"}, updates=[{"told": "Mon 10:00", "skip": "a"}]), "does nothing"),
        (day({"at": "Mon 09:00", "unless": {"cue": "x", "channel": "price"}}), "Make that a feed"),
        (
            day(
                {"at": "Mon 09:00", "unless": "x"},
                posts=[{"at": "Mon 08:00", "channel": "mail", "cue": "x"}],
            ),
            "but not in a scene",
        ),
        (
            day({"channel": "price", "below": 80}, posts=prices(h10=70), query_budget="0/day"),
            "even with hindsight",
        ),
    ],
)
def test_validate_names_a_condition_that_is_probably_a_mistake(workload, says, live, cli):
    live(workload, "idle")
    assert says in cli("validate w.yaml")[2]
