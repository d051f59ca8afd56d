"""No cap is passed, and no answered request is paid for again."""

import errno
import json
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pmsim
from pmsim.specs.names import resolve
from pmsim.spending.journal import Exchange, Slot, request_key
from pmsim.spending.journal_format import LineWriter, RequestReader
from tests.support import PMSIM, ROOT, SHORT_DAY, ModelServer, completion, nothing, until

PRICES = ",price_in=2,price_out=10"
TERSE = """
import pmsim
class Terse(pmsim.agents.ModelAgent):
    def respond(self, turn):
        votes = [self.complete([{"role": "user", "content": turn.new[0].text}]) for _ in "ab"]
        return pmsim.Decision(acts=[pmsim.Act(text=vote) for vote in votes])
"""


def sweep(agent, policy="reactive", seeds=1, **more):
    options = {"workload": SHORT_DAY, "out": "out", "vary": {}} | more
    return pmsim.sweep(policy, agent=agent, seeds=seeds, **options)


def start(server, flags):
    line = f"sweep reactive --workload {SHORT_DAY} --agent {server.agent} --out out {flags}"
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*PMSIM, *line.split()], **pipes)


def hold_answers(server):
    release = threading.Event()
    server.answer = lambda request: (release.wait(90), nothing(request))[1]
    return release


@pytest.mark.parametrize(
    "changed",
    [
        lambda agent: f"{agent}/",
        lambda agent: agent.replace("127.0.0.1", "localhost"),
        lambda agent: f"{agent},think=latency",
        lambda agent: f"{agent},temperature=0.0,repairs=3",
    ],
)
def test_a_new_run_that_asks_the_same_pays_nothing(server, changed):
    first, second = (sweep(agent) for agent in (server.agent, changed(server.agent)))
    assert first.row["run_id"] != second.row["run_id"]
    assert (second.row["tokens_in"], len(server.requests)) == (3000, 3)


def test_a_reused_answer_is_priced_in_its_row_and_counts_once_against_the_cap(server):
    first = sweep(server.agent + PRICES, max_calls=3).row
    second = sweep(f"{server.agent},price_in=4,price_out=20", max_calls=3).row
    assert second["dollars"] == pytest.approx(2 * first["dollars"])
    assert sweep(server.agent + PRICES, seeds=2, max_calls=6).complete
    assert len(server.requests) == 6


@pytest.mark.filterwarnings("ignore:.*rules were corrected")
def test_new_rules_and_a_comment_in_a_plug_in_keep_each_sample_in_its_place(server, monkeypatch):
    server.answer = lambda request: completion(f"sample {len(server.requests)}")
    texts = []
    for rules, comment in ((2, ""), (2, "# a thought"), (3, "")):
        monkeypatch.setattr("pmsim.study.plan.RULES", rules)
        Path("a.py").write_text(TERSE + comment)
        results = sweep(server.agent.replace("llm", "a.py:Terse"))
        texts.append(results.table("actions")["text"].to_pylist())
    assert texts == [[f"sample {n}" for n in range(1, 7)]] * 3


def test_another_endpoint_or_model_is_asked_afresh(server):
    with ModelServer() as other:
        for agent in (server.agent, other.agent, server.agent.replace("=test", "=next")):
            sweep(agent)
    assert (len(server.requests), len(other.requests)) == (6, 3)


@pytest.mark.parametrize("out", ["out", None])
def test_arms_that_ask_the_same_at_the_same_time_pay_once(server, out):
    server.answer = lambda request: (threading.Event().wait(0.05), nothing(request))[1]
    vary = {"agent.repairs": "1,2,3,4"}
    assert sweep(server.agent, vary=vary, seeds=2, jobs=8, out=out).complete
    assert len(server.requests) == 6


def test_journals_of_the_first_release_answer_again_but_for_passing_faults(server):
    """Seed 0 has three answers. Seed 1 has an empty reply, a per-minute 413 and one answer."""
    shutil.copytree(ROOT / "tests/samples/results-1-llm", "out")
    manifest, priced = Path("out/manifest.json"), f"{server.agent}{PRICES},repairs=0"
    text = re.sub(r"http://127.0.0.1:\d+/v1", server.url, manifest.read_text())
    agent_id = json.loads(text)["studies"][0]["cells"][0]["agent"]["id"]
    manifest.write_text(text.replace(agent_id, resolve("agent", priced).identity))
    assert pmsim.diagnose("out").misses
    with pytest.warns(pmsim.InputWarning, match="before pmsim's rules were corrected"):
        same = sweep(priced, max_calls=6)
    assert (same.row["status"], server.requests) == ("ok", [])
    results = sweep(server.agent, seeds=2, max_calls=6 + 1, jobs=1)
    assert (results.runs["status"].to_pylist(), len(server.requests)) == (["ok", "incomplete"], 1)
    assert sweep(server.agent, seeds=2, max_calls=6 + 2).complete
    assert len(server.requests) == 2


