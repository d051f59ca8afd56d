"""Edited code is a new identity, is what runs, and is stored under a name of its own."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import pmsim
from pmsim.diagnosis.recorded import Recorded
from pmsim.policies import Heartbeat
from pmsim.specs.names import resolve
from pmsim.util.chance import fingerprint
from tests.study import test_cluster
from tests.support import SHORT_DAY, write_policy

cluster = test_cluster.cluster
PLUG_IN = """
import pmsim
{top}
class P(pmsim.Policy):
    def run(self, world):
        {inside}
        while True:
            yield world.wait(3600 * {hours})
"""
NOTEBOOK = """
import dataclasses, enum, functools, re, numpy, pmsim
from random import choice
HOURS = 6
WORDS = {"a", "b", "c", "d"}
PATTERN, WEIGHTS = re.compile("x+"), numpy.array([1, 2])
class Mood(enum.Enum):
    CALM = 1
@dataclasses.dataclass(frozen=True)
class Pace:
    factor: int = 1
@functools.cache
def gap(scale=1):
    return HOURS * 3600 * scale * Pace().factor
class Base(pmsim.Policy):
    extra = 0
    @property
    def pause(self):
        return gap() + self.extra
class Mine(Base):
    def run(self, world):
        assert choice([Mood.CALM]) and WORDS and PATTERN and WEIGHTS.any()
        while "z" not in {"p", "q", "r"}:
            yield world.wait(self.pause)
"""


class Alone(pmsim.Policy):
    def run(self, world):
        yield world.wait()


@pytest.fixture(autouse=True)
def quiet_and_apart(monkeypatch):
    monkeypatch.setattr("pmsim.api.studies.draw", lambda drawing: None)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("w.yaml").write_text("days: 1")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def from_cells(text):
    namespace = {"__name__": "__main__"}
    exec(text, namespace)
    return namespace["Mine"]


def row_of(policy):
    return pmsim.run(policy, workload="w.yaml", out="out").row


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("wait(self.pause)", "wait(self.pause * 2)"),
        ("HOURS = 6", "HOURS = 12"),
        ("scale=1", "scale=2"),
        ("factor: int = 1", "factor: int = 2"),
        ("extra = 0", "extra = 21600"),
        ("gap() + self", "gap() * 2 + self"),
    ],
)
def test_an_edit_to_a_notebook_class_or_to_what_it_uses_is_run(old, new):
    rows = [row_of(from_cells(text)) for text in (NOTEBOOK, NOTEBOOK.replace(old, new), NOTEBOOK)]
    assert [(row["arm"], row["beats"]) for row in rows[:2]] == [("Mine", 3), ("Mine", 1)]
    assert rows[2]["beats"] == 3
    stored = pandas.read_parquet("out/runs")
    assert dict(zip(stored.arm, stored.beats, strict=True)) == {
        "Mine (earlier)": 3,
        "Mine (earlier 2)": 1,
        "Mine": 3,
    }


READER = """
import pathlib, pmsim
HOURS = int(pathlib.Path("hours.txt").read_text())
class P(pmsim.Policy):
    {declared}
    def run(self, world):
        with open("ran.txt", "a") as ran:
            ran.write("x")
        while True:
            yield world.wait(3600 * HOURS)
