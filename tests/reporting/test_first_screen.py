"""The first screen of a report answers its folder's question, in the terminal's words."""

import json
from pathlib import Path
from statistics import mean

import pytest
from playwright.sync_api import expect

import pmsim
from pmsim.results.answer import Answer, save_answer
from tests.support import PERFECT, ROOT

pytestmark = pytest.mark.slow
DAY = "--workload week:days=1"
POINTS = ".mark-symbol.role-mark > [aria-label]"


def last_line(cli, line):
    status, printed, _ = cli(f"{line} --jobs 1 --out out")
    assert status == 0
    return printed.splitlines()[-1]


def point(chart, words):
    return chart.locator(f'{POINTS}[aria-label*="{words}"]')


def test_a_bench_leads_with_its_card(cli, screens):
    headline = last_line(cli, "bench adaptive --quick")
    overall = mean(pmsim.load_results("out").runs["set_f1"].to_pylist())
    for screen in screens(pmsim.report("out")):
        assert screen.answer == headline and f"scores {overall:.3f} overall" in headline
        assert "hash f029f6295184d251" in headline
        assert "saturated" in screen.tab.locator("#source").text_content()
        assert screen.is_on_first("caption:has-text('adaptive with mock on core-1-quick')")


def test_several_cards_stand_side_by_side_with_score_against_cost(cli, screens):
    for policy in ("reactive", "adaptive"):
        cli(f"bench {policy} --quick --jobs 1 --out out")
    best, second = pmsim.cards("out")
    for screen in screens(pmsim.report("out")):
        assert screen.answer == cli("cards out")[1].splitlines()[-1]
        assert screen.answer.startswith("adaptive with mock") and screen.is_on_first(".chart")
        tip = screen.tip_of(point(screen.chart("Cards"), "Calls").last)
        assert tip.startswith(f"reactive with mock\noverall: {second['overall']:.3f}")
        assert tip.endswith(f"Calls: {second['calls']}")
        names = screen.tab.locator("table").first.locator("td:first-child")
        assert names.all_text_contents() == [best["policy"], second["policy"]]


def test_a_sweep_leads_with_its_advice_and_what_that_buys_and_costs(cli, screens):
    line = f"sweep heartbeat --vary every=15m,2h {DAY} --agent {PERFECT} --seeds 4"
    headline = last_line(cli, line)
    runs = pmsim.load_results("out").runs.to_pandas()
    fast, slow = (runs[runs.every == every] for every in (900, 7200))
    assert headline.startswith("Use every=15m")
    assert f"+{fast.set_f1.mean() - slow.set_f1.mean():.3f} ± " in headline
    assert f"+{fast.calls.mean() - slow.calls.mean():.1f} calls" in headline
    for screen in screens(pmsim.report("out")):
        assert screen.answer == headline and screen.is_on_first(".chart")
        tip = screen.tip_of(point(screen.chart("Sweep"), "Set-F1").last)
        assert f"every=2h\nSet-F1: {slow.set_f1.mean():.3f}" in tip


def test_a_sweep_says_so_when_no_interval_is_clearly_best(cli, screens):
    last_line(cli, f"sweep heartbeat --vary every=30m,31m {DAY} --seeds 4")
    for screen in screens(pmsim.report("out")):
        assert screen.answer.startswith("No interval is clearly best")


def test_a_comparison_leads_with_its_winner_even_if_that_is_the_baseline(cli, screens):
    headline = last_line(cli, f"compare adaptive idle reactive {DAY} --seeds 5")
    scores = pmsim.load_results("out").runs.to_pandas().groupby("arm").set_f1.mean()
    assert headline.startswith(f"adaptive is best, with a set_f1 of {scores.adaptive:.3f}.")
    assert f"ahead of reactive by {scores.adaptive - scores.reactive:.3f} (95% interval" in headline
    assert "better on 5 of 5 seeds" in headline
    for screen in screens(pmsim.report("out")):
        assert screen.answer == headline and screen.is_on_first(".chart")
        tip = screen.tip_of(point(screen.chart("Paired differences"), "idle"))
        assert tip.startswith(f"idle less adaptive\n-{scores.adaptive:.3f}")


@pytest.mark.parametrize("more", ["", "--vary workload.hidden=0.1,0.3,0.5"])
def test_a_varied_comparison_says_that_it_pools_and_shows_its_sweep(more, cli, screens):
    line = f"compare heartbeat store --vary every=15m,30m,1h {more} {DAY} --seeds 3"
    cli(f"{line} --jobs 1 --out out")
    found = json.loads(cli(f"{line} --json --out out")[1])
    for screen in screens(pmsim.report("out")):
        assert screen.answer == found["headline"]
        assert screen.answer.startswith(f"With the {9 if more else 3} settings pooled")
        shown = " ".join(screen.tab.locator("#source, .note").all_text_contents())
        assert all(note in shown for note in found["notes"])
        assert screen.is_on_first(".chart")
        assert point(screen.chart("Sweep"), "Set-F1").count() == (12 if more else 6)
    assert [row["arm"] for row in found["ceiling"]].count("store") == (1 if more else 3)
    assert "arm" in pmsim.load_results("out").ceiling(pooled=bool(more)).columns


def test_a_tuning_leads_with_the_saving_the_settings_the_front_and_any_rehearsal(cli, screens):
    files = ROOT / "workloads"
    cli("import --start 2027-03-01 --days 3 --timezone UTC --out life.yaml", files / "my-mail.csv")
    line = "tune --workload life.yaml --require recall>=0.9 --seeds 2 --jobs 1 --json --out out"
    found = json.loads(cli(line, "--current", files / "my-openclaw.json")[1])
    save_answer(Answer("The host delivered all.", [], [], None, 1), Path("out/rehearsal"))
    tried = json.loads(Path("out/tuning.json").read_text())["tried"]["settings"]
    assert sum(one["is_on_front"] for one in tried) > 2
    for screen in screens(pmsim.report("out")):
        assert "The pick saves $" in screen.answer and found["verdict"].startswith(screen.answer)
        assert all(map(screen.is_on_first, (".copy", ".chart", "p:text('The host delivered')")))
        screen.tab.locator(".copy").click()
        expect(screen.tab.locator(".copy")).to_have_text("Copied")
        copied = screen.tab.evaluate("navigator.clipboard.readText()")
        assert copied == Path("out/openclaw.sh").read_text()
        dots = screen.chart("The whole front").locator(POINTS)
        assert dots.count() == len(tried) + 1  # and the ring
        assert "Dollars a run: " in screen.tip_of(dots.last)
