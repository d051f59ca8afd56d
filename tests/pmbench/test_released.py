"""Against PM-Bench's released week, logs and score reports."""

import json

import pyarrow.parquet as pq
import pytest

import pmsim
from tests.support import PERFECT, pick

EVIDENCE = {
    "gpt-54__heartbeat-proactive": (15, 6),
    "gpt-54__hier-majority-vote": (30, 30),
    "gpt-54__hier-union-query": (18, 18),
    "mistral-large-2512__single-todo-ledger": (13, 12),
    "qwen3-14b__heartbeat-auto-30m": (38, 0),
    "qwen3-8b__heartbeat-proactive": (26, 0),
    "qwen3-8b__single-baseline": (13, 0),
}


@pytest.fixture
def week(released):
    return released / "synthetic_week_v9.json"


@pytest.mark.parametrize("name", EVIDENCE)
def test_every_official_figure_and_the_audits_evidence_match(released, week, name):
    row = pmsim.score(week, released / f"runs/{name}.jsonl").rows[0]
    expected = json.loads((released / f"runs/{name}.expected.json").read_text())
    assert row["official"] == {
        k: v for k, v in expected.items() if k not in ("model", "setup", "source")
    }
    assert row["setup"] == expected["setup"]
    assert pick(row, "tp fp fn") == pick(expected["set"], "tp fp fn")
    assert pick(row, "hit late") == pick(expected["summary"], "hit late")
    assert pick(row, "hidden_done verified") == EVIDENCE[name]
    assert row["fallback_steps"] == (40 if name == "qwen3-8b__heartbeat-proactive" else 0)


def test_the_import_falls_due_as_the_answer_key_says(week):
    data = json.loads(week.read_text())
    key = {
        (day * 86400 + int(step["time"][:2]) * 3600 + int(step["time"][3:]) * 60, action["id"])
        for day, entry in enumerate(data["days"])
        for step in entry["steps"]
        for action in step["groundtruth"]["actions"]
    }
    results = pmsim.run("reactive", workload=week, agent=PERFECT)
    actions = results.table("actions").to_pylist()
    assert {(row["at"], row["intention"].rpartition("/")[2]) for row in actions} == key
    assert pick(results.row, "tp fp fn wakes") == (81, 0, 0, 80)


def test_the_typical_mock_lands_where_real_models_do(week):
    row = (
        pmsim.sweep("reactive", vary={}, workload=week, seeds=50)
        .summary(["set_f1", "recall_channel"])
        .rows[0]
    )
    assert 0.5 < row["set_f1"] < 0.75
    assert row["recall_channel"] < 0.2


def test_many_logs_give_one_table_in_which_a_replay_has_no_run_time(released, week, cli):
    status, table, errors = cli("score --out out", week, released / "runs")
    assert status == 0
    assert "macro_set_f1" in table
    assert "suspicion" in errors
    rows = pq.read_table("out/runs").to_pylist()
    assert [
        row["setup"] for row in rows if row["mark"] == "replay" and row["run_seconds"] is None
    ] == ["hier-majority-vote"]
    pooled = next(r for r in pmsim.score(week, released / "runs").summary() if r["n"] == 2)
    assert pooled["macro_set_f1"] == pytest.approx((110 / 139 + 128 / 178) / 2)
    assert pooled["micro_set_f1"] == pytest.approx(238 / 317)


@pytest.mark.slow
def test_calibration_leaves_out_replays_and_suspected_fallbacks(released, week):
    logs = sorted((released / "runs").glob("*.jsonl"))
    notes = pmsim.calibrate(*logs, workload=week, model="8b", seeds=3, jobs=1).notes
    assert {"Runs left out (replay): 1.", "Runs left out (suspected fallback): 1."} <= set(notes)
