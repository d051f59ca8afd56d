"""The one server that the host can reach: its model's endpoint, and Telegram's Bot API."""

import html
import json
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Condition, Thread
from typing import Any

Json = dict[str, Any]
Complete = Callable[[Json], tuple[Json, int] | None]
"""From a request to the assistant's message and the prompt's tokens. None is a failure."""

_SECONDS_A_POLL = 5


class Telegram:
    """`deliver` is given the chat and the plain text of each message that the host sends."""

    def __init__(self, deliver: Callable[[int, str], None], now: Callable[[], float]) -> None:
        self._deliver, self._now = deliver, now
        self._numbers, self._changed = count(1), Condition()
        self._updates: list[Json] = []

    def say(self, chat: int, text: str) -> None:
        """Write to the assistant, as its owner."""
        owner = {"id": chat, "is_bot": False, "first_name": "Owner"}
        message = self._message(chat, text) | {"from": owner}
        with self._changed:
            self._updates.append({"update_id": message["message_id"], "message": message})
            self._changed.notify_all()

    def answer(self, method: str, body: Json) -> object:
        match method:
            case "getMe":
                return {"id": 1, "is_bot": True, "first_name": "Assistant", "username": "a_bot"}
            case "getWebhookInfo":
                return {"url": "", "pending_update_count": 0}
            case "getUpdates":
                return self._updates_from(body.get("offset", 0))
            case "sendMessage":
                text = body["text"]
                if body.get("parse_mode") == "HTML":
                    text = html.unescape(re.sub("<[^>]*>", "", text))
                self._deliver(int(body["chat_id"]), text)
                return self._message(int(body["chat_id"]), text)
        return True

    def _updates_from(self, first: int) -> list[Json]:
        with self._changed:
            self._updates = [one for one in self._updates if one["update_id"] >= first]
            self._changed.wait_for(lambda: self._updates, _SECONDS_A_POLL)
            return list(self._updates)

    def _message(self, chat: int, text: str) -> Json:
        about = {"message_id": next(self._numbers), "date": int(self._now())}
        return about | {"chat": {"id": chat, "type": "private"}, "text": text}


@contextmanager
def serving(telegram: Telegram, complete: Complete) -> Iterator[str]:
    """Gives its address. That holds a secret, so that no other program can spend through it."""
    secret = secrets.token_hex(16)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError):  # the host hangs up when it is ended
                self._send(*self._answer())

        do_GET = do_POST

        def _answer(self) -> tuple[HTTPStatus, str, str]:
            if not self.path.startswith(f"/{secret}/"):
                return HTTPStatus.NOT_FOUND, "text/plain", ""
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            method = self.path.partition("?")[0].rpartition("/")[2]
            if method != "completions":
                reply = {"ok": True, "result": telegram.answer(method, body), "data": []}
                return HTTPStatus.OK, "application/json", json.dumps(reply)
            if completion := complete(body):
                return HTTPStatus.OK, "text/event-stream", _as_stream(*completion)
            return HTTPStatus.BAD_REQUEST, "application/json", '{"error": "no answer"}'

        def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object) -> None:
            """The requests are not printed."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{secret}"
        finally:
            server.shutdown()


def _as_stream(message: Json, prompt_tokens: int) -> str:
    """The host goes by the prompt's tokens when it compacts a chat."""
    calls = [
        {"id": f"call{secrets.token_hex(4)}", "type": "function", **call, "index": index}
        for index, call in enumerate(message.get("tool_calls", ()))
    ]
    delta = {"role": "assistant", **message, **({"tool_calls": calls} if calls else {})}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 0, "total_tokens": prompt_tokens}
    chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [ending], "usage": usage}]
    return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
