"""The timeline draws what happened, and its controls, its address and its picture agree."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pmsim
from tests.reporting.test_report import MARKUP
from tests.support import ERRANDS, PERFECT, errand_runner

pytestmark = pytest.mark.slow


def runs_drawn(screen):
    return {datum["run"] for _, datum in screen.marks("lane") + screen.marks("failed lane")}


def test_a_panels_weeks_all_have_the_chosen_arms_and_its_lines_are_named(screens):
    arms, about = ("reactive", "heartbeat"), {"workload": "week:days=1", "seeds": 5, "jobs": 1}
    results = pmsim.compare(*arms, agent="panel", out="out", **about)
    runs = {row["run_id"][:8]: (row["arm"], row["seed"]) for row in results.runs.to_pylist()}
    for screen in screens(pmsim.report("out")):
        tab = screen.tab
        screen.choose("#right", tab.locator("#right option").nth(3).text_content())
        chosen = [tab.locator(side).input_value() for side in ("#left", "#right")]
        for seed in range(4, 0, -1):
            screen.choose("#week", f"Seed {seed} of week:days=1")
            assert [tab.locator(side).input_value() for side in ("#left", "#right")] == chosen
            assert {runs[run] for run in runs_drawn(screen)} == {(arm, seed) for arm in arms}
        assert "counted: 22. Seeds among them: 5." in tab.locator("body").inner_text()
        dot = screen.chart("The panel").locator('[aria-label*="qwen3-14b"][role=graphics-symbol]')
        assert screen.tip_of(dot.first).startswith("The mock fitted to qwen3-14b\n")


def test_the_causes_count_the_runs_that_they_say(screens):
    results = pmsim.compare("reactive", "idle", workload="week:days=1", seeds=3, out="out")
    for screen in screens(pmsim.report("out")):
        assert "counted: 3. Seeds among them: 3." in screen.tab.locator("body").inner_text()
        table = screen.tab.locator("table:has(caption:text('Causes of misses'))")
        counts = table.locator("[data-label=miss], [data-label=late]").all_text_contents()
        assert sum(map(int, counts)) == sum(results.runs["fn"].to_pylist())


def test_every_act_is_drawn_on_the_day_on_which_it_was_made(screens):
    results = pmsim.run("spam", workload="week:days=3,cross_day=0.5", seed=2, out="out")
    acts = results.table("actions").to_pandas().dropna(subset="intention")
    assert (acts.groupby(["intention", "occurrence"])["at"].agg(days_among) > 1).any()
    for screen in screens(pmsim.report("out")):
        drawn = [datum for kind in ("hit", "late", "other act") for _, datum in screen.marks(kind)]
        times = [round(24 * 60 * datum["day"] + 60 * datum["start"]) for datum in drawn]
        assert sorted(times) == sorted(
            at // 60 for at in results.table("actions")["at"].to_pylist()
        )


def days_among(times):
    return len({at // 86400 for at in times})


def test_back_goes_to_the_view_before_and_a_story_can_be_linked_to(screens):
    pmsim.compare("reactive", "heartbeat", workload="week:days=1", seeds=2, out="out")
    page = pmsim.report("out")
    for screen in screens(page):
        tab, first = screen.tab, runs_drawn(screen)
        screen.choose("#week", "Seed 1 of week:days=1")
        assert runs_drawn(screen).isdisjoint(first)
        screen.press(screen.marks("why")[0][0])
        expect(tab.locator("#story")).to_be_visible()
        link, story = tab.evaluate("location.hash"), tab.locator("#told").text_content()
        tab.go_back()
        expect(tab.locator("#story")).to_be_hidden()
        expect(tab.locator("#week")).to_have_value("Seed 1 of week:days=1")
        old = tab.locator("#days svg").element_handle()
        tab.go_back()
        old.wait_for_element_state("hidden")
        expect(tab.locator("#week")).to_have_value("Seed 0 of week:days=1")
        assert runs_drawn(screen) == first
    for screen in screens(page, link):
        assert screen.tab.locator("#told").text_content() == story
        screen.tab.locator("#story button").click()
        expect(screen.tab.locator("#story")).to_be_hidden()
        expect(screen.tab.locator("#week")).to_have_value("Seed 1 of week:days=1")


def test_a_tap_leaves_a_tip_and_a_name_opens_its_story_with_the_prompt(server, screens):
    server.answer = errand_runner
    Path("w.yaml").write_text(ERRANDS.replace("Lunch is over.", json.dumps(MARKUP)))
    pmsim.compare("reactive", "oracle", workload="w.yaml", agent=server.agent, seeds=2, out="out")
    prompts = [request["messages"][1]["content"] for request in server.requests]
    for screen in screens(pmsim.report("out")):
        tab, ((post, _),) = screen.tab, screen.marks("cue or value")
        assert screen.tip_of(post) == "13:00\nemail: Your invoice is here."
        screen.press(tab.locator("#days text", has_text="pay the invoice"))
        expect(tab.locator("#told")).to_contain_text("pay the invoice")
        assert next(p for p in prompts if MARKUP in p) in tab.locator("pre").all_text_contents()
        tab.keyboard.press("Escape")
        expect(tab).not_to_have_url(re.compile("story="))
        tab.locator("#failures").check()
        expect(tab.locator("#days")).not_to_contain_text("sign for the parcel")
        expect(tab.locator("#days")).to_contain_text("pay the invoice")


def test_enter_on_a_name_opens_its_story(screens):
    Path("w.yaml").write_text(ERRANDS)
    pmsim.run("oracle", workload="w.yaml", out="out")
    for screen in screens(pmsim.report("out")):
        screen.tab.locator("#days text", has_text="pay the invoice").press("Enter")
        expect(screen.tab.locator("#story")).to_be_visible()
        expect(screen.tab.locator("#told")).to_contain_text("pay the invoice")
        assert screen.tab.context.pages == [screen.tab]


def test_a_season_can_be_explored_and_shows_where_its_tokens_went(screens):
    season = "season:token_budget=9000"
    results = pmsim.run("watchers", workload=season, agent=PERFECT, out="out")
    for screen in screens(pmsim.report("out")):
        days = []
        for label in ("22 to 28", "15 to 21", "8 to 14", "1 to 7"):
            screen.choose("#from", label)
            days += re.findall(r"(\d+) pending, (\d+) posts", screen.tab.inner_text("#days"))
        pending, posts = ([int(day[n]) for day in days] for n in (0, 1))
        assert len(days) == 28 and max(pending) > 50 and sum(posts) > 4000
        assert screen.marks("no tokens")
        bars = screen.chart("Spending").locator("[aria-roledescription=bar]")
        tips = [screen.tip_of(bar) for bar in bars.all()]
        assert any("posts that led to nothing" in tip for tip in tips)
        spent = sum(float(tip.split()[-4].replace(",", "")) for tip in tips)
        assert 28 * spent == pytest.approx(results.row["tokens_charged"], rel=0.001)
