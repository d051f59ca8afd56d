"""The token budget: what is charged, when a call is refused, and what a store does then."""

import json
from pathlib import Path

import pytest

import pmsim
from pmsim.agents import LLM, Mock
from pmsim.agents.llm.agent import prompt
from tests.support import PERFECT, completion, pick

HOURLY = "heartbeat:every=1h,phase=0s"
HOUR, DAY = 3600, 86400


class Costs(pmsim.Agent):
    """Each call reports 300 tokens in and 100 out, and takes a minute."""

    def decide(self, turn):
        return pmsim.Decision(usage=pmsim.Usage(tokens_in=300, tokens_out=100), took=60)


def test_calls_go_on_while_anything_is_left_and_a_debt_carries_over(live):
    """Credits of 1,000 and calls of 400: day 1 ends at -200, day 2 at 0, and day 3 at -200."""
    results = live("{days: 3, token_budget: 1000/day}", HOURLY, Costs)
    times = results.table("calls")["at"].to_pylist()
    assert [divmod(at // HOUR, 24) for at in times] == [
        *[(0, 0), (0, 1), (0, 2)],
        *[(1, 0), (1, 1)],
        *[(2, 0), (2, 1), (2, 2)],
    ]
    figures = "status calls calls_refused invalid_calls tokens_charged"
    assert pick(results.row, figures) == ("ok", 8, 64, 0, 3200)


def test_input_is_charged_when_a_call_is_sent_and_output_when_it_returns(live):
    seen = []

    class Looks(pmsim.Policy):
        def run(self, world):
            yield world.sleep(DAY + HOUR)
            seen.append(world.tokens_left)
            world.spawn(world.ask(pmsim.Turn([])))
            for _ in range(2):
                yield world.sleep(40)
                seen.append(world.tokens_left)

    live("{days: 2, token_budget: 1000/day}", Looks, Costs)
    assert seen == [2000, 1700, 1600]


@pytest.mark.parametrize("options", [{}, {"price_in": 3, "price_out": 15}], ids=["plain", "billed"])
def test_a_mock_is_charged_for_the_prompt_that_the_llm_agent_would_send(options, live):
    characters = []

    class Measured(Mock):
        def decide(self, turn):
            characters.append(sum(len(m["content"]) for m in prompt(LLM(model="any"), turn)))
            assert turn.tokens_left == 5000
            return super().decide(turn)

    workload = "{days: 1, token_budget: 5000/day, scenes: [{at: Mon 09:00, text: Hello.}]}"
    row = live(workload, "reactive", Measured(profile="perfect", **options)).row
    assert characters[0] > 500
    assert row["tokens_charged"] == characters[0] // 4 + (40 if options else 15)


def test_a_models_requests_count_in_full_with_repairs_and_from_the_journal(server):
    """Each is 1,010 tokens, 400 of them cached. The third is a repair that cannot be paid for."""
    replies = iter([{"acts": []}, "nonsense"])
    server.answer = lambda request: completion(next(replies))
    Path("w.yaml").write_text("{days: 1, token_budget: 2000/day}")
    for policy in (HOURLY, f"{HOURLY},max_queries=31"):
        row = pmsim.run(policy, workload="w.yaml", agent=server.agent, out="out").row
        assert pick(row, "status tokens_charged calls_refused") == ("ok", 2020, 23)
    assert len(server.requests) == 2
    assert "draws on: 990." in server.requests[1]["messages"][-1]["content"]


def test_with_no_reported_usage_a_token_is_four_characters(server, live):
    server.answer = lambda request: completion({"acts": []}, usage=False)
    row = live("{days: 1, token_budget: 1/day}", HOURLY, server.agent).row
    (request,) = server.requests
    sent = sum(len(message["content"]) for message in request["messages"])
    assert row["tokens_charged"] == -(-sent // 4) + len(json.dumps({"acts": []})) // 4


def test_a_model_that_a_policy_calls_by_itself_is_charged_too(server, live):
    class Chatty(pmsim.Policy):
        def run(self, world):
            LLM(model="test", base_url=server.url).complete([{"role": "user", "content": "Hi"}])
            yield world.wait()

    assert live("{days: 1, token_budget: 5000/day}", Chatty).row["tokens_charged"] == 1010


BROKE = """
days: 4
token_budget: 2500/day
menu: none
channels: {mail: {}}
scenes: [{at: Mon 08:00, text: %s}]
intentions:
  - {id: a, action: Call Sam, told: Mon 09:00, at: Thu 15:00}
  - {id: b, action: Pay, told: Mon 10:00, cue: bill, channel: mail, on_time: 3d}
posts: [{at: Mon 11:00, channel: mail, cue: bill}]
""" % ("Chatter. " * 1100)


@pytest.mark.parametrize("policy", ["store:every=15m", "adaptive", "watchers"])
def test_a_store_comes_back_to_what_it_could_not_afford(policy, live):
    results = live(BROKE, policy)
    first, second, *_ = results.table("calls")["at"].to_pylist()
    assert first == 8 * HOUR and DAY <= second < DAY + HOUR
    assert pick(results.row, "status tp fp fn") == ("ok", 2, 0, 0)


def test_a_miss_while_nothing_is_left_is_put_down_to_that(live):
    results = live(BROKE.replace("on_time: 3d", "on_time: 1h"), "watchers", PERFECT)
    assert [row["cause"] for row in pmsim.diagnose(results).misses] == ["out of tokens"]


@pytest.mark.parametrize("text", ["20000", "20k/day", "-5/day", "1.5/day", "20000/week"])
def test_a_budget_that_is_not_tokens_a_day_is_refused_with_its_place(text):
    Path("w.yaml").write_text(f"days: 1\ntoken_budget: {text}\n")
    with pytest.raises(pmsim.InputError, match=r"w.yaml, line 2, token_budget: .* Write it like"):
        pmsim.validate("w.yaml")
