"""Copies, crashes and other writers lose no run, double none, and upset no reader."""

import errno
import json
import shutil
from pathlib import Path

import duckdb
import pytest

import pmsim
from pmsim.storage import files
from pmsim.study import runner
from pmsim.study.execute import execute
from pmsim.util.errors import InputWarning
from tests.support import ROOT, TABLES, stored, write_policy

DAY = "week:days=1"
pytestmark = pytest.mark.filterwarnings("error::pmsim.util.errors.InputWarning")


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("pmsim.api.studies.draw", lambda drawing: None)


def sweep(out, seeds, policy="reactive", **more):
    return pmsim.sweep(policy, vary={}, workload=DAY, seeds=seeds, out=out, jobs=1, **more)


def seeds_in(out):
    rows = duckdb.sql(f"select seed from '{out}/runs/*.parquet'").fetchall()
    return sorted(seed for (seed,) in rows)


def fail_after(patch, writes):
    left, write = iter(range(writes)), files.write_whole

    def until_full(*arguments, **options):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments, **options)

    patch.setattr(files, "write_whole", until_full)


def test_the_runs_of_a_folder_that_was_copied_over_are_taken_in(monkeypatch):
    policy = write_policy("p.py")
    sweep("out", "0-2", policy), sweep("other", "3-4")
    shutil.copytree("other", "out", dirs_exist_ok=True)
    with pytest.warns(InputWarning, match="belong to no study.*: 3"):
        assert "belong to no study" in pmsim.load_results("out").notes[0]
    monkeypatch.delattr(runner, "simulate")
    assert sweep("out", "3-4").complete
    assert len(list(Path("out/inputs").iterdir())) == 1
    assert sweep("out", "0-2", policy).complete
    assert seeds_in("out") == [0, 1, 2, 3, 4]


def test_shards_that_were_copied_together_load_whole_and_nothing_is_written():
    sweep("out", 4, shard="1/2"), sweep("other", 4, shard="2/2")
    shutil.copytree("other", "out", dirs_exist_ok=True)
    Path("out/.lock").unlink()
    before = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}
    assert pmsim.load_results("out").complete
    assert before == {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}


def test_runs_that_both_folders_hold_are_kept_once(monkeypatch):
    sweep("out", 8, detail="full"), sweep("other", "3-8", detail="full")
    sweep("whole", 9, detail="full")
    shutil.copytree("other", "out", dirs_exist_ok=True)
    with pytest.warns(InputWarning, match="left out: 3"):
        assert pmsim.load_results("out").runs["seed"].to_pylist() == [3, 4, 5, 6, 7, 8]
    monkeypatch.delattr(runner, "simulate")
    with pytest.warns(InputWarning, match="each run is kept once"):
        assert sweep("out", 9, detail="full").complete
    assert stored("out") == stored("whole")
    assert len(list(Path("out/set-aside").glob("*/runs/*"))) == 3


@pytest.mark.parametrize("unlike", [{"detail": "full"}, {"vary": {"every": "1h"}}])
def test_a_part_that_does_not_fit_is_set_aside(unlike):
    pmsim.sweep("heartbeat", workload=DAY, seeds=1, out="out", **{"vary": {}} | unlike)
    before = sorted(path.read_bytes() for path in Path("out").glob("*/part-*"))
    sweep("other", [5])
    shutil.copytree("other", "out", dirs_exist_ok=True)
    with pytest.warns(InputWarning, match="do not fit"):
        pmsim.load_results("out")
    with pytest.warns(InputWarning, match="set-aside"):
        sweep("out", [5])
    assert sorted(path.read_bytes() for path in Path("out/set-aside").rglob("part-*")) == before
    assert seeds_in("out") == [5]


def test_what_is_left_of_a_part_that_lost_a_file_is_set_aside():
    sweep("out", 1, detail="full")
    next(Path("out/wakes").iterdir()).unlink()
    with pytest.warns(InputWarning, match="not whole"):
        assert sweep("out", 1, detail="full").complete
    assert len(list(Path("out/set-aside").rglob("part-*"))) == len(TABLES) - 1
    assert seeds_in("out") == [0]


