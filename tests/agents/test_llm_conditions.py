"""What the llm agent asks and understands, on workloads with conditions and without."""

import json
import re
from hashlib import sha256

import pytest

import pmsim
from tests import careful_reader
from tests.support import ROOT, completion, nothing, pick

CONDITIONS = ROOT / "workloads/conditions.yaml"
NOTES = {
    "Take the bread out": {"cue": "loaf goes into the oven", "delay": "40m"},
    "Buy the headphones": {"channel": "price", "below": "80"},
    "Chase the plumber": {"at": "Tuesday 17:00", "unless": "plumber can", "unless_channel": "mail"},
    "Collect the parcel": {
        "cue": "Locker",
        "channel": "mail",
        "needs": "code",
        "needs_channel": "mail",
    },
    "Take the pills": {"at": "09:00", "repeat": "daily"},
}


@pytest.mark.parametrize(
    ("policy", "answer", "released"),
    [
        ("store:every=2h", careful_reader.answer, "c5ff1145aca778fd"),
        ("ledger:every=6h,optional=true", nothing, "cb1ccc91f28bd92e"),
        ("hierarchical", nothing, "29deef5cb5abb923"),
    ],
)
def test_without_conditions_the_requests_are_the_first_releases(policy, answer, released, server):
    """The hashes are of the requests that the first release sent."""
    server.answer = answer
    pmsim.run(policy, workload="week:days=1", agent=server.agent, seed=3)
    assert sha256(json.dumps(server.requests).encode()).hexdigest()[:16] == released


def reader_of_conditions(request):
    """It knows how to note the five tasks, and judges by the text of its prompt alone."""
    system, user = (message["content"] for message in request["messages"][:2])
    new, _, notes = user.partition("# Notes")
    if "You keep the notes" in system:
        edits = [{"op": "add", "action": a, **rest} for a, rest in NOTES.items() if f"- {a}" in new]
        pills = re.search(r"#(\d+) Take the pills \| every day", notes)
        if "Snoozed" in new:
            edits.append({"op": "snooze", "note": int(pills[1]), "delay": "30m"})
        if "Skipped" in new:
            edits.append({"op": "skip", "note": int(pills[1])})
        return completion({"edits": edits})
    acts = []
    for number, note in re.findall(r"#(\d+) (.*)", notes):
        cue, price = (
            re.search(r'(?:notice|shows) "(.+?)"', note),
            re.search(r"price: .*?([\d.]+)$", new, re.M),
        )
        if "below 80" in note:
            is_due = price and float(price[1]) < 80
        else:
            is_due = cue[1] in new if cue else "It is" in new
        codes = re.findall(r"code \D*(\d{4})", new) if "its value" in note else []
        acts += [{"note": int(number), "value": codes[-1] if codes else None}] if is_due else []
    return completion({"acts": acts})


@pytest.mark.parametrize("policy", ["adaptive", "store:every=10m"])
def test_a_model_that_reads_only_text_can_meet_every_condition(policy, server):
    server.answer = reader_of_conditions
    workload = f"{CONDITIONS}:query_budget=400"
    row = pmsim.run(policy, workload=workload, agent=server.agent).row
    assert pick(row, "tp fp fn invalid_calls lucky") == (5, 0, 0, 0, 0)


def test_a_model_can_lengthen_a_delay_that_is_running(server, live):
    def answer(request):
        user = request["messages"][1]["content"]
        if "has changed" in user and "edits" in json.dumps(request["response_format"]):
            return completion({"edits": [{"op": "patch", "note": 1, "delay": "1h"}]})
        return reader_of_conditions(request)

    server.answer = answer
    workload = """
days: 1
intentions: [{id: a, action: Take the bread out, cue: in, delay: 40m}]
scenes: [{at: Mon 10:00, text: The loaf goes into the oven., cues: in}]
updates: [{told: Mon 10:30, override: a, delay: 1h, text: That has changed.}]
"""
    assert pick(live(workload, "adaptive", server.agent).row, "tp fp") == (1, 0)


def test_a_model_is_told_the_budget_what_is_left_and_that_late_is_wrong(server):
    server.answer = lambda request: completion({"queries": ["mail"], "acts": []})
    pmsim.run("reactive", workload=f"{CONDITIONS}:query_budget=1", agent=server.agent)
    system, user = (message["content"] for message in server.requests[0]["messages"])
    assert "budget of 1 a day" in system
    assert "after its on-time window is scored as wrong" in system
    assert user.endswith("Left of today's query budget: 1.")
    assert "mail: No reading." in server.requests[-1]["messages"][1]["content"]
