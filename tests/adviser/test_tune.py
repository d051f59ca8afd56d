import statistics
from pathlib import Path

import pytest

import pmsim
from pmsim.adviser.tuning.rounds import Rounds
from pmsim.study.plan import Study

WATCH = """
days: 2
on_time: 20m
late: 0s
channels: {mail: {}}
intentions: [{id: a, action: A, cue: x, channel: mail, rearm: true}]
posts: [{rate: 20/day, within: 09:00-17:00, channel: mail, cue: x}]
"""


def tune(require, every="10m,20m,25m,40m", **more):
    Path("w.yaml").write_text(WATCH)
    options = {"vary": {"every": every}, "workload": "w.yaml", "seeds": 20, "jobs": 1} | more
    return pmsim.tune("heartbeat", require=require, **options)


@pytest.mark.parametrize(("recall", "every"), [(0.95, "20m"), (0.7, "25m"), (0.4, "40m")])
@pytest.mark.slow
def test_it_picks_the_longest_interval_that_theory_allows(recall, every):
    found = tune(f"recall>={recall}")
    assert found.choice == f"heartbeat:every={every}"
    assert (found.front.rows[0]["seeds"], found.confirmation.rows[0]["seeds"]) == ("0-19", "20-39")


def test_the_bound_must_meet_the_requirement_not_just_the_mean():
    row = tune("recall>=0.1", "25m").front.rows[0]
    between = (row["recall"] + row["recall_at_least"]) / 2
    assert tune(f"recall>={between}", "25m").choice is None


def test_a_miss_counts_as_infinite_latency():
    found = tune("latency_p95<=1h")
    assert found.setting == {"every": "20m"}
    assert [row["latency_p95"] for row in found.front][:2] == [float("inf")] * 2


def test_it_says_so_when_nothing_qualifies():
    found = tune("recall>=0.9", "40m,1h")
    assert (found.choice, found.verdict.startswith("Nothing qualifies")) == (None, True)


@pytest.mark.slow
def test_it_searches_active_hours_and_draws_the_front_in_dollars():
    vary = {"every": "20m", "active": "00:00-24:00,09:00-17:30,09:00-12:00", "phase": "0s,10m"}
    agent = "mock:prompt_tokens=8000,price_in=3,price_out=15"
    found = tune("recall>=0.95", vary=vary, agent=agent, out="out")
    assert found.setting["active"] == "09:00-17:30"
    assert "if history resets every 2 days" in found.verdict
    assert not any(row["pareto"] for row in found.front if "24:00" in row["setting"])
    assert Path("out/front.png").exists() and Path("out/front.csv").exists()


def test_what_the_agent_loses_stands_apart():
    lost = {row["profile"]: row["recall_lost"] for row in tune("recall>=0.95").profiles}
    assert 0 == lost["perfect"] < lost["strong"] < min(lost["typical"], lost["weak"])


@pytest.mark.parametrize(
    ("require", "more", "message"),
    [
        ("recall>=95", {}, "Write 0.95"),
        ("recal>=0.9", {}, "Did you mean 'recall'"),
        ("recall", {}, "in quotes"),
        ("recall>=0.9", {"minimize": "dollars"}, "price_in"),
        ("recall>=0.9", {"workload": "week:days=1,density=0"}, "nothing falls due"),
    ],
)
def test_a_question_with_no_answer_is_refused(require, more, message):
    with pytest.raises(pmsim.InputError, match=message):
        tune(require, **more)


def test_a_setting_that_fails_is_not_passed_over_in_silence():
    class Brittle(pmsim.policies.Heartbeat):
        def run(self, world):
            assert self.every < 1000, "too slow"
            yield from super().run(world)

    Path("w.yaml").write_text(WATCH)
    options = {"vary": {"every": "10m,20m"}, "workload": "w.yaml", "seeds": 3}
    found = pmsim.tune(Brittle, require="recall>=0.95", **options)
    assert (found.complete, "too slow" in found.verdict) == (False, True)


FLIGHT = WATCH.replace(
    "rearm: true}]", "rearm: true}, {id: Flight, action: Check in, at: Tue 05:40}]"
)


def tune_hours(*require, policy="heartbeat", **more):
    Path("w.yaml").write_text(FLIGHT)
    vary = {"every": "20m", "active": "09:00-17:30,05:00-17:30"}
    return pmsim.tune(policy, vary=vary, require=require, workload="w.yaml", seeds=5, **more)


