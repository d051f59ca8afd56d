"""A request of the host to its model, read as a step of a turn."""

import json
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from typing import Any

from attrs import frozen

from pmsim.adviser.rehearsal.stand_in import Json

_HOSTS_OWN = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"


class Kind(StrEnum):
    CHAT = "chat"
    BEAT = "beat"
    JOB = "job"


@frozen(slots=False)
class HostRequest:
    body: Json

    @cached_property
    def _messages(self) -> list[Json]:
        """Those of the conversation."""
        return [
            message
            for message in self.body["messages"]
            if message["role"] in ("user", "assistant", "tool")
            and not _text(message).startswith(_HOSTS_OWN)
        ]

    @cached_property
    def _turn(self) -> list[Json]:
        """Its prompt, and all that has followed."""
        prompts = [n for n, message in enumerate(self._messages) if message["role"] == "user"]
        return self._messages[prompts[-1] if prompts else 0 :]

    @property
    def prompt(self) -> str:
        return _text(self._turn[0])

    @property
    def kind(self) -> Kind:
        if self.prompt.startswith("[cron:"):
            return Kind.JOB
        return Kind.BEAT if "Reference UTC:" in self.prompt else Kind.CHAT

    @property
    def step(self) -> int:
        """How many calls the turn has had before this one."""
        return sum(message["role"] == "assistant" for message in self._turn)

    @cached_property
    def text(self) -> str:
        """All of the conversation, with what the tools have given."""
        return "\n".join(map(_text, self._messages))

    @property
    def results(self) -> list[str]:
        """What the tools have given in this turn, in order."""
        return [_text(message) for message in self._turn if message["role"] == "tool"]


def _text(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def tool_call(name: str, **arguments: object) -> Json:
    return {"function": {"name": name, "arguments": json.dumps(arguments)}}


def paths_read(message: Json) -> list[str]:
    """The files that a model's message asks to read."""
    paths = []
    for call in message.get("tool_calls", ()):
        with suppress(ValueError, AttributeError, LookupError):  # the host tells it of its mistake
            arguments: Any = json.loads(call["function"]["arguments"])
            if "read" in (call["function"]["name"], arguments.get("id")):
                paths.append(str(arguments.get("args", arguments)["path"]))
    return paths
