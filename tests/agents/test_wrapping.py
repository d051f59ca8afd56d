"""An agent inside another, or beside it, is treated like any other."""

import json
from pathlib import Path

import pytest

import pmsim
from pmsim.agents import Billed, Mock
from tests.support import PERFECT, ROOT, SHORT_DAY, completion, pick

DIARY = f"{ROOT}/policies/diary.py:Diary"
DAY = "week:days=1"
DELEGATES = """
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Thread
import pmsim

def model():
    return pmsim.agents.LLM(model="test", base_url="{url}")

class Plain(pmsim.Agent):
    def reset(self, seed):
        self.inner = model()

    def decide(self, turn):
        return self.inner.decide(turn)

class Deep(pmsim.Agent):
    def decide(self, turn):
        inner = Plain()
        inner.reset(0)
        return inner.decide(turn)

class Threaded(Plain):
    def decide(self, turn):
        with ThreadPoolExecutor() as pool:
            return pool.submit(self.inner.decide, turn).result()

shared = cache(model)

class Shared(pmsim.Agent):
    def decide(self, turn):
        inner, answers = shared(), [pmsim.Decision()]
        thread = Thread(target=lambda: answers.append(inner.decide(turn)))
        thread.start(), thread.join()
        return answers[-1]

class Dear(Plain):
    def decide(self, turn):
        return pmsim.Decision(acts=self.inner.decide(turn).acts, usage=pmsim.Usage(dollars=1))

class Eager(Plain):
    def reset(self, seed):
        model().complete([{{"role": "user", "content": "Ready?"}}])

class Careless(Plain):
    def decide(self, turn):
        self.inner.decide(turn)
        return pmsim.Decision(acts=[pmsim.Act(text="a guess")])

class Declared(Plain):
    calls_model = True
"""
TWO_AGENTS = """
import pmsim

class Split(pmsim.Policy):
    beats: pmsim.Agent = "mock:profile=weak"

    def run(self, world):
        while True:
            wake = yield world.wait(6 * 3600)
            agent = "main" if wake.scenes else "beats"
            yield from world.ask(pmsim.Turn(wake.observations, agent=agent))
"""


@pytest.fixture
def delegates(server):
    Path("mine.py").write_text(DELEGATES.format(url=server.url))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("name", ["Plain", "Deep", "Threaded", "Shared", "Declared"])
def test_a_plug_in_that_delegates_keeps_to_the_cap_and_is_journalled(server, delegates, name):
    options = {"workload": SHORT_DAY, "agent": f"mine.py:{name}", "out": "out"}
    assert pmsim.run("reactive", max_calls=2, **options).row["status"] == "incomplete"
    assert len(server.requests) == 2
    assert pick(pmsim.run("reactive", **options).row, "status tokens_in") == ("ok", 3000)
    assert len(server.requests) == 3
    assert len(next(Path("out/journal").glob("*.jsonl")).read_text().splitlines()) == 3
    pmsim.diagnose("out", run_code=True)
    assert len(server.requests) == 3


def test_workers_hand_back_the_runs_that_turn_out_to_call_a_model(server, delegates):
    agents = ["mock", "mine.py:Plain"]
    options = {"workload": SHORT_DAY, "agent": agents, "seeds": 4, "jobs": 2}
    results = pmsim.compare("reactive", max_calls=12, **options)
    assert (results.complete, results.runs.num_rows, len(server.requests)) == (True, 8, 12)


def test_a_plug_in_cannot_hide_what_it_spent_nor_act_on_a_call_that_was_refused(delegates):
    results = pmsim.run("reactive", workload=SHORT_DAY, agent="mine.py:Careless", max_calls=2)
    assert pick(results.row, "status tokens_in") == ("incomplete", 2000)
    assert results.table("actions").num_rows == 2


def test_a_plug_in_keeps_its_own_costs_and_cannot_hide_that_its_model_failed(server, delegates):
    server.answer = lambda request: completion("{", finish="length")
    row = pmsim.run("reactive", workload=SHORT_DAY, agent="mine.py:Dear").row
    assert pick(row, "status dollars tokens_in") == ("degraded", 3, 3000)


def test_a_cap_that_is_reached_in_reset_leaves_the_run_incomplete(delegates):
    row = pmsim.run("reactive", workload=SHORT_DAY, agent="mine.py:Eager", max_calls=0).row
    assert row["status"] == "incomplete"