def test_a_writer_takes_in_what_another_left_as_it_crashed(monkeypatch):
    driver, crashing = pmsim.Driver(DAY, out="out"), pmsim.Driver(DAY, out="out")
    with monkeypatch.context() as patch, pytest.raises(pmsim.RunError):
        fail_after(patch, len(TABLES))
        crashing.score()
    assert driver.score()["repeat"] == 1
    assert pmsim.load_results("out").runs["repeat"].to_pylist() == [0, 1]


@pytest.mark.parametrize("writes", range(3))
def test_a_crash_in_an_upgrade_loses_and_doubles_nothing(monkeypatch, writes):
    shutil.copytree(ROOT / "tests/samples/results-1", "out")
    held = pmsim.load_results("out")
    before = {name: held.table(name) for name in TABLES}
    with monkeypatch.context() as patch, pytest.raises(pmsim.RunError):
        fail_after(patch, writes)
        sweep("out", [7])
    assert seeds_in("out") == [0]
    assert {name: pmsim.load_results("out").table(name) for name in TABLES} == before
    sweep("out", [7])
    assert seeds_in("out") == [0, 7]
    assert {name: held.table(name) for name in TABLES} == before
    assert "replacing" not in json.loads(Path("out/manifest.json").read_text())


def flaky():
    Path("broken").touch()
    return write_policy("p.py", "assert not pathlib.Path('broken').exists()")


def test_held_results_stay_as_they_were_when_their_parts_are_replaced():
    policy = flaky()
    held = pmsim.compare(policy, "reactive", workload=DAY, seeds=2, detail="full", out="out")
    loaded = pmsim.load_results("out")
    expected = pmsim.compare(policy, "reactive", workload=DAY, seeds=2, detail="full")
    Path("broken").unlink()
    assert sweep("out", 3, policy).complete
    for results in (held, loaded):
        assert (results.runs, results.notes) == (expected.runs, expected.notes)
        assert results.table("wakes") == expected.table("wakes")
        assert results.summary().rows == expected.summary().rows


def test_a_commands_tables_survive_a_writer_that_finishes_its_runs_first(monkeypatch):
    policy = flaky()

    def overtaken(*arguments):
        done = execute(*arguments)
        Path("broken").unlink()
        execute(*arguments)
        return done

    monkeypatch.setattr("pmsim.api.studies.execute", overtaken)
    assert sweep("out", 2, policy).complete


def test_loading_starts_again_if_a_writer_replaces_a_part_meanwhile(monkeypatch):
    policy, verify = flaky(), files.Files.verify
    sweep("out", 2, policy)

    def overtaken(self):
        monkeypatch.setattr(files.Files, "verify", verify)
        Path("broken").unlink()
        sweep("out", 2, policy)
        verify(self)

    monkeypatch.setattr(files.Files, "verify", overtaken)
    assert pmsim.load_results("out").complete


def test_a_study_whose_added_repeats_were_interrupted_is_incomplete(monkeypatch):
    sweep("out", 3)
    with monkeypatch.context() as patch, pytest.raises(pmsim.RunError):
        fail_after(patch, 3)  # the study, one run, and the manifest that lists it
        sweep("out", 3, repeats=2)
    results = pmsim.load_results("out")
    assert not results.complete
    assert results.notes[0].startswith("Runs not started: 2.")


def test_seeds_that_were_planned_with_fewer_repeats_are_complete():
    driver = pmsim.Driver(DAY, out="out")
    for seed in (0, 1, 0, 2):
        driver.reset(seed), driver.score()
    sweep("out", [0], repeats=2), sweep("out", 2)
    assert pmsim.load_results("out").complete
    assert pmsim.replay("out", out="again").complete
    assert pmsim.load_results("again").complete
