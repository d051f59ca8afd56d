"""The llm agent, through real HTTP on loopback."""

import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import pmsim
from pmsim.agents import ModelAgent
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from pmsim.spending.budget import Budget
from tests import careful_reader
from tests.support import PMSIM, SHORT_DAY, completion, nothing, pick, until

DAY = "week:days=1,lockstep=true"
POLICIES = ["reactive", "heartbeat:optional=true", "ledger", "hierarchical", "store", "adaptive"]
PRICES = ",price_in=2,price_cached=1,price_out=10"


def run(server, policy="reactive", options="", workload=SHORT_DAY, **more):
    return pmsim.run(policy, workload=workload, agent=server.agent + options, **more)


def faults(results):
    return results.table("calls")["fault"].to_pylist()


def first_then(server, *replies, then=nothing):
    queue = list(replies)
    server.answer = lambda request: queue.pop(0) if queue else then(request)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_server_that_never_answers_json_scores_nothing_and_is_degraded(server, policy):
    server.answer = lambda request: completion("not json")
    row = run(server, policy).row
    assert pick(row, "status tp fp") == ("degraded", 0, 0)
    assert row["invalid_calls"] == row["calls"] == len(server.requests) / 2


def test_a_server_that_asks_for_queries_for_ever_ends_at_the_cap(server):
    channels = ["clock", "email", "bank", "prices", "clinic", "library"]
    server.answer = lambda request: completion(
        {"queries": [channels[len(server.requests) % 6]], "acts": []}
    )
    row = run(server, "reactive:max_queries=3", workload=DAY).row
    assert pick(row, "status queries calls") == ("ok", 3 * row["wakes"], 4 * row["wakes"])


@pytest.mark.parametrize(
    ("policy", "workload"),
    [("store:every=5m", "week:ambiguity=0"), ("reactive", "week:ambiguity=0,lockstep=true")],
)
@pytest.mark.slow
def test_the_prompts_are_enough(server, policy, workload):
    server.answer = careful_reader.answer
    row = run(server, policy, workload=workload).row
    assert row["status"] == "ok"
    assert row["set_f1"] >= 0.95


@pytest.mark.parametrize("policy", POLICIES)
def test_prompts_hold_no_id_no_unread_post_and_no_time(server, policy):
    run(server, policy, workload="week:days=1")
    prompts = json.dumps(server.requests)
    week = timetable_of(resolve("workload", "week:days=1"), 0).workload
    secrets = [i.id for i in week.intentions] + [post.text for post in week.posts]
    secrets += [cue for scene in week.scenes for cue in scene.cues] + ["It is Monday"]
    assert [secret for secret in secrets if secret in prompts] == []
    assert week.intentions[-1].versions[0].text in prompts


def test_the_stable_part_comes_first_and_sampling_is_explicit_and_recorded(server):
    run(server, options=",top_p=0.9", workload=DAY, out="out")
    earlier, later = (request["messages"] for request in server.requests[-2:])
    assert earlier[0] == later[0]
    assert later[1]["content"].startswith(earlier[1]["content"].partition("\n\n# New")[0])
    assert pick(server.requests[0], "temperature top_p max_tokens") == (0, 0.9, 2048)
    assert server.requests[0]["response_format"]["json_schema"]["strict"]
    assert '"top_p": "0.9"' in Path("out/manifest.json").read_text()


def test_prompts_can_be_replaced_and_a_server_may_lack_schemas(server):
    Path("mine.jinja").write_text("Channels: {{ channels | join('+') }}")
    one = run(server, options=",system_prompt=mine.jinja,output=text").row
    assert server.requests[0]["messages"][0]["content"] == "Channels: clock+mail"
    assert "response_format" not in server.requests[0]
    Path("mine.jinja").write_text("Other words")
    assert (
        run(server, options=",system_prompt=mine.jinja,output=text").row["run_id"] != one["run_id"]
    )


