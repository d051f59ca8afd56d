"""The cards of season-1, and `verify`."""

import json
import shutil
from pathlib import Path
from statistics import mean, stdev

import pytest

import pmsim
from tests.support import PERFECT, ROOT, ModelServer, completion, pick, write_policy

QUICK = {"suite": "season-1", "quick": True}


@pytest.fixture(scope="module")
def benched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    return folder, pmsim.bench("watchers", agent=PERFECT, out=folder, jobs=1, **QUICK)


def changed(folder, change):
    (path,) = Path(folder, "cards").iterdir()
    card = json.loads(path.read_text())
    change(card)
    path.write_text(json.dumps(card))


@pytest.mark.slow
def test_a_seasons_card_says_what_its_runs_do(benched):
    _, found = benched
    runs = found.results.runs.to_pylist()
    assert {run["workload"] for run in runs} == {
        f"season-1-quick-{track}" for track in ("lean", "fair", "rich")
    }
    lean, fair, rich, overall = found.card.rows
    for row in (lean, fair, rich):
        own = sorted(
            (r for r in runs if r["workload"].endswith(row["track"])), key=lambda r: r["seed"]
        )
        assert row["by_seed"] == [run["set_f1"] for run in own]
        assert row["tokens_charged"] == sum(run["tokens_charged"] for run in own)
        places = [row["kinds"][kind] for kind in ("time", "scene", "channel")]
        assert sum(one["hits"] for one in places) == sum(run["tp"] for run in own)
        assert sum(one["occurrences"] for one in places) >= 30
        assert 0 <= row["set_f1_low"] <= row["set_f1_high"] <= 1
    assert fair["budget"] == float(f"{(lean['budget'] * rich['budget']) ** 0.5:.2g}")
    assert lean["set_f1"] < 0.7 < 0.9 < rich["set_f1"]
    assert overall["set_f1"] == pytest.approx(mean(row["set_f1"] for row in (lean, fair, rich)))
    parts = {part["name"]: part["options"] for part in found.card.system["parts"].values()}
    assert (parts["watchers"]["every"], parts["mock"]["profile"]) == ("10m", "perfect")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda card: None, None),
        (lambda card: card["rows"][0].update(set_f1=0.99), "lean set_f1: the card says 0.99"),
        (lambda card: card.update(agent="llm:model=great"), "agent: the card says"),
        (lambda card: card.update(rules=3), "rules: the card says 3"),
        (lambda card: card.update(id="0"), "no runs in the folder"),
    ],
)
def test_verify_exits_1_if_the_card_differs(change, named, benched, cli):
    shutil.copytree(benched[0], "out")
    changed("out", change)
    status, printed, _ = cli("verify out")
    assert status == (1 if named else 0)
    assert (named or "agrees. Runs that were lived again: 6.") in printed


@pytest.mark.slow
def test_a_models_card_is_checked_from_the_journal_with_no_key_and_no_server(cli, monkeypatch):
    with ModelServer() as server:
        server.answer = lambda request: completion({"edits": [], "acts": []})
        pmsim.bench("store", agent=server.agent, quick=True, out="out")
    monkeypatch.delenv("OPENAI_API_KEY")
    status, printed, _ = cli("verify out")
    assert status == 0
    assert "lived again: 12" in printed and "Not checked: that the journal's answers" in printed
    shutil.rmtree(next(path for path in Path("out").iterdir() if "journal" in path.name))
    status, printed, _ = cli("verify out")
    assert status == 1 and "The journal does not carry a run to its end" in printed


@pytest.mark.slow
def test_a_plug_in_runs_only_with_run_code_and_its_card_says_what_is_not_metered(cli):
    policy = write_policy("p.py", "pathlib.Path('ran').touch()", "return (yield world.wait())")
    pmsim.bench(policy, quick=True, out="out", jobs=1)
    Path("ran").unlink()
    status, printed, _ = cli("verify out")
    assert (status, Path("ran").exists()) == (0, False)
    assert "agrees in part" in printed and "--run-code" in printed
    assert "lived again: 12" in cli("verify out --run-code")[1]
    assert Path("ran").exists()
    changed("out", lambda card: card["rows"][-1].update(queries=5))
    assert cli("verify out")[0] == 1
    agent = f"{ROOT}/experiments/season_patterns.py:Patterns"
    card = pmsim.bench("watchers", agent=agent, **QUICK).card
    assert "calls outside pmsim are not metered" in card.source
    assert max(row["set_f1"] for row in card.rows) < 0.5


def test_cards_gives_the_paired_difference_from_the_best():
    best, other = (pmsim.bench(p, agent=PERFECT, quick=True).card for p in ("adaptive", "store"))
    gaps = [b - a for a, b in zip(best.rows[-1]["by_seed"], other.rows[-1]["by_seed"], strict=True)]
    half = 4.3027 * stdev(gaps) / 3**0.5  # Student's t for three seeds
    table = pmsim.cards(other, best)
    expected = mean(gaps), mean(gaps) - half, mean(gaps) + half
    assert pick(table.rows[1], "difference low high") == pytest.approx(expected, abs=1e-4)
    assert "core-1 is saturated" in table.source and "core-1 is saturated" in best.table.source
    ends = [value for row in table for key, value in row.items() if key.endswith(("_low", "_high"))]
    assert min(ends) >= 0 and max(ends) == 1
    assert ", 1.000]" in str(table)
