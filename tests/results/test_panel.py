"""The panel, and the labels that say whose figures are."""

import csv
import json
from pathlib import Path

import pytest
from scipy.stats import ttest_rel

import pmsim
from pmsim.agents.mock.fitted import fitted_mocks
from pmsim.results.panel import verdict
from pmsim.results.statistics import Estimate
from tests.support import PERFECT, ROOT, SHORT_DAY

DAY = "week:days=1"
EXTRAPOLATES = "This extrapolates"


def test_the_verdict_counts_the_models_whose_own_paired_test_is_clear():
    results = pmsim.compare("reactive", "adaptive", agent="panel", workload=DAY, seeds=5, jobs=1)
    runs = results.runs.to_pandas().pivot(index="seed", columns=["agent", "arm"], values="set_f1")
    tests = [ttest_rel(runs[a]["adaptive"], runs[a]["reactive"]) for a in runs.columns.levels[0]]
    (row,) = results.panel()
    assert (row["models"], len(tests)) == (11, 11)
    assert row["better"] == sum(test.pvalue < 0.05 and test.statistic > 0 for test in tests) > 0
    medians = runs.T.groupby("arm").median().T
    assert (medians["adaptive"] - medians["reactive"]).mean() == pytest.approx(row["difference"])
    assert [(row["arm"], row["n"]) for row in results.summary()] == [
        ("reactive", 5),
        ("adaptive", 5),
    ]


@pytest.mark.parametrize(
    ("differences", "more_is_better", "words"),
    [
        ([0.12, 0.31], True, "better for 2 of 2 fitted models, by 0.12 to 0.31"),
        ([-25.0, 0.0], False, "better for 1 of 2 fitted models, by 25.0; unclear for 1"),
        ([0.0, 0.01], True, "no clear difference for any of 2 fitted models"),
        (
            [0.2, -0.1],
            True,
            "it depends on the model: better for 1 of 2 fitted models, by 0.20; "
            "worse for 1, by 0.10",
        ),
    ],
)
def test_the_verdict_in_words(differences, more_is_better, words):
    rows = {str(d): [Estimate(9, d, d - 0.05, d + 0.05)] for d in differences}
    assert verdict(rows, more_is_better)["verdict"] == words


@pytest.mark.slow
def test_a_sweep_sets_each_setting_against_the_first_and_options_reach_every_member(cli):
    line = f"sweep store --vary agent.overlook=0,1 --workload {DAY} --seeds 3 --json --agent"
    status, out, _ = cli(line, "panel:prompt_tokens=100,price_in=1")
    found = json.loads(out)
    assert (status, [row["dollars"] > 0 for row in found["summary"]]) == (0, [True, True])
    assert found["panel"][0]["verdict"].startswith("worse for 11 of 11")


@pytest.mark.parametrize(
    ("line", "verdicts"),
    [
        ("sweep idle --vary workload.lures=1,2,3 --agent panel", [False, True, True]),
        ("compare idle oracle --agent panel --agent mock", [False, True, False]),
    ],
)
@pytest.mark.slow
def test_an_export_keeps_every_row_and_adds_the_verdicts_between_panels(cli, line, verdicts):
    cli(f"{line} --workload {DAY} --seeds 2 --export t.csv")
    rows = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert ["fitted models" in row["verdict"] for row in rows] == verdicts


def test_a_written_log_keeps_its_labels():
    week = f"{DAY},lockstep=true"
    for name in ("heartbeat-auto-30m", "hier-majority-vote"):
        pmsim.run(f"pmbench:setup={name}", workload=week, log=f"logs/{name}.jsonl")
    table = pmsim.score(week, "logs").summary()
    assert [row["kind"] for row in table] == ["hinted", "replay"]
    assert "an unfitted mock (typical)" in table.to_csv()


def test_a_loose_fault_varies_within_its_range_and_a_pinned_or_given_one_does_not():
    fitted = fitted_mocks()["qwen3-32b"]
    mock = pmsim.agents.Mock(like="qwen3-32b", loose=True, forget_act=0.5)
    drawn = [mock._faults_for(seed) for seed in range(50)]
    for name, (low, high) in fitted.ranges.items():
        values = {getattr(faults, name) for faults in drawn}
        if name == "forget_act":
            assert values == {0.5}
        else:
            assert (len(values) > 1) == (name in fitted.loose and name not in ("nudge", "startle"))
            assert low <= min(values) <= max(values) <= high
    assert "confuse" in fitted.loose and len(fitted.loose) < len(fitted.ranges)


