"""Conditions and budgets under the scaffolds."""

from collections import Counter

import pytest

import pmsim
from pmsim.agents import Mock
from pmsim.protocol import Fault
from tests.conditional_days import random_days
from tests.support import PERFECT, ROOT, pick

CONDITIONS = (ROOT / "workloads/conditions.yaml").read_text()
CHASE = """
days: 1
channels: {mail: {}, chat: {}}
intentions:
  - {id: chase, action: Chase him, at: Mon 17:00, unless: {cue: replied, channel: mail}}
"""
REPLY = "posts: [{at: Mon 16:58, channel: mail, cue: replied}]\n"


@pytest.mark.parametrize("policy", ["adaptive", "store:every=5m", "heartbeat:every=5m", "watchers"])
@pytest.mark.parametrize("seed", range(25))
def test_the_perfect_mock_does_just_what_a_second_method_says_is_due(policy, seed, live):
    workload, answers = random_days(seed)
    results = live(workload, policy)
    done = [
        (row["intention"], row["due"] // 60)
        for row in results.table("intentions").to_pylist()
        if row["outcome"] == "hit"
    ]
    assert sorted(done) == [answer[:2] for answer in answers]
    assert pick(results.row, "fp lucky") == (0, 0)


@pytest.mark.parametrize(
    "policy",
    [
        "heartbeat:every=5m,isolated=true",
        "ledger:every=5m,capacity=9,history=1h",
        "hierarchical:every=5m",
        "hierarchical:every=5m,vote=unanimous",
    ],
)
def test_notes_alone_carry_every_condition(policy, live):
    unlimited = CONDITIONS.replace("query_budget: 150/day", "")
    assert pick(live(unlimited, policy).row, "tp fp fn") == (5, 0, 0)


def test_a_mock_in_the_middle_of_its_conditions_is_saved_and_loaded_whole():
    pmsim.check_agent("mock", workload=ROOT / "workloads/conditions.yaml")


def test_the_channel_of_an_unless_is_read_once_just_before_the_act(live):
    results = live(CHASE, "adaptive")
    assert results.table("queries").select(["at", "channel"]).to_pylist() == [
        {"at": 17 * 3600, "channel": "mail"}
    ]
    assert results.row["verified"] == 1


def test_a_reply_after_the_due_time_calls_nothing_off_though_it_is_read_first(live):
    late_reply = REPLY.replace("16:58", "17:02")
    assert live(CHASE + late_reply, "store:every=10m,phase=5m").row["hit"] == 1


@pytest.mark.parametrize("policy", ["adaptive", "store:every=5m"])
def test_nothing_is_done_on_an_unless_that_cannot_be_looked_at(policy, live):
    blind = CHASE.replace("mail: {}", "mail: {cost: 50}") + "query_budget: 10/day\n"
    assert pick(live(blind, policy).row, "tp fp queries_refused") == (0, 0, 0)


@pytest.mark.parametrize("failures", [1, 1000])
def test_a_failed_look_at_a_reply_does_not_let_the_act_through(failures, live):
    class Flaky(Mock):
        failed = 0

        def decide(self, turn):
            if self.failed < failures and any("mail:" in seen.text for seen in turn.new):
                self.failed += 1
                return pmsim.Decision(fault=Fault.INVALID)
            return super().decide(turn)

    row = live(CHASE + REPLY, "store:every=5m", Flaky(profile="perfect")).row
    assert pick(row, "tp fp") == (0, 0)
    assert row["invalid_calls"] >= 1


@pytest.mark.parametrize("policy", ["adaptive", "store:every=5m", "adaptive:budget=10"])
@pytest.mark.parametrize("budget", [0, 7.5, 30])
def test_they_never_ask_past_the_budget(policy, budget):
    workload = f"week:version=2,days=3,hints=0,query_budget={budget}"
    results = pmsim.run(policy, workload=workload, agent="mock")
    spent = Counter()
    for query in results.table("queries").to_pylist():
        spent[query["at"] // 86400] += query["cost"]
    assert results.row["queries_refused"] == 0
    assert max(spent.values(), default=0) <= budget
    assert (results.row["queries"] > 0) == (budget > 0)


@pytest.mark.parametrize("policy", ["adaptive", "store:every=5m"])
def test_polls_leave_enough_for_the_looks_of_the_evening(policy, live):
    chases = [
        {
            "id": n,
            "action": f"Chase {n}",
            "at": f"Mon 23:{n}0",
            "unless": {"cue": n, "channel": "mail"},
        }
        for n in "01234"
    ]
    idle = {"id": "idle", "action": "Wait", "cue": "never", "channel": "chat"}
    channels = {"mail": {}, "chat": {}}
    workload = {
        "days": 1,
        "channels": channels,
        "intentions": [*chases, idle],
        "query_budget": "20/day",
    }
    assert live(workload, policy).row["hit"] == 5


@pytest.mark.parametrize("policy", ["adaptive:", "store:every=15m,"])
def test_give_up_stops_the_polling_for_a_cue_that_was_overlooked(policy, live):
    waiting = "channels: {mail: {}}\nintentions: [{id: a, action: Act, cue: x, channel: mail}]"
    for_ever = live(waiting, f"{policy}give_up=none").row["queries"]
    assert for_ever >= 7 * 96 - 1
    assert 24 <= live(waiting, f"{policy}give_up=6h").row["queries"] <= 25


@pytest.mark.parametrize("policy", ["adaptive", "store:every=5m", "heartbeat:every=5m", "watchers"])
@pytest.mark.parametrize(
    "story",
    [
        """intentions: [{id: a, action: A, at: '01:00', daily: true},
                        {id: b, action: B, at: Mon 10:00, every: 4h, after: a}]
updates: [{told: Mon 00:30, skip: a}]""",
        """intentions: [{id: a, action: A, at: '22:40', daily: true}]
updates: [{told: Mon 03:40, skip: a}, {told: Mon 13:00, reschedule: a, at: '08:20'}]""",
        """intentions: [{id: a, action: A, cue: x, rearm: true, delay: 2h}]
scenes: [{at: Mon 10:00, cues: x}]
updates: [{told: Mon 11:00, override: a, delay: 3h}]""",
        """intentions: [{id: a, action: A, at: Mon 12:00, needs: code}]
posts: [{at: Mon 12:05, channel: mail, gives: {code: 17}, text: Open until 17:00}]""",
        """intentions: [{id: a, action: A, at: Mon 09:00}]
updates: [{told: Mon 10:00, snooze: a, for: 1h}, {told: Mon 10:30, cancel: a}]""",
    ],
    ids=["skip and dependents", "skip and move", "longer delay", "late value", "cancelled snooze"],
)
def test_conditions_outlast_updates(policy, story, live):
    row = live("days: 3\nchannels: {mail: {}}\n" + story, policy, PERFECT).row
    assert pick(row, "fp fn") == (0, 0)
    assert row["tp"] > 0
