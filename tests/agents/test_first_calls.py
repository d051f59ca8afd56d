"""What providers are reported to refuse, to cut short and to bill unseen, on a stand-in."""

import json
from pathlib import Path

import pytest

import pmsim
from pmsim.agents import LLM
from tests.support import SHORT_DAY, completion, nothing, pick

REFUSALS = {
    "temperature": "`temperature` is deprecated for this model.",
    "tool_choice": "tool_choice: type tool is not supported for this model.",
    "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
    "top_k": "`top_k` is deprecated for this model.",
}


def error(message):
    return 400, json.dumps({"error": {"message": message}}), {}


def flagship(request):
    for key in REFUSALS.keys() & request.keys():
        return error(REFUSALS[key])
    form = request.get("response_format", {})
    if json.dumps(form).count('"null"') > 16:
        return error("Schemas contains too many parameters with union types (limit: 16).")
    if form.get("type") == "json_object":
        return error("response_format.type: Input should be 'json_schema'")
    return nothing(request)


def answering(**changes):
    def answer(request):
        body = json.loads(nothing(request)[1])
        return 200, json.dumps(body | {key: value(request) for key, value in changes.items()}), {}

    return answer


def run(server, options="", policy="reactive", **more):
    return pmsim.run(policy, workload=SHORT_DAY, agent=server.agent + options, **more)


def test_a_setting_of_pmsim_s_own_is_refused_once_and_recorded(server):
    server.answer = flagship
    results = run(server, ",output=tools", out="out")
    assert pick(results.row, "status dropped") == ("ok", "max_tokens, temperature, tool_choice")
    assert len(server.requests) == results.row["calls"] + 3
    assert "not sent: max_tokens, temperature, tool_choice" in results.summary().source
    assert pmsim.experiment("out", seeds="1,2").complete


@pytest.mark.slow
def test_only_the_schema_that_is_too_large_is_given_up(server):
    server.answer = flagship
    card = pmsim.bench("ledger", agent=server.agent, quick=True).card
    assert "JSON mode, max_tokens, temperature, the JSON schema" in card.source
    assert card.rows[-1]["invalid_calls"] == 0
    assert "JSON" not in run(server).row["dropped"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"temperature": 0}, "Set temperature=none."),
        ({"extra_body": '{"top_k": 20}'}, "Take top_k out of extra_body."),
    ],
)
def test_a_setting_that_the_user_gave_is_an_error_with_a_remedy(server, options, remedy):
    server.answer = flagship
    agent = LLM(model="m", base_url=server.url, **options)
    row = pmsim.run("reactive", workload=SHORT_DAY, agent=agent).row
    assert row["status"] == "incomplete" and row["error"].endswith(remedy)


@pytest.mark.parametrize(("context", "status"), [(2048, "degraded"), (10**6, "ok")])
def test_a_prompt_that_the_server_has_cut_short_is_an_overflow(server, live, context, status):
    def usage(request):
        tokens = sum(len(message["content"]) for message in request["messages"]) // 4
        return {"prompt_tokens": min(tokens, context), "completion_tokens": 5}

    server.answer = answering(usage=usage)
    scenes = [{"at": f"Mon 0{hour}:00", "text": "The rain falls on. " * 300} for hour in (8, 9)]
    results = live({"days": 1, "scenes": scenes}, "reactive", server.agent)
    faults = results.table("calls")["fault"].to_pylist()
    assert (results.row["status"], faults[0]) == (status, None)
    assert faults[-1] == ("overflow" if status == "degraded" else None)


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
        error("tool_use_failed: Failed to call a function."),
    ],
)
def test_a_malformed_call_of_the_tool_is_the_model_s_failure(server, reply):
    server.answer = lambda request: reply
    row = run(server, ",output=tools").row
    assert pick(row, "status invalid_calls recall") == ("degraded", row["calls"], 0)


def test_hidden_thinking_is_seen_before_many_requests_are_out(server, cli):
    thinks = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 45_100}
    server.answer = answering(usage=lambda request: thinks)
    agent = f"{server.agent},price_in=0,price_out=10,max_tokens=100"
    line = f"sweep reactive --workload {SHORT_DAY} --agent {agent} --seeds 16 --jobs 16"
    status, _, err = cli(line, "--max-dollars", 1)
    assert (status, len(server.requests)) == (1, 2)
    assert "Spent now: $0.90000 on 2 requests." in err


def test_a_total_over_the_cap_is_printed(server, cli):
    thinks = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 300_100}
    server.answer = answering(usage=lambda request: thinks)
    agent = f"{server.agent},price_in=0,price_out=10"
    _, _, err = cli(f"run reactive --workload {SHORT_DAY} --agent {agent} --max-dollars 1")
    assert "$3.00 on 1 request." in err and "over the cap of $1" in err


def test_a_study_with_a_cap_goes_on_where_it_stopped_with_no_out(server):
    assert run(server, max_calls=2).row["status"] == "incomplete"
    row = run(server, ",price_in=1,price_out=1", max_calls=9).row
    assert (row["status"], len(server.requests)) == ("ok", row["calls"])
    assert len(list(Path("results").iterdir())) == 1


def test_an_endpoint_elsewhere_needs_a_cap_and_takes_its_prices_from_the_table():
    with pytest.raises(pmsim.InputError, match=r"llm\.example is not this machine.*--max-calls"):
        pmsim.run("reactive", agent="llm:model=m,base_url=https://llm.example/v1")
    claude = {"model": "claude-sonnet-4-5", "base_url": "https://api.anthropic.com/v1"}
    listed, typed = LLM(**claude), LLM(**claude, price_in=1, price_out=2)
    assert (listed.price_in, listed.price_cache_write, listed.price_out) == (3, 3.75, 15)
    assert (typed.price_in, typed.price_cache_write) == (1, None)
    assert LLM(model="claude-sonnet-4-5", base_url="http://localhost:1/v1").price_in is None


def test_runs_that_different_models_served_are_never_pooled(server):
    for seeds, model in ((2, "spring"), (5, "autumn")):
        server.answer = answering(model=lambda request, model=model: model)
        about = {"workload": SHORT_DAY, "agent": server.agent, "seeds": seeds, "out": "out"}
        results = pmsim.sweep("reactive", vary={}, **about)
    for one in (results, pmsim.load_results("out")):
        found = {row["arm"]: row["n"] for row in one.summary()}
        assert found == {"reactive": 2, "reactive (served by autumn)": 3}
        assert one.complete and "served by spring" in " ".join(one.notes)


@pytest.mark.parametrize("end", [b"\r", b"\r\n"])
def test_a_journal_with_other_line_ends_is_read_and_added_to(server, end):
    run(server, max_calls=2, out="out")
    (journal,) = Path("out/journal").iterdir()
    journal.write_bytes(journal.read_bytes().replace(b"\n", end))
    results = run(server, max_calls=9, out="out")
    calls = list(results.journal(results.row["run_id"]))
    assert len(calls) == len(server.requests) == results.row["calls"]
