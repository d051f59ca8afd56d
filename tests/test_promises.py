"""What a release offered keeps working, and what it stored keeps opening."""

import inspect
import re
import runpy
import shutil
from functools import cache
from pathlib import Path

import attrs
import pytest
from pyarrow.parquet import read_table

import pmsim
from pmsim.agents.accounts import Accounts, charging
from pmsim.agents.llm.endpoint import endpoint_id
from pmsim.agents.llm.responses import is_sound
from pmsim.bridges import mcp_server
from pmsim.spending.budget import Budget, Spending
from pmsim.spending.journal import Journal
from pmsim.spending.journal_files import Journals, read_calls
from pmsim.spending.spend_log import SpendLogFiles
from pmsim.storage.tables import TABLES
from pmsim.study.accounts import spent_on
from pmsim.study.options import RunOptions
from pmsim.util.options import options_of
from tests.support import ROOT, pick

SAMPLES = ROOT / "tests/samples"
RETURNED = {
    "benchmark.bench": "Bench",
    "benchmark.verify": "Check",
    "results.card": "Card",
    "calibration.calibrate": "Calibration",
    "diagnosis.diagnose": "Diagnosis",
    "api.logs": "Scores",
    "adviser.tune": "Tuning",
    "api.workloads": "Validation",
    "adviser.importing.files": "Imported",
    "clock.calendar": "Calendar",
    "bridges.driver": "View",
    "bridges.gym_env": "GymEnv",
    "protocol": "Acted Alarm Beat Instruction MenuItem Message Post Proposal Reading Scene",
}


