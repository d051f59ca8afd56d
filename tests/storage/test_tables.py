"""The stored times and evidence, against answers that follow from the workload and the play.

Times are seconds from Monday 00:00, so 08:00 is 28,800 and each hour adds 3,600. Unless an
intention says otherwise, it is on time for 15 minutes (900 s), and late for an hour after that.
"""

from pathlib import Path

import pytest

import pmsim
from tests.support import pick

TIMES = "told due closes done latency"
EVIDENCE = "evidence evidence_source evidence_at evidence_query"
NO_EVIDENCE = (None, None, None, None)

PILLS = "intentions: [{id: pills, action: Take the pills, told: Mon 08:00, at: Mon 09:00}]\n"
MAIL = """
channels: {mail: {latency: 30s}, bank: {}}
intentions: [{id: reply, action: Reply, told: Mon 08:00, cue: wrote, channel: mail, on_time: 20m}]
posts: [{at: Mon 10:00, channel: mail, cue: wrote}]
"""


def start(workload):
    """A driver on a workload of one day, at the moment of the telling: 08:00."""
    Path("w.yaml").write_text("days: 1\n" + workload)
    driver = pmsim.Driver("w.yaml", out="out")
    driver.wait()
    return driver


def finish(driver):
    """End the run. Gives the stored times of each occurrence, and the evidence of each action."""
    driver.score()
    results = pmsim.load_results("out")
    times = [pick(row, TIMES) for row in results.table("intentions").to_pylist()]
    evidence = [pick(row, EVIDENCE) for row in results.table("actions").to_pylist()]
    return times, evidence


def test_a_query_that_shows_the_cue_verifies_the_action():
    """The post comes at 10:00 (36,000), and the window of 20 minutes closes at 37,200.

    Query 0 reads the bank at 10:05 (36,300). Query 1 reads the mail, which takes 30 s, so its
    reading comes at 36,330. The action follows a minute later, at 36,390: 390 s after the post.
    """
    driver = start(MAIL)
    driver.wait("2h5m")
    driver.query("bank")
    driver.query("mail")
    driver.wait("1m")
    driver.act(text="Reply")
    times, evidence = finish(driver)
    assert times == [(28_800, 36_000, 37_200, 36_390, 390)]
    assert evidence == [("verified", "query", 36_330, 1)]


def test_an_alarm_verifies_the_action_with_no_query():
    """The pills are due at 09:00 (32,400), and the window closes at 33,300.

    The alarm rings at 09:02 (32,520). The action is at 09:05 (32,700): 300 s after they were due.
    """
    driver = start(PILLS)
    driver.alarm("Mon 09:02")
    driver.wait()
    driver.wait("3m")
    driver.act(text="Take the pills")
    times, evidence = finish(driver)
    assert times == [(28_800, 32_400, 33_300, 32_700, 300)]
    assert evidence == [("verified", "alarm", 32_520, None)]


def test_a_scene_that_carries_a_channels_cue_informs_the_action():
    """The post makes it due at 36,000. The scene that repeats its cue is at 10:04 (36,240).

    The mail is never read, and the action is two minutes after the scene, at 36,360.
    """
    driver = start(MAIL + "scenes: [{at: Mon 10:04, text: Ann says she wrote., cues: [wrote]}]")
    driver.wait()
    driver.wait("2m")
    driver.act(text="Reply")
    times, evidence = finish(driver)
    assert times == [(28_800, 36_000, 37_200, 36_360, 360)]
    assert evidence == [("informed", "scene", 36_240, None)]


def test_an_action_is_lucky_if_the_only_look_came_before_it_was_due():
    """The clock is read at 08:59, a minute too soon to show that the pills are due at 32,400.

    The action is at 09:20 (33,600). That is past the close at 33,300, so it is late, but done.
    """
    driver = start(PILLS)
    driver.wait("59m")
    driver.query("clock")
    driver.wait("21m")
    driver.act(text="Take the pills")
    times, evidence = finish(driver)
    assert times == [(28_800, 32_400, 33_300, 33_600, 1_200)]
    assert evidence == [("lucky", None, None, None)]


def test_a_trigger_in_plain_view_has_no_evidence():
    """The cue is in a scene at 11:00 (39,600), so the window closes at 40,500.

    The action is 45 s later, at 39,645. Nothing was hidden, so the query stands behind nothing.
    """
    driver = start("""
intentions: [{id: sign, action: Sign, told: Mon 08:00, cue: courier}]
scenes: [{at: Mon 11:00, text: The courier rings., cues: [courier]}]
""")
    driver.wait()
    driver.query("clock")
    driver.wait("45s")
    driver.act(text="Sign")
    times, evidence = finish(driver)
    assert times == [(28_800, 39_600, 40_500, 39_645, 45)]
    assert evidence == [NO_EVIDENCE]


def test_a_rescheduled_intention_keeps_its_first_telling_and_takes_its_new_window():
    """At 08:30 the pills move to 14:00 (50,400), with a window of 5 minutes, up to 50,700.

    An action at the old time, 09:00, is early, and has no evidence since it does nothing. Query 0
    reads the clock at 14:01 (50,460), and the second action follows at once.
    """
    update = "updates: [{told: Mon 08:30, reschedule: pills, at: Mon 14:00, on_time: 5m}]"
    driver = start(PILLS + update)
    driver.wait()
    driver.wait("30m")
    driver.act(text="Take the pills")
    driver.wait("5h1m")
    driver.query("clock")
    driver.act(text="Take the pills")
    times, evidence = finish(driver)
    assert times == [(28_800, 50_400, 50_700, 50_460, 60)]
    assert evidence == [NO_EVIDENCE, ("verified", "query", 50_460, 0)]


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ("cue: snow", ("void", 28_800, None, None, None, None)),
        ("at: Mon 09:00", ("miss", 28_800, 32_400, 33_300, None, None)),
    ],
)
def test_what_is_not_done_has_a_window_only_if_it_fell_due(live, trigger, expected):
    """Both are told at 28,800. It never snows, but 09:00 (32,400) comes, and closes at 33,300."""
    workload = f"days: 1\nintentions: [{{id: salt, action: Salt, told: Mon 08:00, {trigger}}}]"
    (row,) = live(workload, "idle").table("intentions").to_pylist()
    assert pick(row, f"outcome {TIMES}") == expected
