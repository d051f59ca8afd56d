"""What a sweep says beside its means: the schedule's ceiling, and advice on the interval."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy.stats import ttest_rel

import pmsim
from tests.support import PERFECT, write_policy

DAY = "week:days=1"
EVERY = {"every": "15m,30m,2h"}


def scores(results):
    """Set-F1 by seed, with a column for each interval in seconds."""
    return results.runs.to_pandas().pivot(index="seed", columns="every", values="set_f1")


def test_the_ceiling_is_a_sweep_of_the_perfect_mock_and_stays_out_of_the_runs():
    about = {"vary": EVERY, "workload": DAY, "seeds": 5}
    own = pmsim.sweep("heartbeat", **about, out="r")
    perfect = pmsim.sweep("heartbeat", **about, agent=PERFECT)
    rows = pmsim.load_results("r").ceiling().rows
    assert [row["perfect"] for row in rows] == pytest.approx(scores(perfect).mean())
    lost = (scores(perfect) - scores(own)).mean()
    assert [row["lost_to_agent"] for row in rows] == pytest.approx(lost)
    assert [1 - row["lost_to_schedule"] for row in rows] == pytest.approx(scores(perfect).mean())
    assert rows == pmsim.sweep("heartbeat", **about).ceiling().rows
    assert list(pandas.read_parquet("r/runs").agent) == ["mock"] * 15
    assert not perfect.ceiling()


@pytest.mark.slow
def test_shards_make_up_the_ceiling_between_them():
    about = {"vary": EVERY, "workload": DAY, "seeds": 4}
    for shard in ("1/2", "2/2"):
        pmsim.sweep("heartbeat", **about, shard=shard, out="r")
    whole = pmsim.sweep("heartbeat", **about).ceiling()
    assert pmsim.load_results("r").ceiling().rows == whole.rows


def test_no_model_and_no_plug_in_is_called_for_the_ceiling(server):
    about = {"vary": {"every": "6h,12h"}, "workload": DAY, "seeds": 1, "out": "r"}
    results = pmsim.sweep("heartbeat", agent=server.agent, **about)
    assert len(results.ceiling()) == 2
    assert len(server.requests) <= sum(results.runs["calls"].to_pylist())
    policy = write_policy("p.py", "open('ran', 'a').write('x')")
    Path("p.py").write_text(Path("p.py").read_text() + "    every: pmsim.Duration = 60\n")
    assert not pmsim.sweep(policy, **about | {"out": "p"}).ceiling()
    assert Path("ran").read_text() == "xx"


def test_the_advice_is_the_longest_interval_that_a_paired_test_cannot_tell_from_the_best():
    vary = {"every": "5m,15m,16m,1h,none"}
    results = pmsim.sweep("heartbeat", vary=vary, workload=DAY, agent=PERFECT, seeds=6)
    table = scores(results)
    assert (table[300] == table[900]).all() and (table[960] < table[900]).any()
    assert ttest_rel(table[900], table[960]).pvalue > 0.05 > ttest_rel(table[900], table[3600])[1]
    assert results.advice == [
        "Use every=16m: it is the longest interval within noise of the best set_f1."
    ]
    steps = {row["step"]: row for row in results.steps()}
    assert list(steps) == ["none to 1h", "1h to 16m", "16m to 15m", "15m to 5m"]
    assert steps["1h to 16m"]["set_f1"] == pytest.approx((table[960] - table[3600]).mean())
    calls = results.runs.to_pandas().groupby("every").calls.mean()
    assert steps["15m to 5m"]["calls"] == pytest.approx(calls[300] - calls[900])


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        (
            "--vary every=5m,10m --seeds 3",
            "all are within noise of the best. The longest is every=10m.",
        ),
        (
            "--vary every=15m,2h --seeds 1",
            "Too few seeds have finished to tell which interval is best.",
        ),
        ("--vary every=15m,2h --seeds 3 --metric calls", "Use every=2h: it is the longest"),
        (
            "--vary every=15m,2h --vary workload.lures=1,2 --seeds 5",
            "For workload.lures 2: Use every=15m",
        ),
    ],
)
def test_a_sweep_ends_with_its_advice(cli, flags, ending):
    line = f"sweep heartbeat --workload {DAY} --agent {PERFECT} {flags}"
    last = cli(line)[1].splitlines()[-1]
    assert ending in last
    assert last.startswith(json.loads(cli(line, "--json")[1])["advice"][-1])


def test_advice_that_hangs_on_a_guess_about_beats_is_not_known():
    """This mock never looks unless a beat prompts it, and no run has shown whether one does."""
    fit = f"{PERFECT},skip_clock=1,skip_channel=1,nudge=1,fitted_to=mine"
    about = {"vary": EVERY, "workload": DAY, "seeds": 6}
    (guess,) = pmsim.sweep("heartbeat", agent=fit, **about, out="r").advice
    assert guess.startswith("The best interval is not known")
    assert pmsim.load_results("r").advice == [guess]
    seen = pmsim.sweep("heartbeat", agent=f"{fit},fitted_at_beats=true", **about)
    assert seen.advice[0].startswith("Use every=15m")
    assert "extrapolates" not in seen.summary().source


def test_a_verdict_that_changes_when_faults_at_beats_are_switched_off_is_not_known(monkeypatch):
    models = ("qwen3-14b", "capable")
    members = {model: {"like": model, "loose": True} for model in models}
    monkeypatch.setattr("pmsim.study.plan.members", lambda: members)
    about = {"vary": {"every": "15m,2h"}, "workload": DAY, "seeds": 8}
    as_fitted, off = (
        scores(pmsim.sweep("heartbeat", agent=f"mock:like=qwen3-14b,loose=true{more}", **about))
        for more in ("", ",startle=0")
    )
    assert ttest_rel(as_fitted[7200], as_fitted[900], alternative="greater").pvalue < 0.025
    assert off[7200].mean() < off[900].mean()
    results = pmsim.sweep("heartbeat", agent="panel", **about)
    (row,) = results.panel()
    assert (row["better"], row["worse"], row["not_known"]) == (0, 1, 1)
    assert row["verdict"].endswith("; not known for 1")
    assert results.advice[0].startswith("Use every=15m for 1 of 2 fitted models: capable.")


def test_a_panel_counts_as_the_median_of_its_models_on_each_seed():
    results = pmsim.sweep("heartbeat", vary={}, workload=DAY, agent="panel", seeds=3)
    fp = results.runs.to_pandas().pivot(index="seed", columns="agent", values="fp")
    assert results.summary().rows[0]["fp"] == pytest.approx(np.median(fp, axis=1).mean())
    assert results.summary().rows[0]["fp"] < fp.mean(axis=None) / 2
