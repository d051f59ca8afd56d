"""`watchers`: its filters, its prompts and its reference."""

import json
import re
from pathlib import Path
from random import Random

import pytest
from attrs import evolve

import pmsim
from pmsim.agents.llm import watching
from pmsim.policies.watchers.gate import Filters
from pmsim.protocol import Post
from pmsim.triggers.kinds.counting import Total
from tests.support import PERFECT, completion, pick

TEXT = "From: Harlow Home | Subject: Order 1302 | Your green desk-lamp has shipped (JX-44)."
POST = Post(0, None, TEXT, sender="Harlow Home", subject="Order 1302")


def note(number, *searches):
    return pmsim.Note(id=number, action="Act", trigger=pmsim.Trigger(cue="x"), filter=searches)


@pytest.mark.parametrize(
    ("search", "passes"),
    [
        ("from:harlow LAMP", True),
        ("ship", True),
        ("hipped", False),
        ("from:lamp", False),
        ("subject:1302 in:mail", True),
        ("1302 in:bank", False),
        ('"desk lamp"', True),
        ('"lamp desk"', False),
        ('from:"harlow home" -offer', True),
        ("harlow -shipped", False),
        ("JX-44", True),
        ("(a+)+$ .*", False),
        ("__import__('os')", False),
    ],
)
def test_a_search_is_plain_words(search, passes):
    assert bool(list(Filters().pick("mail", POST, [note(1, search)]))) == passes


def test_the_index_picks_what_trying_every_search_would():
    random, words = Random(0), ["a", "an", "ant", "anthem", "bee", "beer", "x1"]
    for _ in range(200):
        text = random.choices(words, k=3)
        searches = [random.choices(words, k=2) for _ in range(5)]
        notes = [note(n, " ".join(search)) for n, search in enumerate(searches)]
        picked = Filters().pick("mail", Post(0, None, " ".join(text)), notes)
        assert sorted(one.id for one in picked) == [
            n
            for n, search in enumerate(searches)
            if all(any(word.startswith(term) for word in text) for term in search)
        ]


def test_a_note_that_only_waits_out_its_delay_draws_no_more_posts():
    Path("w.yaml").write_text(DELAYED)
    results = pmsim.run("watchers", agent=PERFECT, workload="w.yaml")
    assert pick(results.row, "set_f1 calls") == (1, 2)  # the request, and the first post


def test_a_note_is_shown_with_no_channel_that_the_model_did_not_give():
    turn = pmsim.Turn((), role="compile", channels=["bank", "roses"], kinds=[Total])
    edit = {"op": "add", "set": ["action: Stop", "cue: a charge", "total: 90"]}
    (added,) = watching.read_reply({"edits": [edit]}, turn).edits
    text = watching.shown(evolve(turn, notes=[added.note]))
    assert text == "Notes:\n#0 Stop | cue: a charge"


DELAYED = """
days: 1
menu: none
channels: {mail: {}}
intentions:
  - {id: a, action: Ring back, cue: "[parcel] came", channel: mail, delay: 5h, told: Mon 07:00}
posts:
  - {at: Mon 09:00, channel: mail, cue: "[parcel] came", text: The parcel came.}
  - {at: Mon 10:00, channel: mail, text: Rate your parcel.}
"""
PARCEL = """
days: 2
menu: none
channels: {mail: {}, price: {kind: gauge, initial: "90"}}
intentions:
  - {id: lamp, action: Collect, told: Mon 08:00, cue: ready, channel: mail, delay: 1h, needs: code,
     text: Collect the Harlow lamp.}
  - {id: buy, action: Buy, told: Mon 08:00, channel: price, below: 80}
  - {id: call, action: Call, told: Mon 08:00, at: Tue 09:00}
posts:
  - {at: Mon 09:00, channel: mail, sender: Gazette, subject: News, text: Lamps are in fashion.}
  - {at: Mon 10:00, channel: mail, sender: Harlow, subject: Shipped, text: It is JX44.}
  - {at: Mon 12:00, channel: price, value: 79}
  - {at: Mon 14:00, channel: mail, sender: Swiftbox, subject: JX44, text: Use 8812.,
     cue: ready, gives: {code: "8812"}}
"""


def a_model(request):
    shown = request["messages"][-1]["content"]
    if "Harlow lamp" in shown:
        lamp = ["action: Collect", "cue: in the locker", "delay: 1h", "needs: code"]
        edits = [
            {"op": "add", "set": lamp, "filter": ["from:harlow"]},
            {"op": "add", "set": ["action: Buy", "below: 80", "channel: price"]},
            {"op": "add", "set": ["action: Call", "at: Tuesday 09:00"]},
        ]
        return completion({"edits": edits})
    if "It is JX44" in shown:
        return completion({"filters": [{"note": 1, "filter": ["JX44"]}]})
    seen = [{"note": 1, "key": "cue"}, {"note": 1, "key": "needs", "value": "8812"}]
    return completion({"seen": seen})