"""


@pytest.mark.parametrize(
    ("declared", "beats", "runs"),
    [("pass", [3, 3, 2], 3), ("version: int = 1", [3, 3, 2], 3), ("version = 1", [3, 3, 3], 1)],
)
def test_only_a_version_vouches_for_what_a_plug_in_reads(declared, beats, runs, cli):
    write({"p.py": READER.format(declared=declared)})
    found, said = [], []
    for hours in "668":
        write({"hours.txt": hours})
        _, out, err = cli("run p.py:P --workload w.yaml --out out --json")
        found.append(json.loads(out)["beats"])
        said.append(("pays again" in err, "Runs that came from out: 1 of 1." in err))
    assert (found, len(Path("ran.txt").read_text())) == (beats, runs)
    assert said == [(False, False), *[(runs > 1, runs == 1)] * 2]
    arms = [row["arm"] for row in pmsim.load_results("out").summary()]
    assert arms == ["p.py:P (earlier)", "p.py:P"][-len(set(beats)) :]


def test_the_shards_of_a_plug_in_merge_before_and_after_a_change():
    write({"p.py": READER.format(declared="pass")})
    for hours in "68":
        write({"hours.txt": hours})
        for shard in ("1/2", "2/2"):
            pmsim.compare("p.py:P", "idle", workload="w.yaml", seeds=4, shard=shard, out="out")
    results = pmsim.load_results("out")
    found = {row["arm"]: (row["n"], row["beats"]) for row in results.summary(["beats"])}
    assert found == {"p.py:P (earlier)": (4, 3), "p.py:P": (4, 2), "idle": (4, 0)}
    assert results.complete and results.baseline == "p.py:P"


def test_a_plug_in_that_is_run_again_takes_its_answers_from_the_journal(server, cli):
    policy = write_policy("p.py", "open('ran.txt', 'a').write('x')", version=None)
    line = f"run {policy} --workload {SHORT_DAY} --agent {server.agent} --max-calls 99 --out out"
    cli(line)
    paid = len(server.requests)
    assert f"Answers that came from the journal: {paid}." in cli(line)[2]
    assert (len(server.requests), Path("ran.txt").read_text()) == (paid, "xx")
    assert len(list(Path("out/journal").iterdir())) == 1


def test_new_seeds_do_not_join_the_runs_of_a_plug_in_that_has_changed():
    write({"p.py": READER.format(declared="pass")})
    for hours, seeds in (("6", "0-1"), ("8", "2-4")):
        write({"hours.txt": hours})
        pmsim.sweep("p.py:P", vary={}, workload="w.yaml", seeds=seeds, out="out")
    found = {row["arm"]: row["n"] for row in pmsim.load_results("out").summary()}
    assert found == {"p.py:P (earlier)": 2, "p.py:P": 3}


def test_a_plug_in_that_fails_when_it_is_run_again_keeps_its_runs():
    policy = write_policy("p.py", "open('w')", version=None)
    write({"w": ""})
    row_of(policy)
    Path("w").unlink()
    with pytest.raises(pmsim.RunError, match=r"could not be run again.*FileNotFoundError"):
        row_of(policy)
    assert pmsim.load_results("out").row["arm"] == policy


def test_a_plug_in_workload_is_made_again():
    write(
        {"w.py": "class W:\n    def generate(self, seed):\n        return eval(open('w').read())"}
    )
    for days in (1, 2):
        write({"w": str({"days": days})})
        assert pmsim.run("idle", workload="w.py:W", out="out").row["days"] == days


def test_two_classes_that_cannot_be_told_apart_are_refused():
    with pytest.raises(pmsim.InputError, match="two classes called Mine"):
        pmsim.compare(from_cells(NOTEBOOK), from_cells(NOTEBOOK), workload="w.yaml", seeds=1)


def test_a_dry_run_of_a_plug_in_that_crashes_fails(cli):
    policy = write_policy("p.py", "1 / 0")
    status, out, err = cli(f"run {policy} --workload w.yaml --agent llm:model=m --dry-run")
    assert (status, out) == (1, "") and "p.py, line 4: ZeroDivisionError" in err


def test_code_that_stands_alone_is_identified_by_its_text():
    plug_in = resolve("policy", write_policy("p.py", version=None))
    assert plug_in.identity == fingerprint("policy", "P", Path("p.py").read_text(), {})
    expected = fingerprint("policy", "Alone", inspect.getsource(Alone), {})
    assert resolve("policy", Alone).identity == expected
    assert resolve("policy", Heartbeat).identity == fingerprint("policy", "heartbeat", None, {})


@pytest.mark.parametrize(
    ("top", "inside", "hours", "edited"),
    [
        ("from deep import HOURS", "", "HOURS", "deep.py"),
        ("import middle", "", "middle.HOURS", "deep.py"),
        ("", "import middle", "middle.HOURS", "deep.py"),
        ("import kit.outer", "", "kit.outer.inner.HOURS", "kit/inner.py"),
        ("from loose import inner", "", "inner.HOURS", "loose/inner.py"),
        ("import sys; sys.path.append('lib'); import far", "", "far.HOURS", "lib/far.py"),
    ],
)
def test_an_edit_to_a_module_that_a_plug_in_imports_is_run(top, inside, hours, edited):
    write({"p.py": PLUG_IN.format(top=top, inside=inside, hours=hours)})
    write({"middle.py": "from deep import HOURS"})
    write({"kit/__init__.py": "", "kit/outer.py": "from . import inner"})
    beats = []
    for value in (6, 8, 6):
        write({edited: f"HOURS = {value}"})
        beats.append(row_of("p.py:P")["beats"])
    assert beats == [3, 2, 3]
    assert sorted(pandas.read_parquet("out/runs").arm) == ["p.py:P", "p.py:P (changed)"]


def test_two_plug_ins_each_get_their_own_neighbour():
    text = PLUG_IN.format(top="from deep import HOURS", inside="", hours="HOURS")
    write({"a/p.py": text, "a/deep.py": "HOURS = 6", "b/p.py": text, "b/deep.py": "HOURS = 8"})
    results = pmsim.compare("a/p.py:P", "b/p.py:P", workload="w.yaml", seeds=1)
    assert results.runs["beats"].to_pylist() == [3, 2]
    late = PLUG_IN.format(top="", inside="import deep", hours="deep.HOURS")
    write({"a/p.py": late, "b/p.py": late})
    with pytest.raises(pmsim.InputError, match="has a module called deep too"):
        pmsim.compare("a/p.py:P", "b/p.py:P", workload="w.yaml", seeds=1)


@pytest.mark.slow
def test_workers_and_stored_runs_use_the_modules_as_they_were_planned():
    top = "import pathlib; from deep import HOURS; pathlib.Path('deep.py').unlink(True)"
    write({"p.py": PLUG_IN.format(top=top, inside="", hours="HOURS"), "deep.py": "HOURS = 6"})
    results = pmsim.sweep("p.py:P", vary={}, workload="w.yaml", seeds=2, jobs=2, out="out")
    assert results.runs["beats"].to_pylist() == [3, 3]
    run = next(Recorded(pmsim.load_results("out"), run_code=True).runs())
    assert run.cell.arm.policy.identity == run.stored.outline.policy.id


def test_marked_names_are_in_the_rows_and_survive_reruns_in_any_order():
    names = {1: "p.py:P", 2: "p.py:P (changed)", 3: "p.py:P (changed 2)"}
    for seeds, version in enumerate((1, 2, 3, 1, 3, 2), start=1):
        policy = write_policy("p.py", f"version = {version}")
        results = pmsim.compare(policy, "idle", workload="w.yaml", seeds=seeds, out="out")
        assert results.baseline == results.comparisons().rows[0]["baseline"] == names[version]
        assert set(results.runs["arm"].to_pylist()) == {names[version], "idle"}
    shown = {row["arm"]: row["n"] for row in pmsim.load_results("out").summary()}
    assert shown == pandas.read_parquet("out/runs").groupby("arm").size().to_dict()


def test_an_edited_arm_has_one_name_at_all_its_settings_and_keeps_its_control():
    for version, days in enumerate(("1", "1,2")):
        policy = write_policy("p.py", f"version = {version}")
        options = {"vary": {"workload.days": days}, "seeds": 1, "cost_matched": True}
        results = pmsim.compare(policy, workload="w.yaml", out="out", **options)
    pairs = [(row["policy"], row["baseline"]) for row in results.comparisons()]
    assert pairs == [("p.py:P (changed)", "random, as p.py:P (changed)")] * 2


def test_an_edited_workload_has_a_label_of_its_own():
    labels = []
    for days in (1, 2, 1, 2):
        Path("w.yaml").write_text(f"days: {days}")
        labels.append(row_of("idle")["workload"])
        assert pmsim.Driver("w.yaml", out="out").score()["workload"] == labels[-1]
    assert labels == ["w.yaml", "w.yaml (changed)"] * 2
    assert {row["workload"] for row in pmsim.load_results("out").summary()} == set(labels)


@pytest.mark.slow
def test_dask_workers_run_each_edit(cluster):
    sendable = NOTEBOOK.replace("@functools.cache", "")  # cloudpickle cannot send a cache
    write({"p.py": PLUG_IN.format(top="", inside="import deep", hours="deep.HOURS")})
    for hours, beats in ((6, 3), (8, 2)):
        write({"deep.py": f"HOURS = {hours}"})
        policies = "p.py:P", from_cells(sendable.replace("HOURS = 6", f"HOURS = {hours}"))
        results = pmsim.compare(*policies, workload="w.yaml", seeds=2, scheduler=cluster[0])
        assert results.runs["beats"].to_pylist() == [beats] * 4


def test_a_script_still_shares_an_unedited_module_with_its_plug_in():
    Path("diary.py").write_text("seen = []")
    policy = write_policy("p.py", "import diary; diary.seen.append(world.now)")
    script = (
        f"import diary, pmsim; pmsim.run({policy!r}, workload='week:days=1'); print(diary.seen)"
    )
    Path("script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "[0]\n"
