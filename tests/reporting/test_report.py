import html
import re
import shutil
from pathlib import Path

import pytest
import yaml

import pmsim
from pmsim.results.finding import finding
from tests.support import PERFECT, ROOT

MARKUP = "</td><script>document.title='ran'</script><img src=x> $^ & é 给妈妈打电话"


def answer_of(page):
    return html.unescape(re.search('id="answer".*?>(.*)</p>', page.read_text("utf-8"))[1])


@pytest.fixture
def page():
    workload = {
        "days": 1,
        "channels": {MARKUP: {}},
        "intentions": [{"id": MARKUP, "action": MARKUP, "cue": "x", "channel": MARKUP}],
        "posts": [{"at": "Mon 12:00", "channel": MARKUP, "cue": "x", "text": MARKUP}],
    }
    study = {
        "name": MARKUP,
        "arms": {"plain": "heartbeat", MARKUP: "oracle"},
        "workloads": "w.yaml",
        "vary": {"agent.profile": ["weak", "strong"]},
        "seeds": 10,
        "baseline": "plain",
    }
    Path("w.yaml").write_text(yaml.safe_dump(workload))
    Path("e.yaml").write_text(yaml.safe_dump(study))
    pmsim.experiment("e.yaml", out="out")
    return pmsim.report("out", seed=3)


@pytest.mark.slow
def test_the_page_leads_with_the_answer_and_its_plots_are_saved(page):
    text = page.read_text(encoding="utf-8")
    assert answer_of(page).startswith(f"With the 2 settings pooled: {MARKUP} is best")
    headings = re.findall("<h2 id=.*>(.*)</h2>", text)
    assert ", ".join(headings) == (
        "Sweep, Paired differences, Means, Front, Slices, Causes of misses, Spending, Timeline"
    )
    stems = ["causes-of-misses", "front", "paired-differences", "sweep", "timeline"]
    for kind in ("svg", "png"):
        assert sorted(path.stem for path in Path("out/report-plots").glob(f"*.{kind}")) == stems


@pytest.mark.slow
def test_in_a_browser_markup_stays_text_and_the_page_fits_any_width(page, screens):
    for screen in screens(page, widths=(360, 800, 1100, 1400)):
        tab = screen.tab
        assert tab.title() == f"{MARKUP} · pmsim"
        assert MARKUP in tab.locator("td").all_text_contents()
        assert tab.locator("#week").input_value().startswith("Seed 3 ")
        assert MARKUP in screen.tip_of(screen.marks("cue or value")[0][0])
        screen.press(screen.marks("name")[0][0])
        assert MARKUP in tab.locator("#told h3").text_content()
        assert tab.evaluate("story.scrollWidth <= story.clientWidth")


@pytest.mark.slow
def test_a_page_keeps_to_its_size_and_says_what_it_left_out(server, monkeypatch):
    pmsim.compare(
        "reactive", "store", workload="week:days=1", agent=server.agent, seeds=4, out="out"
    )
    whole = pmsim.report("out").stat().st_size
    monkeypatch.setattr("pmsim.reporting.report.MAX_BYTES", limit := whole - 60_000)
    monkeypatch.setattr("pmsim.reporting.report._FOR_NOTES", 20_000)
    page = pmsim.report("out")
    assert page.stat().st_size <= limit
    assert re.search("The page holds [1-7] of 8 runs", page.read_text(encoding="utf-8"))


def test_a_headline_says_if_another_workload_reverses_it(cli):
    Path("e.yaml").write_text("""
    arms: {fast: "heartbeat:every=15m", smart: adaptive}
    workloads: ["week:days=1", "week:days=1,lockstep=true"]
    metric: calls
    seeds: 3""")
    headline = cli("experiment e.yaml --jobs 1")[1].splitlines()[-1]
    assert headline.startswith("On week:days=1: smart is best")
    assert headline.endswith("But on week:days=1,lockstep=true, fast has the best mean.")


def test_arms_with_different_settings_are_not_pooled(monkeypatch):
    monkeypatch.setattr("pmsim.api.studies.draw", lambda drawing: None)
    about = {"workload": "week:days=1", "agent": PERFECT, "seeds": 3, "out": "out", "jobs": 1}
    pmsim.sweep("heartbeat", vary={"every": "15m,2h"}, **about)
    pmsim.compare("idle", "reactive", **about)
    assert finding(pmsim.load_results("out")).headline.startswith("heartbeat, every=15m is best")


@pytest.mark.slow
def test_a_page_says_that_cards_of_two_suites_cannot_be_compared():
    pmsim.bench("idle", quick=True, out="out", jobs=1)
    shutil.copy(ROOT / "tests/samples/card-2.json", "out/cards")
    with pytest.warns(pmsim.InputWarning):
        page = pmsim.report("out")
    assert answer_of(page).endswith("Cards that cannot be compared with it: 1.")
    assert "These cards are of different suites" in page.read_text("utf-8")


def test_a_difference_within_noise_is_not_called_a_win(cli):
    printed = cli("compare heartbeat heartbeat:every=31m --workload week:days=1 --seeds 4")[1]
    assert printed.splitlines()[-1].startswith("No arm is clearly best.")