def test_a_pick_that_loses_a_reminder_says_so_with_the_cause():
    found = tune_hours("recall_channel>=0.9")
    (row,) = found.losses
    assert (row["reminder"], row["recall"], row["cause"]) == ("flight", 0, "outside active hours")
    assert "But it loses flight (5 of 5 times)." in found.verdict


@pytest.mark.slow
def test_a_requirement_can_name_a_reminder():
    found = tune_hours("recall_channel>=0.9", "recall.Flight >= 0.99", out="out")
    assert found.setting["active"] == "05:00-17:30" and not found.losses
    assert [row["recall.flight"] for row in found.front] == [0, 1]
    with pytest.raises(pmsim.InputError, match="Did you mean 'flight'"):
        tune_hours("recall.fligt>=0.99")
    with pytest.raises(pmsim.InputError, match="only recall can name"):
        tune_hours("fp.Flight<=1")


def test_it_searches_several_policies():
    found = tune_hours("recall.Flight>=0.99", policy=["heartbeat", "adaptive"])
    assert found.choice.startswith("adaptive:")
    assert len({row["setting"] for row in found.front}) == 4


def test_it_says_where_the_dollars_go():
    """After the one scene, each of 143 beats has a call, and a second one after the clock."""
    Path("w.yaml").write_text("{days: 1, intentions: [{id: a, action: A, at: Mon 23:50}]}")
    agent = "mock:prompt_tokens=0,reply_tokens=1,price_in=0,price_out=1e6"
    found = pmsim.tune(
        "heartbeat:every=10m,phase=0s", require="recall>=1", workload="w.yaml", agent=agent, seeds=2
    )
    dollars = {row["woken by"]: row["dollars"] for row in found.spending}
    assert dollars == {"a beat with no act": 284, "a beat with an act": 2, "a scene": 2}


def test_it_warns_of_a_pick_at_the_edge():
    assert "every=40m is the largest value" in tune("recall>=0.1", seeds=4).verdict
    assert "value tried" not in tune("recall>=0.95", seeds=4).verdict


def test_with_no_details_it_still_answers_but_cannot_name_a_reminder():
    assert tune_hours("recall>=0.9", detail="runs").choice
    with pytest.raises(pmsim.InputError, match="Leave out --detail runs"):
        tune_hours("recall.flight>=0.9", detail="runs")


def test_a_reminder_that_never_falls_due_is_named():
    Path("w.yaml").write_text(FLIGHT.replace("at: Tue 05:40", "cue: nothing"))
    with pytest.raises(pmsim.InputError, match="flight fell due in fewer than two runs"):
        pmsim.tune("heartbeat", require="recall.flight>=0.5", workload="w.yaml", seeds=2)


def test_the_answer_names_a_varied_option_of_the_agent():
    found = tune("recall>=0.1", vary={"agent.profile": "perfect"}, seeds=8)
    assert found.verdict.startswith("Use heartbeat with agent.profile=perfect.")


def test_the_bound_is_student_s_one_sided_at_95_percent():
    found = pmsim.tune(
        "heartbeat:every=1h", require="calls<=1000", workload="week:days=1", seeds=5, out="out"
    )
    runs = pmsim.load_results("out").runs.to_pylist()
    calls = list({run["seed"]: run["calls"] for run in runs[::-1] if run["seed"] < 5}.values())
    bound = statistics.mean(calls) + 2.1318 * statistics.stdev(calls) / 5**0.5  # t, with 4 degrees
    assert found.front.rows[0]["calls_at_most"] == pytest.approx(bound, abs=0.001)


def test_each_confirmation_has_fresh_seeds_of_its_own():
    rounds = Rounds(Study((), range(10, 15)), [], "calls", {})
    assert [rounds.fresh_seeds(n) for n in (1, 2)] == [range(15, 20), range(20, 25)]


def test_the_cost_of_a_month_goes_by_the_days_of_the_workload():
    about = {"workload": "week:days=2", "agent": "mock:prompt_tokens=10000,price_in=9,price_out=9"}
    found = pmsim.tune("store:every=1h", require="calls<=1000", seeds=2, **about)
    dollars = found.confirmation.rows[-1]["dollars"]
    assert f"That is ${15 * dollars:,.2f} for 30 days" in found.verdict
