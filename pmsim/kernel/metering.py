"""Charging an agent's call to the run's token budget."""

from collections.abc import Callable

from attrs import evolve

from pmsim.agents.llm.sizes import usage_as_a_model
from pmsim.protocol import Decision, Turn, Usage
from pmsim.spending.token_balance import TokenBalance


def metered(
    balance: TokenBalance, turn: Turn, decide: Callable[[], Decision], *, reads_facts: bool
) -> tuple[Decision, int]:
    """Return the decision, and the tokens of output that were charged for it.

    A model that pmsim calls has charged each request itself. Any other agent is charged what it
    reports, or else as if it were the `llm` agent. One that reads facts is never charged less.
    """
    in_before, out_before = balance.tokens_in, balance.tokens_out
    decision = decide()
    counted_in, counted_out = balance.tokens_in - in_before, balance.tokens_out - out_before
    reported = decision.usage or Usage()
    owed_in, owed_out = reported.tokens_in or 0, reported.tokens_out or 0
    if not counted_in and (reads_facts or not owed_in):
        usual = usage_as_a_model(turn, decision)
        owed_in, owed_out = max(owed_in, usual.tokens_in), max(owed_out, usual.tokens_out)
        if reported.tokens_in is None:
            usage = evolve(reported, tokens_in=owed_in, tokens_out=owed_out)
            decision = evolve(decision, usage=usage)
    balance.charge(max(0, owed_in - counted_in), max(0, owed_out - counted_out))
    return decision, balance.tokens_out - out_before