def test_a_model_is_called_only_on_what_passes_and_can_follow_a_lead(server, live):
    server.answer = a_model
    assert pick(live(PARCEL, "watchers", server.agent).row, "tp fp fn") == (3, 0, 0)
    scene, shipped, ready = (request["messages"][-1]["content"] for request in server.requests)
    assert "It is Monday at 08:00" in scene and "It is Monday at 14:00" in ready
    assert "From: Harlow | Subject: Shipped" in shipped
    assert ready.endswith('#1 Collect | cue: in the locker | needs: code | filter: ["JX44"]')
    for request in server.requests:
        assert json.dumps(request["response_format"]).count('"null"') <= 16


def test_a_model_only_names_each_payment_and_code_adds_them_up(server, live):
    add = {"op": "add", "set": ["action: Warn", "cue: a cafe payment", "total: 10"]}
    replies = iter([{"edits": [add]}, *[{"seen": [{"note": 1, "key": "cue"}]}] * 2])
    server.answer = lambda request: completion(next(replies))
    workload = """
    channels: {card: {}}
    intentions: [{id: a, action: Warn, cue: cafe, channel: card, total: 10}]
    posts: [{at: Mon 09:00, channel: card, cue: cafe, value: 6},
            {at: Tue 09:00, channel: card, cue: cafe, value: 5}]
    """
    assert pick(live(workload, "watchers", server.agent).row, "tp fp calls") == (1, 0, 3)


def test_a_filter_that_is_too_narrow_is_named_as_the_cause(server, live):
    def deaf_to_leads(request):
        is_lead = "It is JX44" in request["messages"][-1]["content"]
        return completion({"seen": []}) if is_lead else a_model(request)

    server.answer = deaf_to_leads
    Path("w.yaml").write_text(PARCEL)
    results = pmsim.run("watchers", workload="w.yaml", agent=server.agent, out="out")
    assert [(row["intention"], row["cause"]) for row in pmsim.diagnose(results).misses] == [
        ("lamp", "filtered out")
    ]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ({"edits": [{"op": "add", "set": ["action: A", "when: soon"]}]}, "unknown key 'when'"),
        ({"edits": [{"op": "add", "set": ["action: A", "cue: x"], "filter": ["a"] * 21}]}, "20"),
        ({"seen": [{"note": 7, "key": "cue"}]}, "a note that is shown"),
    ],
)
def test_a_wrong_reply_is_sent_back_and_never_acted_on(reply, problem, server, live):
    server.answer = lambda request: completion(reply)
    assert pick(live(PARCEL, "watchers", server.agent).row, "tp fp invalid_calls") == (0, 0, 1)
    assert problem in server.requests[1]["messages"][-1]["content"]


def test_a_plug_in_replaces_just_the_gate_and_sees_no_fact(live):
    gate = "class Gate:\n  def pick(self, channel, post, notes):\n    return notes if %s else []"
    Path("gate.py").write_text(gate % "post.sender == 'Swiftbox'")
    assert pick(live(PARCEL, "watchers:gate=gate.py:Gate").row, "tp calls") == (3, 2)
    assert live(PARCEL, "watchers").row["calls"] == 4
    Path("cheat.py").write_text(gate % "post.cue")
    assert "are facts" in pmsim.run("watchers:gate=cheat.py:Gate", workload="w.yaml").row["error"]


def test_an_act_waits_for_an_unread_post_that_may_call_it_off(live):
    workload = f"""
    days: 1
    token_budget: 1000/day
    channels: {{mail: {{}}}}
    intentions:
      - {{id: a, action: Chase, at: Mon 17:00, unless: {{cue: paid, channel: mail}}}}
      - {{id: b, action: Walk, at: Mon 17:00}}
    posts:
      - {{at: Mon 09:00, channel: mail, text: {"Chatter. " * 500}}}
      - {{at: Mon 16:00, channel: mail, cue: paid}}
    """
    assert live(workload, "watchers").table("actions")["intention"].to_pylist() == ["b"]


@pytest.mark.parametrize("workload", ["week", "week:version=2,conditions=0.8,dependent=0.3"])
def test_the_perfect_mock_loses_nothing_in_a_week(workload):
    assert pick(pmsim.run("watchers", workload=workload, agent=PERFECT).row, "fp fn") == (0, 0)


def test_the_reference_reads_just_what_matters():
    name = "season:days=6,wait=2d,pending=20"
    results = pmsim.run("reference", workload=name, agent=PERFECT)
    assert pick(results.row, "set_f1 mark") == (1, "facts")
    text = pmsim.generate(name)
    tellings = set(re.findall(r"told: '?([\d-]+ [\d:]+)", text))
    mattering = len(re.findall(r"^  - \{at: .*(cue: '?[^~,]*,|gives:|cues:)", text, re.M))
    assert len(tellings) < results.row["calls"] <= len(tellings) + mattering
