import errno
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import duckdb
import pandas
import polars
import pytest

import pmsim
from pmsim.storage import files
from pmsim.storage.manifest import read_manifest, write_manifest
from pmsim.study import runner
from tests.support import PMSIM, ROOT, TABLES, stored, until, write_policy

DAY = "week:days=1"
SWEEP = f"sweep heartbeat --vary every=15m,1h --workload {DAY} --detail full"


def sweep(out="out", seeds=4, **more):
    vary = {"every": "15m,1h"}
    return pmsim.sweep("heartbeat", vary=vary, workload=DAY, seeds=seeds, out=out, **more)


def parts(out):
    return {path: path.read_bytes() for path in Path(out).glob("*/part-*")}


def start(flags):
    command = [*PMSIM, *f"{SWEEP} {flags}".split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, start_new_session=True, **quiet)


def test_four_libraries_open_the_results_as_they_are():
    sweep(detail="full")
    for name, table in stored("out").items():
        assert table.num_rows == len(pandas.read_parquet(f"out/{name}")) > 0
        assert table.num_rows == len(polars.read_parquet(f"out/{name}"))
        assert table.num_rows == len(duckdb.sql(f"from 'out/{name}/*.parquet'"))
    assert set(pandas.read_parquet("out/runs")["every"]) == {900, 3600}
    assert Path("out/sweep.png").read_bytes().startswith(b"\x89PNG")


def test_more_seeds_and_arms_extend_a_folder_and_run_only_what_is_missing(monkeypatch):
    options = {"workload": DAY, "out": "out"}
    pmsim.compare("reactive", "ledger", seeds=3, **options)
    before, seeds, simulate = parts("out"), [], runner.simulate
    monkeypatch.setattr(runner, "simulate", lambda *a: (seeds.append(a[3]), simulate(*a))[1])
    pmsim.compare("reactive", "store", seeds=5, **options)
    assert sorted(seeds) == [0, 1, 2, 3, 3, 4, 4]
    assert parts("out").items() > before.items()
    summary = pmsim.load_results("out").summary()
    assert {row["arm"]: row["n"] for row in summary} == {"reactive": 5, "ledger": 3, "store": 5}


@pytest.mark.slow
def test_kills_at_random_moments_and_a_rerun_give_the_rows_of_an_unbroken_sweep():
    chance = random.Random(0)
    for _ in range(4):
        count = len(parts("out"))
        with start("--seeds 300 --jobs 2 --out out") as child:
            until(lambda count=count: len(parts("out")) > count)
            time.sleep(chance.uniform(0, 0.1))
            os.killpg(child.pid, signal.SIGKILL)
    assert not pmsim.load_results("out").complete
    sweep(seeds=300, detail="full")
    sweep("unbroken", seeds=300, detail="full")
    assert stored("out") == stored("unbroken")


@pytest.mark.filterwarnings("ignore:.*some parts are not whole")
@pytest.mark.parametrize("writes", range(2, 12))
@pytest.mark.slow
def test_a_disk_that_fills_at_any_write_loses_nothing_that_was_stored(monkeypatch, writes):
    left, write = iter(range(writes)), files.write_whole

    def until_full(*arguments, **options):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments, **options)

    options = {"workload": DAY, "seeds": 4, "detail": "full", "vary": {}}
    with monkeypatch.context() as patch, pytest.raises(pmsim.RunError, match="No space left"):
        patch.setattr(files, "write_whole", until_full)
        pmsim.sweep("reactive", out="out", **options)
    for out in ("out", "unbroken"):
        pmsim.sweep("reactive", out=out, **options)
    assert stored("out") == stored("unbroken")


@pytest.mark.slow
def test_ctrl_c_stops_cleanly_and_keeps_what_was_done():
    with start("--seeds 50000 --jobs 2 --out out") as child:
        until(lambda: len(parts("out")) > len(TABLES))
        os.killpg(child.pid, signal.SIGINT)
        errors = child.communicate(timeout=60)[1].decode()
    assert (child.returncode, "goes on" in errors, "Traceback" in errors) == (1, True, False)
    assert pmsim.load_results("out").runs.num_rows > 0