@pytest.mark.parametrize(
    "reply",
    [
        '<think>{"acts": []}</think>{"acts": [{"text": "x"}]}',
        'Here:\n```json\n{"acts": [{"text": "x"}]}\n```',
    ],
)
def test_thinking_and_fences_are_stripped(server, reply):
    first_then(server, completion(reply))
    assert pick(run(server).row, "status lure") == ("ok", 1)


def test_one_bad_part_voids_a_reply_and_the_repair_says_why(server):
    first_then(server, completion({"acts": [{"text": "x"}], "queries": ["mial"]}))
    assert pick(run(server).row, "status fp") == ("ok", 0)
    assert "Did you mean 'mail'" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "fault", "status"),
    [
        (completion("?"), "invalid", "degraded"),
        (completion('{"acts": [{"text": "x"}]}', finish="length"), "truncated", "degraded"),
        ((400, '{"error": {"code": "context_length_exceeded"}}', {}), "overflow", "degraded"),
        (
            (200, '{"error": {"code": 400, "message": "maximum context length"}}', {}),
            "overflow",
            "degraded",
        ),
        ((500, "oops", {}), "transport", "incomplete"),
        ((401, "no", {}), "transport", "incomplete"),
        ((200, "<html>Sign in</html>", {"Content-Type": "text/html"}), "transport", "incomplete"),
        ((200, '{"error": {"code": 502}}', {}), "transport", "incomplete"),
        ((429, "later", {"Retry-After": "9999"}), "transport", "incomplete"),
    ],
)
def test_each_failure_is_told_apart_and_never_acts(server, reply, fault, status):
    server.answer = lambda request: reply
    results = run(server, options=",retries=1")
    assert (results.row["status"], set(faults(results))) == (status, {fault})
    assert results.table("actions").num_rows == 0
    assert status == "incomplete" or f"the fault {fault}: 3" in results.notes[1]
    assert (results.row["set_f1"] is None) == (status == "incomplete")


def test_a_hang_ends_at_the_timeout(server):
    release = threading.Event()
    server.answer = lambda request: (release.wait(30), nothing(request))[1]
    row = run(server, options=",timeout=1s,retries=0").row
    release.set()
    assert pick(row, "status error tokens_in") == ("incomplete", "no answer in 1 s", None)


def test_429_and_500_are_retried_and_accounted_for(server):
    first_then(server, (429, "slow down", {"Retry-After": "0"}), (500, "oops", {}))
    results = run(server, options=PRICES, max_dollars=1)
    assert results.table("calls")["requests"].to_pylist() == [3, 1, 1]
    assert pick(results.row, "status tokens_in tokens_cached tokens_out") == ("ok", 3000, 1200, 30)
    assert results.row["dollars"] == pytest.approx(3 * (600 * 2 + 400 * 1 + 10 * 10) / 1e6)


def test_a_back_off_holds_every_run():
    budget = Budget()
    budget.back_off(600)
    other = threading.Thread(target=budget.reserve, args=[0])
    other.start()
    other.join(0.2)
    assert other.is_alive()
    budget.stop("done")
    other.join()


def test_unknown_usage_is_null(server):
    server.answer = lambda request: completion({"acts": []}, usage=False)
    assert pick(run(server, options=PRICES, max_dollars=1).row, "tokens_in dollars") == (None, None)


def test_after_a_402_a_rerun_equals_an_unbroken_run_and_repeats_no_call(server):
    server.answer = careful_reader.answer
    unbroken = run(server, workload=DAY)
    calls, server.requests = server.requests, []
    server.answer = lambda r: (
        (402, "pay", {}) if len(server.requests) == 8 else careful_reader.answer(r)
    )
    stopped = run(server, workload=DAY, out="out")
    assert pick(stopped.row, "status set_f1") == ("incomplete", None)
    assert pick(stopped.summary().rows[0], "n unfinished set_f1") == (0, 1, None)
    rerun = run(server, workload=DAY, out="out")
    assert rerun.row == unbroken.row
    assert server.requests == calls[:8] + calls[7:]
    assert pmsim.load_results("out").table("actions") == unbroken.table("actions")


