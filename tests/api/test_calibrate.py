from collections import Counter
from pathlib import Path
from statistics import fmean

import pandas
import pytest

import pmsim
from pmsim.agents.mock.fitted import fitted_mocks
from pmsim.calibration.calibrate import others_than
from pmsim.calibration.counts import read_counts
from tests.support import PERFECT, ROOT, SHORT_DAY, completion

HIDDEN = (
    "mock:fail_store=0.12,forget=0.15,overlook=0.03,skip_clock=0.5,skip_channel=0.7,impulse=0.02"
)


@pytest.mark.slow
def test_a_fit_to_two_setups_predicts_a_hidden_mock_under_others():
    paid = pmsim.compare("reactive", "heartbeat", agent=HIDDEN, seeds=40)
    fit = pmsim.calibrate(paid, seeds=20, out="fitted.yaml")
    assert fit.held_out_error < 0.05
    for policy in ("ledger", "heartbeat:every=1h"):
        agents = [HIDDEN, "fitted.yaml", "mock"]
        fitted, typical = pmsim.compare(policy, agent=agents, seeds="500-559").comparisons()
        assert abs(fitted["difference"]) < 0.03 < abs(typical["difference"])


def test_it_names_what_the_data_cannot_pin_down():
    paid = pmsim.sweep("reactive", vary={}, workload="week:days=1,updates=0", seeds=4)
    fit = pmsim.calibrate(paid, seeds=2, jobs=1)
    assert {"miss_update", "nudge"} <= {
        r["parameter"] for r in fit.parameters if not r["pinned_down"]
    }


def test_degraded_runs_are_left_out(server):
    server.answer = lambda request: completion("not json")
    with pytest.raises(pmsim.InputError, match=r"left out \(degraded\): 1"):
        pmsim.calibrate(pmsim.run("reactive", workload=SHORT_DAY, agent=server.agent))


def test_suspected_fallbacks_are_left_out(released):
    log = released / "runs/qwen3-8b__heartbeat-proactive.jsonl"
    with pytest.raises(pmsim.InputError, match=r"left out \(suspected fallback\): 1"):
        pmsim.calibrate(log, workload=released / "synthetic_week_v9.json")


HEADER = "model,setup,tp,fp,fn\n"


def counts(text, encoding="utf-8"):
    Path("counts.csv").write_text(text, encoding)
    return read_counts("counts.csv")


def test_both_published_tables_give_the_figures_that_their_logs_and_columns_do(released):
    rows = read_counts(released / "released_results.csv")
    assert Counter(row.flaw for row in rows) == {
        None: 63,
        "sums over models": 8,
        "suspected fallback": 1,
    }
    (row,) = [r for r in rows if (r.names[0], r.setup) == ("qwen3-8b", "single-baseline")]
    log = released / "runs/qwen3-8b__single-baseline.jsonl"
    scored = pmsim.score(released / "synthetic_week_v9.json", log).rows[0]
    assert row.figures == pytest.approx({key: scored[key] for key in row.figures}, abs=0.04)
    for row in (r for r in read_counts(released / "frontier_results.csv") if not r.flaw):
        parts = {"recall_scene": 42, "recall_time": 24, "recall_channel": 15}
        hits = sum(row.figures[key] * whole for key, whole in parts.items())
        assert hits == pytest.approx(row.figures["recall"] * 81)


def test_counts_read_the_same_however_a_spreadsheet_saved_them():
    clean = counts(f"{HEADER}m,single-baseline,50,7,31\n")
    saved = (
        'My runs\r\nModel;Setup; TP;FP;FN;late;\r\n\r\n"m";single-baseline; 50;7;31;N/A;\r\n;;\r\n'
    )
    assert counts(saved, "utf-16") == counts(saved.replace(";", "\t"), "utf-8-sig") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: has no column model, setup"),
        ("model,setup,tp,fp,fn,tp\n", "'tp' appears twice"),
        (f"{HEADER}m,single-baseline,50,-7,31", "line 2, fp"),
        (f"{HEADER}m,single-baseline,50,,31", "line 2.*fp"),
        (f"{HEADER}m, large,single-baseline,50,7,31", "line 2: has more cells"),
        (f'{HEADER}"m,single-baseline,50,7,31', "Correct the quotes"),
        (f"{HEADER[:-1]},clock_hit_of_24\nm,single-baseline,5,7,3,25", "25 is more than 24"),
        (f"{HEADER}m,single-baseline,358,199,290", "tp . fn is far from"),
        (
            f"{HEADER[:-1]},workload\nm,reactive,5,7,3,w.py:W",
            "line 2, workload: 'w.py:W' is no gen",
        ),
        (f"{HEADER}m,retrieval:memory=m.py:M,50,7,31", "unknown setup"),
        (f"{HEADER}m,oracle,50,7,31", "unknown setup 'oracle'"),
        (f"{HEADER}m,mine,50,7,31", r"left out \(unknown setup 'mine'\): 1"),
    ],
)
def test_bad_counts_are_refused_with_their_place(text, message):
    Path("counts.csv").write_text(text)
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.calibrate("counts.csv")


