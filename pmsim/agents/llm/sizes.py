"""How many tokens a call would take, if the `llm` agent's model made it."""

from functools import cache
from typing import NamedTuple

from pmsim.agents.llm.agent import LLM, prompt
from pmsim.protocol import Decision, Turn
from pmsim.util.tokens import CHARACTERS_A_TOKEN

_REPLY, _QUERY, _ACT, _EDIT, _SIGHTING = 15, 4, 35, 80, 12  # tokens of JSON


class Size(NamedTuple):
    tokens_in: int
    tokens_out: int


@cache
def _usual_agent() -> LLM:
    return LLM(model="any", base_url="http://localhost")


def usage_as_a_model(
    turn: Turn, decision: Decision, agent: LLM | None = None, extra: str = ""
) -> Size:
    """`agent` gives the prompts, in place of the usual ones. `extra` is sent beside them."""
    messages = prompt(agent or _usual_agent(), turn)
    characters = sum(len(message["content"]) for message in messages) + len(extra)
    written = (
        _REPLY
        + _QUERY * len(decision.queries)
        + _ACT * len(decision.acts)
        + _EDIT * len(decision.edits)
        + _SIGHTING * len(decision.sightings)
        + len(decision.text or "") // CHARACTERS_A_TOKEN
    )
    return Size(characters // CHARACTERS_A_TOKEN, written)
