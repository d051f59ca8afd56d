"""One request to an OpenAI-compatible endpoint, and all the ways in which it can come back."""

import json
import re
from functools import cache
from http import HTTPStatus
from typing import Any

from attrs import frozen

from pmsim.basics.errors import require_extra
from pmsim.protocol import Fault

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum context|too many tokens|prompt is too long", re.I
)
_MAY_SAY_OVERFLOW = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.UNPROCESSABLE_ENTITY,
    HTTPStatus.INTERNAL_SERVER_ERROR,
)
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
_NO_TOKENS = (0, 0, 0)


@frozen(kw_only=True)
class Response:
    text: str | None = None
    fault: Fault | None = None
    detail: str | None = None
    tokens: tuple[int, int | None, int] | None = None  # in, cached, out; None if it is unknown
    retry: bool = False
    throttled: bool = False
    retry_after: float | None = None


@cache
def _client(base_url: str, key: str, timeout: int) -> Any:
    """The SDK retries nothing itself, so that every request is counted and backs off in step."""
    openai = require_extra("openai", "llm")
    return openai.OpenAI(base_url=base_url, api_key=key, timeout=timeout, max_retries=0)


def send(base_url: str, key: str, timeout: int, body: dict[str, Any]) -> Response:
    openai = require_extra("openai", "llm")
    try:
        text = _client(base_url, key, timeout).post("/chat/completions", body=body, cast_to=str)
    except openai.APIStatusError as error:
        wait = error.response.headers.get("retry-after", "")
        seconds = float(wait) if re.fullmatch(r"\d{1,9}(\.\d+)?", wait) else None
        return _refusal(error.status_code, error.response.text, seconds)
    except openai.APITimeoutError:
        # The server may have done the work, so what it cost is unknown.
        return Response(fault=Fault.TRANSPORT, detail=f"no answer in {timeout} s", retry=True)
    except openai.APIConnectionError as error:
        detail = f"cannot reach {base_url} ({error.__cause__ or error})"
        never_sent = "Connect" in type(error.__cause__).__name__
        tokens = _NO_TOKENS if never_sent else None
        return Response(fault=Fault.TRANSPORT, detail=detail, tokens=tokens, retry=True)
    try:
        return _read(json.loads(text))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        detail = f"HTTP 200 with no chat completion in it: {text[:200]}"
        return Response(fault=Fault.TRANSPORT, detail=detail, retry=True)


def _refusal(status: int, body: str, retry_after: float | None = None) -> Response:
    says_overflow = status in _MAY_SAY_OVERFLOW and bool(_OVERFLOW.search(body))
    overflow = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or says_overflow
    may_pass = status in _WORTH_RETRYING or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    retry = may_pass and "insufficient_quota" not in body
    hint = ""
    if "response_format" in body:
        hint = " If it lacks JSON schemas, set output=json or output=text."
    return Response(
        fault=Fault.OVERFLOW if overflow else Fault.TRANSPORT,
        detail=f"HTTP {status}: {' '.join(body.split())[:1000]}{hint}",
        tokens=_NO_TOKENS,
        retry=retry and not overflow,
        throttled=status == HTTPStatus.TOO_MANY_REQUESTS,
        retry_after=retry_after,
    )


def _read(reply: dict[str, Any]) -> Response:
    if error := reply.get("error") or reply["choices"][0].get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) else HTTPStatus.INTERNAL_SERVER_ERROR.value
        return _refusal(status, json.dumps(error))
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    tokens = None
    if all(isinstance(usage.get(key), int) for key in ("prompt_tokens", "completion_tokens")):
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        cached = cached if isinstance(cached, int) else None
        tokens = usage["prompt_tokens"], cached, usage["completion_tokens"]
    content = choice["message"].get("content")
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    text = content if isinstance(content, str) else ""
    if choice.get("finish_reason") == "length":
        detail = "the reply was cut off at max_tokens"
        return Response(text=text, fault=Fault.TRUNCATED, detail=detail, tokens=tokens)
    return Response(text=text, tokens=tokens)
