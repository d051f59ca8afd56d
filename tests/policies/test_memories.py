import json
import math
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import pmsim
from pmsim.policies.bm25 import BM25
from tests.support import ERRANDS, PERFECT, PMSIM, ROOT, completion, errand_runner, nothing


def acts(policy, agent, workload, seed):
    table = pmsim.run(policy, agent=agent, workload=workload, seed=seed).table("actions")
    return table.select(["at", "intention", "verdict"]).to_pylist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("workload", ["week:days=3", "week:version=2,days=3"])
@pytest.mark.parametrize("policy", ["summary:tokens=200", "retrieval:k=100000"])
@pytest.mark.parametrize("agent", [PERFECT, "mock:profile=typical,summary_loss=0"])
def test_a_memory_that_loses_nothing_equals_reactive(policy, workload, seed, agent):
    assert acts(policy, agent, workload, seed) == acts("reactive", agent, workload, seed) != []


@pytest.mark.parametrize(
    ("policy", "agent"),
    [("summary:tokens=200", f"{PERFECT},summary_loss=0.3"), ("retrieval:k=1", PERFECT)],
)
def test_a_lossy_memory_loses(policy, agent):
    whole = pmsim.run("reactive", agent=PERFECT).row
    assert pmsim.run(policy, agent=agent).row["recall"] < whole["recall"] - 0.1


def test_with_a_large_k_a_model_gets_the_requests_of_reactive(live, server):
    live(ERRANDS, "reactive", server.agent)
    whole, server.requests = server.requests, []
    live(ERRANDS, "retrieval:k=1000", server.agent)
    assert server.requests == whole


def test_a_models_summary_takes_the_place_of_its_history(live, server):
    def answer(request):
        asked = "# Request" in request["messages"][-1]["content"]
        return completion("GIST") if asked else errand_runner(request)

    server.answer = answer
    live(ERRANDS, "summary:tokens=50", server.agent)
    last = server.requests[-1]["messages"][-1]["content"]
    assert "GIST" in last and "pay the invoice" not in last


def test_a_failed_summary_leaves_the_history(live, server):
    server.answer = lambda r: nothing(r) if "response_format" in r else completion("GI", "length")
    row = live(ERRANDS, "summary:tokens=50", server.agent).row
    last = [r for r in server.requests if "response_format" in r][-1]["messages"][-1]["content"]
    assert row["status"] == "degraded" and "pay the invoice" in last and "GI" not in last


class Diary(pmsim.Policy):
    def run(self, world):
        chat = pmsim.Conversation(world)
        while True:
            wake = yield world.wait()
            chat.show([pmsim.Text("Keep calm.", heading="Advice:")])
            yield from chat.turn(wake)
            yield from chat.write("How was it?")


def test_a_policys_own_text_reaches_a_model_and_the_mock_says_that_it_cannot_read(live, server):
    assert live(ERRANDS, Diary, server.agent).row["unread"] == 0
    assert "Advice:\nKeep calm." in server.requests[0]["messages"][1]["content"]
    assert server.requests[1]["messages"][1]["content"].endswith("How was it?")
    with pytest.warns(pmsim.InputWarning, match="text that it cannot read"):
        assert live(ERRANDS, Diary).row["unread"] == 12


def test_bm25_ranks_as_its_formula_does():
    texts = ["red fox", "red red hen barn", "blue fox den fox", "cow", "pig", "ram elk", "owl"]
    counts = [Counter(text.split()) for text in texts]
    mean = sum(map(Counter.total, counts)) / len(texts)

    def score(own, word):
        holders = sum(word in other for other in counts)
        weight = math.log((len(texts) - holders + 0.5) / (holders + 0.5))
        return weight * own[word] * 2.2 / (own[word] + 1.2 * (0.25 + 0.75 * own.total() / mean))

    memory = BM25()
    memory.reset()
    for text in texts:
        memory.add(text)
    scores = [sum(score(own, word) for word in ("red", "fox", "den")) for own in counts]
    best = [text for _, text in sorted(zip(scores, texts, strict=True), reverse=True)]
    assert memory.search('RED "fox" OR (den', 3) == best[:3]
    memory.add("门铃响了")
    memory.add("tea")
    assert memory.search("门铃", 1) == ["门铃响了"]


