"""The model client: journal, resume, accounts and caps for any agent that calls a model."""

import json
import os
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit

from attrs import evolve

from pmsim.agents.accounts import (
    Accounts,
    NeedsAccounts,
    NoAnswer,
    current_accounts,
    total,
    total_usage,
)
from pmsim.agents.bill import TOKENS_A_PRICE
from pmsim.agents.llm.endpoint import Response, send
from pmsim.basics.budget import Budget
from pmsim.basics.chance import fingerprint
from pmsim.basics.errors import InputError
from pmsim.basics.journal import Exchange, Tokens
from pmsim.basics.options import Amount, Between, Codec, Interval, RunTime, Share
from pmsim.basics.times import format_duration, parse_duration
from pmsim.protocol import Agent, Decision, Fault, Turn, Usage

T = TypeVar("T")
OPENAI = "https://api.openai.com/v1"
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[\da-f:]+])(:\d{1,5})?(/[^\s?]*)?")
_LONGEST_PAUSE = 600
_THINKING = Codec(
    "duration|latency",
    lambda text: "latency" if text.lower() == "latency" else parse_duration(text),
    lambda value: value if isinstance(value, str) else format_duration(value),
)


class ModelAgent(Agent):
    """An agent that calls a model. Implement `respond`, and call `complete` in it."""

    calls_model: ClassVar[bool] = True

    model: Annotated[str, "The model's name at the endpoint"]
    base_url: Annotated[str, "An OpenAI-compatible endpoint"] = OPENAI
    api_key_env: Annotated[str, "The variable that holds the key", RunTime] = "OPENAI_API_KEY"
    output: Annotated[
        Literal["schema", "json", "text"], "Ask for a JSON schema, for any JSON, or by prompt alone"
    ] = "schema"
    temperature: Annotated[Amount | None, "Sampling temperature; none to send none"] = 0
    top_p: Annotated[Share | None, "Nucleus sampling; none to send none"] = None
    reasoning_effort: Annotated[str | None, "For reasoning models; none to send none"] = None
    max_tokens: Annotated[int, Between(1), "Most tokens in a reply, reasoning included"] = 2048
    repairs: Annotated[int, Between(0, 5), "Second chances for an invalid reply"] = 1
    price_in: Annotated[Amount | None, "Dollars per million input tokens"] = None
    price_cached: Annotated[Amount | None, "The same for cached ones; none for price_in"] = None
    price_out: Annotated[Amount | None, "Dollars per million output tokens"] = None
    think: Annotated[int | str, _THINKING, "Simulated time for a call: fixed, or as measured"] = 0
    retries: Annotated[int, Between(0, 20), "After 408, 409, 429, 5xx or silence", RunTime] = 4
    timeout: Annotated[Interval, "Real time to wait for an answer", RunTime] = 120

    _built_under: Accounts | None = None
    _usages: Sequence[Usage] = ()  # of this turn's calls
    _failure: Decision | None = None

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self._built_under = current_accounts()

    @property
    def _accounts(self) -> Accounts:
        """A thread that a plug-in starts is outside the run, but the agent was built inside."""
        return current_accounts() or self._built_under or Accounts()

    def check(self) -> None:
        if not hasattr(self, "model"):
            raise InputError("the option `model` is missing. Add model=NAME.")
        if not _ENDPOINT.fullmatch(self.base_url):
            raise InputError(
                "base_url must look like http://127.0.0.1:8080/v1, with no key in it. "
                f"Keys go in ${self.api_key_env}."
            )
        if not re.fullmatch("[ -~]*", os.environ.get(self.api_key_env, "").strip()):
            raise InputError(f"${self.api_key_env} has a character that no key has. Set it again.")
        if (self.price_in is None) != (self.price_out is None):
            raise InputError("one price is missing. Give both price_in and price_out.")

    @abstractmethod
    def respond(self, turn: Turn) -> Decision:
        """Answer one turn. Usage and faults are filled in for you."""

    def complete(
        self,
        messages: Sequence[Mapping[str, str]],
        *,
        schema: Mapping[str, Any] | None = None,
        parse: Callable[[Any], T] = lambda reply: reply,
    ) -> T:
        """The model's reply: its text, or with a `schema` its JSON, put through `parse`.

        If `parse` raises ValueError, the model is told why and tries again, `repairs` times. If
        the call fails, this raises, and the turn ends with no action even if you catch that.
        """
        chat = [dict(message) for message in messages]
        for _ in range(self.repairs + 1):
            exchange = self._call(self._request(chat, schema))
            if exchange.fault:
                raise self._fail(Fault(exchange.fault), exchange.detail)
            text = re.sub(r"(?s)^.*</think>|<think>.*$", "", exchange.reply or "").strip()
            try:
                return parse(text if schema is None else _find_json(text))
            except (ValueError, RecursionError) as error:
                problem = str(error)[:300]
            chat = [
                *chat,
                {"role": "assistant", "content": text[:2000] or "(nothing)"},
                {"role": "user", "content": f"That reply is invalid: {problem} Answer again."},
            ]
        raise self._fail(Fault.INVALID, problem)

    def decide(self, turn: Turn) -> Decision:
        self._usages, self._failure = (), None
        try:
            decision = self.respond(turn)
        except NoAnswer as error:
            decision = error.failure
        usage = total_usage(self._usages)
        if self.price_in is None:
            usage = evolve(usage, dollars=None)
        took = round(usage.seconds or 0) if isinstance(self.think, str) else self.think
        return evolve(self._failure or decision, usage=usage, took=took)

    def _fail(self, fault: Fault, detail: str | None) -> NoAnswer:
        failure, accounts = Decision(fault=fault, detail=detail), self._accounts
        if fault.stops_run:
            accounts.stop = accounts.stop or failure
        self._failure = accounts.stop or failure
        return NoAnswer(failure)

    def _request(self, chat: list[dict[str, str]], schema: object) -> dict[str, Any]:
        # OpenAI's reasoning models refuse the old name, and some other servers ignore the new.
        at_openai = urlsplit(self.base_url).hostname == urlsplit(OPENAI).hostname
        formats = {
            "schema": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            },
            "json": {"type": "json_object"},
        }
        body = {
            "model": self.model,
            "messages": chat,
            "max_completion_tokens" if at_openai else "max_tokens": self.max_tokens,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "reasoning_effort": self.reasoning_effort,
            "response_format": formats.get(self.output) if schema else None,
        }
        return {key: value for key, value in body.items() if value is not None}

    def _call(self, request: dict[str, Any]) -> Exchange:
        """The journal's answer to a request, or else the endpoint's, which is then journalled."""
        accounts = self._accounts
        if accounts.budget is None:
            raise NeedsAccounts
        if not (exchange := accounts.journal.replay(fingerprint(request))):
            exchange = self._send(request, accounts.budget)
            if exchange.requests:
                accounts.journal.add(exchange)
        tokens_in, tokens_cached, tokens_out = exchange.tokens
        usage = Usage(
            tokens_in=tokens_in,
            tokens_cached=tokens_cached,
            tokens_out=tokens_out,
            dollars=self._price(exchange.tokens),
            seconds=exchange.seconds,
            requests=exchange.requests,
        )
        self._usages = (*self._usages, usage)
        accounts.usages.append(usage)
        return exchange

    def _send(self, request: dict[str, Any], budget: Budget) -> Exchange:
        secret = os.environ.get(self.api_key_env, "").strip()
        # No tokenizer makes more tokens than bytes, and two bytes a token is still generous.
        most = self._price((len(json.dumps(request)) // 2, 0, self.max_tokens))
        if most is None and budget.caps_dollars:
            budget.stop(f"--max-dollars needs prices. Give {self.model} price_in and price_out.")
        most = most or 0
        responses: list[Response] = []
        charged = seconds = 0.0
        for attempt in range(self.retries + 1):
            if not budget.reserve(most):
                last = Response(fault=Fault.BUDGET, detail=budget.refused)
                break
            started, spent = time.monotonic(), most
            try:
                last = send(self.base_url, secret or "none", self.timeout, request)
                spent = most if last.tokens is None else self._price(last.tokens) or 0
            finally:
                budget.settle(most, spent)
            responses.append(last)
            charged, seconds = charged + spent, time.monotonic() - started
            pause = 2**attempt / 4 if last.retry_after is None else last.retry_after
            if not last.retry or attempt == self.retries or pause > _LONGEST_PAUSE:
                break
            (budget.back_off if last.throttled else time.sleep)(pause)

        def hide(text: str | None) -> str | None:
            return text.replace(secret, "[key]") if text and len(secret) >= 8 else text

        counts = [response.tokens or (None, None, None) for response in responses]
        read, cached, written = (total(count[n] for count in counts) for n in range(3))
        return Exchange(
            key=fingerprint(request),
            request=request,
            reply=hide(last.text),
            fault=last.fault,
            detail=hide(last.detail),
            answered=not (last.fault and last.fault.stops_run),
            tokens=(read, cached, written),
            charged=charged,
            seconds=round(seconds, 3),
            retries=len(responses) - 1,
        )

    def _price(self, tokens: Tokens) -> float | None:
        read, cached, written = tokens
        if self.price_in is None or self.price_out is None or read is None or written is None:
            return None
        saved = 0 if self.price_cached is None else self.price_in - self.price_cached
        paid = read * self.price_in - (cached or 0) * saved + written * self.price_out
        return paid / TOKENS_A_PRICE


def _find_json(text: str) -> Any:
    """The one JSON object in a reply, bare, fenced, or with words around it."""
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise ValueError("it holds no JSON object.")
    try:
        return json.loads(text[start : end + 1])
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not one valid JSON object ({error.msg}).") from None
