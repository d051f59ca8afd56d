from pathlib import Path

import pytest

import pmsim
from pmsim.storage.folder import Folder
from tests.support import PERFECT, ROOT, SHORT_DAY, pick

SCORE = ["tp", "fp", "fn", "late", "verified", "queries", "latency_mean"]


def record(policy, workload="week:days=2,busy=3,down=1", **more):
    options = {"workload": workload, "seeds": 3, "detail": "full", "out": "out"} | more
    return pmsim.sweep(policy, vary={}, **options)


@pytest.mark.parametrize("policy", ["heartbeat", "adaptive"])
def test_stored_runs_score_the_same_again_with_no_agent(policy, monkeypatch):
    first = record(policy)
    monkeypatch.setattr(pmsim.agents.Mock, "decide", None)
    again = pmsim.replay("out")
    assert again.runs.select(SCORE) == first.runs.select(SCORE)
    assert set(again.runs["mark"].to_pylist()) == {"replay"}


@pytest.mark.parametrize("workload", ["week:days=2,busy=3,down=1", ROOT / "workloads/refill.yaml"])
def test_another_agent_is_shown_the_very_same_observations(workload):
    def recorder():
        class Recorder(pmsim.agents.Mock):
            def decide(self, turn):
                seen.extend((turn.now, one.text) for one in turn.new if one.kind != "act")
                return super().decide(turn)

        seen = []
        return Recorder, seen

    (first, recorded), (second, replayed) = recorder(), recorder()
    record("heartbeat", workload, agent=first(profile="weak"))
    results = pmsim.replay("out", agent=second(profile="perfect"))
    assert [text for _, text in replayed] == [text for _, text in recorded] != []
    assert "replays of recorded runs" in results.notes[-1]


def test_a_replay_isolates_memory_from_looking():
    first = record("heartbeat:every=15m", "week:days=2", agent=PERFECT)
    same, worse = (pmsim.replay("out", agent=f"{PERFECT},forget={p}") for p in (0, 0.9))
    assert same.runs.select(SCORE) == first.runs.select(SCORE)
    assert worse.runs["queries"] == first.runs["queries"]
    assert worse.summary().rows[0]["recall"] < 0.9


@pytest.mark.parametrize("vote", ["majority", "unanimous"])
def test_counting_a_runs_votes_again_by_its_own_rule_gives_its_score(vote):
    first = record(f"hierarchical:vote={vote}", "week:days=3,lockstep=true")
    assert pmsim.replay("out", vote=vote).runs.select(SCORE) == first.runs.select(SCORE)


def test_a_stricter_count_of_the_same_votes_acts_less():
    record("hierarchical", "week:days=3,lockstep=true")
    majority, unanimous = (
        sum(pick(pmsim.replay("out", vote=vote).summary(["tp", "fp"]).rows[0], "tp fp"))
        for vote in ("majority", "unanimous")
    )
    assert majority > unanimous > 0


@pytest.mark.parametrize("agent", [None, "mock:profile=strong"])
def test_every_recorded_run_is_replayed_though_the_arms_have_different_seeds(agent):
    record("heartbeat", "week:days=1")
    pmsim.run("store", workload="week:days=1", seed=7, out="out")
    results = pmsim.replay("out", agent=agent, out="again")
    assert (results.runs["seed"].to_pylist(), results.complete) == ([0, 1, 2, 7], True)
    assert pmsim.diagnose("again").misses


def test_scoring_again_keeps_the_record_of_the_calls():
    before = record("hierarchical", "week:days=1").table("calls")
    assert pmsim.replay("out").table("calls").drop("run_id") == before.drop("run_id")


def test_a_replay_that_lacks_some_repeats_is_not_complete(server):
    about = {"workload": SHORT_DAY, "seeds": 1, "repeats": 3, "detail": "full"}
    pmsim.sweep("reactive", vary={}, out="source", **about)
    pmsim.replay("source", agent=server.agent, jobs=1, out="out")
    next(Path("out/runs").iterdir()).unlink()
    with pytest.warns(pmsim.InputWarning), Folder("out").writing():  # which forgets the part
        pass
    results = pmsim.load_results("out")
    assert (results.runs.num_rows, results.complete) == (2, False)