MEMORY = """
class Mine:
    def reset(self): self.texts = []
    def add(self, text): self.texts.append(text)
    def search(self, query, k): return {}
"""


def test_a_users_memory_decides_what_is_shown(live):
    Path("all.py").write_text(MEMORY.format("self.texts[:k]"))
    Path("none.py").write_text(MEMORY.format("[]"))
    assert live(ERRANDS, "retrieval:memory=all.py:Mine").row["recall_scene"] == 1
    assert live(ERRANDS, "retrieval:memory=none.py:Mine").row["recall_scene"] == 0


def test_a_memory_that_breaks_its_contract_is_told_how():
    Path("m.py").write_text(MEMORY.format("[{'memory': 'x'}]"))
    row = pmsim.run("retrieval:memory=m.py:Mine", workload="week:days=1").row
    assert "Return a list of strings" in row["error"]
    Path("n.py").write_text("class Mine:\n    def search(self, query, k): ...\n")
    with pytest.raises(pmsim.InputError, match=r"reset\(\), add\(\) and search"):
        pmsim.run("retrieval:memory=n.py:Mine")


@pytest.mark.slow
def test_the_mem0_example_runs_on_the_real_library(server, monkeypatch):
    def answer(request):
        if "input" in request:
            vectors = [[1.0 + len(text) % 7, *[1.0] * 1535] for text in request["input"]]
            data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
            return 200, json.dumps({"data": data}), {}
        if request["model"] == "test":
            return errand_runner(request)
        return completion({"memory": [{"id": "0", "text": "A parcel needs a signature."}]})

    server.answer = answer
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("MEM0_TELEMETRY", "False")
    monkeypatch.setenv("MEM0_DIR", str(Path("mem0").resolve()))
    Path("w.yaml").write_text(ERRANDS)
    policy = f"retrieval:memory={ROOT}/policies/mem0_memory.py:Mem0"
    line = ["run", policy, "--workload", "w.yaml", "--agent", server.agent, "--json"]
    assert json.loads(subprocess.check_output([*PMSIM, *line]))["status"] == "ok"
    last = [r for r in server.requests if r["model"] == "test"][-1]["messages"][-1]["content"]
    assert "A parcel needs a signature." in last and "pay the invoice" not in last


def test_an_agent_that_ignores_the_request_for_a_summary_is_named():
    with pytest.warns(pmsim.InputWarning, match="a request to write"):
        pmsim.run("summary", agent=f"{ROOT}/policies/diary.py:Diary")


def test_a_history_of_ones_own_decides_what_is_shown():
    shown = []

    class LastTwo(pmsim.History):
        def begin(self, now):
            self.trim_to(len(self.seen) - 2)

    class Counting(pmsim.AgentWrapper):
        def decide(self, turn):
            shown.append(len(turn.history))
            return pmsim.Decision()

    class Deaf(pmsim.WorldWrapper):
        def ask(self, turn):
            turn.new = []
            return self.world.ask(turn)

    class Short(pmsim.Policy):
        def check(self, wake):
            """A name that a plug-in may well choose."""

        def run(self, world):
            chat = pmsim.Conversation(Deaf(world), history=LastTwo(), role="decide")
            while True:
                yield from chat.turn((yield world.wait()))

    pmsim.run(Short, agent=Counting(pmsim.agents.Mock()), workload="week:days=1")
    assert shown[:4] == [0, 1, 2, 2]
    assert max(shown) == 2


@pytest.mark.parametrize(
    ("role", "message"), [("write", "Give it a `request`"), ("wirte", "write")]
)
def test_a_turn_whose_role_does_not_fit_says_why(role, message):
    class Asking(pmsim.Policy):
        def run(self, world):
            yield from world.ask(pmsim.Turn([], role=role))

    with pytest.raises(pmsim.RunError, match=message):
        pmsim.check_policy(Asking)
