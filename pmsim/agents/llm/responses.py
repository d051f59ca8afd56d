"""What a provider's response means: an answer, a failure of the model, or a fault of its own.

The model's failures are final, and count against its score. The provider's never do. Those that may
pass are retried, and if they last, the run is left incomplete.
"""

import json
import re
from collections.abc import Callable, Iterable
from http import HTTPStatus
from math import inf, log2
from typing import Any

from attrs import evolve, frozen

from pmsim.protocol import Fault
from pmsim.spending.journal import Exchange, Request

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum context|too many tokens|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens|longer than the maximum model length"
    r"|maximum prompt length",
    re.I,
)
_TOO_MUCH = re.compile(r"exceed|maximum|too (long|many)|(longer|larger|greater) than", re.I)
_PER_MINUTE = re.compile(r"per[ _]min|rate[ _]limit|please wait", re.I)
_SHARED_CONTEXT = re.compile(r"context size has been exceeded|free space in the KV cache", re.I)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|was flagged|PROHIBITED_", re.I)
_MALFORMED = re.compile(
    r"malformed_function_call|unexpected_tool_call|tool_use_failed|json_validate_failed", re.I
)
_PIECE = re.compile(r"[A-Za-z']+|\d+|[^\w\s]+")
_SMALLEST_CONTEXT, _NEAR_A_CONTEXT = 1020, 4  # tokens
_REFUSING_ENDS = ("content_filter", "refusal", "safety", "sensitive", "recitation")
_PASSING_ENDS = ("error", "insufficient_system_resource", "network_error", "abort")
_CUT_ENDS = ("length", "max_tokens", "model_context_window_exceeded")

_MAY_SAY_OVERFLOW = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.UNPROCESSABLE_ENTITY,
    HTTPStatus.INTERNAL_SERVER_ERROR,
)
_REJECTING = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY)
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT)
_LONGEST_DETAIL = 1000

Hide = Callable[[str], str]
"""Takes the keys out of a text. It is applied before the text is cut or reshaped."""


@frozen(kw_only=True)
class Used:
    """What a request used. None is unknown."""

    read: int | None = None  # all input tokens, the next two among them
    cached: int | None = None
    cache_writes: int | None = None
    written: int | None = None  # all output tokens, thinking among them
    cost: float | None = None  # in dollars, if the provider says


NOTHING_USED = Used(read=0, cached=0, cache_writes=0, written=0, cost=0)


@frozen(kw_only=True)
class Response:
    text: str | None = None
    fault: Fault | None = None
    detail: str | None = None
    used: Used = Used()
    may_pass: bool = False
    throttled: bool = False  # every run should wait, and not only this one
    unreached: bool = False  # no connection was made
    is_rejected: bool = False  # something in the request is not allowed
    retry_after: float | None = None
    tool_calls: Any = None  # as the provider gave them
    reasoning: str | None = None
    served: str | None = None  # the model that the provider says has answered


def read_completion(body: str, hide: Hide) -> Response:
    """What came with the status 200. It may still be an error."""
    try:
        return _completion(json.loads(body), hide)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return passing(f"HTTP 200 with no chat completion in it: {_brief(hide(body))}")


def passing(detail: str) -> Response:
    return Response(fault=Fault.TRANSPORT, detail=detail, may_pass=True)


def is_sound(exchange: Exchange) -> bool:
    """False for what a journal of format 1 has as an answer, and was a passing fault."""
    if exchange.fault is None:
        return bool((exchange.reply or "").strip())
    error = re.match(r"HTTP (\d{3}): (.*)", exchange.detail or "", re.S)
    return not (error and read_error(int(error[1]), error[2]).may_pass)


def _brief(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_DETAIL]


def read_error(status: int, body: str, retry_after: float | None = None) -> Response:
    response = Response(
        fault=Fault.TRANSPORT,
        detail=f"HTTP {status}: {_brief(body)}",
        used=NOTHING_USED,
        retry_after=retry_after,
    )
    too_large = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    may_be_overflow = too_large or status in _MAY_SAY_OVERFLOW
    if "insufficient_quota" in body:
        return response
    if (
        status == HTTPStatus.TOO_MANY_REQUESTS
        or (status == HTTPStatus.PAYMENT_REQUIRED and retry_after is not None)
        or (may_be_overflow and _PER_MINUTE.search(body))
    ):
        return evolve(response, may_pass=True, throttled=True)
    if status == HTTPStatus.INTERNAL_SERVER_ERROR and _SHARED_CONTEXT.search(body):
        remedy = "The server's context is shared by the runs. Lower --jobs, or enlarge it."
        return evolve(response, may_pass=True, detail=f"{response.detail} {remedy}")
    server_failed = status >= HTTPStatus.INTERNAL_SERVER_ERROR
    only_mentions = server_failed and not _TOO_MUCH.search(body)
    if too_large or (may_be_overflow and _OVERFLOW.search(body) and not only_mentions):
        return evolve(response, fault=Fault.OVERFLOW)
    if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN) and _FILTERED.search(body):
        return evolve(response, fault=Fault.REFUSED)
    if status == HTTPStatus.BAD_REQUEST and _MALFORMED.search(body):
        return evolve(response, fault=Fault.INVALID, used=Used())
    may_pass = server_failed or status in _WORTH_RETRYING
    return evolve(response, may_pass=may_pass, is_rejected=status in _REJECTING)


