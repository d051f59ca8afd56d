"""One request to an OpenAI-compatible endpoint."""

import asyncio
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from ipaddress import ip_address
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from attrs import evolve, field, frozen

from pmsim.agents.llm.responses import NOTHING_USED, Response, passing, read_completion, read_error
from pmsim.protocol import Fault
from pmsim.spending.journal import Request
from pmsim.util.chance import fingerprint
from pmsim.util.errors import require_extra
from pmsim.util.secrets import hide_in_url, hide_pieces, keys_in_url, looks_like_key, mask

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.I)
_PATH = "/chat/completions"
_USUAL_PORTS = {"http": 80, "https": 443}
_SECONDS = re.compile(r"\d{1,9}(\.\d+)?")


def endpoint_id(base_url: str) -> str:
    """A hash of an endpoint's address that is the same however the address is spelt."""
    url = urlsplit(base_url)
    host = "127.0.0.1" if url.hostname == "localhost" else url.hostname
    port = url.netloc.rpartition("]")[2].partition(":")[2] or _USUAL_PORTS.get(url.scheme)
    path = [mask(part) if looks_like_key(part) else part for part in url.path.split("/") if part]
    return fingerprint(url.scheme, host, str(port), path)


def is_on_this_machine(base_url: str) -> bool:
    host = urlsplit(base_url).hostname or ""
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def why_capped(base_url: object, price: object) -> str | None:
    """Return the message for a model that must not be called with no cap."""
    if price is not None:
        return "this study has prices and no cap. Add --max-dollars or --max-calls."
    if isinstance(base_url, str) and "://" in base_url and not is_on_this_machine(base_url):
        return f"{urlsplit(base_url).hostname} is not this machine, and may bill. Add --max-calls."
    return None


@frozen
class Endpoint:
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    timeout: int  # seconds from sending to the reply's last byte
    header_variables: Mapping[str, str] = field(factory=dict)  # the variable for each header

    def send(self, body: Request) -> Response:
        loop = _loop(os.getpid())  # a forked process has lost its parent's threads
        for variable in self.header_variables.values():
            if not re.fullmatch("[ -~]+", os.environ.get(variable, "").strip()):
                detail = f"${variable} is unset, or has a character that no header may. Set it."
                return Response(fault=Fault.TRANSPORT, detail=detail, used=NOTHING_USED)
        root = self.base_url.partition("?")[0].rstrip("/").removesuffix(_PATH)
        client = _client(root, self.key or "none", loop)
        return asyncio.run_coroutine_threadsafe(self._send(client, body), loop).result()

    async def _send(self, client: Any, body: Request) -> Response:
        """The SDK's own timeout starts again with each byte, and some servers send a trickle."""
        openai = require_extra("openai", "llm")
        try:
            async with asyncio.timeout(self.timeout):
                text = await client.post(_PATH, body=body, cast_to=str, options=self._options())
        except openai.APIStatusError as error:
            wait = _retry_after(error.response.headers)
            response = read_error(error.status_code, self._hide(error.response.text), wait)
            if error.status_code == HTTPStatus.UNAUTHORIZED and not self.key:
                remedy = "No key was sent. Set the variable that api_key_env names."
                return evolve(response, detail=f"{response.detail} {remedy}")
            return response
        except TimeoutError:
            # The server may have done the work, so what it cost is unknown.
            return passing(f"no answer in {self.timeout} s")
        except openai.APIConnectionError as error:
            cause = self._hide(str(error.__cause__ or error))
            response = passing(f"cannot reach {hide_in_url(self.base_url)} ({cause})")
            never_sent = "Connect" in type(error.__cause__).__name__
            return evolve(response, used=NOTHING_USED, unreached=True) if never_sent else response
        return read_completion(text, self._hide)

    def _options(self) -> dict[str, Any]:
        """Azure wants its version in the query, and the key in a header of its own."""
        url = urlsplit(self.base_url)
        at_azure = "/openai/deployments/" in url.path or (url.hostname or "").endswith(".azure.com")
        key = {"api-key": self.key} if at_azure and self.key else {}
        return {"headers": key | self._headers(), "params": dict(parse_qsl(url.query))}

    def _headers(self) -> dict[str, str]:
        return {name: os.environ[own].strip() for name, own in self.header_variables.items()}

    def _hide(self, text: str) -> str:
        """A header such as a title may be a common word, which a reply must keep."""
        secrets = [
            value
            for name, value in self._headers().items()
            if _SECRET_HEADER.search(name) or looks_like_key(value)
        ]
        return hide_pieces(text, [self.key, *secrets, *keys_in_url(self.base_url)])


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the provider asks us to wait."""
    if _SECONDS.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if _SECONDS.fullmatch(wait := headers.get("retry-after", "")):
        return float(wait)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(wait).timestamp() - time.time())
    return None


@cache
def _client(base_url: str, key: str, loop: asyncio.AbstractEventLoop) -> Any:
    """The SDK retries nothing itself, so that every request is counted and backs off in step."""
    openai = require_extra("openai", "llm")
    return openai.AsyncOpenAI(base_url=base_url, api_key=key, timeout=None, max_retries=0)


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """Requests run on a loop of their own, where a timeout can cancel one and hang up."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="pmsim-requests", daemon=True).start()
    return loop
