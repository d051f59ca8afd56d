"""Recurring intentions under updates and prerequisites: the judge and perfect play agree."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from tests.support import pick

PLAYERS = ["heartbeat:every=30m,phase=20m", "store:every=30m,phase=20m", "adaptive"]
KINDS = {
    "daily": {"at": "09:00", "daily": True},
    "weekdays": {"at": "09:00", "weekdays": "Mon-Fri"},
    "interval": {"at": "Mon 09:00", "every": "1d"},
    "rearm": {"cue": "go", "rearm": True},
    "daily cue": {"cue": "go", "daily": True},
    "rearm post": {"cue": "go", "channel": "mail", "rearm": True},
    "daily post": {"cue": "go", "channel": "mail", "daily": True},
}
CUED = ["rearm", "daily cue", "rearm post", "daily post"]
CHANGES = [
    *((kind, {"override": "a", "action": "New"}) for kind in KINDS),
    *((kind, {"reschedule": "a", "on_time": "3h"}) for kind in KINDS),
    *(("daily", {"reschedule": "a", "at": at}) for at in ["05:00", "08:30", "09:02", "09:10"]),
    *(("interval", {"reschedule": "a", "at": f"Mon {at}"}) for at in ["08:30", "09:02"]),
]


def two_days(kind, updates=(), *more, cues=("Mon 09:00", "Tue 09:00")):
    shown = {"scenes": [{"at": at, "cues": ["go"]} for at in cues]}
    if "channel" in KINDS[kind]:
        shown = {"posts": [{"at": at, "channel": "mail", "cue": "go"} for at in cues]}
    return shown | {
        "days": 2,
        "on_time": "2h",
        "channels": {"mail": {}},
        "intentions": [{"id": "a", "action": "Old", **KINDS[kind]}, *more],
        "updates": list(updates),
    }


@pytest.mark.parametrize(("kind", "change"), CHANGES, ids=str)
def test_an_update_inside_an_open_window_keeps_the_occurrence(judged, live, kind, change):
    workload = two_days(kind, [{"told": "Mon 09:05", **change}])
    row = judged(workload, {"at": "Mon 09:10", "act": "a", "version": 2})
    assert pick(row, "hit miss void") == (1, 1, 0)
    # An outage has the firing and the update come to the assistant together.
    for host in ({}, {"down": [["Mon 08:55", "Mon 09:06"]]}):
        for policy in ["oracle", *PLAYERS]:
            row = live(workload | {"host": host}, policy).row
            assert pick(row, "tp fp fn") == (2, 0, 0), (policy, host)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("policy", PLAYERS)
def test_an_update_keeps_an_occurrence_that_waits_for_a_prerequisite(live, kind, policy):
    update = {"told": "Mon 09:30", "override": "a", "action": "New"}
    workload = two_days(kind, [update], {"id": "b", "action": "First", "at": "Mon 10:00"})
    workload["intentions"][0]["after"] = "b"
    assert pick(live(workload, policy).row, "tp fp fn") == (3, 0, 0)


@pytest.mark.parametrize("channel", [{}, {"channel": "mail"}])
@pytest.mark.parametrize("policy", ["oracle", *PLAYERS])
def test_a_one_off_whose_cue_has_come_stays_due_through_an_update(live, policy, channel):
    update = {"told": "Mon 09:05", "override": "a", "action": "New"}
    workload = two_days("rearm post" if channel else "rearm", [update], cues=["Mon 09:00"])
    workload["intentions"] = [{"id": "a", "action": "Old", "cue": "go", **channel}]
    for host in ({}, {"down": [["Mon 08:55", "Mon 09:06"]]}):
        assert pick(live(workload | {"host": host}, policy).row, "tp fp fn") == (1, 0, 0), host


def test_a_later_update_does_not_erase_an_occurrence_that_was_done(judged):
    updates = [
        {"told": "Mon 09:05", "reschedule": "a", "at": "Tue 12:00"},
        {"told": "Mon 09:10", "override": "a", "action": "New"},
    ]
    assert judged(two_days("interval", updates), {"at": "Mon 09:00", "act": "a"})["hit"] == 1


def test_terms_grow_with_days_and_updates_and_not_with_their_product(tmp_path):
    (tmp_path / "w.yaml").write_text("""
    days: 650
    intentions: [{id: a, action: A, at: "21:00", daily: true}]
    updates: [{rate: 1/day, within: 09:00-16:00, reschedule: a, at: 20:00-22:00}]""")
    timetable = timetable_of(resolve("workload", "w.yaml"), 0)
    assert len(timetable.everything) == 650
    assert sum(len(one.terms) for one in timetable.everything) < 5 * 650


@pytest.mark.parametrize("kind", CUED)
@pytest.mark.parametrize(
    "cues", [["Mon 08:00", "Tue 18:00"], ["Tue 18:00"], ["Mon 08:00", "Tue 07:59"], []], ids=str
)
def test_a_dependent_waits_only_for_a_cue_that_has_come(live, kind, cues):
    then = {"id": "b", "action": "Then", "at": "Tue 08:00", "after": "a"}
    for policy in ["oracle", *PLAYERS]:
        row = live(two_days(kind, [], then, cues=cues), policy).row
        assert pick(row, "tp fp fn") == (len(cues) + 1, 0, 0), policy


@pytest.mark.parametrize("kind", CUED)
def test_a_cue_that_has_come_blocks_until_its_action_is_done(judged, kind):
    workload = two_days(kind, [], {"id": "b", "action": "Then", "at": "Tue 09:00", "after": "a"})
    log = {"at": "Mon 09:00", "act": "a"}, {"at": "Tue 09:00", "act": "b"}
    assert pick(judged(workload, *log), "hit blocked") == (1, 1)


@st.composite
def updated_workloads(draw):
    kind = draw(st.sampled_from(list(KINDS)))
    clock = st.builds("{:02}:{:02}".format, st.integers(7, 12), st.sampled_from([0, 5, 30]))
    moment = st.builds("{} {}".format, st.sampled_from(["Mon", "Tue"]), clock)
    updates = []
    for told in draw(st.lists(moment, max_size=4, unique=True)):
        change = {"override": "a", "action": f"New at {told}"}
        if kind not in CUED and draw(st.booleans()):
            change = {"reschedule": "a", "at": draw(moment if kind == "interval" else clock)}
        updates.append({"told": told, **change})
    return two_days(kind, updates)


@settings(max_examples=20)
@given(workload=updated_workloads())
def test_perfect_play_scores_one_whenever_the_updates_come(live, workload):
    for policy in ["oracle", *PLAYERS]:
        assert pick(live(workload, policy).row, "fp fn") == (0, 0), policy


@pytest.mark.parametrize("policy", ["oracle", "heartbeat:every=5m", "store:every=5m", "adaptive"])
@pytest.mark.parametrize(
    ("first", "then", "dues"),
    [("21:00", "24:00", [21, 48, 72]), ("24:00", "21:00", [24, 45, 69, 93])],
)
def test_a_daily_task_can_be_moved_to_the_end_of_its_day_and_back(live, policy, first, then, dues):
    results = live(
        f"""
        days: 4
        intentions: [{{id: a, action: A, at: "{first}", daily: true}}]
        updates: [{{told: Tue 12:00, reschedule: a, at: "{then}"}}]""",
        policy,
    )
    rows = [row for row in results.table("intentions").to_pylist() if row["outcome"] != "void"]
    assert [row["due"] / 3600 for row in rows] == dues
    assert (results.row["fp"], results.row["fn"]) == (0, 0)