@pytest.mark.slow
def test_two_commands_on_one_folder_share_the_cap(server):
    release = hold_answers(server)
    commands = [start(server, f"--seeds {s} --max-calls 10 --jobs 1") for s in ("0-9", "10-19")]
    until(lambda: len(server.requests) == 2)
    release.set()
    errors = [command.communicate()[1] for command in commands]
    assert [command.returncode for command in commands] == [1, 1]
    assert (len(server.requests), "Traceback" in "".join(errors)) == (10, False)


@pytest.mark.slow
def test_two_commands_on_the_same_runs_pay_once(server):
    commands = [start(server, "--seeds 8 --max-calls 24") for _ in range(2)]
    assert [(command.communicate(), command.returncode)[1] for command in commands] == [0, 0]
    assert len(server.requests) == 24


@pytest.mark.slow
def test_calls_in_flight_at_a_kill_count_against_the_cap(server):
    release = hold_answers(server)
    with start(server, "--seeds 4") as command:
        until(lambda: len(server.requests) == 4)
        command.kill()
    release.set()
    sweep(server.agent, seeds=4, max_calls=6)
    assert len(server.requests) == 6


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_waits_for_the_calls_in_flight_and_keeps_them(server, stop):
    release = hold_answers(server)
    with start(server, "--seeds 2") as command:
        until(lambda: len(server.requests) == 2)
        command.send_signal(stop)
        assert any("Waiting to keep" in line for line in command.stderr)
        release.set()
        assert command.wait(60) == 1
    assert sweep(server.agent, seeds=2).complete
    assert len(server.requests) == 6


@pytest.mark.parametrize(("module", "paid"), [("journal_files", 1), ("spend_log", 0)])
def test_a_journal_that_cannot_be_written_stops_the_study(server, monkeypatch, module, paid):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(f"pmsim.spending.{module}.append_line", full)
    results = sweep(server.agent, seeds=5, jobs=1)
    assert (results.complete, len(server.requests)) == (False, paid)
    assert "cannot be written (No space left" in results.notes[0]


def test_nothing_is_sent_if_the_journal_cannot_be_made(server):
    pmsim.run("idle", workload=SHORT_DAY, out="out")
    Path("out/journal").touch()
    assert "cannot be written" in sweep(server.agent).row["error"]
    assert server.requests == []


@pytest.mark.parametrize(
    "policy", ["heartbeat:every=3h", pytest.param("hierarchical", marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_a_journal_grows_with_the_days_and_gives_every_request_back(server, policy):
    sizes = []
    for days in (2, 8):
        server.requests = []
        results = sweep(server.agent, policy, workload=f"week:days={days}", out=f"{days}")
        assert [
            call["request"] for call in results.journal(results.row["run_id"])
        ] == server.requests
        sizes.append(next(Path(f"{days}/journal").iterdir()).stat().st_size / len(server.requests))
    assert sizes[1] < 1.1 * sizes[0]


@given(st.lists(st.lists(st.sampled_from(["a. ", "b\n", "\\n", "é, ", '"', ""]), max_size=12)))
def test_any_requests_come_back_from_their_differences(prompts):
    writer, reader = LineWriter(), RequestReader()
    for words in prompts:
        request = {"messages": [{"content": "".join(words)}], "temperature": 0.5}
        exchange = Exchange(
            slot=Slot("", request_key(request), 0),
            **dict.fromkeys(["reply", "fault", "detail"]),
            **{"answered": True, "tokens": (0, 0, 0), "charged": 0, "seconds": 0, "retries": 0},
        )
        line = json.loads(json.dumps(writer.line(exchange, request)))
        assert reader(line)["request"] == request


@pytest.mark.parametrize(
    ("line", "message"),
    [("{}", "line 4: is damaged"), ("[1]", "line 4: is damaged"), ('{"format": 3}', "Upgrade")],
)
def test_a_damaged_journal_is_named_before_anything_is_sent(server, line, message):
    sweep(server.agent)
    with next(Path("out/journal").iterdir()).open("a") as journal:
        journal.write(f"{line}\n")
    with pytest.raises(pmsim.InputError, match=message):
        sweep(server.agent, seeds=2)
    assert len(server.requests) == 3


def test_a_journal_whose_last_line_end_an_editor_dropped_loses_no_answer(server):
    sweep(server.agent, max_calls=2)
    journal = next(Path("out/journal").iterdir())
    journal.write_text(journal.read_text().rstrip())
    results = sweep(server.agent)
    assert len(list(results.journal(results.row["run_id"]))) == len(server.requests) == 3
