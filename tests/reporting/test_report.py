import html
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import sync_playwright

import pmsim
from tests.support import ERRANDS, errand_runner

MARKUP = "</td><script>document.title='ran'</script><img src=x> $^ & é 给妈妈打电话"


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


def test_the_page_leads_with_the_answer_and_its_plots_are_saved(page):
    text = page.read_text(encoding="utf-8")
    answer = html.unescape(re.search('id="answer">(.*)</p>', text)[1])
    assert answer.startswith(f"{MARKUP} does best against plain: it differs by +")
    headings = re.findall("<h2.*>(.*)</h2>", text)
    assert ", ".join(headings) == (
        "Paired differences, Means, Sweep, Front, Slices, Causes of misses, Timeline"
    )
    assert [len(list(Path("out/report-plots").glob(f"*.{k}"))) for k in ("svg", "png")] == [5, 5]


@pytest.fixture
def browse():
    """Opens a page. Afterwards, nothing may have been fetched, refused or thrown."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no browser: install chromium")
    trouble = []
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)

        def opened(path, width):
            tab = browser.new_page(viewport={"width": width, "height": 800})
            tab.on("pageerror", trouble.append)
            tab.on("console", lambda message: trouble.append(message.text))
            tab.on("request", lambda sent: sent.url.startswith("file:") or trouble.append(sent))
            tab.goto(path.resolve().as_uri())
            return tab

        yield opened
    assert not trouble


@pytest.mark.slow
def test_in_a_browser_markup_stays_text_and_the_page_fits_any_width(page, browse):
    for width in (360, 800, 1100, 1400):
        tab = browse(page, width)
        assert tab.title() == f"{MARKUP} · pmsim"
        assert MARKUP in tab.locator("td").all_text_contents()
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True, True]
        assert tab.locator("#week").input_value().startswith("Seed 3 ")
        tab.locator("button.track").first.click()
        assert MARKUP in tab.locator("#told h3").text_content()
        assert tab.evaluate("story.scrollWidth <= story.clientWidth")


@pytest.mark.slow
def test_in_a_browser_the_prompt_behind_a_miss_is_two_clicks_away(server, browse):
    server.answer = errand_runner
    Path("w.yaml").write_text(ERRANDS.replace("Lunch is over.", json.dumps(MARKUP)))
    pmsim.compare("reactive", "oracle", workload="w.yaml", agent=server.agent, seeds=2, out="out")
    tab = browse(pmsim.report("out"), 1400)
    assert "test" in tab.locator("#source").text_content()
    assert tab.locator(".lane").count() == 4 and tab.locator(".lane button").count() == 7
    posts = tab.locator(".posts").first
    posts.hover(position={"x": posts.bounding_box()["width"] * 13 / 24, "y": 5})
    assert tab.locator("#tip").text_content() == "13:00\nemail: Your invoice is here."
    tab.locator("#failures").check()
    assert "sign for the parcel" not in tab.locator("#days").text_content()
    tab.locator(".lane", has_text="pay the invoice").locator(".failure").click()
    prompts = [request["messages"][1]["content"] for request in server.requests]
    assert next(p for p in prompts if MARKUP in p) in tab.locator("#told pre").all_text_contents()
    tab.keyboard.press("Escape")
    tab.locator("#right").select_option(label="nothing")
    assert tab.locator(".lane button").count() == 3


@pytest.mark.slow
def test_a_page_keeps_to_its_size_and_says_what_it_left_out(server, monkeypatch):
    pmsim.compare(
        "reactive", "store", workload="week:days=1", agent=server.agent, seeds=4, out="out"
    )
    whole = pmsim.report("out").stat().st_size
    monkeypatch.setattr("pmsim.reporting.report.MAX_BYTES", limit := whole * 2 // 3)
    monkeypatch.setattr("pmsim.reporting.report._FOR_NOTES", 1000)
    page = pmsim.report("out")
    assert page.stat().st_size <= limit
    assert re.search("The page holds [1-7] of 8 runs", page.read_text(encoding="utf-8"))


@pytest.mark.slow
def test_a_loser_is_never_called_the_best():
    pmsim.compare("oracle", "reactive", workload="week:days=1", seeds=2, out="out")
    answer = re.search('id="answer">(.*)</p>', pmsim.report("out").read_text(encoding="utf-8"))[1]
    assert "reactive comes nearest" in answer and "the best" not in answer


@pytest.mark.slow
def test_a_difference_within_noise_is_not_called_a_win():
    pmsim.compare("heartbeat", "heartbeat:every=31m", workload="week:days=1", seeds=4, out="out")
    assert "No arm clearly beats heartbeat" in pmsim.report("out").read_text(encoding="utf-8")