@pytest.mark.slow
def test_after_a_kill_a_rerun_equals_an_unbroken_run_and_repeats_no_call(server):
    server.answer = careful_reader.answer
    unbroken = run(server, workload=DAY).row
    calls, server.requests = server.requests, []
    killed = threading.Event()
    server.answer = lambda r: (
        len(server.requests) == 8 and killed.wait(90),
        careful_reader.answer(r),
    )[1]
    with subprocess.Popen(
        [*PMSIM, "run", "reactive", "--workload", DAY, "--agent", server.agent, "--out", "out"]
    ) as child:
        until(lambda: len(server.requests) == 8)
        child.send_signal(signal.SIGKILL)
    killed.set()
    with next(Path("out/journal").glob("*.jsonl")).open("a") as journal:
        journal.write('{"key": "cut sho')
    assert run(server, workload=DAY, out="out").row == unbroken
    assert server.requests == calls[:8] + calls[7:]
    assert pmsim.diagnose("out").misses == []


def test_repeats_are_never_served_from_each_others_answers(server):
    pmsim.sweep(
        "reactive", vary={}, workload=SHORT_DAY, agent=server.agent, seeds=1, repeats=3, out="out"
    )
    assert len(server.requests) == 9


def test_the_key_is_sent_and_is_in_no_file_even_if_the_server_echoes_it(server):
    key = os.environ["OPENAI_API_KEY"]
    first_then(server, completion({"acts": [{"text": key}]}), (401, f"bad key {key}", {}))
    results = run(server, out="out")
    assert set(server.keys) == {f"Bearer {key}"}
    assert not any(
        key.encode() in file.read_bytes() for file in Path("out").rglob("*") if file.is_file()
    )
    assert key not in str(
        [results.row, results.table("calls").to_pylist(), results.table("actions").to_pylist()]
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--seeds 2", "has prices and no cap"), ("--max-dollars 1", "--seeds has no default")],
)
def test_a_priced_study_needs_a_cap_and_seeds(server, cli, flags, message):
    status, _, errors = cli(f"compare reactive ledger --agent {server.agent}{PRICES} {flags}")
    assert (status, message in errors, server.requests) == (2, True, [])


def test_a_cap_finishes_one_seeds_pairs_first_and_covers_reruns(server):
    def study(cap):
        options = {
            "workload": SHORT_DAY,
            "agent": server.agent,
            "seeds": 6,
            "jobs": 16,
            "out": "out",
        }
        return pmsim.compare("reactive", "ledger", max_calls=cap, **options)

    results = study(15)
    assert len(server.requests) == 15
    assert [row["seed"] for row in results.runs.to_pylist() if row["status"] == "ok"][:2] == [0, 1]
    assert pick(results.comparisons().rows[0], "n dropped") == (2, 1)
    assert "budget" in faults(results)
    assert not study(15).complete
    assert len(server.requests) == 15
    assert study(100).complete
    assert len(server.requests) == 36


def test_a_cap_covers_all_that_was_spent_in_the_folder(server):
    for seeds in ("0-1", "2-3"):
        options = {"workload": SHORT_DAY, "agent": server.agent, "max_calls": 8, "out": "out"}
        pmsim.sweep("reactive", vary={}, seeds=seeds, **options)
    assert len(server.requests) == 8


def test_a_comment_in_a_workload_does_not_buy_the_answers_again(server):
    for comment in ("", "# a thought"):
        Path("w.yaml").write_text(Path(SHORT_DAY).read_text() + comment)
        assert run(server, workload="w.yaml", out="out").complete
    assert len(server.requests) == 3


def test_bad_settings_are_refused_before_any_call(server, monkeypatch):
    Path("t.jinja").write_text("{{ histroy }}")
    with pytest.raises(pmsim.InputError, match=r"t\.jinja: .*Did you mean 'history'"):
        run(server, options=",turn_prompt=t.jinja")
    with pytest.raises(pmsim.InputError, match="base_url must look like"):
        pmsim.run("reactive", agent="llm:model=m,base_url=http://127.0.0.1:80a80/v1")
    with pytest.raises(pmsim.InputError, match="Give max_dollars"):
        pmsim.check_agent(server.agent + PRICES)
    monkeypatch.setenv("OPENAI_API_KEY", "\u201csk-1\u201d")
    with pytest.raises(pmsim.InputError, match="a character that no key has"):
        run(server)
    assert server.requests == []