def test_a_panel_and_another_agent_in_one_folder_stay_apart_and_come_back_as_stored():
    about = {"vary": {}, "workload": DAY, "seeds": 2, "out": "r", "detail": "full"}
    for agent in ("mock", "panel", "panel"):
        pmsim.sweep("reactive", agent=agent, **about)
    results = pmsim.load_results("r")
    assert [row["arm"] for row in results.summary()] == ["reactive", "reactive (panel)"]
    assert (results.runs.num_rows, len(results.comparisons()), len(results.panel())) == (24, 1, 0)
    assert not pmsim.diagnose("r", runs=1).notes
    again = pmsim.replay("r")
    assert again.runs["set_f1"].to_pylist() == results.runs["set_f1"].to_pylist()
    assert "unfitted mock (typical)" in again.summary().source


@pytest.mark.slow
def test_tune_asks_that_every_model_meets_the_requirement():
    about = {"vary": {"every": ["2h", "10m"]}, "agent": "panel", "workload": DAY, "seeds": 8}
    easy = pmsim.tune("store", require="recall>=0.01", **about)
    assert easy.choice and "for 11 of 11 fitted models" in easy.verdict
    assert len(easy.profiles) == 11
    best = max(easy.front, key=lambda row: row["recall"])
    hard = pmsim.tune("store", require=f"recall>={best['recall']}", **about)
    assert hard.choice is None and "of 11 fitted models" in hard.verdict


@pytest.mark.parametrize(
    ("agent", "whose"),
    [
        ("mock", "an unfitted mock (typical)"),
        ("billed:agent=mock:profile=weak", "an unfitted mock (weak)"),
        (f"{PERFECT},forget=0.9", "an unfitted mock (perfect, then changed)"),
        ("mock:like=GPT-54", "a mock fitted to gpt-54"),
        ("mock:like=gpt-54,forget=0", "a mock fitted to gpt-54, then changed"),
        ("billed:agent=panel", "a mock fitted to a model that each run draws from the panel"),
    ],
)
def test_the_terminal_the_rows_and_every_export_say_whose_the_figures_are(cli, agent, whose):
    assert whose in cli(f"run reactive --workload {DAY} --agent {agent}")[1]
    results = pmsim.compare("reactive", "ledger", agent=agent, workload=DAY, seeds=2)
    table = results.comparisons()
    assert all(whose in text for text in (table.to_csv(), table.to_markdown(), table.to_latex()))
    assert set(results.runs["whose"].to_pylist()) == {whose}


def test_a_model_is_named_and_its_beats_are_no_extrapolation(server):
    notes = pmsim.run("heartbeat:every=8h", workload=SHORT_DAY, agent=server.agent).notes
    assert notes == ["Figures are from the model test."]


def test_a_mocks_beats_extrapolate_only_where_they_are_wakes_of_their_own():
    def extrapolates(policy, workload, agent="mock:like=gpt-54"):
        return EXTRAPOLATES in pmsim.run(policy, workload=workload, agent=agent).summary().source

    assert extrapolates("heartbeat", DAY)
    assert not extrapolates("reactive", DAY)
    assert not extrapolates("heartbeat", f"{DAY},lockstep=true")
    assert not extrapolates("heartbeat", DAY, PERFECT)
    assert not extrapolates("heartbeat", DAY, "mock:like=capable")


def test_a_folder_of_the_first_release_is_named_as_unfitted():
    assert "an unfitted mock" in " ".join(
        pmsim.load_results(ROOT / "tests/samples/results-1").notes
    )


@pytest.mark.slow
def test_the_report_leads_with_the_panels_verdict_and_its_plots_say_whose_they_are():
    about = {"agent": "panel", "workload": DAY, "seeds": 3, "out": "r"}
    (row,) = pmsim.compare("reactive", "store:every=30m", **about).panel()
    page = pmsim.report("r").read_text()
    assert f"Model by model: {row['verdict']}." in page
    assert EXTRAPOLATES in page
    assert "panel of 11 mocks" in Path("r/report-plots/the-panel.svg").read_text()