def test_a_dollar_cap_stops_a_hidden_model_that_has_no_prices(server, delegates):
    row = pmsim.run("reactive", workload=SHORT_DAY, agent="mine.py:Plain", max_dollars=1).row
    assert ("needs prices" in row["error"], server.requests) == (True, [])


def test_a_plug_in_that_says_that_it_calls_a_model_can_be_estimated(server, delegates):
    options = {"workload": SHORT_DAY, "agent": "mine.py:Declared", "dry_run": True}
    assert pmsim.run("reactive", **options).estimate.rows[0]["calls"] >= 3
    assert server.requests == []


def test_a_bare_subclass_of_the_mock_is_tuned_as_the_mock_is():
    class Bare(Mock):
        pass

    options = {"vary": {"every": "10m,1h"}, "require": "recall>=0.9", "workload": DAY, "seeds": 3}
    ours, theirs = (pmsim.tune("heartbeat", agent=agent, **options) for agent in ("mock", Bare))
    assert ours == theirs
    assert (ours.choice, len(ours.profiles)) == ("heartbeat:every=10m", 4)


def test_the_mock_in_a_bill_costs_what_the_billed_mock_does():
    prices = {"prompt_tokens": 100, "price_in": 3, "price_out": 15, "cache_ttl": "1h"}
    inside, outside = (
        pmsim.run("ledger:every=45m", workload=DAY, agent=agent).table("calls").drop("run_id")
        for agent in (Mock(**prices), Billed(Mock(), **prices))
    )
    assert inside == outside
    assert min(inside["dollars"].to_pylist()) > 0


def test_an_agent_that_reads_only_text_can_wear_a_bill_with_a_cache():
    """An empty day has 48 beats of 8 tokens, and each call finds all before it in the cache."""
    Path("w.yaml").write_text("days: 1")
    agent = f"billed:agent={DIARY},prompt_tokens=100,cache_ttl=1h"
    row = pmsim.run("heartbeat:phase=0s", workload="w.yaml", agent=agent).row
    assert (row["tokens_in"] - row["tokens_cached"], row["facts"]) == (
        100 + 8 * 48 + 40 * 47,
        False,
    )
    pmsim.check_agent(agent, workload=DAY)


def test_a_bill_does_not_tell_the_time_to_an_agent_without_facts():
    class Curious(pmsim.Agent):
        def decide(self, turn):
            assert turn.now is None and not hasattr(turn.new[0], "at")
            return pmsim.Decision()

    assert pmsim.run("reactive", workload=DAY, agent=Billed(Curious(), cache_ttl="1h")).complete


def test_a_wrapped_plug_in_is_stored_and_is_run_again_only_if_allowed():
    Path("a.py").write_text(
        "import pathlib, pmsim\nclass A(pmsim.agents.Mock):\n"
        "    def reset(self, seed): pathlib.Path('ran').touch(); super().reset(seed)"
    )
    pmsim.run("reactive", workload=DAY, agent="billed:agent=a.py:A,price_in=1", out="out")
    Path("ran").unlink(), Path("a.py").unlink()
    pmsim.diagnose("out")
    assert not Path("ran").exists()
    assert pmsim.diagnose("out", run_code=True).notes == []
    assert Path("ran").exists()


def test_a_run_holds_two_agents_and_says_which_was_called(server):
    Path("two.py").write_text(TWO_AGENTS)
    Path("w.yaml").write_text("days: 1\nscenes: [{at: Mon 09:00}]")
    Path("cheap.yaml").write_text(json.dumps({"agent": server.agent}))
    server.answer = lambda request: completion({"acts": []})
    options = {"workload": "w.yaml", "agent": PERFECT}
    usual = pmsim.run("two.py:Split", **options)
    assert usual.table("calls")["agent"].to_pylist() == ["beats", "main", "beats", "beats"]

    paid = pmsim.run("two.py:Split:beats=cheap.yaml", max_calls=2, **options)
    assert paid.table("calls")["tokens_in"].to_pylist() == [1000, None, 1000, 0]
    assert (paid.row["status"], len(server.requests)) == ("incomplete", 2)
    assert paid.row["cell"] != usual.row["cell"]


def test_a_turn_for_an_agent_that_the_run_lacks_is_named():
    Path("two.py").write_text(TWO_AGENTS.replace('else "beats"', 'else "baets"'))
    assert "Did you mean 'beats'" in pmsim.run("two.py:Split", workload=DAY).row["error"]
