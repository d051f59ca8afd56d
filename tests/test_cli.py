import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, write_policy

DAY = "--workload week:days=1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run hartbeat", "Did you mean 'heartbeat'"),
        ("run heartbeat:evry=5m", "Did you mean 'every'"),
        ("run heartbeat:every=0s", "Use 1s or more"),
        ("run heartbeat:every=15", "no unit"),
        ("run heartbeat --agent mock:profile=prefect", "Did you mean 'perfect'"),
        ("run heartbeat --workload week:hidden=2", "Use 0 to 1"),
        ("run heartbeat --workload absent.yaml", "absent.yaml: cannot be read"),
        ("run heartbeat --sede 1", "--sede"),
        ("run p.py", "like p.py:P"),
        ("run p.py:Q", "unknown class 'Q'"),
        ("run heartbeat --agent llm", "'model' is missing"),
        (
            "run heartbeat --agent llm:model=m,base_url=http://me:secret@127.0.0.1/v1",
            "no key in it",
        ),
        ("sweep heartbeat --vary every", "gives no values"),
        ("sweep heartbeat --vary agnet.forget=0,1", "Did you mean 'agent'"),
        ("sweep heartbeat --seeds 9-3", "holds no seed"),
        ("sweep heartbeat --shard 0/2", "I from 1 to N"),
        ("sweep heartbeat --export table.xlsx", ".csv, .md or .tex"),
        ("compare heartbeat", "nothing to compare"),
        ("compare reactive store --metric f1", "unknown metric"),
        ("report .", "holds no manifest.json"),
        ("run heartbeat:every=1s --workload week:days=30", "limit of 1,000,000 wakes"),
        ("sweep heartbeat --seeds 99999999999", "limit of 20,000,000"),
        ("run heartbeat --workload week:days=3000,density=500", "limit of 100,000"),
        (
            "sweep heartbeat" + "".join(f" --vary {k}=1,2,3,4,5,6" for k in "abcde"),
            "limit of 5,000",
        ),
    ],
)
def test_bad_input_gets_a_message_and_status_2(cli, line, message):
    write_policy("p.py")
    status, output, errors = cli(line)
    assert (status, output, message in errors, "secret" in errors) == (2, "", True, False), errors


def test_json_is_one_object_and_progress_stays_off_stdout(cli):
    row = json.loads(cli(f"run oracle {DAY} --json")[1])
    assert (row["policy"], row["set_f1"], row["dollars"]) == ("oracle", 1, None)
    status, output, errors = cli(f"compare idle oracle {DAY} --seeds 3 --json")
    expected = {"policy": "oracle", "baseline": "idle", "metric": "set_f1", "difference": 1}
    assert json.loads(output)["comparisons"][0].items() > (expected | {"low": 1, "high": 1}).items()
    assert (status, "6/6" in errors) == (0, True)


def test_a_users_text_cannot_steer_the_terminal(cli):
    Path("e.yaml").write_text('arms: {"\\e[2Jred": idle, plain: oracle}\nseeds: 2')
    output = cli(f"experiment e.yaml {DAY}")[1]
    assert "\x1b" not in output and "\\x1b[2Jred" in output


def test_a_folder_of_scores_is_not_taken_for_a_study(cli):
    samples = ROOT / "tests/samples"
    cli("score", samples / "workload-1.yaml", samples / "log-1.jsonl", "--out", "out")
    assert "holds scores of logs" in cli("report out")[2]


def test_help_imports_nothing_heavy():
    script = "import sys, pmsim.cli; pmsim.cli.call(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pmsim.cli.studies" in loaded
    assert not {"numpy", "scipy", "pyarrow", "vl_convert", "networkx", "openai"} & set(loaded)


def test_tables_are_printed_before_plots_are_drawn(cli, capsys, monkeypatch):
    printed = []
    monkeypatch.setattr(
        "pmsim.api.studies.save_overview", lambda *_: printed.append(capsys.readouterr().out)
    )
    cli(f"compare idle oracle {DAY} --seeds 2 --out out")
    assert "Paired differences" in printed[0]
