"""Providers' usage, faults and echoes, from a loopback server that answers as they do."""

import json
import socket
import threading
import time
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pmsim
from pmsim.agents.llm import sending
from pmsim.agents.llm.sending import FIRST_PAUSE, QUOTA_LASTS
from pmsim.basics.budget import Budget
from pmsim.basics.secrets import hide_in_url, hide_pieces
from tests.support import SHORT_DAY, TABLES, completion, nothing, pick

PRICES = ",price_in=2,price_out=10"
KEY = "Zq7mK2vX9pL4wR8tY3nB6cD1fG5hJ0sA"


def run(server, options="", **more):
    return pmsim.run("reactive", workload=SHORT_DAY, agent=server.agent + options, **more)


def using(**usage):
    body = json.loads(nothing(None)[1]) | {"usage": usage}
    return 200, json.dumps(body), {}


def error(status, message, headers=None, **more):
    return status, json.dumps({"error": {"message": message, **more}}), headers or {}


def choice(**fields):
    return 200, json.dumps({"choices": [fields]}), {}


@pytest.mark.parametrize(
    ("usage", "options", "expected"),
    [
        ({"total_tokens": 3000}, "", (1000, None, None, 2000, 0.022)),
        (
            {"total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}},
            "",
            (1000, None, None, 100, 0.003),
        ),
        ({"prompt_cache_hit_tokens": 800}, ",price_cached=1", (1000, 800, None, 100, 0.0022)),
        (
            {"prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 500}},
            ",price_cache_write=4",
            (1000, 0, 500, 100, 0.004),
        ),
    ],
)
def test_every_kind_of_token_is_counted_and_priced(server, usage, options, expected):
    server.answer = lambda request: using(prompt_tokens=1000, completion_tokens=100, **usage)
    call = run(server, PRICES + options, max_dollars=1).table("calls").to_pylist()[0]
    keys = "tokens_in tokens_cached tokens_cache_write tokens_out dollars"
    assert pick(call, keys) == pytest.approx(expected)


@pytest.mark.parametrize("max_tokens", [2048, 100])
def test_hidden_thinking_stays_under_the_cap_even_beyond_max_tokens(server, max_tokens):
    server.answer = lambda r: using(prompt_tokens=1000, completion_tokens=100, total_tokens=3000)
    agent = f"{server.agent}{PRICES},max_tokens={max_tokens}"
    options = {"vary": {}, "workload": SHORT_DAY, "agent": agent, "seeds": 10, "jobs": 1}
    for _ in range(2):
        results = pmsim.sweep("reactive", max_dollars=0.1, out="out", **options)
    assert len(server.requests) == 4
    assert sum(results.runs["dollars"].to_pylist()) == pytest.approx(4 * 0.022)


def test_a_providers_own_cost_is_recorded_and_counts_against_the_cap(server):
    server.answer = lambda r: using(prompt_tokens=1000, completion_tokens=100, cost=0.04)
    results = run(server, PRICES, max_dollars=0.1)
    assert pick(results.row, "status dollars provider_dollars") == ("incomplete", 0.006, 0.08)


def test_a_reply_that_breaks_off_with_no_usage_is_charged_in_full(server):
    server.answer = lambda request: choice(message={"content": "{"}, error={"code": 502})
    assert "Raise --max-dollars" in run(server, PRICES, max_dollars=0.05).row["error"]
    assert len(server.requests) == 2


PASSING = {
    "empty": completion(""),
    "null": completion(None),
    "no body": (200, "", {}),
    "no choices": (200, '{"choices": []}', {}),
    "error": completion('{"acts": [{"text": "x"}]}', finish="error"),
    "deepseek": completion('{"acts": [', finish="insufficient_system_resource"),
    "groq": error(413, "on tokens per minute (TPM): Limit 6000", code="rate_limit_exceeded"),
    "llama.cpp": error(500, "Context size has been exceeded.", type="server_error"),
    "openrouter": error(402, "Too much is in flight", {"Retry-After": "0"}),
    "out of memory": error(500, "Out of memory: try a smaller context size"),
    "bedrock": error(400, "Too many tokens, please wait before trying again."),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_is_retried_and_never_becomes_the_models_score(server, name):
    server.answer = lambda request: PASSING[name]
    stopped = run(server, out="out")
    assert pick(stopped.row, "status set_f1") == ("incomplete", None)
    assert (len(server.requests), stopped.table("actions").num_rows) == (5, 0)
    server.answer = lambda r: PASSING[name] if len(server.requests) == 6 else nothing(r)
    assert pick(run(server, out="out").row, "status invalid_calls tokens_out") in [
        ("ok", 0, 30),
        ("ok", 0, 40),
    ]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (
            error(400, "The input token count exceeds the maximum number of tokens allowed"),
            "overflow",
        ),
        (error(400, "The prompt is longer than the maximum model length of 8192"), "overflow"),
        (error(400, "the request exceeds the available context size"), "overflow"),
        ((413, "Payload Too Large", {}), "overflow"),
        (completion("", finish="length"), "truncated"),
        (completion(None, finish="content_filter"), "refused"),
        (choice(finish_reason="content_filter: PROHIBITED_CONTENT"), "refused"),
        (choice(message={"content": None, "refusal": "No."}, finish_reason="stop"), "refused"),
        (error(200, "Filtered", code="content_filter"), "refused"),
        (error(400, "The response was filtered", code="content_filter"), "refused"),
    ],
)
def test_a_failure_of_the_model_is_named_and_is_sent_only_once(server, reply, fault):
    server.answer = lambda request: reply
    results = run(server)
    assert results.table("calls")["fault"].to_pylist() == [fault] * 3
    assert (results.row["status"], len(server.requests)) == ("degraded", 3)


@pytest.mark.parametrize("reply", [error(402, "No credit"), error(429, "insufficient_quota")])
def test_an_empty_account_is_not_retried(server, reply):
    server.answer = lambda request: reply
    assert (run(server).row["status"], len(server.requests)) == ("incomplete", 1)


@pytest.mark.parametrize(
    ("headers", "first"),
    [
        ({}, 0.5),
        ({"Retry-After": "2"}, 2),
        ({"retry-after-ms": "1500", "Retry-After": "2"}, 1.5),
        ({"Retry-After": formatdate(0, usegmt=True)}, 0),
    ],
)
def test_retries_wait_as_asked_and_outlast_a_minute(server, monkeypatch, headers, first):
    """The pauses are the real ones, on a clock that only they move."""
    pauses, clock = [], SimpleNamespace(monotonic=lambda: sum(pauses))
    monkeypatch.setattr(sending, "FIRST_PAUSE", FIRST_PAUSE)
    monkeypatch.setattr(sending, "QUOTA_LASTS", QUOTA_LASTS)
    monkeypatch.setattr(sending, "time", clock)
    monkeypatch.setattr(Budget, "back_off", lambda budget, seconds: pauses.append(seconds))
    server.answer = lambda r: error(429, "Later", headers) if sum(pauses) < 60 else nothing(r)
    assert (run(server).row["status"], pauses[0]) == ("ok", first)


def test_the_timeout_ends_a_reply_that_trickles_and_hangs_up():
    hung_up = threading.Event()

    def trickle(listener):
        with listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            try:
                for _ in range(1200):
                    client.sendall(b" ")
                    time.sleep(0.05)
            except OSError:
                hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        agent = f"llm:model=m,base_url={url},timeout=1s,retries=0"
        row = pmsim.run("reactive", workload=SHORT_DAY, agent=agent).row
    assert (row["error"], hung_up.wait(30)) == ("no answer in 1 s", True)


@pytest.mark.parametrize(("given", "sent"), [("none", None), ("off", "none"), ("low", "low")])
def test_thinking_can_be_switched_off(server, given, sent):
    run(server, f",reasoning_effort={given}")
    assert server.requests[0].get("reasoning_effort") == sent


def leaks(results, *more):
    """Where any twelve characters of the key can be read."""
    texts = {name: str(results.table(name).to_pylist()) for name in TABLES}
    texts |= {str(n): text for n, text in enumerate(more)}
    files = [file for file in Path("out").rglob("*") if file.is_file()]
    texts |= {str(file): file.read_bytes().decode("latin-1") for file in files}
    pieces = [KEY[n : n + 12] for n in range(len(KEY) - 11)]
    return [where for where, text in texts.items() if any(piece in text for piece in pieces)]


@pytest.mark.parametrize("exported", [True, False])
def test_a_key_given_in_place_of_its_variable_is_used_and_never_stored(
    server, cli, monkeypatch, exported
):
    if exported:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
    agent = f"{server.agent},api_key_env={KEY}"
    status, output, errors = cli(f"run reactive --workload {SHORT_DAY} --agent {agent} --out out")
    assert (status, errors.count("seems to hold a key")) == (0, 1)
    assert set(server.keys) == {f"Bearer {KEY}"}
    pmsim.report("out")
    assert leaks(pmsim.load_results("out"), output, errors) == []


@pytest.mark.filterwarnings("ignore:.*seems to hold a key")
def test_a_key_in_the_urls_path_is_sent_and_never_stored(server):
    server.answer = lambda r: nothing(r) if len(server.requests) < 5 else (404, f"/{KEY}/v1?", {})
    url = server.url.replace("/v1", f"/{KEY}/v1")
    options = {"workload": SHORT_DAY, "agent": "llm:model=m", "seeds": 2, "jobs": 1, "out": "out"}
    results = pmsim.sweep("reactive", vary={"agent.base_url": [url]}, **options)
    assert results.runs["status"].to_pylist() == ["ok", "incomplete"]
    assert set(server.paths) == {f"/{KEY}/v1/chat/completions"}
    assert pmsim.diagnose("out").misses
    assert leaks(results, str(results.notes)) == []


@pytest.mark.parametrize(
    "reply",
    [
        (401, "x" * 980 + KEY, {}),
        (200, "x" * 180 + KEY + "x" * 770 + KEY, {}),
        completion(f"Your key is {KEY[:20]}", finish="length"),
        choice(message={"refusal": f"Not with {KEY}"}),
    ],
)
def test_a_key_that_is_echoed_and_cut_short_is_hidden(server, monkeypatch, reply):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.answer = lambda request: reply
    assert leaks(run(server, ",retries=0", out="out")) == []


@pytest.mark.filterwarnings("ignore:.*seems to hold a key")
def test_a_key_in_a_plug_ins_option_text_or_error_is_hidden(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", KEY)
    Path("a.py").write_text(
        f"import pmsim  # {KEY}\nclass A(pmsim.Agent):\n    token: str\n"
        "    def decide(self, turn): raise ValueError(len(self.token), self.token)"
    )
    agent = f"a.py:A:token={KEY}"
    results = pmsim.run("reactive", workload=SHORT_DAY, agent=agent, out="out")
    assert "ValueError: (32, '[key-" in results.row["error"]
    assert leaks(results) == []


@given(st.text("xyz ", max_size=30), st.integers(0, 20), st.integers(12, 32))
def test_any_telling_piece_of_a_key_is_hidden_and_the_rest_is_kept(around, start, size):
    text = f"{around}{KEY[start : start + size]}{around}"
    assert hide_pieces(text, [KEY]) == f"{around}[key]{around}"


@pytest.mark.parametrize(
    "url",
    ["https://xai-proxy0123456789.example.com/v1", "http://[::1]:80/openai/deployments/gpt-4o"],
)
def test_an_address_with_no_key_is_shown_as_it_is(url):
    assert hide_in_url(url) == url


@pytest.mark.parametrize(
    "agent",
    [
        "llm:model=m,base_url=http://127.0.0.1:1/v1, api_key_env={key}",
        "llm:model=m,base_url=127.0.0.1:1/{key}/v1",
        "llm:model=m,base_url=http://127.0.0.1:1/v1?key={key}",
        "llm:model=m,base_url=http://me:{key}@127.0.0.1:1/v1",
    ],
)
@pytest.mark.parametrize("command", ["run reactive", "compare reactive store --seeds 1"])
def test_a_mistyped_agent_is_refused_without_showing_its_key(cli, monkeypatch, command, agent):
    if "api_key_env" in agent:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
    status, _, errors = cli(f"{command} --agent {agent.format(key=KEY)}")
    assert (status, KEY in errors) == (2, False)


def test_a_401_says_so_if_no_key_was_sent(server):
    server.answer = lambda request: error(401, "Who are you?")
    assert "No key was sent" in run(server, ",api_key_env=UNSET_VARIABLE").row["error"]
