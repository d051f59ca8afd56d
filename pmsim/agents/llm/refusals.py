"""Settings that an endpoint refuses by name, and the request without them."""

import re
from collections.abc import Container

from pmsim.spending.journal import Request

SCHEMA, JSON_MODE = "the JSON schema", "JSON mode"
_TOO_COMPLEX = re.compile(r"union types|nullable|schema is too complex|too many optional", re.I)
_OF_THE_FORMAT = re.compile(
    r"response_format|response_schema|json.(schema|object|mode)|structured output", re.I
)
_NOT_SETTINGS = ("model", "messages", "max_tokens", "max_completion_tokens", "tools")
_FORCED_TOOL = re.compile(r"tool.choice|forced tool", re.I)


def is_too_complex(error: str) -> bool:
    return bool(_TOO_COMPLEX.search(error))


def refused_in(error: str, request: Request) -> list[str]:
    """Return the settings of the request that an endpoint's error names."""
    error = re.split("[\"']input[\"']", error)[0]  # some go on to quote the whole request
    kind = (request.get("response_format") or {}).get("type")
    if is_too_complex(error) and (kind == "json_schema" or _has_reply_tool(request)):
        return [SCHEMA]
    named = [key for key in request if re.search(rf"\b{re.escape(key)}\b", error, re.I)]
    found = [key for key in named if key not in (*_NOT_SETTINGS, "response_format", "tool_choice")]
    if "tool_choice" in request and _FORCED_TOOL.search(error):
        found.append("tool_choice")
    if "max_tokens" in named and "max_completion_tokens" in error:
        found.append("max_tokens")
    if kind and _OF_THE_FORMAT.search(error):
        found.append(SCHEMA if kind == "json_schema" else JSON_MODE)
    return found


def without(request: Request, dropped: Container[str]) -> Request:
    """Return the request with those settings left out, or put in a plainer way."""
    body = {key: value for key, value in request.items() if key not in dropped}
    if "max_tokens" in dropped and "max_tokens" in request:
        body["max_completion_tokens"] = request["max_tokens"]
    if SCHEMA in dropped and (_has_reply_tool(body) or "response_format" in body):
        body = {key: value for key, value in body.items() if key not in ("tools", "tool_choice")}
        body["response_format"] = {"type": "json_object"}
    if JSON_MODE in dropped and body.get("response_format") == {"type": "json_object"}:
        del body["response_format"]
    return body


def _has_reply_tool(request: Request) -> bool:
    return [tool.get("function", {}).get("name") for tool in request.get("tools", ())] == ["reply"]
