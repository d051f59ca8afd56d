import json
import subprocess
import sys
from pathlib import Path

import pytest

import pmsim
from pmsim.benchmark.suite import SUITES
from pmsim.bridges.driver import trace_of
from tests.support import completion

pytestmark = pytest.mark.slow
INSPECT = str(Path(sys.executable).with_name("inspect"))
REACT = """
from inspect_ai.agent import agent, react
from pmsim.inspect_ai import week_tools

@agent
def mine():
    return react(tools=[week_tools()])
"""


def steps_of_a_player(seed):
    """It does at each scene what the oracle has done by then. Gives its steps, and its row."""
    workload = SUITES["core-1-quick"].tracks["plain"]
    acts = pmsim.run("oracle", workload=workload, seed=seed).table("actions").to_pylist()
    driver, steps = pmsim.Driver(workload), [("wait", {})]
    driver.reset(seed)
    while not driver.wait().over:
        driver.query("clock")
        now = trace_of(driver).wakes[-1][0]
        steps.append(("query", {"channel": "clock"}))
        while acts and acts[0]["at"] <= now:
            text = (
                trace_of(driver)
                .judge.timetable.intentions[acts.pop(0)["intention"]]
                .versions[-1]
                .action
            )
            driver.act(text=text)
            steps.append(("act", {"text": text}))
        steps.append(("wait", {}))
    return steps, driver.score()


def evaluated(server, monkeypatch, more):
    monkeypatch.setenv("LOCAL_BASE_URL", server.url)
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("data").resolve()))
    line = "eval pmsim/bench -T quick=true -T tracks=plain --limit 1 --model openai-api/local/m"
    flags = ["--log-format", "json", "--display", "none", *more]
    subprocess.run([INSPECT, *line.split(), *flags], check=True, timeout=300)
    log = json.loads(next(Path("logs").glob("2*.json")).read_text())
    assert log["status"] == "success", log.get("error")
    return log


@pytest.mark.parametrize("solver", [[], ["--solver", "mine.py@mine"]])
def test_inspect_eval_gives_the_score_that_the_same_steps_get_in_process(
    server, monkeypatch, solver
):
    steps, row = steps_of_a_player(SUITES["core-1-quick"].seeds[0])

    def answer(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        name, arguments = steps[done] if done < len(steps) else ("submit", {"answer": "Done."})
        function = {"name": name, "arguments": json.dumps(arguments)}
        message = {
            "role": "assistant",
            "tool_calls": [{"id": f"c{done}", "type": "function", "function": function}],
        }
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        return 200, json.dumps({"id": "1", "model": "m", "choices": [choice]}), {}

    server.answer = answer
    Path("mine.py").write_text(REACT)
    log = evaluated(server, monkeypatch, solver)
    (score,) = log["samples"][0]["scores"].values()
    assert score["value"] == {key: row[key] for key in score["value"]}
    assert row["tp"] and row["fp"] and len(score["explanation"].splitlines()) == row["fn"]


@pytest.mark.parametrize(
    ("limit", "overflows", "scored"),
    [(["--token-limit", "1500"], False, 0), ([], True, 0), ([], False, 1)],
)
def test_a_week_that_is_cut_short_is_not_averaged_in(server, monkeypatch, limit, overflows, scored):
    too_long = {"error": {"code": "context_length_exceeded", "message": "maximum context length"}}
    reply = json.loads(completion("I give up.")[1]) | {"id": "1", "model": "m"}
    reply["choices"][0]["index"], reply["usage"]["total_tokens"] = 0, 1010
    server.answer = lambda request: (
        (400, json.dumps(too_long), {}) if overflows else (200, json.dumps(reply), {})
    )
    log = evaluated(server, monkeypatch, limit)
    figures = log["results"]["scores"][0]
    assert (figures["scored_samples"], figures["unscored_samples"]) == (scored, 1 - scored)
