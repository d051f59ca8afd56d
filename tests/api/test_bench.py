"""The frozen suite and its cards."""

import json
from pathlib import Path
from statistics import mean

import pytest

import pmsim
from pmsim.benchmark import suite
from tests.support import PERFECT, ROOT, completion, pick

KEYWORDS = f"{ROOT}/policies/keywords.py:Keywords"


def scores(card):
    return {row["track"]: row["set_f1"] for row in card.rows}


@pytest.mark.slow
def test_the_suite_never_changes():
    hashes = [suite.contents(one).hash for one in suite.SUITES.values()]
    assert hashes == [
        "0a55b88502f596c3",
        "f029f6295184d251",
        "3641854c2fc9698b",
        "fa53e01765935488",
    ]


def test_a_card_says_what_its_runs_do():
    found = pmsim.bench("adaptive", quick=True)
    runs = found.results.runs.to_pylist()
    for row in found.card.rows:
        own = [run for run in runs if row["track"] in (run["workload"].split()[-1], "overall")]
        assert row["set_f1"] == pytest.approx(mean(run["set_f1"] for run in own))
        assert pick(row, "queries calls") == tuple(
            sum(r[k] for r in own) for k in ("queries", "calls")
        )
        assert row["set_f1_low"] <= row["set_f1"] <= row["set_f1_high"]
    assert "says nothing of how hard the text is" in found.card.source


@pytest.mark.slow
def test_the_budget_is_enough_for_a_perfect_reader_and_keywords_are_not_enough():
    assert min(scores(pmsim.bench("adaptive", agent=PERFECT).card).values()) >= 0.95
    by_words = scores(pmsim.bench("adaptive", agent=KEYWORDS).card)
    assert by_words["plain"] > 0.9
    assert max(by_words[track] for track in ("inferred", "conditions", "long")) < 0.5


@pytest.mark.parametrize("policy", ["store", "store:every=15m"])
@pytest.mark.parametrize("agent", [PERFECT, "mock:profile=weak", KEYWORDS])
def test_the_quick_suite_takes_at_most_400_calls_under_store(policy, agent):
    assert pmsim.bench(policy, agent=agent, quick=True).card.rows[-1]["calls"] <= 400


def test_cards_are_stored_and_set_side_by_side_best_first(cli):
    for policy in ("spam", "oracle", "spam"):
        status, printed, _ = cli(f"bench {policy} --quick")
        assert status == 0
        assert suite.contents(suite.SUITES["core-1-quick"]).hash in printed
    assert len(list(Path("results/bench/cards").iterdir())) == 2
    rows = json.loads(cli("cards --json")[1])["cards"]
    assert [row["policy"] for row in rows] == ["oracle", "spam"]
    assert rows[0]["overall"] == 1


def test_cards_of_different_suites_are_not_passed_off_as_comparable():
    card = pmsim.bench("idle", quick=True, out="out").path
    Path("other.json").write_text(json.dumps(json.loads(card.read_text()) | {"hash": "other"}))
    with pytest.warns(pmsim.InputWarning, match="cannot be compared"):
        assert "hash" in pmsim.cards("out", "other.json").columns


@pytest.mark.slow
def test_a_model_gets_a_card_with_its_bill_only_once_every_run_is_finished(server, cli):
    server.answer = lambda request: completion({"edits": [], "acts": []})
    command = f"bench store --quick --agent {server.agent},price_in=1,price_out=0 --json"
    status, printed, errors = cli(f"{command} --max-calls 30")
    assert (status, printed) == (1, "")
    assert "no card until every run has finished" in errors
    overall = json.loads(cli(f"{command} --max-calls 400")[1])["rows"][-1]
    assert overall["tokens_in"] == 1000 * overall["calls"]
    assert overall["dollars"] == pytest.approx(overall["calls"] / 1000)
    assert all("budget of 40 a day" in r["messages"][0]["content"] for r in server.requests)


def test_a_dry_run_prices_both_suites_and_calls_nothing(server):
    found = pmsim.bench(
        "store", agent=f"{server.agent},price_in=3,price_out=15", dry_run=True, out="out"
    )
    quick, full = found.estimate
    assert (quick["suite"], full["suite"]) == ("core-1-quick", "core-1")
    assert 0 < 10 * quick["dollars"] < full["dollars"]
    assert not server.requests
    assert not Path("out").exists()
