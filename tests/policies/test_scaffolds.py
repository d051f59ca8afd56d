from pathlib import Path

import pytest

import pmsim
from pmsim.policies.hierarchical import elect
from tests.support import PERFECT, pick

PROMISE = "days: 3\nintentions: [{id: a, action: Call, told: Mon 08:00, at: Wed 12:00}]"
TWO_CHANNELS = """
days: 1
channels: {mail: {}, dear: {cost: 8}, idle: {}}
intentions:
  - {id: a, action: A, cue: x, channel: mail, on_time: 1h}
  - {id: b, action: B, cue: x, channel: dear, on_time: 1h}
"""


@pytest.mark.parametrize("every", ["1m", "10m", "1h"])
def test_a_promise_that_has_left_the_history_is_missed_at_any_interval_and_store_keeps_it(
    live, every
):
    schedule = f"every={every},phase=0s"
    bounded = live(PROMISE, f"heartbeat:{schedule},history=1d")
    assert bounded.row["miss"] == 1
    assert max(bounded.table("calls")["trimmed"].to_pylist()) > 0
    assert live(PROMISE, f"heartbeat:{schedule},history=3d").row["hit"] == 1
    assert live(PROMISE, f"store:{schedule}").row["hit"] == 1


def test_an_isolated_wake_repeats_what_was_never_written_back_as_done(live):
    policy = "heartbeat:every=1h,phase=0s,isolated=true"
    assert pick(live(PROMISE, policy).row, "hit duplicate") == (1, 0)
    assert pick(live(PROMISE, f"{policy},write_done=false").row, "hit duplicate") == (1, 11)


def test_a_note_refreshes_a_memory_but_the_ledger_holds_only_so_many(live):
    intentions = [{"id": f"i{n}", "action": f"Do {n}", "at": f"Sun 1{n}:00"} for n in range(8)]
    agent, workload = "mock:profile=perfect,forget=0.99", {"intentions": intentions}
    hits = [
        live(workload, f"{p}every=1h,phase=0s", agent).row["hit"]
        for p in ("heartbeat:", "ledger:", "ledger:capacity=2,")
    ]
    assert hits == [0, 5, 2]


def test_votes_need_their_quorum():
    ballots = [["a", "b", "b"], ["a", "b", "b", "c"], ["a"]]
    assert (elect(ballots, 2), elect(ballots, 3)) == (["a", "b", "b"], ["a"])


def test_stricter_votes_act_less_and_watchers_have_no_history():
    votes = {"vote": ["coordinator", "majority", "unanimous"]}
    results = pmsim.sweep(
        "hierarchical", vary=votes, workload="week:lockstep=true", seeds=4, detail="full"
    )
    acts = [row["tp"] + row["fp"] for row in results.summary(["tp", "fp"])]
    assert acts == sorted(acts, reverse=True) != sorted(acts)
    calls = results.table("calls").to_pylist()
    assert all(call["trimmed"] for call in calls if call["role"] == "watch" and call["at"] > 86400)


def test_store_fires_all_notes_that_share_a_cue_though_the_agent_picks_one(live):
    class PicksOne(pmsim.agents.Mock):
        def decide(self, turn):
            decision = super().decide(turn)
            return pmsim.Decision(edits=decision.edits, acts=decision.acts[:1])

    workload = """
    intentions: [{id: a, action: A, cue: x}, {id: b, action: B, cue: x}]
    scenes: [{at: Mon 09:00, cues: x}]"""
    assert live(workload, "store", PicksOne(profile="perfect")).row["hit"] == 2


def test_in_store_an_empty_reading_does_not_erase_one_that_was_never_judged(live):
    class FailsOnce(pmsim.agents.Mock):
        def decide(self, turn):
            failing = turn.now == 9 * 3600
            return pmsim.Decision(fault="invalid") if failing else super().decide(turn)

    workload = TWO_CHANNELS + "posts: [{at: Mon 09:00, channel: mail, cue: x}]"
    row = live(workload, "store:every=10m,phase=0s", FailsOnce(profile="perfect")).row
    assert pick(row, "status hit latency_mean") == ("degraded", 1, 600)


