import json

import pytest

import pmsim
from pmsim.agents import Mock
from pmsim.protocol import Turn
from pmsim.util.durations import HOUR
from tests.support import PERFECT, ROOT

WEEK = "week:days=3,updates=0.5,ambiguity=0.8"


def total(agent, column, policy="heartbeat:every=10m"):
    return sum(
        pmsim.sweep(policy, vary={}, workload=WEEK, agent=agent, seeds=3).runs[column].to_pylist()
    )


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        ("fail_store=0.3", "miss"),
        ("forget=0.9", "miss"),
        ("miss_update=0.8", "stale"),
        ("overlook=0.3", "miss"),
        ("confuse=0.8", "early"),
        ("skip_clock=1,clock_error=1h", "early"),
        ("skip_clock=0.9", "late"),
        ("skip_channel=0.9", "late"),
        ("forget_act=0.3", "duplicate"),
        ("impulse=0.1", "lure"),
    ],
)
def test_each_fault_shows_as_its_own_symptom(fault, symptom):
    assert total(f"{PERFECT},{fault}", symptom) > 0 == total(PERFECT, symptom)


def test_load_speeds_forgetting_and_a_beat_prompts_checks():
    assert total(f"{PERFECT},forget=0.2,crowding=1", "miss") > total(
        f"{PERFECT},forget=0.2", "miss"
    )
    assert (
        total(f"{PERFECT},skip_channel=1,nudge=1", "fn")
        == 0
        < total(f"{PERFECT},skip_channel=1", "fn")
    )


def test_two_policies_on_one_seed_meet_the_same_lapses_and_a_repeat_meets_others():
    agent = f"{PERFECT},fail_store=0.3"
    results = pmsim.compare(
        "heartbeat:every=10m",
        "adaptive",
        workload=WEEK,
        agent=agent,
        seeds=1,
        repeats=2,
        detail="full",
    )
    rows = results.table("intentions").to_pylist()
    a0, a1, b0, b1 = (
        {row["intention"] for row in rows if row["run_id"] == run and row["outcome"] == "miss"}
        for run in results.runs["run_id"].to_pylist()
    )
    assert a0 == b0 != a1 == b1


def test_profiles_are_in_order():
    results = pmsim.sweep(
        "reactive", vary={"agent.profile": "weak,typical,strong,perfect"}, seeds=8
    )
    scores = [row["set_f1"] for row in results.summary()]
    assert scores == sorted(set(scores))


def test_history_grows_so_cost_is_not_linear_in_days(live):
    def bill(days, policy="heartbeat:phase=0s"):
        return live(
            f"days: {days}", policy, f"{PERFECT},prompt_tokens=100,price_in=1,price_out=0"
        ).row

    beat, reply = 8, 40  # tokens in the text of one
    assert bill(1)["tokens_in"] == 48 * 100 + beat * 48 * 49 // 2 + reply * 47 * 48 // 2
    assert bill(2)["dollars"] > 3 * bill(1)["dollars"]
    windowed = 96 * (100 + beat) + (96 * 3 - 6) * (beat + reply)
    assert bill(2, "heartbeat:phase=0s,history=2h")["tokens_in"] == windowed
    assert bill(1, "heartbeat:phase=0s,isolated=true")["tokens_in"] == 48 * (100 + beat)


def test_a_warm_cache_holds_the_history_too(live):
    agent = f"{PERFECT},prompt_tokens=100,price_in=1e6,price_out=1e6,cache_ttl=1h,cache_write=2"
    row = live("days: 1", "heartbeat:phase=0s", agent).row
    written = 100 + 8 * 48 + 40 * 47
    assert row["tokens_in"] - row["tokens_cached"] == written
    assert row["dollars"] == pytest.approx(2 * written + 0.1 * row["tokens_cached"] + 48 * 40)


@pytest.mark.parametrize(
    ("least", "first", "later"), [(0, 216, 26), (108, 216, 216), (109, 108, 108)]
)
def test_a_prompt_under_the_least_size_is_not_cached(live, least, first, later):
    """A call is a prefix of 100 tokens and a beat of 8. A write costs 2, and a read 0.1."""
    prices = (
        f"prompt_tokens=100,price_in=1e6,price_out=0,cache_ttl=1h,cache_write=2,cache_min={least}"
    )
    row = live("days: 1", "heartbeat:phase=0s,isolated=true", f"{PERFECT},{prices}").row
    assert row["dollars"] == pytest.approx(first + 47 * later)


def test_with_no_prices_usage_is_unknown():
    assert pmsim.run("reactive", workload="week:days=1").row["dollars"] is None


def restored(sample, **options):
    mock = Mock(**options)
    pmsim.Driver("week").restore(ROOT / "tests/samples" / sample, agent=mock)
    return mock


def test_it_saves_what_it_believes_and_nothing_that_follows_from_that():
    saved = json.loads(restored("snapshot-1-billed.json").save()["mock.json"])
    mind = saved["minds"]["main"]
    assert set(mind) == {
        *("pending", "finished", "notes", "changed", "called_off"),
        *("seen", "rests_on", "clock", "clock_seen", "closed", "glance", "given"),
    }
    for belief in mind["pending"].values():
        assert set(belief) == {
            *("subject", "action", "ref", "trigger", "on_time", "after", "since"),
            *("lifetime", "fades", "note", "fired", "heard", "needs", "value"),
        }


def test_a_billed_snapshot_of_the_first_release_gives_back_its_beliefs_and_its_bill():
    mock = restored("snapshot-1-billed.json", prompt_tokens=100, cache_ttl="1h")
    assert [(note.action, note.trigger.at) for note in mock.probe()] == [
        ("Take the evening pills", 20 * HOUR),
        ("File the claim", None),
        ("Take the vitamin", 9 * HOUR),
    ]
    bill = json.loads(mock.save()["bill.json"])
    assert bill == {"threads": {"main": [0, 9, [], {"": [241, 69230]}]}, "last_sent": {"": 69230}}
    assert mock.decide(Turn((), now=69231)).usage.tokens_cached == 100


@pytest.mark.parametrize(
    "policy",
    [
        "heartbeat:every=2h",
        "heartbeat:every=2h,history=6h",
        "reactive:isolated=true",
        "ledger",
        "hierarchical",
        "store",
        "adaptive",
    ],
)
def test_saving_and_loading_after_every_call_changes_nothing(policy):
    week = "week:days=2,updates=0.5,dependent=0.4,hidden=0.5"
    pmsim.check_agent("mock:profile=weak,forget=0.5", policy=policy, workload=week)
