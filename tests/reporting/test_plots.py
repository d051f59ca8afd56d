"""Charts as files, and tables as LaTeX."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pmsim
from pmsim.results.table import Table

DAY = "--workload week:days=1 --seeds 2 --jobs 1"


def texts_of(path):
    found = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(one.itertext()) for one in found]


def test_a_sweeps_chart_has_words_for_labels_and_a_scale_on_each_axis(cli):
    assert cli(f"sweep heartbeat --vary every=15m,1h {DAY} --plot s.svg")[0] == 0
    texts = texts_of("s.svg")
    assert {"Set-F1", "False positives a run", "Time between beats", "0.0", "1.0"} <= set(texts)
    assert texts.count("15m") == 4 and not any("_" in text for text in texts)
    assert any("An unfitted mock stands for no model" in text for text in texts)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "start"), [("c.pdf", b"%PDF"), ("c.PNG", b"\x89PNG")])
def test_the_ending_decides_the_kind_of_file(name, start, cli):
    cli(f"compare idle oracle {DAY} --plot {name}")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("name", "problem"), [("c.jpg", "End it in .pdf, .svg or .png"), ("mine.svg", "mine.svg")]
)
def test_a_file_that_cannot_be_written_is_refused_before_any_run(name, problem, cli):
    Path("mine.svg").write_text("my drawing")
    status, _, errors = cli(f"compare idle oracle {DAY} --plot {name} --out out")
    assert status == 2 and problem in errors
    assert not Path("out").exists() and Path("mine.svg").read_text() == "my drawing"


@pytest.mark.slow
def test_an_interval_that_reaches_below_zero_leaves_the_axis_its_scale():
    about = {"vary": {"workload.hidden": "0.1,0.8"}, "workload": "week:days=1", "seeds": 4}
    results = pmsim.compare("reactive", "heartbeat", **about)
    assert min(row["query_cost_low"] for row in results.summary()) < 0
    assert {"0", "20", "40"} <= set(
        texts_of(pmsim.plot(results, out="c.svg", metrics=["query_cost"]))
    )


@pytest.mark.slow
def test_a_users_text_is_drawn_as_it_is():
    name = "给妈妈 <b> $x^2$ ' + datum.y + ' نعم"
    Path("e.yaml").write_text(f'arms: {{plain: idle, "{name}": oracle}}\nseeds: 2', "utf-8")
    results = pmsim.experiment("e.yaml", workload="week:days=1")
    assert f"{name} less plain" in texts_of(pmsim.plot(results, out="c.svg"))


@pytest.mark.slow
def test_cards_are_drawn_as_score_against_cost(cli):
    cli("bench idle --quick --jobs 1 --out out")
    assert cli("cards out --plot c.svg")[0] == 0
    assert {"Overall Set-F1", "Calls in all", "inferred"} <= set(texts_of("c.svg"))


def test_latex_aligns_figures_on_the_right_and_marks_the_best_of_each_column():
    rows = [
        {"arm": "a", "set_f1": 0.5, "set_f1_low": 0.4, "set_f1_high": 0.6, "calls": 9.0},
        {"arm": "b", "set_f1": 0.75, "set_f1_low": 0.7, "set_f1_high": 0.8, "calls": 120.0},
    ]
    table = Table("Means", rows, ["arm", "set_f1", "calls"], signs={"set_f1": 1, "calls": -1})
    latex = re.sub(r"{\\fontseries{b}\\selectfont (.*?)}", r"*\1*", table.to_latex())
    assert r"\begin{tabular}{lr@{\,}lr}" in latex
    assert r"a & 0.500 & $\pm$ 0.100 & *9.0* \\" in latex
    assert r"b & *0.750* & $\pm$ 0.050 & 120.0 \\" in latex


@pytest.mark.parametrize(("arms", "bold"), [("idle spam oracle", ["oracle"]), ("oracle idle", [])])
def test_latex_marks_a_difference_only_if_it_beats_the_baseline_too(arms, bold):
    latex = pmsim.compare(*arms.split(), workload="week:days=1", seeds=2).comparisons().to_latex()
    assert [line.split()[0] for line in latex.splitlines() if "fontseries" in line] == bold
