"""The model client: journal, resume, accounts and caps for any agent that calls a model."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Annotated, Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit

from attrs import evolve

from pmsim.agents.accounts import (
    Accounts,
    NeedsAccounts,
    NoAnswer,
    accounts_for,
    current_accounts,
    total_usage,
)
from pmsim.agents.llm.endpoint import Endpoint, endpoint_id, is_on_this_machine, why_capped
from pmsim.agents.llm.refusals import JSON_MODE, SCHEMA
from pmsim.agents.llm.responses import Used
from pmsim.agents.llm.sending import Prices, Sender
from pmsim.protocol import Agent, Decision, Fault, Turn, Usage
from pmsim.spending.budget import UNLIMITED, unwritable
from pmsim.spending.journal import Exchange, Request, Slot
from pmsim.spending.price_table import Tier, prices_at
from pmsim.spending.token_balance import NOTHING_LEFT
from pmsim.util.durations import format_duration, parse_duration
from pmsim.util.errors import InputError
from pmsim.util.options import JSON, Amount, Between, Codec, Interval, Negotiable, RunTime, Share
from pmsim.util.secrets import MASK_START, hide, hide_in_url, looks_like_key, mask
from pmsim.util.tokens import tokens_in

T = TypeVar("T")
OPENAI = "https://api.openai.com/v1"
PRICES = ("price_in", "price_cached", "price_cache_write", "price_out")
_ENDPOINT = re.compile(
    r"https?://([\w.-]+|\[[\da-f:]+])(:\d{1,5})?(/[^\s?]*)?(\?api-version=([\d-]+|v\d)?(preview|latest)?)?"
)
_HEADER = re.compile(r"\s*([A-Za-z][\w-]*)\s*:\s*\$?\{?([A-Za-z_]\w*)\}?\s*")
_SECRET_FIELD = re.compile(r'(api.?key|secret|password|authorization)":', re.I)
_NOT_EXTRA = ("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens")
_THINKING = Codec(
    "duration|latency",
    lambda text: "latency" if text.lower() == "latency" else parse_duration(text),
    lambda value: value if isinstance(value, str) else format_duration(value),
)


def _is_a_key(api_key_env: str) -> bool:
    """A shell turns `api_key_env=$NAME` into the key itself."""
    if api_key_env in os.environ or api_key_env.startswith((MASK_START, "$")):
        return False
    is_no_name = not api_key_env.isidentifier()
    is_held = api_key_env in map(str.strip, os.environ.values())
    return bool(api_key_env) and (is_no_name or is_held or looks_like_key(api_key_env))


_URL = Codec("text", parse=str, show=hide_in_url)
_VARIABLE = Codec("text", parse=str, show=lambda name: mask(name) if _is_a_key(name) else name)


def _parse_headers(text: str) -> str:
    pairs = [_HEADER.fullmatch(part) for part in text.split(";")]
    if not all(pair and not _is_a_key(pair[2]) for pair in pairs):
        raise InputError("takes the names of variables, not their values. Write X-Title:MY_TITLE.")
    return ";".join(f"{pair[1]}:{pair[2]}" for pair in pairs if pair)


_HEADERS = Codec("text", _parse_headers)


class ModelAgent(Agent):
    """An agent that calls a model. Implement `respond`, and call `complete` in it."""

    calls_model: ClassVar[bool] = True

    model: Annotated[str, "The model's name at the endpoint"]
    base_url: Annotated[str, _URL, "An OpenAI-compatible endpoint"] = OPENAI
    api_key_env: Annotated[str, _VARIABLE, "The variable that holds the key", RunTime] = (
        "OPENAI_API_KEY"
    )
    output: Annotated[
        Literal["schema", "json", "text", "tools"],
        "Ask for a JSON schema, for any JSON, by prompt alone, or as a call of a tool",
        Negotiable,
    ] = "schema"
    temperature: Annotated[Amount | None, "Sampling temperature; none to send none", Negotiable] = 0
    top_p: Annotated[Share | None, "Nucleus sampling; none to send none"] = None
    reasoning_effort: Annotated[
        str | None, "Such as low; off to switch thinking off; none to send nothing"
    ] = None
    max_tokens: Annotated[int, Between(1), "Most tokens in a reply, reasoning included"] = 2048
    max_completion_tokens: Annotated[
        int | None, Between(1), "The same limit, sent under this name in place of max_tokens"
    ] = None
    seed: Annotated[int | None, "The provider's sampling seed; none to send none"] = None
    extra_body: Annotated[
        Mapping[str, Any] | None, JSON, "A JSON object, or a .json file, to add to each request"
    ] = None
    headers_env: Annotated[
        str | None,
        _HEADERS,
        "Headers, each with the variable that holds it: X-A:VAR_A;X-B:VAR_B",
        RunTime,
    ] = None
    repairs: Annotated[int, Between(0, 5), "Second chances for an invalid reply"] = 1
    price_in: Annotated[Amount | None, "Dollars per million input tokens"] = None
    price_cached: Annotated[Amount | None, "The same for cached ones; none for price_in"] = None
    price_cache_write: Annotated[
        Amount | None, "The same for those written to a cache; none for price_in"
    ] = None
    price_out: Annotated[Amount | None, "Dollars per million output tokens"] = None
    think: Annotated[int | str, _THINKING, "Simulated time for a call: fixed, or as measured"] = 0
    retries: Annotated[
        int, Between(0, 20), "More tries after a provider's passing fault", RunTime
    ] = 4
    timeout: Annotated[
        Interval, "Real time for a request, up to the reply's last byte", RunTime
    ] = 120

    _tiers: tuple[Tier, ...] = ()
    _built_under: Accounts | None = None
    _usages: Sequence[Usage] = ()  # of this turn's calls
    _failure: Decision | None = None

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self._built_under = current_accounts()

    @property
    def _accounts(self) -> Accounts:
        return accounts_for(self._built_under)

    def _check_options(self) -> None:
        if not hasattr(self, "model"):
            raise InputError("the option `model` is missing. Add model=NAME.")
        if not _ENDPOINT.fullmatch(self.base_url):
            raise InputError(
                "base_url must look like http://127.0.0.1:8080/v1, with no key in it. "
                f"Keys go in ${_VARIABLE.show(self.api_key_env)}."
            )
        if not re.fullmatch("[ -~]*", self._key()):
            variable = _VARIABLE.show(self.api_key_env)
            raise InputError(f"${variable} has a character that no key has. Set it again.")
        for key in _NOT_EXTRA:
            if key in (self.extra_body or {}):
                raise InputError(
                    f"extra_body cannot set {key!r}, which pmsim relies on. Remove it."
                )
        if hide(extra := json.dumps(self.extra_body)) != extra or _SECRET_FIELD.search(extra):
            raise InputError("extra_body seems to hold a key, and it is stored. Use headers_env.")
        if (self.price_in is None) != (self.price_out is None):
            raise InputError("one price is missing. Give both price_in and price_out.")
        if not is_on_this_machine(self.base_url):
            self._take_list_prices()

    def _take_list_prices(self) -> None:
        """They become options, so that a run records them. Prices that are typed win."""
        listed = prices_at(self.base_url, self.model)
        if listed is None or self.price_in not in (None, listed.price_in):
            return
        if self.price_out not in (None, listed.price_out):
            return
        self.price_in, self.price_out, self._tiers = listed.price_in, listed.price_out, listed.tiers
        if self.price_cached is None:
            self.price_cached = listed.cache_read
        if self.price_cache_write is None:
            self.price_cache_write = listed.cache_write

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
            if exchange.fault not in (None, Fault.INVALID):
                raise self._fail(Fault(exchange.fault), exchange.detail)
            text = re.sub(r"(?s)^.*</think>|<think>.*$", "", exchange.reply or "").strip()
            try:
                if exchange.fault:
                    raise ValueError(exchange.detail)
                return parse(text if schema is None else _find_json(text))
            except (ValueError, RecursionError) as error:
                problem = str(error)[:300]
            chat = [
                *chat,
                {"role": "assistant", "content": text[:2000] or "(nothing)"},
                {"role": "user", "content": f"That reply is invalid: {problem} Answer again."},
            ]
        raise self._fail(Fault.INVALID, problem)

    def forward(self, messages: list[Any], tools: object) -> tuple[Exchange, Usage]:
        """Send another program's messages and tools as they are, with this agent's settings."""
        request = self._request(messages, schema=None) | ({"tools": tools} if tools else {})
        self._usages = ()
        exchange = self._call(request)
        return exchange, total_usage(self._usages)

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
        self._failure = accounts.failure = accounts.stop or failure
        return NoAnswer(failure)

    def _request(self, chat: list[dict[str, str]], schema: object) -> dict[str, Any]:
        # OpenAI's reasoning models refuse the old name, and some other servers ignore the new.
        at_openai = urlsplit(self.base_url).hostname == urlsplit(OPENAI).hostname
        thinking_is_off = (self.reasoning_effort or "").lower() == "off"
        formats = {
            "schema": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            },
            "json": {"type": "json_object"},
        }
        new_name = at_openai or self.max_completion_tokens
        body: dict[str, Any] = {
            "model": self.model,
            "messages": chat,
            "max_completion_tokens" if new_name else "max_tokens": self._most_tokens,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "reasoning_effort": "none" if thinking_is_off else self.reasoning_effort,
            "response_format": formats.get(self.output) if schema else None,
            "seed": self.seed,
        }
        if schema and self.output == "tools":
            tool = {"name": "reply", "description": "Give your answer.", "parameters": schema}
            body["tools"] = [{"type": "function", "function": tool}]
            body["tool_choice"] = {"type": "function", "function": {"name": "reply"}}
        body |= self.extra_body or {}
        return {key: value for key, value in body.items() if value is not None}

    def _call(self, request: Request) -> Exchange:
        """An answer that is paid for already, or else the endpoint's. Either is journalled."""
        accounts, prices = self._accounts, self._prices()
        if (budget := accounts.budget) is None:
            accounts.needed = True  # in a plug-in's own thread, the exception may go unseen
            raise NeedsAccounts
        if accounts.balance and not accounts.balance.allows_a_call():
            raise self._fail(Fault.NO_TOKENS, NOTHING_LEFT)
        if prices is None and budget.cap.dollars < inf:
            budget.stop(f"--max-dollars needs prices. Give {self.model} price_in and price_out.")
        is_uncapped = budget.cap == UNLIMITED and accounts.run_id
        if is_uncapped and (reason := why_capped(self.base_url, self.price_in)):
            budget.stop(reason)
        sender = Sender(
            endpoint=Endpoint(self.base_url, self._key(), self.timeout, self._header_variables()),
            prices=prices,
            max_tokens=self._most_tokens,
            retries=self.retries,
            budget=budget,
            run_id=accounts.run_id,
            insisted=self._insisted(),
        )
        sent: list[Slot] = []

        def send(slot: Slot) -> Exchange:
            sent.append(slot)
            return sender.send(request, slot)

        try:
            endpoint = endpoint_id(self.base_url)
            exchange = accounts.journal.answer(endpoint, request, send, accounts.clock())
        except OSError as error:
            budget.stop(unwritable(error))
            accounts.usages.append(Usage())  # it may have been sent, at a cost that is not known
            raise self._fail(Fault.BUDGET, unwritable(error)) from None
        if not sent:
            budget.count_reused()
        accounts.served.update(filter(None, [exchange.served]))
        accounts.dropped.update(exchange.dropped)
        if accounts.balance:
            accounts.balance.charge(*_tokens_of(exchange, request))
        usage = _usage_of(exchange, prices)
        self._usages = (*self._usages, usage)
        accounts.usages.append(usage)
        accounts.failure = None
        return exchange

    def _insisted(self) -> dict[str, str]:
        """The settings that the user gave, each with what to do if the endpoint refuses it."""
        options = ("temperature", "top_p", "reasoning_effort", "seed")
        remedies = {name: f"Set {name}=none." for name in options if name in vars(self)}
        if "output" in vars(self) and self.output != "tools":
            remedies[SCHEMA if self.output == "schema" else JSON_MODE] = "Leave out output."
        return remedies | {key: f"Take {key} out of extra_body." for key in self.extra_body or {}}

    @property
    def _most_tokens(self) -> int:
        return self.max_completion_tokens or self.max_tokens

    def _header_variables(self) -> dict[str, str]:
        return dict(_HEADER.findall(self.headers_env or ""))

    def _key(self) -> str:
        if _is_a_key(self.api_key_env):
            return self.api_key_env
        return os.environ.get(self.api_key_env.strip("${}"), "").strip()

    def _prices(self) -> Prices | None:
        if self.price_in is None or self.price_out is None:
            return None
        cached, cache_write = self.price_cached, self.price_cache_write
        return Prices(
            read=self.price_in,
            cached=self.price_in if cached is None else cached,
            cache_write=self.price_in if cache_write is None else cache_write,
            written=self.price_out,
            tiers=self._tiers,
        )


def _tokens_of(exchange: Exchange, request: Request) -> tuple[int, int]:
    """Return its input and its output, as the provider reports them or else by their length."""
    read, _, written = exchange.tokens
    sent = "".join(str(message.get("content") or "") for message in request["messages"])
    replied = (exchange.reasoning or "") + (exchange.reply or "")
    return read or tokens_in(sent), written or tokens_in(replied)


def _usage_of(exchange: Exchange, prices: Prices | None) -> Usage:
    """An answer is priced at its run's own prices, whoever paid for it."""
    read, cached, written = exchange.tokens
    used = Used(read=read, cached=cached, cache_writes=exchange.cache_writes, written=written)
    return Usage(
        tokens_in=read,
        tokens_cached=cached,
        tokens_cache_write=exchange.cache_writes,
        tokens_out=written,
        dollars=prices.of(used) if prices else None,
        provider_dollars=exchange.cost,
        seconds=exchange.seconds,
        requests=exchange.requests,
    )


def _find_json(text: str) -> Any:
    """The one JSON object in a reply, bare, fenced, or with words around it."""
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise ValueError("it holds no JSON object.")
    try:
        return json.loads(text[start : end + 1])
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not one valid JSON object ({error.msg}).") from None
