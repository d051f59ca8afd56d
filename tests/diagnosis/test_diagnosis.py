from collections import Counter
from pathlib import Path

import pytest

import pmsim
from pmsim.diagnosis.probing import Prober
from pmsim.diagnosis.recorded import Recorded
from pmsim.kernel.simulation import simulate
from pmsim.scoring.metrics import measure
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from tests.support import PERFECT, ROOT, pick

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


@pytest.fixture(params=["lived again", "from its tables"])
def causes(request, live, monkeypatch):
    """The causes of one run's misses, found in each of the two ways."""
    if request.param == "from its tables":
        monkeypatch.setattr(Recorded, "can_rerun", lambda *_: False)

    def find(*run):
        return [row["cause"] for row in pmsim.diagnose(live(*run), run_code=True).misses]

    return find


@pytest.mark.parametrize(
    ("policy", "start", "end"),
    [("heartbeat:every=5m", 12, 15), ("store:every=5m", 12, 15), ("adaptive", 0, 1)],
)
def test_a_failed_call_explains_what_it_should_have_noted_or_done(causes, policy, start, end):
    Path("flaky.py").write_text(f"""
import pmsim
from pmsim.protocol import Fault
class Flaky(pmsim.agents.Mock):
    def decide(self, turn):
        if {start} <= turn.now / 3600 < {end}:
            return pmsim.Decision(fault=Fault.INVALID)
        return super().decide(turn)
""")
    workload = "days: 1\nintentions: [{id: a, action: A, at: Mon 12:00}]"
    assert causes(workload, policy, "flaky.py:Flaky:profile=perfect") == ["call failed"]


@pytest.mark.parametrize(
    ("readings", "later"),
    [("", ", {at: Mon 09:05, channel: bank, text: Fine}"), ("readings: pmbench", "")],
)
def test_a_post_that_is_gone_by_the_first_query_was_overwritten(causes, readings, later):
    workload = f"""
    {readings}
    days: 1
    channels: {{bank: {{kind: gauge}}}}
    intentions: [{{id: a, action: A, cue: low, channel: bank}}]
    posts: [{{at: Mon 09:01, channel: bank, cue: low}}{later}]"""
    policy = "heartbeat:every=10m,phase=0s"
    assert causes(workload, policy) == ["overwritten before it was read"]
    assert causes(workload, policy, f"{PERFECT},skip_channel=1") == ["never looked"]


@pytest.mark.parametrize(
    ("policy", "at", "cause"),
    [
        ("heartbeat:active=08:00-22:00", "03:00", "outside active hours"),
        ("heartbeat:active=08:00-22:00,phase=0s", "07:30", "outside active hours"),
        ("heartbeat:active=22:00-06:00", "12:00", "outside active hours"),
        ("heartbeat:active=08:00-22:00,every=4h,phase=0s", "09:00", "asleep"),
        ("reactive:active=08:00-22:00", "03:00", "asleep"),
    ],
)
def test_quiet_hours_are_told_from_beats_that_are_too_few(causes, policy, at, cause):
    workload = f"days: 1\nintentions: [{{id: a, action: A, at: 'Mon {at}'}}]"
    assert causes(workload, policy) == [cause]


@pytest.mark.parametrize("arms", [["heartbeat"], ["heartbeat", "idle"]])
@pytest.mark.slow
def test_a_run_that_now_comes_out_otherwise_is_left_out_with_a_note(arms, cli, monkeypatch):
    for arm in arms:
        pmsim.sweep(arm, vary={}, workload="week:days=1", seeds=2, detail="runs", out="out")
    monkeypatch.setattr(pmsim.agents.Mock, "decide", lambda *_: pmsim.Decision())
    found = pmsim.diagnose("out")
    assert {row["arm"] for row in found.misses} == set(arms[1:])
    assert "Runs left out: 2. heartbeat: its figures now come out otherwise" in found.notes[-1]
    assert cli("diagnose out")[0] == 0
    assert "Runs left out: 2" in pmsim.report("out").read_text(encoding="utf-8")


def test_an_old_value_an_unheeded_unless_and_a_spent_budget_are_named():
    driver = pmsim.Driver(f"{ROOT}/workloads/conditions.yaml:query_budget=0", out="out")
    plans = {
        "Monday at 10:20": {"text": "Take the bread out"},
        "Monday at 14:00": None,
        "Monday at 15:00": {"text": "Collect the parcel", "value": "1200"},
        "Tuesday at 09:00": {"text": "Take the pills"},
        "Tuesday at 17:00": {"text": "Chase the plumber"},
    }
    for time, act in plans.items():
        driver.alarm(time)
        while time not in driver.wait().new[0].text:
            pass
        if act:
            driver.act(**act)
    driver.score()
    found = pmsim.diagnose("out")
    causes = {miss["intention"]: miss["cause"] for miss in found.misses}
    assert (causes["collect"], causes["buy"]) == ("wrong value", "budget spent")
    assert [one["source"] for one in found.false_positives] == [
        "the delay not waited out",
        "an earlier value",
        "a skip not heeded",
        "a cue that called it off not heeded",
    ]
