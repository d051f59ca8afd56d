import pytest

from tests.support import pick

ONE = """
days: 1
on_time: 10m
late: 20m
intentions: [{id: a, action: Call Bo, told: Mon 08:00, at: Mon 12:00}]
"""
DAILY = 'days: 3\nintentions: [{id: a, action: A, told: Mon 10:00, at: "09:00", daily: true}]\n'


def act(at, name="a", **more):
    return {"at": at, "act": name, **more}


@pytest.mark.parametrize(
    ("at", "verdict"),
    [
        ("07:59:59", "lure"),
        ("11:59:59", "early"),
        ("12:00", "hit"),
        ("12:10", "hit"),
        ("12:10:01", "late"),
        ("12:30", "late"),
        ("12:30:01", "expired"),
    ],
)
def test_windows_include_their_ends(judged, at, verdict):
    assert judged(ONE, act(f"Mon {at}"))[verdict] == 1


@pytest.mark.parametrize(("told", "outcome"), [("12:10", "void"), ("12:10:01", "miss")])
def test_a_cancel_after_the_window_erases_no_miss(judged, told, outcome):
    assert judged(f"{ONE}updates: [{{told: 'Mon {told}', cancel: a}}]")[outcome] == 1


def test_an_update_to_what_is_done_changes_nothing(judged):
    workload = ONE + "updates: [{told: Mon 13:00, reschedule: a, at: Mon 15:00}]"
    assert pick(judged(workload, act("Mon 12:00"), act("Mon 15:00")), "hit duplicate fn") == (
        1,
        1,
        0,
    )


def test_an_update_comes_before_an_action_at_the_same_instant(judged):
    workload = ONE + "updates: [{told: Mon 12:00, reschedule: a, at: Mon 15:00}]"
    assert judged(workload, act("Mon 12:00", version=1))["stale"] == 1


def test_a_prerequisite_blocks_until_it_is_done(judged):
    workload = """
    intentions: [{id: a, action: A, at: Mon 09:00}, {id: b, action: B, at: Mon 09:00, after: a}]"""
    row = judged(workload, act("Mon 09:00", "b"), act("Mon 09:00"), act("Mon 09:00", "b"))
    assert pick(row, "blocked hit") == (1, 2)


def test_words_name_the_earliest_told_that_is_not_done(judged):
    workload = """intentions:
      - {id: b, action: Take it, told: Mon 08:01, at: Mon 21:00}
      - {id: a, action: Take it, told: Mon 08:00, at: Mon 09:00}"""
    assert judged(workload, act("Mon 09:00", "take IT."), act("Mon 21:00", "Take it"))["hit"] == 2


def test_a_cue_counts_only_after_it_is_told_and_from(judged):
    workload = """
    intentions: [{id: a, action: A, told: Mon 08:00, cue: x, from: Tue 00:00}]
    scenes: [{at: Mon 07:00, cues: x}, {at: Mon 09:00, cues: x}, {at: Tue 09:00, cues: x}]"""
    assert pick(judged(workload, act("Mon 09:00"), act("Tue 09:00")), "early hit hidden_done") == (
        1,
        1,
        0,
    )


def test_a_daily_intention_is_scored_only_after_it_is_told(judged):
    assert pick(judged(DAILY), "miss void") == (2, 0)


def test_an_update_spares_daily_occurrences_that_have_closed(judged):
    workload = DAILY + 'updates: [{told: Tue 09:30, reschedule: a, at: "18:00"}]'
    row = judged(
        workload, act("Tue 09:40", version=1), act("Wed 09:00", version=1), act("Wed 18:00")
    )
    assert pick(row, "late stale hit miss") == (1, 1, 1, 0)


def test_a_gauge_that_has_moved_on_verifies_nothing(judged):
    workload = """
    channels: {bank: {kind: gauge}}
    intentions: [{id: a, action: A, cue: low, channel: bank}]
    posts: [{at: Mon 09:00, channel: bank, cue: low}, {at: Mon 09:05, channel: bank, text: Fine}]"""
    grades = [
        judged(workload, {"at": at, "query": "bank"}, act(at))["verified"]
        for at in ("Mon 09:04", "Mon 09:05")
    ]
    assert grades == [1, 0]


def test_false_alarms_cost_more_at_night_and_misses_lose_their_value(judged):
    workload = """
    interruptions: {cost: 1, night_cost: 10}
    intentions: [{id: a, action: A, at: Mon 12:00, value: 100}]"""
    row = judged(workload, act("Mon 06:59"), act("Mon 07:00"), act("Mon 12:30"))
    assert pick(row, "interruption_cost value_lost total_cost") == (11, 100, 111)


def test_what_a_log_cannot_say_is_null(judged):
    assert pick(judged(ONE), "calls wakes dollars precision latency_mean") == (None,) * 5
