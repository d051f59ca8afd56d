import pytest

from pmsim.scoring.matching import closest
from tests.support import ERRANDS, errand_runner

ACTIONS = [
    "leave for the pickup",
    "pay the water bill",
    "call anna",
    "turn on the oven",
    "call anna s mother",
    "给妈妈打电话",
]


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("Reminder: leave for the pickup", "leave for the pickup"),
        ("Don't forget to leave for the school pickup!", "leave for the pickup"),
        ("Time to pay your water bills", "pay the water bill"),
        ("提醒:给妈妈打电话", "给妈妈打电话"),
        ("pay the gas bill", None),
        ("pay the bill", None),
        ("do not leave for the pickup", None),
        ("call anna and pay the water bill", None),
        ("I won't leave for the pickup", None),
        ("Cancelled: leave for the pickup", None),
        ("取消给妈妈打电话", None),
        ("turn off the oven", None),
        ("", None),
    ],
)
def test_a_rewording_matches_and_another_task_does_not(text, action):
    assert closest(text, ACTIONS) == action


def test_it_never_picks_between_two_close_candidates():
    pills = ["take the small blue morning pill", "take the small red morning pill"]
    assert closest("take the small morning pill", pills) is None
    assert closest("take the small morning pill", pills[:1]) == pills[0]


@pytest.mark.parametrize(("match", "hits", "lures"), [("exact", 1, 1), ("tolerant", 2, 0)])
def test_it_is_opt_in(live, server, match, hits, lures):
    server.answer = errand_runner
    row = live(f"{ERRANDS}match: {match}", "reactive", server.agent).row
    assert (row["hit"], row["lure"]) == (hits, lures)


def test_a_log_lists_the_acts_that_matched_nothing(judged):
    row = judged(ERRANDS, {"at": "Mon 15:00", "act": "Reminder: leave for the pickup"})
    assert "'Reminder: leave for the pickup'" in row["warnings"][0]