def heeding_length(response: Response, request: Request) -> Response:
    """Make an overflow of the answer to a prompt that the server has cut short, as Ollama does.

    No tokenizer makes fewer tokens than there are words. Nor does a usual one join words, numbers
    and signs, which settles it if the count is also just the size of a context.
    """
    read = response.used.read or 0
    if read < _SMALLEST_CONTEXT or response.fault not in (None, Fault.TRUNCATED):
        return response
    texts = [message.get("content") for message in request["messages"]]
    prompt = " ".join(text for text in texts if isinstance(text, str))
    fills_a_context = abs(read - 2 ** round(log2(read))) <= _NEAR_A_CONTEXT
    least = len(_PIECE.findall(prompt) if fills_a_context else prompt.split())
    if read >= least:
        return response
    detail = f"the server read only {read:,} tokens of a prompt that has at least {least:,}"
    return evolve(response, fault=Fault.OVERFLOW, detail=detail)


def _completion(reply: dict[str, Any], hide: Hide) -> Response:
    used, choice = _used(reply.get("usage") or {}), (reply.get("choices") or [{}])[0]
    if _MALFORMED.search(f"{choice.get('finish_reason')} {choice.get('native_finish_reason')}"):
        detail = "its call of the tool is malformed."
        return Response(fault=Fault.INVALID, detail=detail, used=used, served=_served(reply, hide))
    if error := reply.get("error") or choice.get("error"):
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = (
            int(code) if re.fullmatch(r"[45]\d\d", code) else HTTPStatus.INTERNAL_SERVER_ERROR.value
        )
        response = read_error(status, hide(json.dumps(error)))
        if _FILTERED.search(response.detail or ""):
            response = evolve(response, fault=Fault.REFUSED, may_pass=False)
        # If the model had begun to answer, that may be billed.
        return evolve(response, used=used) if choice or used != Used() else response

    message, end = choice.get("message") or {}, str(choice.get("finish_reason")).lower()
    content = message.get("content") or ""
    text = hide(content if isinstance(content, str) else _joined(content))
    refusal = message.get("refusal") or (reply.get("promptFeedback") or {}).get("blockReason")
    calls = json.loads(hide(json.dumps(message.get("tool_calls") or None)))
    if calls:
        # Several calls make several objects, which is an invalid reply and can be repaired.
        given = [call["function"]["arguments"] for call in calls]
        text = "\n".join(one if isinstance(one, str) else json.dumps(one) for one in given)
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    response = Response(
        text=text,
        used=used,
        tool_calls=calls,
        reasoning=hide(reasoning) if isinstance(reasoning, str) else None,
        served=_served(reply, hide),
    )
    if refusal or end.startswith(_REFUSING_ENDS):
        detail = f"the request was refused: {_brief(hide(str(refusal or end)))}"
        return evolve(response, fault=Fault.REFUSED, detail=detail)
    if end in _CUT_ENDS:
        return evolve(response, fault=Fault.TRUNCATED, detail="the reply was cut off at max_tokens")
    if end in _PASSING_ENDS:
        return evolve(passing(f"the provider gave up on the reply ({end})"), used=used)
    if not text.strip():
        return evolve(passing("the provider sent an empty reply"), used=used)
    return response


def _served(reply: dict[str, Any], hide: Hide) -> str | None:
    return hide(reply["model"]) if isinstance(reply.get("model"), str) else None


def _joined(parts: list[dict[str, Any]]) -> str:
    return "".join(part.get("text") or "" for part in parts)


def _used(usage: dict[str, Any]) -> Used:
    """Gemini and xAI leave thinking out of `completion_tokens`, and bill it all the same."""
    both = usage, usage.get("prompt_tokens_details") or {}
    read, written = _count(both, "prompt_tokens"), _count(both, "completion_tokens")
    if read is not None and (in_all := _count(both, "total_tokens")) is not None:
        written = max(written or 0, in_all - read)
    cost = usage.get("cost")
    cost = cost.get("total_cost") if isinstance(cost, dict) else cost
    return Used(
        read=read,
        cached=_count(both, "cached_tokens", "prompt_cache_hit_tokens"),
        cache_writes=_count(both, "cache_write_tokens", "cache_creation_input_tokens"),
        written=written,
        cost=float(cost) if isinstance(cost, int | float) and 0 <= cost < inf else None,
    )


def _count(places: Iterable[dict[str, Any]], *names: str) -> int | None:
    """The largest of these counts that is there. Providers have several names for one."""
    counts = [place.get(name) for place in places for name in names]
    return max(
        (int(n) for n in counts if isinstance(n, int | float) and 0 <= n < inf), default=None
    )