def test_a_model_does_not_lean_on_its_own_fit():
    assert len(others_than(["mine"])) == 8
    assert fitted_mocks()["gpt-54"] not in others_than(["openai/GPT-5.4"])


@pytest.mark.slow
def test_three_counts_are_enough_to_tell_a_weak_model_from_a_strong_one(released):
    week, ranked = released / "synthetic_week_v9.json", []
    Path("counts.csv").write_text(f"{HEADER}a,single-baseline,35,40,46\nab,single-baseline,58,9,23")
    for model in ("a", "ab"):
        fit = pmsim.calibrate(
            "counts.csv", workload=week, model=model, seeds=9, out=f"{model}.yaml"
        )
        assert abs(fit.fit.rows[0]["error"]) < 0.04
        union = "pmbench:setup=hier-union-query"
        results = pmsim.sweep(union, vary={}, workload=week, agent=f"{model}.yaml", seeds=8)
        assert f"a mock fitted to {model}." in results.summary().source
        ranked.append(results.summary().rows[0]["set_f1"])
    assert ranked[0] + 0.05 < ranked[1] < 0.65


@pytest.mark.slow
@pytest.mark.parametrize("model", ["claude-sonnet-5", "gpt-5.6-sol"])
def test_a_frontier_mock_predicts_the_typed_store_that_it_was_not_fitted_to(released, model):
    rows = [r for r in read_counts(released / "frontier_results.csv") if not r.flaw]
    real = [r.figures["set_f1"] for r in rows if (r.names[0], r.setup) == (model, "typed-store")]
    about = {"workload": released / "synthetic_week_v9.json", "agent": f"mock:like={model}"}
    runs = pmsim.compare("pmbench", "store", **about, seeds=60).runs.to_pandas()
    assert runs.query("arm == 'store'").set_f1.mean() == pytest.approx(fmean(real), abs=0.04)
    assert runs.query("arm == 'pmbench'").set_f1.std() <= 0.03


def fitted(calibration):
    return {row["parameter"]: row["value"] for row in calibration.parameters}


@pytest.mark.parametrize(
    ("policy", "faults", "nudge", "startle", "at_beats"),
    [
        ("reactive", "nudge=0.1,startle=0.3", 1, 0, False),
        ("heartbeat:every=1h", "nudge=1", 1, 0, True),
        ("heartbeat:every=1h", "nudge=1,startle=0.3", 1, 0.3, True),
        ("heartbeat:every=1h", "nudge=0.2", 0.2, 0, True),
    ],
)
@pytest.mark.slow
def test_a_fault_at_beats_is_fitted_only_if_the_runs_show_it(
    policy, faults, nudge, startle, at_beats
):
    hidden = f"{PERFECT},skip_clock=0.9,skip_channel=0.9,{faults}"
    runs = pmsim.compare(policy, "ledger", workload="week:days=2", agent=hidden, seeds=16)
    found = pmsim.calibrate(runs, seeds=12)
    for name, value in {"nudge": nudge, "startle": startle}.items():
        slack = 0 if value in (0, 1) else 0.12
        assert float(fitted(found)[name]) == pytest.approx(value, abs=slack)
    assert ("fitted_at_beats=true" in found.agent) == at_beats


REAL_RUNS = ROOT / "experiments/real-runs.csv"


def real_sweep():
    runs = pandas.read_csv(REAL_RUNS).query("model == 'capable'")
    runs["set_f1"] = 2 * runs.tp / (2 * runs.tp + runs.fp + runs.fn)
    return runs, runs[runs.setup.str.startswith("heartbeat")]


def errors_over(sweep, agent):
    """The mock's Set-F1 less the model's, on the same seeds, from the fastest beat on."""
    errors = []
    for (policy, workload), real in sweep.groupby(["setup", "workload"], sort=False):
        about = {"workload": workload, "agent": agent, "seeds": list(real.seed), "repeats": 8}
        ours = pmsim.sweep(policy, vary={}, **about).summary().rows[0]["set_f1"]
        errors.append(ours - real.set_f1.mean())
    assert len(errors) == 4
    return errors


@pytest.mark.slow
def test_the_shipped_capable_mock_gives_its_models_sweep():
    assert max(map(abs, errors_over(real_sweep()[1], "mock:like=capable"))) < 0.03


@pytest.mark.slow
def test_a_fit_to_pmbench_runs_alone_predicts_the_models_sweep(released):
    runs, sweep = real_sweep()
    runs[runs.workload.isna()].to_csv("pmbench.csv", index=False)
    pmsim.calibrate("pmbench.csv", workload=released / "synthetic_week_v9.json", out="fit.yaml")
    errors = errors_over(sweep, "fit.yaml")
    assert max(map(abs, errors)) < 0.06
    assert abs(errors[0] - errors[-1]) < 0.08


@pytest.mark.slow
def test_the_prior_does_not_hold_back_a_fit_to_flawless_runs():
    real_sweep()[1].to_csv("sweep.csv", index=False)
    rows = pmsim.calibrate("sweep.csv").fit.rows
    assert rows[0]["actual"] == 1
    assert rows[0]["predicted"] > 0.97
