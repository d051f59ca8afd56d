"""Every stored result of the built-in policies is pinned.

A pin is a hash of one table of one run, over the columns of the first release. If a correction is
meant to change results, raise RULES and write the pins again: python -m tests.test_pins
"""

import json
import os
from hashlib import sha256
from itertools import product

import pytest
from pyarrow.parquet import read_table

import pmsim
from pmsim.pmbench.setups import SETUPS
from tests.support import PERFECT, ROOT, TABLES

PINS = ROOT / "tests/samples/pins.json"
BILLED = "mock:prompt_tokens=500,price_in=3,price_out=15,cache_ttl=1h,think=5s"
FITTED = "mock:like=qwen3-8b,loose=true"
POLICIES = [entry["name"] for entry in pmsim.catalogue() if entry["kind"] == "policy"]
VARIANTS = [
    "store:every=30m",
    "heartbeat:history=6h",
    "heartbeat:isolated=true",
    "hierarchical:vote=majority",
]
WORKLOADS = ["week", "week:lockstep=true", "workloads/my-reminders.yaml"]
FAULTY = (
    "mock:profile=weak,miswrite=0.1,confuse=0.3,overlook=0.15,forget_act=0.1,clock_error=20m,"
    "mention=0.1,let_pass=0.2"
)
WITH_NOTES_OR_WITHOUT = [
    "heartbeat:every=20m",
    "heartbeat:every=20m,history=12h",
    "ledger:every=30m,capacity=20",
    "summary:every=1h,tokens=500",
    "store:every=20m",
    "adaptive",
    "assistant:every=20m,cron=true,context=8000",
    "assistant:every=20m,isolated=true,gate=code,gate_miss=0.3,gate_pass=0.1",
]
WITH_CONDITIONS = [
    "week:version=2,days=3,conditions=0.8,dependent=0.2,query_budget=200/day",
    "tests/samples/workload-2-dated.yaml",
    "tests/pinned-week.yaml",
]
RUNS = [
    *product(POLICIES, ["mock", PERFECT], WORKLOADS),
    *product(VARIANTS, [BILLED], ["week:days=3,dependent=0.3,busy=2,down=1"]),
    *product(["store:every=30m"], ["mock"], WORKLOADS),
    *product([f"pmbench:setup={name}" for name in SETUPS[1:]], [FITTED], WORKLOADS[1:2]),
    *product(["heartbeat", "store"], [FITTED], WORKLOADS[:1]),
    *product(["watchers", "store:every=15m"], [FAULTY], ["season-1-quick-lean"]),
    *product(WITH_NOTES_OR_WITHOUT, [FAULTY, PERFECT], WITH_CONDITIONS),
]


def hashes(policy, agent, workload):
    """The run's id stands apart, so that raising RULES does not hide which tables changed."""
    results = pmsim.run(policy, agent=agent, workload=workload, seed=1)
    found = {"run_id": results.row["run_id"]}
    for name in TABLES:
        released = read_table(ROOT / "tests/samples/results-1" / name).column_names
        table = results.table(name).select([c for c in released if c not in ("run_id", "cell")])
        # Rounded, because Python 3.12 changed the last bits of sum().
        values = json.loads(json.dumps(table.to_pydict()), parse_float=lambda x: f"{float(x):.9g}")
        found[name] = sha256(json.dumps(values).encode()).hexdigest()[:10]
    return found


@pytest.mark.parametrize("run", RUNS, ids=" ".join)
def test_a_run_gives_its_pinned_tables(run, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert hashes(*run) == json.loads(PINS.read_text())[" ".join(run)]


if __name__ == "__main__":
    os.chdir(ROOT)
    lines = [f"{json.dumps(' '.join(run))}: {json.dumps(hashes(*run))}" for run in RUNS]
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
