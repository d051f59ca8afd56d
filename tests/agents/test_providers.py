import json
from itertools import pairwise
from pathlib import Path

import pytest

import pmsim
from tests.support import ERRANDS, completion, errand_runner


def test_settings_reach_the_request(live, server):
    extra = '{"top_k":20,"thinking":{"type":"off"},"temperature":null}'
    Path("extra.json").write_text(extra)
    for given in (extra, "extra.json"):
        live(
            ERRANDS,
            "reactive",
            f"{server.agent},seed=7,max_completion_tokens=99,extra_body={given}",
        )
        request = server.requests[-1]
        assert (request["seed"], request["max_completion_tokens"], request["top_k"]) == (7, 99, 20)
        assert request["thinking"] == {"type": "off"}
        assert not {"max_tokens", "temperature"} & set(request)


def test_a_header_comes_from_the_environment_and_is_never_stored(server, monkeypatch):
    monkeypatch.setenv("TEAM", "team-secret-8841")
    server.answer = lambda request: (401, '{"error": {"message": "team-secret-8841?"}}', {})
    pmsim.run("reactive", agent=f"{server.agent},headers_env=X-Team:TEAM", out="out")
    assert server.headers[0]["X-Team"] == "team-secret-8841"
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert not any(b"team-secret" in path.read_bytes() for path in files)


def test_a_header_that_is_a_plain_word_stays_in_replies(live, server, monkeypatch):
    monkeypatch.setenv("TITLE", "the parcel")
    server.answer = errand_runner
    assert live(ERRANDS, "reactive", f"{server.agent},headers_env=X-Title:TITLE").row["hit"] == 1


def test_azure_gets_its_version_and_its_key(live, server):
    path = "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    live(ERRANDS, "reactive", f"llm:model=d,base_url={server.url.removesuffix('/v1')}{path}")
    assert (server.paths[0], server.headers[0]["api-key"]) == (path, "sk-test-0123456789")


def test_a_tool_call_is_the_reply_and_is_journalled(live, server):
    def answer(request):
        status, body, headers = errand_runner(request)
        body = json.loads(body)
        arguments = body["choices"][0]["message"]["content"]
        call = {
            "id": "1",
            "type": "function",
            "function": {"name": "reply", "arguments": arguments},
        }
        body["choices"] = [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]
        return status, json.dumps(body), headers

    server.answer = answer
    results = live(ERRANDS, "reactive", f"{server.agent},output=tools")
    assert results.row["hit"] == 1 and "response_format" not in server.requests[0]
    assert "acts" in server.requests[0]["tools"][0]["function"]["parameters"]["required"]
    assert next(results.journal(results.row["run_id"]))["tool_calls"][0]["id"] == "1"


def test_history_as_messages_only_grows_under_one_schema(live, server):
    server.answer = lambda r: completion({"queries": ["email"], "acts": []})
    live(ERRANDS, "reactive:max_queries=1", f"{server.agent},history=messages")
    assert len(server.requests) == 12
    for before, after in pairwise(server.requests):
        kept = before["messages"][:-1]
        assert after["messages"][: len(kept)] == kept
        assert after["response_format"] == before["response_format"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ('extra_body={"model":"x"}', "cannot set 'model'"),
        ('extra_body={"token":"sk-abcdefghij0123456789"}', "seems to hold a key"),
        ("extra_body=[1]", "extra_body"),
        ("headers_env=X-Key:sk-abcdefghij0123456789", "names of variables"),
    ],
)
def test_a_bad_setting_is_refused(server, option, message):
    with pytest.raises(pmsim.InputError, match=message) as raised:
        pmsim.run("reactive", agent=f"{server.agent},{option}")
    assert "abcdefghij" not in str(raised.value)
