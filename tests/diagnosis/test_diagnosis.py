from collections import Counter

import pytest

import pmsim
from pmsim.diagnosis.probing import Prober
from pmsim.kernel.simulation import simulate
from pmsim.scoring.metrics import measure
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from tests.support import PERFECT, pick

WEEK = "week:days=4,updates=0.5,ambiguity=0.8"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("fail_store=0.3", "never stored"),
        ("forget=0.8", "forgotten"),
        ("miss_update=0.7", "update lost"),
        ("overlook=0.3", "looked and did not act"),
        ("confuse=0.8", "acted too early"),
        ("skip_clock=0.9", "never looked"),
        ("skip_channel=0.9", "never looked"),
    ],
)
def test_a_mock_with_one_fault_has_its_misses_put_down_to_it(fault, cause):
    agent = f"{PERFECT},{fault}"
    results = pmsim.sweep("heartbeat:every=15m", vary={}, workload=WEEK, agent=agent, seeds=6)
    causes = Counter(row["cause"] for row in pmsim.diagnose(results).misses)
    assert causes.total() == sum(results.runs["fn"].to_pylist()) >= 20
    assert causes[cause] >= 0.9 * causes.total(), causes


@pytest.mark.parametrize(
    ("host", "policy", "cause"),
    [
        ("{}", "reactive", "asleep"),
        ("{down: [[Mon 11:00, Mon 15:00]]}", "heartbeat:every=5m", "host down"),
        ("{busy: [[Mon 11:00, Mon 15:00]]}", "heartbeat:every=5m", "host busy"),
    ],
)
def test_the_schedule_and_the_host_are_told_apart(live, host, policy, cause):
    workload = f"""
    host: {host}
    intentions:
      - {{id: a, action: A, at: Mon 12:00}}
      - {{id: b, action: B, at: Mon 18:00, after: a}}"""
    found = pmsim.diagnose(live(workload, policy))
    assert [row["cause"] for row in found.misses] == [cause, "blocked by a prerequisite"]
    assert [pick(row, "depth recall") for row in found.tables[2]] == [(0, 0), (1, 0)]


@pytest.mark.parametrize(
    ("fault", "source"),
    [("confuse=1", "a near miss"), ("forget_act=0.5", "not knowing that it was done")],
)
def test_each_false_positive_gets_its_source(fault, source):
    results = pmsim.run("heartbeat:every=15m", workload=WEEK, agent=f"{PERFECT},{fault}")
    sources = [row["source"] for row in pmsim.diagnose(results).false_positives]
    assert sources == [source] * results.row["fp"] != []


def test_a_menu_solves_for_an_agent_with_no_memory_what_falls_due_at_a_scene():
    menus = pmsim.diagnose(pmsim.run("idle", workload="week:days=2,lockstep=true")).tables[3]
    recall = {row["menu"]: row["recall"] for row in menus}
    assert recall["none"] < 0.1 < recall["all"] == recall["pmbench"] == 1


@pytest.mark.parametrize("policy", ["heartbeat", "hierarchical", "adaptive"])
def test_probing_after_every_call_leaves_a_run_unchanged(policy):
    week, mock = timetable_of(resolve("workload", "week:days=1"), 0), pmsim.agents.Mock
    prober = Prober(mock, range(10_000))
    plain, probed = (
        simulate(week, resolve("policy", policy).build(), a, 0)
        for a in (mock(), prober.watch(mock()))
    )
    assert (plain.calls, measure(plain)) == (probed.calls, measure(probed))
    assert any(prober.beliefs.values())