def test_store_holds_an_act_until_its_prerequisite_is_done(live):
    workload = """
    intentions: [{id: a, action: A, at: Mon 09:10}, {id: b, action: B, cue: x, after: a}]
    scenes: [{at: Mon 09:00, cues: x}]"""
    assert pick(live(workload, "store:every=5m,phase=0s").row, "hit fp") == (2, 0)


def test_adaptive_polls_what_notes_need_by_window_price_and_budget(live):
    def polls(policy):
        results = live(TWO_CHANNELS, policy)
        channels = results.table("queries")["channel"].to_pylist()
        return [channels.count(name) for name in ("mail", "dear", "idle")], results.row

    counts, row = polls("adaptive:phase=0s")
    assert counts == [23, 11, 0]
    assert row["calls"] == 1  # no news, no call
    assert 30 < polls("adaptive:phase=0s,budget=40")[1]["query_cost"] <= 40


def test_adaptive_is_on_time_with_a_quarter_of_the_calls_of_a_heartbeat_that_is():
    results = pmsim.compare("heartbeat:every=17m", "adaptive", agent=PERFECT, seeds=12)
    beat, adaptive = results.summary(["recall", "calls", "queries", "clock_queries"])
    assert min(beat["recall"], adaptive["recall"]) >= 0.94
    assert adaptive["calls"] <= beat["calls"] / 4
    assert (
        adaptive["queries"] - adaptive["clock_queries"] <= beat["queries"] - beat["clock_queries"]
    )


def test_the_references_mark_the_ends_of_the_scale():
    rows = {
        name: pmsim.run(name, workload="week:days=2,lockstep=true").row
        for name in ("oracle", "idle", "spam")
    }
    assert pick(rows["oracle"], "recall precision") == (1, 1)
    assert pick(rows["idle"], "recall precision") == (0, None)
    assert rows["spam"]["recall"] == 1 > 0.3 > rows["spam"]["precision"]


CAREFUL = [
    "heartbeat:every=5m",
    "heartbeat:every=5m,isolated=true",
    "store:every=5m",
    "adaptive",
    "watchers",
]
TRAPS = {
    "a prerequisite that recurs later that day": """
        intentions:
          - {id: a, action: A, at: "09:20", daily: true}
          - {id: b, action: B, at: "09:00", daily: true, after: a, on_time: 1h}""",
    "a cue just before the end": """
        channels: {mail: {}}
        intentions: [{id: a, action: A, cue: x, channel: mail, until: Mon 12:00}]
        posts: [{at: Mon 11:59:59, channel: mail, cue: x}]""",
    "a cancel of a prerequisite that is done": """
        intentions: [{id: a, action: A, at: Mon 09:00}, {id: b, action: B, at: Mon 15:00, after: a}]
        updates: [{told: Mon 12:00, cancel: a}]""",
    "a cancel of a routine that is done for the day": """
        intentions:
          - {id: a, action: A, at: "09:00", daily: true}
          - {id: b, action: B, at: "15:00", daily: true, after: a}
        updates: [{told: Mon 12:00, cancel: a}]""",
    "an update of something that is done": """
        intentions: [{id: a, action: A, at: Mon 09:00}]
        updates: [{told: Mon 12:00, reschedule: a, at: Mon 15:00}]""",
}


@pytest.mark.parametrize("policy", CAREFUL)
@pytest.mark.parametrize("trap", TRAPS)
def test_no_scaffold_leads_the_perfect_mock_astray(live, policy, trap):
    assert pick(live(TRAPS[trap], policy).row, "set_f1 fp") == (1, 0)


@pytest.mark.parametrize("policy", ["store:every=10m", "adaptive"])
def test_stores_are_on_time_for_every_post_on_slow_channels(policy):
    Path("w.yaml").write_text("""
    days: 3
    channels: {mail: {latency: 1m}, news: {latency: 2m}}
    intentions:
      - {id: a, action: A, cue: x, channel: mail, rearm: true, until: Wed 20:00}
      - {id: b, action: B, cue: y, channel: news, rearm: true, until: Wed 20:00}
    posts: [{rate: 20/day, channel: mail, cue: x}, {rate: 20/day, channel: news, cue: y}]""")
    runs = pmsim.sweep(policy, vary={}, workload="w.yaml", agent=PERFECT, seeds=4).runs
    assert sum(runs["miss"].to_pylist()) == 0
    assert min(runs["recall"].to_pylist()) > 0.98
