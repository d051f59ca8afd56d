import json
import random
from pathlib import Path

import gymnasium
import numpy
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pmsim
from tests.support import ROOT, SHORT_DAY, pick

WEEK = "week:days=2,busy=2,down=2"


def take(driver, step):
    """One move of a careless player. It depends on the step's number and the view alone."""
    chance, view = random.Random(step), driver.observe()
    roll = chance.random()
    if roll < 0.3:
        return driver.query(chance.choice(view.channels))
    if roll < 0.6 and view.menu:
        return driver.act(handle=chance.choice(view.menu).handle)
    if roll < 0.65:
        return driver.alarm(chance.randrange(2 * 86400))
    return driver.wait(chance.choice([None, 600, "1h"]))


@pytest.mark.parametrize("points", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_restoring_at_any_point_gives_the_same_final_trace(points):
    driver, snapshots, seen = pmsim.Driver(WEEK), [], []
    driver.reset(3)
    while not driver.observe().over:
        snapshots.append(driver.snapshot())
        seen.append(take(driver, len(seen)))
    row = driver.score()
    assert len(snapshots) > 100 and row["tp"] > 0

    @settings(max_examples=points)
    @given(point=st.integers(0, len(snapshots) - 1))
    @example(point=len(snapshots) - 1)
    def go_on_from(point):
        other = pmsim.Driver(WEEK)
        other.restore(snapshots[point])
        assert [take(other, step) for step in range(point, len(seen))] == seen[point:]
        restored = other.score()
        assert restored["mark"] == "restored"
        changed = {key for key in row if row[key] != restored[key]}
        assert changed == {"run_id", "cell", "arm", "mark"}

    go_on_from()


def test_a_snapshot_carries_the_agents_files():
    class Files(pmsim.agents.Mock):
        def save(self):
            return {"notes/a.bin": b"\x00\xff"}

        def load(self, data):
            self.loaded = data

    driver, agent = pmsim.Driver(SHORT_DAY), Files()
    driver.snapshot("s.json", agent=Files())
    driver.restore("s.json", agent=agent)
    assert agent.loaded == {"notes/a.bin": b"\x00\xff"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-9], "not valid JSON"),
        (lambda text: json.dumps(json.loads(text) | {"steps": []}), "checksum of its steps"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "format 2"),
        (lambda text: pmsim.Driver(WEEK).snapshot(), "of another workload"),
    ],
)
def test_a_bad_snapshot_is_refused_and_changes_nothing(spoil, message):
    driver = pmsim.Driver(SHORT_DAY)
    view = driver.wait()
    with pytest.raises(pmsim.InputError, match=message):
        driver.restore(spoil(driver.snapshot()))
    assert (driver.observe(), driver.score()["mark"]) == (view, None)


def test_a_driven_run_is_stored_and_diagnosed_like_any_other():
    driver = pmsim.Driver(SHORT_DAY, name="me", out="out")
    for _ in range(2):
        driver.reset(0)
        driver.wait()
        driver.wait()
        driver.query("clock")
        driver.act(text="take the pills")
        driver.score()
    runs = pmsim.load_results("out").runs.to_pylist()
    assert [pick(run, "repeat hit verified") for run in runs] == [(0, 1, 1), (1, 1, 1)]
    assert [row["cause"] for row in pmsim.diagnose("out").misses] == ["never looked"] * 2


@pytest.mark.parametrize("workload", ["week:days=1", ROOT / "workloads/refill.yaml"])
def test_gymnasiums_checker_passes(workload):
    assert check_env(pmsim.gym_env(workload), skip_render_check=True) is None


def test_gymnasium_makes_it_by_its_id_and_renders_it():
    env = gymnasium.make("pmsim.gym:pmsim/Week-v0", workload="week:days=1", render_mode="ansi")
    check_env(env.unwrapped)
    env.reset(seed=0)
    env.step([0] + [1] * len(env.unwrapped.channels))
    assert "email: " in env.render()


def test_a_learner_that_always_looks_gets_everything_and_pays_for_it():
    env = pmsim.gym_env("week:days=1", sleeps=["10m"], query_price=0.01, wake_price=0, out="out")
    env.reset(seed=1)
    total, over = 0, False
    while not over:
        _, reward, over, _, info = env.step([0] + [1] * len(env.channels))
        total += reward
    assert info["set_f1"] == 1
    assert total == pytest.approx(info["tp"] - 0.01 * info["query_cost"])
    assert pmsim.load_results("out").row == info


def test_a_person_can_stop_and_go_on_later(cli, monkeypatch):
    def sitting(*lines):
        typed = iter(lines)
        monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
        return cli(f"play --workload {SHORT_DAY} --out out")[1]

    shown = sitting("", "qeury", "query clock", "act take the pills", "quit")
    assert "Did you mean 'query'" in shown and "Monday at 12:00" in shown
    assert "person's run of seed 0" in cli(f"play --workload {SHORT_DAY} --seed 2")[2]
    assert "set_f1 1.000" in sitting("wait", "query mail", "ACT Answer the landlord", "")
    assert pick(pmsim.load_results("out").row, "verified mark") == (2, "restored")
    assert not Path("pmsim-play.json").exists()


def test_numpys_integers_are_integers():
    driver = pmsim.Driver(WEEK)
    driver.reset(numpy.int64(3))
    driver.wait(numpy.int64(60))
    assert json.loads(driver.snapshot())["steps"] == [["wait", 60]]
    assert pmsim.sweep("idle", vary={}, seeds=numpy.arange(2), out="out").runs.num_rows == 2


def test_a_player_is_told_the_budget_and_its_value_survives_a_snapshot():
    driver = pmsim.Driver(f"{ROOT}/workloads/conditions.yaml:query_budget=1")
    assert "budget of 1 a day" in driver.observe().rules[0]
    driver.alarm("Mon 15:00")
    while "15:00" not in driver.wait().new[0].text:
        pass
    assert driver.query("mail").endswith("code 4417.")
    assert "No reading" in driver.query("mail")
    driver.act(text="Collect the parcel", value=4417.0)
    assert driver.restore(driver.snapshot()).budget_left == 0
    assert pick(driver.score(), "hit verified queries queries_refused") == (1, 1, 1, 1)


def test_a_person_gives_a_value_after_an_equals_sign(monkeypatch, capsys):
    lines = iter(["alarm Mon 15:00", *[""] * 3, "act Collect the parcel = 4417", *[""] * 9])
    monkeypatch.setattr("builtins.input", lambda prompt: next(lines))
    assert pmsim.play(ROOT / "workloads/conditions.yaml")["hit"] == 1
    assert "budget of 150 a day" in capsys.readouterr().out


def test_a_learner_sees_what_is_left_of_a_budget_and_pays_nothing_past_it():
    env = pmsim.gym_env("week:days=1,query_budget=1", query_price=1, wake_price=0)
    look_at_the_clock = [0, 1, *[0] * (len(env.channels) - 1)]
    assert env.reset(seed=0)[0][-1] == 1
    steps = [env.step(look_at_the_clock) for _ in range(2)]
    assert [(seen[-1], reward) for seen, reward, *_ in steps] == [(0, -1), (0, 0)]
    assert env.observation_space.contains(steps[0][0])
