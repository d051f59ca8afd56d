from pathlib import Path

import pytest
from scipy import stats

import pmsim
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from tests.support import PERFECT, ROOT, pick


def written(text):
    Path("w.yaml").write_text(text)
    return "w.yaml"


@pytest.mark.parametrize(
    ("intentions", "message"),
    [
        (
            "{id: a, action: A, cue: x, after: [b]}, {id: b, action: B, cue: x, after: [a]}",
            "cycle: a → b → a",
        ),
        (
            "{id: pay, action: A, cue: x, after: [pya]}",
            "unknown intention 'pya'. Did you mean 'pay'",
        ),
        ("{id: a, action: A, cue: x}, {id: A, action: B, cue: x}", "used twice"),
        ("{id: a, action: A}", "Add `at` or `cue`"),
        ("{id: a, action: A, cue: x, channel: mail}", "unknown channel 'mail'"),
        ("{id: a, action: A, at: '09:00', daily: true, every: 1h}", "recurs in two ways"),
    ],
)
def test_a_broken_intention_is_named(intentions, message):
    with pytest.raises(pmsim.InputError, match=f"w.yaml, line 1.*{message}"):
        pmsim.validate(written(f"intentions: [{intentions}]"))


def test_only_validate_asks_whether_a_workload_can_be_solved(cli):
    written("""intentions:
      - {id: first, action: A, at: Mon 12:00}
      - {id: then, action: B, at: Mon 09:00, after: [first]}
      - {id: typo, action: C, cue: nowhere}""")
    status, _, errors = cli("validate w.yaml")
    assert status == 2
    assert "then: its prerequisite (first)" in errors
    assert "typo: never falls due" in errors
    assert pick(pmsim.run("oracle", workload="w.yaml").row, "hit miss void") == (1, 1, 1)


@pytest.mark.parametrize(
    "policy",
    ["heartbeat:every=5m", "heartbeat:every=5m,isolated=true", "store:every=5m", "adaptive"],
)
def test_each_kind_of_recurrence_is_scored_once_a_firing(policy, live):
    workload = """
    channels: {mail: {}}
    intentions:
      - {id: work, action: Work, at: "09:00", weekdays: Mon-Fri}
      - {id: water, action: Water, at: Mon 12:00, every: 2d}
      - {id: reply, action: Reply, cue: wrote, channel: mail, rearm: true}
      - {id: news, action: Read, cue: wrote, channel: mail, daily: true}
    updates: [{told: Wed 12:00, reschedule: work, at: "10:00"}]
    posts:
      - {at: Mon 10:01, channel: mail, cue: wrote}
      - {at: Mon 10:02, channel: mail, cue: wrote}
      - {at: Thu 15:00, channel: mail, cue: wrote}
    """
    assert pick(live(workload, policy).row, "tp fp fn") == (5 + 4 + 3 + 2, 0, 0)


def test_rates_draw_a_poisson_week_within_their_hours_for_each_seed():
    spec = resolve("workload", written("scenes: [{rate: 3/day, within: 09:00-17:00, text: Hi}]"))
    weeks = [
        [scene.at for scene in timetable_of(spec, seed).workload.scenes] for seed in range(300)
    ]
    counts = [len(week) for week in weeks]
    assert stats.tmean(counts) == pytest.approx(21, abs=4 * (21 / 300) ** 0.5)
    assert stats.tvar(counts) == pytest.approx(21, rel=0.3)
    hours = [(at % 86400 / 3600 - 9) / 8 for week in weeks for at in week]
    assert stats.kstest(hours, "uniform").pvalue > 0.001


def test_drawn_updates_and_host_spans_differ_by_seed_and_stay_solvable():
    workload = ROOT / "workloads/my-reminders.yaml"
    weeks = [timetable_of(resolve("workload", workload), seed).workload for seed in range(10)]
    assert len({sum(len(i.versions) for i in week.intentions) for week in weeks}) > 1
    assert len({week.host for week in weeks}) == 10
    assert pmsim.validate(workload).solvable


def test_a_plug_in_can_make_workloads():
    Path("mine.py").write_text(
        "class One:\n    def generate(self, seed):\n"
        "        return {'intentions': [{'id': 'a', 'action': 'A', 'at': f'Mon 1{seed}:00'}]}"
    )
    results = pmsim.run("adaptive", workload="mine.py:One", agent=PERFECT, seed=3)
    assert results.table("actions")["at"].to_pylist() == [13 * 3600]