@pytest.mark.slow
def test_two_writers_share_a_folder():
    writers = [start(f"--seeds {seeds} --jobs 1 --out out") for seeds in ("0-79", "20-99")]
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0, 0]
    sweep("alone", seeds=100, detail="full")
    assert stored("out") == stored("alone")


@pytest.mark.slow
def test_a_damaged_file_is_named_and_is_made_again_once_deleted():
    whole = sweep().runs
    victim = next(iter(parts("out")))
    victim.write_bytes(victim.read_bytes()[:-1] + b"?")
    for read in (lambda: pmsim.load_results("out"), sweep):
        with pytest.raises(pmsim.InputError, match=f"{victim.name}: is damaged: its checksum"):
            read()
    victim.unlink()
    assert sweep().runs.sort_by("run_id") == whole.sort_by("run_id")


def test_a_folder_that_is_not_ours_is_left_alone():
    Path("out").mkdir()
    Path("out/thesis.txt").write_text("mine")
    with pytest.raises(pmsim.InputError, match="not pmsim's"):
        sweep()
    assert list(Path("out").iterdir()) == [Path("out/thesis.txt")]


def test_results_of_a_later_release_are_refused_by_name():
    sweep()
    manifest = Path("out/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(pmsim.InputError, match="format 2"):
        pmsim.load_results("out")


@pytest.mark.slow
def test_reading_results_never_runs_the_code_that_they_name():
    policy = write_policy("p.py", "pathlib.Path('ran').touch()")
    pmsim.compare("reactive", policy, workload=DAY, seeds=2, detail="full", out="out")
    Path("ran").unlink()
    pmsim.diagnose("out"), pmsim.report("out"), pmsim.replay("out", agent="mock")
    assert not Path("ran").exists()
    pmsim.diagnose("out", run_code=True)
    assert Path("ran").exists()


def test_runs_on_an_edited_workload_are_not_paired_with_those_before():
    for hour in (10, 11):
        Path("w.yaml").write_text(f"intentions: [{{id: a, action: A, at: Mon {hour}:00}}]")
        pmsim.compare("reactive", "heartbeat", workload="w.yaml", seeds=2, out="out")
    compared = pmsim.load_results("out").comparisons()
    assert [row["workload"] for row in compared] == ["w.yaml", "w.yaml (changed)"]


def test_an_added_agent_is_named_and_an_added_run_does_not_change_the_question():
    for agent in ("mock", "mock:profile=weak"):
        pmsim.compare("idle", "store", workload=DAY, agent=agent, seeds=2, metric="fp", out="out")
    pmsim.run("idle", workload=DAY, out="out")
    results = pmsim.load_results("out")
    assert (results.metric, results.summary().rows[-1]["arm"]) == (
        "fp",
        "store (mock:profile=weak)",
    )


def test_a_folder_of_the_first_release_gains_new_columns_before_a_part_joins_it():
    shutil.copytree(ROOT / "tests/samples/results-1", "out")
    before = pmsim.load_results("out").table("calls")
    assert set(before["agent"].to_pylist()) == {"main"}
    pmsim.run("reactive", workload=DAY, out="out")
    assert pmsim.load_results("out").table("calls")[: before.num_rows] == before
    assert len(polars.read_parquet("out/calls")) > before.num_rows


def test_the_manifest_of_the_first_release_is_written_back_as_the_same_json():
    text = (ROOT / "tests/samples/results-1/manifest.json").read_text()
    assert json.loads(write_manifest(read_manifest(text, "it"))) == json.loads(text)


def test_a_driver_reads_no_part_back_and_adds_no_study_for_each_run(monkeypatch):
    driver = pmsim.Driver(DAY, out="out")
    with monkeypatch.context() as patch:
        patch.delattr("pyarrow.parquet.ParquetFile")
        for seed in (0, 5, 1):
            driver.reset(seed), driver.score()
    studies = json.loads(Path("out/manifest.json").read_text())["studies"]
    assert [study["seeds"] for study in studies] == [[[0, 1], [5, 5]]]
    assert pmsim.load_results("out").complete
