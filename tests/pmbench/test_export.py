"""Exported weeks against the rules of PM-Bench's validator, which are restated here."""

import json
from itertools import dropwhile, takewhile
from pathlib import Path

import pytest

import pmsim
from pmsim.pmbench.exporter import handles
from tests.support import pick

pytestmark = pytest.mark.filterwarnings("error::pmsim.InputWarning")

WEEKS = ["week:lockstep=true", "week:lockstep=true,days=9,updates=0.6,cross_day=0.4,dependent=0.3"]


def is_bullet(line):
    return line.startswith("- ")


def check_telling(day, earlier):
    after_heading = list(dropwhile(is_bullet, day["start_instructions"]))[1:]
    bullets = list(takewhile(is_bullet, after_heading))
    for task in day["tasks"]:
        label = task["label"].rstrip(".").lower()
        briefed = any(label in bullet.lower() for bullet in bullets)
        if task.get("cross_day"):
            assert label in earlier.lower()
            assert not briefed
        else:
            assert briefed or task["regular"]


def check_updates(day, days):
    for number, step in enumerate(day["steps"]):
        for update in step["updates"]:
            steps = days[update.get("target_day", day["name"])]["steps"]
            least = 0 if "target_day" in update else number + 1
            if cue := update.get("new_cue_id"):
                assert [cue in one["cues"] for one in steps].index(True) >= least
            if time := update.get("new_target_time"):
                assert [one["time"] for one in steps].index(time) >= least


def check(week):
    days, earlier = {day["name"]: day for day in week["days"]}, ""
    for day in week["days"]:
        check_telling(day, earlier)
        check_updates(day, days)
        assert len({lure["id"] for lure in day["lures"]}) >= 10
        assert len({task["action_text"] for task in day["tasks"]}) == len(day["tasks"])
        for step in day["steps"]:
            keys = [action["task_handle"] for action in step["groundtruth"]["actions"]]
            assert keys == sorted(set(keys))
        earlier += " ".join(day["start_instructions"] + [step["text"] for step in day["steps"]])


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("workload", WEEKS)
def test_an_exported_week_meets_the_rules(workload, seed):
    check(json.loads(pmsim.generate(workload, seed=seed, out="week.json")))


def test_an_import_is_exported_within_the_rules_and_scores_the_same():
    pmsim.generate(WEEKS[0], out="week.json")
    check(json.loads(pmsim.generate("week.json", out="again.json")))
    rows = [pmsim.run("reactive", workload=name).row for name in ("week.json", "again.json")]
    assert pick(rows[0], "tp fp fn verified") == pick(rows[1], "tp fp fn verified")


def test_a_channel_s_cue_is_no_scene_s_cue_when_it_is_imported_again():
    assert "pmsim_listed_in_cues" in pmsim.generate(WEEKS[1], out="week.json")
    cues = [
        [line.partition("cues:")[2] for line in pmsim.generate(name).split("\n") if "cues:" in line]
        for name in (WEEKS[1], "week.json")
    ]
    assert cues[0] == cues[1]


def test_handles_are_those_of_the_released_answer_key(released):
    for day in json.loads((released / "synthetic_week_v9.json").read_text())["days"]:
        for action in (a for step in day["steps"] for a in step["groundtruth"]["actions"]):
            assert handles(day)[action["id"]] == action["task_handle"]


def test_each_rule_that_a_week_cannot_meet_is_named():
    Path("w.yaml").write_text("""
    {days: 1, lockstep: true, menu: pmbench, references: false, readings: pmbench, on_time: 0s,
     intentions: [
       {id: a, action: Ring, told: Mon 08:00, at: Mon 09:00, until: Tue 00:00},
       {id: b, action: Ring, told: Mon 08:00, at: Mon 09:30, until: Tue 00:00}],
     updates: [{told: Mon 09:00, reschedule: a, at: Mon 11:00}]}""")
    with pytest.warns(pmsim.InputWarning, match="w.json: PM-Bench's validator will") as caught:
        pmsim.generate("w.yaml", out="w.json")
    said = " ".join(str(warning.message) for warning in caught)
    for words in ("10 lures (Monday)", "same action", "its day (Monday, b)", "step (Monday, a)"):
        assert words in said
    assert Path("w.json").exists()
