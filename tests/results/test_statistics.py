import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pmsim
from pmsim.results import statistics
from tests.support import pick, write_policy

DAY = "week:days=1"


def paired_differences(seeds, effect):
    """4,000 studies in which both arms share each week's difficulty."""
    chance = np.random.default_rng(seeds)
    week = chance.normal(0.6, 0.1, (4000, seeds))
    ours, theirs = (week + chance.normal(mean, 0.03, week.shape) for mean in (effect, 0))
    return ours - theirs


@pytest.mark.parametrize("seeds", [5, 10, 200])
def test_intervals_cover_a_known_effect_95_times_in_100(seeds):
    found = map(statistics.estimate, paired_differences(seeds, 0.02))
    assert 0.93 <= np.mean([one.low <= 0.02 <= one.high for one in found]) <= 0.97


@pytest.mark.parametrize("seeds", [5, 10, 200])
def test_with_no_effect_5_tests_in_100_reject(seeds):
    rejected = [statistics.p_value(row) < 0.05 for row in paired_differences(seeds, 0)]
    assert np.mean(rejected) == pytest.approx(0.05, abs=0.012)


def test_holm_steps_down_and_never_falls():
    adjusted = statistics.holm([0.04, None, 0.01, 0.03, 0.005])
    assert adjusted == [pytest.approx(0.06), None, *map(pytest.approx, (0.03, 0.06, 0.02))]


def test_a_comparison_is_scipys_paired_test_on_the_means_of_each_seed():
    results = pmsim.compare("reactive", "heartbeat", workload=DAY, seeds=12, repeats=3)
    theirs, ours = results.runs["set_f1"].to_numpy().reshape(2, 12, 3).mean(axis=2)
    test, row = stats.ttest_rel(ours, theirs), results.comparisons().rows[0]
    assert pick(row, "n p low high") == pytest.approx(
        (12, test.pvalue, *test.confidence_interval())
    )
    assert pick(row, "wins losses") == ((ours > theirs).sum(), (ours < theirs).sum())
    unpaired = np.hypot(stats.sem(ours), stats.sem(theirs))
    assert row["narrowing"] == pytest.approx(1 - stats.sem(ours - theirs) / unpaired)
    n, spread = row["seeds_needed"], np.std(ours - theirs, ddof=1)
    widths = [stats.t.ppf(0.975, k - 1) * spread / k**0.5 for k in (n, n - 1)]
    assert widths[0] <= 0.01 < widths[1]


def test_the_interval_of_micro_f1_is_scipys_bootstrap():
    counts = np.random.default_rng(1).poisson([50, 20, 30], (80, 3)).astype(float)

    def f1(tp, fp, fn):
        return 2 * tp.sum() / (2 * tp + fp + fn).sum()

    theirs = stats.bootstrap(tuple(counts.T), f1, paired=True, method="percentile", rng=0)
    ours = statistics.micro_f1(counts)
    assert ours.mean == pytest.approx(f1(*counts.T))
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.001)


def test_a_pair_with_a_failed_side_is_dropped_whole_and_bounded():
    policy = write_policy("p.py", "if world.random('x') > 0.8: 1 / 0")
    results = pmsim.compare("oracle", policy, workload=DAY, seeds=10)
    scores = results.runs["set_f1"].to_pylist()[10:]
    kept, row = [score for score in scores if score is not None], results.comparisons().rows[0]
    assert row["n"] == len(kept) == 10 - row["dropped"] < 10
    expected = np.mean(kept) - 1, sum(kept) / 10 - 1, (sum(kept) - len(kept)) / 10
    assert pick(row, "difference worst_case best_case") == pytest.approx(expected)


def test_one_seed_gives_no_interval_and_one_week_covers_agent_noise_only():
    one = pmsim.compare("reactive", "store", workload=DAY, seeds=1)
    assert pick(one.comparisons().rows[0], "low high p") == (None, None, None)
    pmsim.generate(DAY, out="w.yaml")
    assert "agent noise only" in pmsim.compare("idle", "store", workload="w.yaml", seeds=2).notes[0]
    assert "noise" not in " ".join(pmsim.compare("idle", "store", workload=DAY, seeds=2).notes)


def test_a_ranking_says_how_far_it_holds():
    ranking = pmsim.compare("heartbeat:every=31m", "heartbeat", "oracle", seeds=6).ranking().rows
    assert pick(ranking[0], "arm rank_holds first_in_one_seed") == ("oracle", 1, 1)
    assert ranking[1]["rank_holds"] < 1


def test_exports_hold_n_and_the_method_and_keep_names_as_text():
    Path("e.yaml").write_text("arms: {plain: reactive, '=1|<b>_&%': store}\nseeds: 3")
    table = pmsim.experiment("e.yaml", workload=DAY).comparisons()
    row = next(csv.DictReader(io.StringIO(table.to_csv())))
    assert pick(row, "policy n method") == ("'=1|<b>_&%", "3", table.method)
    assert float(row["low"]) == table.rows[0]["low"]
    assert r"| =1\|\<b\>\_\&% | plain | 3 |" in table.to_markdown()
    assert r"=1$|$$<$b$>$\_\&\% & plain & 3 &" in table.to_latex()
    assert "Holm" in table.to_markdown() and "Holm" in table.to_latex()


def test_pooled_figures_are_those_of_the_runs():
    vary = {"workload.hidden": "0.1,0.6", "workload.timed": "0.2,0.5"}
    results = pmsim.compare("reactive", "hierarchical", vary=vary, seeds=5)
    runs = results.runs.to_pandas()
    scores = runs.pivot(index=["workload.hidden", "workload", "seed"], columns="arm")["set_f1"]
    effects = {row["arm"]: row["hidden 0.1 to 0.6"] for row in results.effects()}
    assert effects == pytest.approx((scores.loc[0.6].mean() - scores.loc[0.1].mean()).to_dict())
    signs = np.sign(scores["hierarchical"] - scores["reactive"])
    wins = {row["arm"]: row["first_in_one_seed"] for row in results.ranking(pooled=True)}
    assert 0 < wins["hierarchical"] == pytest.approx((signs.mean() + 1) / 2)
    assert wins["hierarchical"] < 1
