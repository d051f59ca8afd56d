import itertools
import json

import pytest

import pmsim
from pmsim.specs.built_in import BUILT_IN

DAY = "week:days=1"
SHARED = itertools.count()


@pytest.mark.parametrize("policy", BUILT_IN["policy"])
def test_the_built_in_policies_pass(policy):
    assert pmsim.check_policy(policy, workload=DAY) is None


@pytest.mark.parametrize("policy", ["heartbeat", "ledger:history=2h", "hierarchical", "adaptive"])
def test_the_mock_passes(policy):
    assert pmsim.check_agent("mock:prompt_tokens=10", policy=policy, workload=DAY) is None


def test_a_model_is_called_for_two_runs_only(server):
    pmsim.check_agent(server.agent, workload=DAY)
    assert len(server.requests) == 2 * pmsim.run("reactive", workload=DAY).row["wakes"]


def test_a_policy_that_a_seed_does_not_decide_is_caught():
    class Drifting(pmsim.Policy):
        def run(self, world):
            while True:
                yield world.wait(600 + next(SHARED))

    with pytest.raises(pmsim.RunError, match="not deterministic"):
        pmsim.check_policy(Drifting, workload=DAY)


class Counting(pmsim.Agent):
    def reset(self, seed):
        self.count = 0

    def decide(self, turn):
        self.count += 1
        return pmsim.Decision(acts=[pmsim.Act(text=str(self.count))])

    def save(self):
        return {"count": json.dumps(self.count).encode()}

    def load(self, data):
        self.count = json.loads(data["count"])


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"reset": lambda self, seed: vars(self).update(count=next(SHARED))}, "not deterministic"),
        ({"reset": lambda self, seed: vars(self).setdefault("count", 0)}, "remembers an earlier"),
        ({"load": lambda self, data: None}, "after save"),
        ({"save": lambda self: {"count": "1"}}, "names to bytes"),
        ({"probe": lambda self: vars(self).update(count=0)}, "read-only"),
        ({"decide": lambda self, turn: None}, "Return a pmsim.Decision"),
        ({"decide": lambda self, turn: pmsim.Decision(queries="clock")}, "queries is a list"),
    ],
)
def test_a_broken_agent_is_caught(broken, message):
    pmsim.check_agent(Counting, workload=DAY)
    with pytest.raises(pmsim.RunError, match=message):
        pmsim.check_agent(type("Broken", (Counting,), broken), workload=DAY)
