"""Who answers the host's requests: a script whose calls are priced, or the user's own model."""

import json
from os.path import commonprefix
from typing import NamedTuple, Protocol

from pmsim.adviser.rehearsal.requests import HostRequest, Kind
from pmsim.adviser.rehearsal.scripted import ScriptedModel
from pmsim.adviser.rehearsal.stand_in import Json
from pmsim.agents.llm.model import ModelAgent
from pmsim.protocol import Fault, Usage
from pmsim.spending.tariff import BillOptions

CHARACTERS_A_TOKEN = 4.35
"""Of OpenClaw's requests, as the tokenizer o200k counts them."""


class Answer(NamedTuple):
    message: Json
    usage: Usage
    fault: Fault | None = None
    detail: str | None = None


class Model(Protocol):
    def answer(self, request: HostRequest, now: int) -> Answer: ...


class Metered:
    """The script, billed as by a provider that caches the start that two prompts have in common."""

    def __init__(self, script: ScriptedModel, prices: dict[str, BillOptions]) -> None:
        self._script, self._prices = script, prices
        self._last: dict[tuple[str, Kind], tuple[str, int]] = {}  # each prompt, and when

    def answer(self, request: HostRequest, now: int) -> Answer:
        message, model = self._script.reply(request, now), request.body["model"]
        prices = self._prices[model]
        prompt = _as_text([request.body.get("tools"), request.body["messages"]])
        warm = [
            earlier
            for (own, _), (earlier, at) in self._last.items()
            if own == model and now - at < (prices.cache_ttl or 0)
        ]
        self._last[model, request.kind] = prompt, now
        tokens = _tokens(prompt)
        cached = max((_tokens(commonprefix([one, prompt])) for one in warm), default=0)  # noqa: RUF071
        written = tokens - cached if prices.cache_ttl else 0
        replied = _tokens(_as_text(message)) + prices.thinking_tokens
        plain = tokens - cached - written
        dollars = prices.dollars(written=written, cached=cached, plain=plain, replied=replied)
        usage = Usage(tokens_in=tokens, tokens_cached=cached, tokens_out=replied, dollars=dollars)
        return Answer(message, usage)


def _as_text(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _tokens(text: str) -> int:
    return round(len(text) / CHARACTERS_A_TOKEN)


class Forwarded:
    """The user's model. Each request is held against the cap, and goes into the journal."""

    def __init__(self, agent: ModelAgent) -> None:
        self._agent = agent

    def answer(self, request: HostRequest, now: int) -> Answer:
        exchange, usage = self._agent.forward(request.body["messages"], request.body.get("tools"))
        if exchange.fault:
            return Answer({}, usage, Fault(exchange.fault), exchange.detail)
        if exchange.tool_calls:
            return Answer({"tool_calls": exchange.tool_calls}, usage)
        return Answer({"content": exchange.reply}, usage)