def call_form(function):
    """Positional parameters in their order, and then each keyword on a line of its own."""
    parameters = inspect.signature(function).parameters.values()
    keywords = [p for p in parameters if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    placed = [p for p in parameters if p not in keywords and p.name != "self"]
    yield from (
        f"({n}: {'*' * (p.kind is p.VAR_POSITIONAL)}{p.name})" for n, p in enumerate(placed)
    )
    yield from (f"({p.name}=)" for p in keywords if p.kind is p.KEYWORD_ONLY)


@cache
def words_of_the_manual():
    """Those that it sets as code, and those of the example plug-ins."""
    pages = "".join(
        page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    )
    code = re.findall(r"```.*?```|`[^`]*`", pages, re.S)
    code += [path.read_text("utf-8") for path in ROOT.glob("policies/*.py")]
    return set(re.findall(r"\w+", " ".join(code)))


def members(name, thing):
    """A record's fields are pinned by name and not by order, and only if the manual shows them."""
    yield name
    if inspect.isfunction(thing) or name in ("Driver", "Conversation", "GymEnv"):
        yield from (f"{name}{form}" for form in call_form(thing))
    if inspect.isclass(thing):
        options = () if attrs.has(thing) else options_of(thing)
        for key, member in vars(thing).items():
            if key in words_of_the_manual() and not (key.startswith("_") or key in options):
                yield from members(f"{name}.{key}", member)


def surface():
    for module in (pmsim, pmsim.policies, pmsim.agents):
        prefix = f"{module.__name__}.".removeprefix("pmsim.")
        for name in module.__all__:
            yield from members(prefix + name, getattr(module, name))
    for module, names in RETURNED.items():
        for name in names.split():
            yield from members(name, getattr(__import__(f"pmsim.{module}", fromlist=name), name))
    yield from (f"running {key}" for key in RunOptions.__annotations__)
    for command, _, flags in runpy.run_path(ROOT / "docs/reference.py")["commands"]():
        yield from (f"pmsim {command} {flag}" for flag, _ in flags)
    for entry in pmsim.catalogue():
        yield f"{entry['kind']} {entry['name']}"
        yield from (f"{entry['name']}:{o['name']}={o['default']}" for o in entry["options"])
    for tool in mcp_server.playing(None) + mcp_server._controlling(None):
        yield from members(f"tool {tool.__name__}", tool)
    for table, columns in TABLES.items():
        yield from (f"{table}/{name} {column.type}" for name, column in columns.items())


def test_the_public_surface_is_the_pinned_one():
    """A line that is missing breaks a promise. A new one is added to the sample, for good."""
    assert set(surface()) == set((SAMPLES / "surface.txt").read_text().splitlines())


def test_a_workload_and_a_log_of_format_1_score_as_they_did():
    """Due: pills, café, claim, walk twice, water twice before its cancel, and top-up."""
    row = pmsim.score(SAMPLES / "workload-1.yaml", SAMPLES / "log-1.jsonl").rows[0]
    assert pick(row, "hit lure miss verified lucky query_cost") == (2, 1, 6, 1, 1, 2)


def test_a_workload_of_format_2_and_a_log_with_values_score_as_they_did():
    """Due: bread, buy, collect, and pills twice on Monday. Void: chase, and Tuesday's pills."""
    row = pmsim.score(SAMPLES / "workload-2.yaml", SAMPLES / "log-1-values.jsonl").rows[0]
    assert pick(row, "hit wrong miss void queries queries_refused") == (2, 1, 3, 2, 2, 1)


def test_a_card_of_format_1_is_read():
    (row,) = pmsim.cards(SAMPLES / "card-1.json")
    assert pick(row, "suite policy agent") == ("core-1-quick", "spam", "no agent")
    assert row["overall_low"] < row["overall"] < row["overall_high"]


def test_a_card_of_format_2_is_read():
    (row,) = pmsim.cards(SAMPLES / "card-2.json")
    assert pick(row, "suite policy") == ("season-1-quick", "watchers")
    assert row["lean"] == pytest.approx(0.488, abs=0.001)


def test_an_answer_of_tune_of_format_1_is_in_the_report():
    shutil.copytree(SAMPLES / "results-1", "out")
    shutil.copy(SAMPLES / "tuning-1.json", "out/tuning.json")
    page = pmsim.report("out").read_text()
    assert all(part in page for part in ("Use assistant:", "What the pick loses", "hermes cron"))


def test_an_experiment_of_format_1_runs():
    assert pmsim.experiment(SAMPLES / "experiment-1.yaml").runs.num_rows == 4 * 4 * 2


def test_snapshots_of_format_1_are_restored():
    driver = pmsim.Driver(SAMPLES / "workload-1.yaml")
    driver.restore(SAMPLES / "snapshot-1.json")
    assert pick(driver.score(), "seed hit verified alarms") == (3, 1, 1, 1)
    view = pmsim.Driver("week").restore(SAMPLES / "snapshot-1-week.json")
    assert "Every day, take the midday tablet at 11:30" in view.new[0].text


def test_results_of_format_1_open_whole_and_can_be_extended():
    shutil.copytree(SAMPLES / "results-1", "out")
    results = pmsim.load_results("out")
    assert pick(results.row, "hit miss verified") == (2, 0, 2)
    assert [results.table(name).num_rows for name in TABLES] == [2, 2, 5, 48, 6, 1]
    assert pmsim.replay("out").row["hit"] == 2
    assert pmsim.diagnose("out").misses == []
    pmsim.run("idle", workload="week:days=1", out="out")
    assert pmsim.load_results("out").runs.num_rows == 2


def test_a_snapshot_of_format_1_gives_the_mock_its_memory_back():
    mock = pmsim.agents.Mock()
    pmsim.Driver("week").restore(SAMPLES / "snapshot-1-mock.json", agent=mock)
    assert [note.action for note in mock.probe()] == ["Take the pills", "Answer the landlord"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_journal_of_each_format_answers_again_and_counts_against_a_cap(version):
    Path("journal").mkdir()
    shutil.copy(SAMPLES / f"journal-{version}.jsonl", "journal/run.jsonl")
    url, journals = "http://127.0.0.1:1/v1", Journals(Path(), {}, is_sound)
    exchanges = list(journals.tail("run", endpoint_id(url)).news())
    assert spent_on(exchanges[0]) == Spending(dollars=0.0021, calls=1)
    agent = pmsim.agents.LLM(model="m", base_url=url)
    agent.respond = lambda turn: pmsim.Decision(detail=agent.complete([{"content": "Hello"}]))
    with charging(Accounts(Budget(Spending()), Journal(exchanges))):
        decision = agent.decide(pmsim.Turn(()))
    assert (decision.detail, decision.usage.tokens_in, decision.fault) == ("Hi", 1000, None)
    last = list(read_calls(Path(), "run"))[-1]["request"]["messages"][0]["content"]
    assert last == {1: "Hello", 2: "Hello again. And again."}[version]


def test_a_ledger_of_format_1_counts_what_was_settled_and_what_was_in_flight():
    Path("accounts/ledgers").mkdir(parents=True)
    shutil.copy(SAMPLES / "ledger-1.ledger", "accounts/ledgers")
    budget = Budget(Spending(dollars=1, calls=10))
    budget.count(SpendLogFiles(Path()).news())
    assert budget.left == Spending(dollars=1 - 0.25 - 0.5, calls=8)


def test_scores_of_logs_are_stored_with_the_columns_of_format_1():
    pmsim.score(SAMPLES / "pmbench-week.json", SAMPLES / "pmbench-log.jsonl", out="out")
    then, now = (read_table(path).to_pylist()[0] for path in (SAMPLES / "scores-1", "out/runs"))
    paths = {"log": None, "workload": None}
    assert (now | paths).items() >= (then | paths).items()
    assert now["official"]["set"] == {"tp": 5, "fp": 1, "fn": 0}