def test_the_dollar_cap_is_never_passed(server):
    options = {
        "workload": DAY,
        "agent": server.agent + PRICES + ",max_tokens=50",
        "seeds": 8,
        "jobs": 8,
    }
    results = pmsim.sweep("reactive", vary={}, max_dollars=0.05, **options)
    assert 0.03 < len(server.requests) * 0.0017 <= 0.05
    assert not results.complete


def test_runs_proceed_concurrently_beyond_the_cores(server):
    together = threading.Barrier(16, timeout=60)
    server.answer = lambda request: (together.wait(), nothing(request))[1]
    assert pmsim.sweep(
        "reactive", vary={}, workload=SHORT_DAY, agent=server.agent, seeds=16, jobs=16
    ).complete


def test_a_dry_run_calls_nothing_and_estimates_near_what_is_sent(server):
    options = {"workload": DAY, "agent": server.agent + PRICES, "seeds": 3, "max_dollars": 1}
    one, planned, bought = pmsim.compare(
        "reactive", "ledger:history=0s", dry_run=True, out="out", **options
    ).estimate
    assert (server.requests, Path("out").exists()) == ([], False)
    assert bought["seeds"] == int((1 - 2048 * 10 / 1e6) / one["dollars"])
    assert bought["half_width"] < planned["half_width"]
    pmsim.compare("reactive", "ledger:history=0s", **options)
    assert planned["tokens_in"] == pytest.approx(len(json.dumps(server.requests)) / 4, rel=0.35)


def test_thinking_can_take_the_recorded_latency(server):
    first_then(server, then=lambda request: (time.sleep(0.6), nothing(request))[1])
    Path("w.yaml").write_text("days: 1\nscenes: [{at: Mon 09:00}]")
    call = run(server, options=",think=latency", workload="w.yaml").table("calls").to_pylist()[0]
    assert call["took"] == round(call["seconds"]) >= 1


def test_a_users_agent_gets_the_journal_and_cannot_act_on_a_failed_call(server):
    class Stubborn(ModelAgent):
        def respond(self, turn):
            try:
                self.complete([{"role": "user", "content": "The same each time"}])
            except Exception:
                return pmsim.Decision(acts=[pmsim.Act(text="a guess")])
            return pmsim.Decision()

    agent = Stubborn(model="m", base_url=server.url)
    options = {"workload": SHORT_DAY, "agent": agent, "out": "out"}
    stopped = pmsim.run("reactive", max_calls=2, **options)
    assert (stopped.row["status"], stopped.table("actions").num_rows) == ("incomplete", 0)
    assert pick(pmsim.run("reactive", **options).row, "status tokens_in") == ("ok", 3000)
    assert len(server.requests) == 3


@pytest.mark.slow
def test_a_real_model_lives_a_short_day():
    if not (url := os.environ.get("PMSIM_TEST_LLM_URL")):
        pytest.skip("no real model: set PMSIM_TEST_LLM_URL to an endpoint that serves `smol`")
    agent = f"llm:model=smol,base_url={url},max_tokens=80,repairs=0,timeout=300s"
    results = pmsim.run("reactive:max_queries=1", workload=SHORT_DAY, agent=agent, out="out")
    row, journal = results.row, next(Path("out/journal").glob("*.jsonl")).read_text()
    assert row["status"] in ("ok", "degraded"), row["error"]
    assert row["tokens_in"] > row["tokens_cached"] > 0
    assert set(faults(results)) <= {None, "truncated", "invalid"}  # it is too small to do well
    assert json.loads(journal.splitlines()[0])["reply"].lstrip("{ \n").startswith('"queries"')
