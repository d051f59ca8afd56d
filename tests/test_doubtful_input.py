"""Input that could be misread is read rightly, or is refused with the spellings to choose from."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import pmsim
from pmsim.clock.times import format_hours, parse_hours
from pmsim.diagnosis.recorded import Recorded
from pmsim.study.experiment import read_experiment
from pmsim.study.plan import parse_seeds
from pmsim.util.durations import HOUR, parse_duration
from pmsim.workload.model import MenuKind
from tests.support import ROOT, pick

pytestmark = pytest.mark.filterwarnings("error::pmsim.InputWarning")

DAY = "week:days=1"
RENT = "days: 1\nintentions:\n  - {id: rent, action: Pay, at: Mon 23:50, every: 1M}\n"
TOO_BIG = 2**63


def write(name, text):
    Path(name).write_text(text)
    return name


def stored_menus(folder):
    recorded = Recorded(pmsim.load_results(folder))
    return {run.row.workload: recorded.timetable(run).workload.menu for run in recorded.runs()}


@pytest.mark.parametrize("name", ["week:days=1,menu=none", "w.yaml:menu=None", "recipe.yaml"])
def test_menu_none_is_free_recall_and_is_stored_as_that(name):
    write("w.yaml", "days: 1\nlures: [Hum]")
    write("recipe.yaml", "workload: w.yaml\nmenu: none")
    assert pmsim.Driver(name).observe().menu == []
    pmsim.run("reactive", workload=name, out="out")
    assert list(stored_menus("out").values()) == [MenuKind.NONE]


def test_a_varied_menu_gives_runs_of_their_own():
    vary = {"workload.menu": ["none", None]}
    runs = pmsim.sweep("spam", workload=DAY, vary=vary, seeds=1, detail="full", out="out").runs
    assert runs["workload.menu"].to_pylist() == ["none", None]
    assert runs["run_id"][1].as_py() == pmsim.run("spam", workload=DAY).row["run_id"]
    assert list(stored_menus("out").values()) == [MenuKind.NONE, MenuKind.ALL]


def test_an_empty_or_stored_menu_stays_unset():
    assert "menu: all" in pmsim.generate(write("recipe.yaml", "workload: week:days=1\nmenu:"))
    assert list(stored_menus(ROOT / "tests/samples/results-1").values()) == [MenuKind.ALL]


def test_a_null_among_varied_values_is_tried():
    study = read_experiment(write("e.yaml", "arms: {a: heartbeat}\nvary: {every: [1h, null]}"))
    assert [cell.setting["every"] for cell in study.cells] == ["1h", "none"]


def test_none_is_no_path_in_a_file_in_another_folder():
    Path("sub").mkdir()
    write("sub/a.yaml", "agent: llm\nmodel: m\nsystem_prompt: none")
    options = pmsim.catalogue("sub/a.yaml")[0]["options"]
    assert {option["name"]: option["default"] for option in options}["system_prompt"] == "none"


def test_a_policy_file_with_a_mistake_is_not_listed_as_a_workload():
    with pytest.raises(pmsim.InputError, match="Did you mean 'heartbeat'"):
        pmsim.catalogue(write("p.yaml", "policy: hartbeat"))
    assert pmsim.catalogue(write("w.yaml", "days: 1"))[0]["kind"] == "workload"


@pytest.mark.parametrize(
    "arms",
    [
        "agent: [mock, 'mock:profile=weak']\narms: {a: idle}",
        "arms: {a: {policy: idle, agent: [mock, 'mock:profile=weak']}}",
    ],
)
def test_an_arm_runs_with_each_of_several_agents(arms):
    study = read_experiment(write("e.yaml", f"{arms}\nbaseline: a\ncost_matched: [a]"))
    names = ["a with mock", "a with mock:profile=weak"]
    assert [cell.arm.name for cell in study.cells] == names + [f"random, as {n}" for n in names]
    assert study.baseline == "a with mock"


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("7:00-9:00 pm", "19:00-21:00"),
        ("7-9 PM", "19:00-21:00"),
        ("11:00-1:00 pm", "11:00-13:00"),
        ("9 to 5 p.m.", "09:00-17:00"),
        ("12-2 pm", "12:00-14:00"),
        ("10-7 am", "22:00-07:00"),
        ("9-12 am", "21:00-24:00"),
        ("7:00 pm-9:00", "19:00-21:00"),
        ("10 pm-07:00", "22:00-07:00"),
        ("7 am-9 pm", "07:00-21:00"),
        ("7:00-22:00", "07:00-22:00"),
        ("9:00-9:00 pm", "09:00-21:00"),
    ],
)
def test_am_or_pm_at_one_end_gives_the_shorter_span(text, span):
    assert format_hours(parse_hours(text)) == span


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("07:00-09:00 pm", "07:00-21:00 or 19:00-21:00"),
        ("9:00-5:00", "09:00-05:00 or 09:00-17:00"),
    ],
)
def test_a_long_span_that_may_lack_a_pm_is_refused(text, spans):
    with pytest.raises(pmsim.InputError, match=f"may mean {spans}"):
        parse_hours(text)


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("1,000", "1000, or 1,0"),
        ("1,500", "1500, or '1, 500'"),
        ("3 5 8", "3,5,8, or 358"),
        ("100 200", "100,200, or 100200"),
    ],
)
def test_seeds_that_may_be_meant_otherwise_are_refused(text, spellings):
    with pytest.raises(pmsim.InputError, match=f"seeds: '{text}' may be .*Write {spellings}"):
        parse_seeds(text)


def test_plain_seeds_and_minutes_are_not_doubted():
    assert [len(parse_seeds(text)) for text in ("3,5,8", "100,200", "1, 500")] == [3, 2, 2]
    assert [parse_duration(text) for text in ("1m", "1H30M", "5 MIN")] == [60, 5400, 300]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("seeds: 1,000", "line 2, seeds: .*Write 1000"),
        ("seeds: [1,000]", "line 2, seeds: .*Write 1000"),
        ("vary: {agent.prompt_tokens: [1,000]}", "vary agent.prompt_tokens: .*Write 1000"),
        ("vary: {every: [1M]}", "every=1M: .*1m for minutes, or 30d"),
        ("grid: {agents: [mock]}", "line 2, agents: has no `policies`"),
    ],
)
def test_an_experiment_refuses_what_it_would_have_to_guess(line, words):
    with pytest.raises(pmsim.InputError, match=words):
        read_experiment(write("e.yaml", f"arms: {{a: heartbeat}}\n{line}"))


@pytest.mark.parametrize(
    "line",
    [
        f"run idle --seed {TOO_BIG}",
        f"sweep idle --seeds {TOO_BIG}",
        f"sweep idle --seeds 1,{TOO_BIG}",
        f"tune heartbeat --require recall>=0.5 --seeds {TOO_BIG - 1}-{TOO_BIG}",
        f"play --seed {TOO_BIG}",
        "experiment e.yaml",
    ],
)
def test_a_command_refuses_a_seed_that_cannot_be_stored(line, cli):
    write("e.yaml", f"arms: {{a: idle}}\nseeds: [1, {TOO_BIG}]")
    status, _, err = cli(line)
    assert status == 2
    assert f"seed {TOO_BIG}: is out of range" in err


@pytest.mark.parametrize("seeds", [TOO_BIG, [TOO_BIG], range(TOO_BIG + 1), range(TOO_BIG), [1.5]])
def test_python_refuses_seeds_that_cannot_be_stored(seeds):
    with pytest.raises(pmsim.InputError, match=r"out of range|over the limit"):
        pmsim.sweep("idle", vary={}, seeds=seeds)


def test_the_largest_seed_runs_and_a_larger_one_still_gives_a_week():
    assert pmsim.run("idle", workload=DAY, seed=TOO_BIG - 1, out="out").row["seed"] == TOO_BIG - 1
    with pytest.warns(pmsim.InputWarning, match="out of range"):
        assert pmsim.generate(DAY, seed=TOO_BIG)


def test_names_with_commas_are_several_unless_they_are_known_as_one(live):
    text = """
    intentions:
      - {id: a, action: Buy milk, cue: shop}
      - {id: b, action: Open the umbrella, cue: rain}
      - {id: c, action: Wave, cue: "hello, you"}
      - id: d
        action: Go home
        at: Mon 11:00
        after: a, b
    scenes:
      - at: Mon 09:00
        cues: shop, rain
      - at: Mon 10:00
        cues: hello, you
    """
    assert pick(live(text, "heartbeat").row, "hit miss") == (4, 0)
    assert pmsim.intention_graph("w.yaml").out_degree(("d", 1)) == 2


@pytest.mark.parametrize(
    ("recurs", "update", "days"),
    [
        ('at: "24:00", weekdays: Fri', "", [5]),
        ('at: "24:00", weekdays: Sun', "", [7]),
        ('at: "24:00", daily: true, until: Thu 12:00', "", [1, 2, 3]),
        ('at: "24:00", daily: true, from: Sat 00:00', "", [6, 7]),
        ('at: "22:00", weekdays: Fri', '{told: Tue 09:00, reschedule: a, at: "24:00"}', [5]),
    ],
)
def test_24_00_is_the_end_of_its_day(recurs, update, days, live):
    text = f"days: 8\nintentions: [{{id: a, action: Lock up, {recurs}}}]\nupdates: [{update}]"
    for written in (text, pmsim.generate(write("first.yaml", text))):
        for policy in ("store:every=10m", "adaptive", "heartbeat:every=10m"):
            results = live(written, policy)
            hours = [at // HOUR for at in results.table("actions")["at"].to_pylist()]
            assert hours == [day * 24 for day in days]
            assert results.row["set_f1"] == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RENT, "w.yaml, line 3, every: '1M' may mean"),
        ("days: 1\nscenes: [{rate: 1/M, within: 09:00-10:00}]", "line 2, rate: '1M'"),
        (
            "channels: {c: {}}\nintentions: [{id: a, action: A, cue: x, channel: c}]\n"
            "posts: [{at: Mon 09:00, channel: c, cue: 'x, y'}]",
            "line 3, cue: 'x, y' may be one cue or several",
        ),
        ("start: 2027-03-01\ndays: 2\nscenes: [{at: Mon 2027-03-02 09:00}]", "is Tuesday"),
    ],
)
def test_a_workload_is_refused_where_it_would_be_guessed_at(text, words):
    with pytest.raises(pmsim.InputError, match=words):
        pmsim.validate(write("w.yaml", text))


def test_a_stored_workload_is_read_as_it_was_when_its_runs_were_made(monkeypatch):
    with monkeypatch.context() as released:
        released.setattr("pmsim.util.durations.refuse_guess", lambda message: None)
        missed = pmsim.run("idle", workload=write("w.yaml", RENT), out="out").row["miss"]
    assert len(pmsim.diagnose("out").misses) == missed > 1


def stray_key():
    week = json.loads((ROOT / "tests/samples/pmbench-week.json").read_text())
    write("w.json", json.dumps(week | {"colour": "red"}))


@pytest.mark.parametrize(
    "line", ["validate w.json", "run idle --workload w.json", "generate w.json"]
)
def test_a_command_prints_a_warning_once_and_plainly(line, cli):
    stray_key()
    _, out, err = cli(line)
    assert (out + err).count("colour") == 1
    assert err.startswith("pmsim: warning: w.json: these keys are unknown")


@pytest.mark.slow
def test_workers_do_not_repeat_a_warning():
    stray_key()
    line = "-m pmsim sweep idle --workload w.json --seeds 64 --jobs 2 --json"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True)
    assert done.stderr.count("colour") == 1
    assert "colour" in json.loads(done.stdout)["notes"][0]
