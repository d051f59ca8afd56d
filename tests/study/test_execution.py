import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import psutil
import pytest

import pmsim
from pmsim.specs.built_in import BUILT_IN
from pmsim.specs.names import resolve
from pmsim.study.plan import fractional
from pmsim.util.options import options_of
from pmsim.workload.generator.weeks import WeekGenerator
from tests.support import PMSIM, pick, stored, until, write_policy

DAY = "week:days=1"


@pytest.mark.slow
def test_workers_and_hash_seeds_change_no_row():
    line = "compare ledger hierarchical adaptive --seeds 6 --detail full --cost-matched"
    workload = "week:days=2,dependent=0.3,busy=2,down=1"
    for n in ("1", "2"):
        command = [*PMSIM, *line.split(), "--workload", workload, "--jobs", n, "--out", n]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": n}, check=True)
    assert stored("1") == stored("2")


def test_a_policy_compared_with_itself_differs_by_exactly_0():
    """The plug-in is a heartbeat under another name, so both sides really run."""
    for twin in ("heartbeat", write_policy("p.py")):
        row = pmsim.compare("heartbeat", twin, workload=DAY, seeds=5).comparisons().rows[0]
        assert pick(row, "difference low high p ties") == (0, 0, 0, 1, 5)


def test_each_week_is_generated_once_for_all_that_run_on_it(monkeypatch):
    seeds, generate = [], WeekGenerator.generate
    monkeypatch.setattr(
        WeekGenerator, "generate", lambda w, n: (seeds.append(n), generate(w, n))[1]
    )
    pmsim.compare("reactive", "ledger", "store", workload="week:days=1,noise=3", seeds=8, jobs=1)
    assert seeds == list(range(8))


@pytest.mark.slow
def test_shards_add_up_to_the_whole():
    options = {"workload": DAY, "seeds": 7, "detail": "full"}
    for shard in ("3/3", "1/3", "2/3"):
        assert pmsim.compare("reactive", "store", shard=shard, out="shards", **options).complete
    pmsim.compare("reactive", "store", out="whole", **options)
    assert stored("shards") == stored("whole")


def test_shards_share_a_cap(server):
    options = {"workload": DAY, "agent": server.agent, "seeds": 4, "max_calls": 10, "out": "out"}
    for shard in ("1/2", "2/2"):
        pmsim.sweep("reactive", vary={}, shard=shard, **options)
    assert len(server.requests) == 10


@pytest.mark.parametrize("end", ["1 / 0", "os._exit(1)"])
@pytest.mark.slow
def test_a_run_that_fails_or_kills_its_worker_does_not_stop_the_others(end):
    policy = write_policy("p.py", f"if world.random('x') > 0.65: {end}")
    results = pmsim.compare("reactive", policy, workload=DAY, seeds=6, jobs=2)
    statuses = Counter(results.runs["status"].to_pylist())
    assert statuses.total() == 12
    assert 0 < statuses["failed"] == results.comparisons().rows[0]["dropped"] < 4
    assert "Failed runs, left out" in results.notes[0]


@pytest.mark.slow
def test_busy_and_idle_workers_end_with_a_killed_parent():
    policy = write_policy("p.py", "pathlib.Path('busy').touch(); __import__('time').sleep(600)")
    line = f"sweep {policy} --vary workload.days=1 --seeds 1 --jobs 2"
    with subprocess.Popen([*PMSIM, *line.split()], stderr=subprocess.DEVNULL) as parent:
        until(Path("busy").exists)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()

    def is_alive(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE
        return False

    try:
        assert len(children) > 2
        until(lambda: not any(map(is_alive, children)), seconds=8)
    finally:
        for child in filter(is_alive, children):
            child.send_signal(signal.SIGKILL)


def test_a_cost_matched_arm_makes_the_same_queries_at_other_times():
    options = {"workload": DAY, "seeds": 3, "detail": "full", "cost_matched": True}
    results = pmsim.compare("adaptive", **options)
    runs, queries = results.runs.to_pylist(), results.table("queries").to_pylist()

    def made(run, key):
        return sorted(query[key] for query in queries if query["run_id"] == run["run_id"])

    for model, matched in zip(runs[:3], runs[3:], strict=True):
        assert made(model, "channel") == made(matched, "channel") != []
        assert made(model, "at") != made(matched, "at")
    assert pick(results.comparisons().rows[0], "policy baseline") == (
        "adaptive",
        "random, as adaptive",
    )


@pytest.mark.parametrize("factors", range(3, 10))
def test_a_fractional_design_is_balanced_in_every_three_factors(factors):
    design = fractional(factors)
    for chosen in combinations(range(factors), 3):
        counts = Counter(tuple(row[n] for n in chosen) for row in design)
        assert list(counts.values()) == [len(design) // 8] * 8


def test_only_timeouts_retries_a_label_and_the_keys_name_are_outside_a_runs_identity():
    classes = [cls for known in BUILT_IN.values() for cls in known.values()]
    free = {name for cls in classes for name, one in options_of(cls).items() if one.run_time}
    labels = {"fitted_to", "fitted_at_beats"}
    assert free == {"timeout", "retries", "api_key_env", "headers_env", *labels}
    same, other = (resolve("agent", f"llm:model=m,{o}").identity for o in ("retries=1", "top_p=1"))
    assert same == resolve("agent", "llm:model=m").identity != other


def test_a_package_can_register_a_policy(monkeypatch):
    write_policy("their_module.py")
    Path("theirs-1.dist-info").mkdir()
    Path("theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    Path("theirs-1.dist-info/entry_points.txt").write_text("[pmsim.policies]\nown = their_module:P")
    monkeypatch.syspath_prepend(Path.cwd())
    assert "own" in [entry["name"] for entry in pmsim.catalogue()]
    assert pmsim.run("own", workload=DAY).row["beats"] == 48


def test_a_default_duration_can_be_spelt_out():
    class Spelt(pmsim.Policy):
        gap: pmsim.Duration = "6h"

        def run(self, world):
            while True:
                yield world.wait(self.gap)

    Path("w.yaml").write_text("days: 1")
    assert pmsim.run(Spelt, workload="w.yaml").row["beats"] == 3


def test_a_plug_in_that_forgets_yield_from_is_told():
    policy = write_policy(
        "p.py", "while True: pmsim.Conversation(world).turn((yield world.wait()))"
    )
    assert "never called its agent" in pmsim.run(policy, workload=DAY).notes[0]


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.slow
def test_what_a_plug_in_prints_stays_out_of_the_json(jobs):
    policy = write_policy("p.py", "print('debugging')")
    line = f"compare reactive {policy} --workload {DAY} --seeds 4 --json --jobs {jobs}"
    done = subprocess.run([*PMSIM, *line.split()], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["comparisons"][0]["n"] == 4
    assert "debugging" in done.stderr
