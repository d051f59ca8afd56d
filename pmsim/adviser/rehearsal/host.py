"""A throwaway OpenClaw: a home of its own, a clock that can jump, and nothing that outlives us."""

import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from pmsim.adviser.rehearsal.install import Installation
from pmsim.util.errors import RunError
from pmsim.util.files import write_whole

MODEL = "pmsim/main"
CHEAP_MODEL = "pmsim/cheap"
TOOLS = ("read", "write", "edit", "ls", "automations", "message")
TOKENS_OF_OTHER_TOOLS = 3_900
"""By how much a stock prefix is longer, with the tools that a rehearsal takes away. It was
measured at 3,400 for a job, and up to 4,300 for a beat in the chat."""

_SECONDS_TO_START, _SECONDS_TO_ANSWER = 300, 120
_LONGEST_TAIL = 600  # characters of a log, in a message
_EVERY_JOB = {"includeDisabled": True, "includeDeliveryPreviews": False, "limit": 200}
_DIRECT = build_opener(ProxyHandler({}))
# If we are killed, its input ends. With the clock gone, each of the host's processes ends itself.
_GUARDIAN = 'read _; [ -d "$0" ] || exit; rm -f "$0/clock"; sleep 3; rm -rf "$0"'


class Host:
    def __init__(self, root: Path, stack: ExitStack, timezone: str) -> None:
        self._root, self._stack, self._timezone = root, stack, timezone
        self._token, self._port, self._offset = secrets.token_hex(16), _free_port(), 0
        self.config = root / "home/.openclaw/openclaw.json"
        self.workspace = root / "home/.openclaw/workspace"

    @property
    def now(self) -> float:
        """On its clock, in seconds since 1970."""
        return time.time() + self._offset / 1000

    def set_clock(self, stamp: float) -> None:
        self._offset = round((stamp - time.time()) * 1000)
        write_whole(self._root / "clock", str(self._offset).encode())

    def start(self, found: Installation, stand_in: str, chats: Sequence[int]) -> None:
        """`stand_in` is the address of its model and Telegram. The first chat is the owner's."""
        for folder in (self.workspace, self._root / "bin", self._root / "tmp"):
            folder.mkdir(parents=True)
        self.config.write_text(json.dumps(self._settings(stand_in, chats)))
        # In a workspace with no file at all, each chat would get the script of a first meeting.
        (self.workspace / "USER.md").write_text("The owner writes on Telegram.\n")
        shutil.copy(Path(__file__).with_name("clock.cjs"), self._root)
        (self._root / "bin/node").symlink_to(found.node)
        (self._root / "bin/openclaw").symlink_to(found.program)
        real_date, date = shlex.quote(shutil.which("date") or "date"), self._root / "bin/date"
        date.write_text(
            f'#!/bin/sh\n[ "$1" = +%s ] || exec {real_date} "$@"\n'
            f'echo $(($({real_date} +%s) + $(cat "$PMSIM_CLOCK") / 1000))\n'
        )
        date.chmod(0o700)
        self._gateway = self._spawn(["openclaw", "gateway", "run"], "gateway.log", {})
        deadline = time.monotonic() + _SECONDS_TO_START
        while not self._has_a_heartbeat():
            if self._gateway.poll() is not None or time.monotonic() > deadline:
                said = self._tail("gateway.log")
                raise RunError(f"OpenClaw did not start with {found.node}. It said: {said}")
            time.sleep(0.5)

    def _has_a_heartbeat(self) -> bool:
        with suppress(RunError):
            return any(job["payload"]["kind"] == "heartbeat" for job in self.jobs())
        return False

    def paste(self, script: Path, variables: Mapping[str, str]) -> str:
        """Run a script of settings. Returns the last of what it said."""
        if self._spawn(["sh", str(script.absolute())], "paste.log", variables).wait():
            raise RunError(f"{script}: failed on the real host. It said: {self._tail('paste.log')}")
        return self._tail("paste.log")

    def jobs(self) -> list[dict[str, Any]]:
        jobs: list[dict[str, Any]] = []
        while True:
            page = self.call("cron.list", **_EVERY_JOB, offset=len(jobs))
            jobs += page["jobs"]
            if not page["hasMore"]:
                return jobs

    def call(self, method: str, **parameters: object) -> Any:
        request = Request(
            f"http://127.0.0.1:{self._port}/api/v1/admin/rpc",
            json.dumps({"method": method, "params": parameters}).encode(),
            {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
        )
        try:
            with _DIRECT.open(request, timeout=_SECONDS_TO_ANSWER) as response:
                return json.load(response)["payload"]
        except OSError as error:
            said = self._tail("gateway.log")
            raise RunError(f"OpenClaw failed at {method} ({error}). It said: {said}") from None

    def _spawn(
        self, command: list[str], log: str, variables: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        """It gets none of the user's variables, which may hold keys or name their own OpenClaw."""
        root = self._root
        environment = {
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "PATH": f"{root / 'bin'}:{os.defpath}",
            "TZ": self._timezone,
            "PMSIM_CLOCK": str(root / "clock"),
            "NODE_OPTIONS": f"--require {json.dumps(str(root / 'clock.cjs'), ensure_ascii=False)}",
            "NODE_COMPILE_CACHE": str(root / "compiled"),
            "OPENCLAW_NO_RESPAWN": "1",
            "OPENCLAW_NO_AUTO_UPDATE": "1",
            "DO_NOT_TRACK": "1",
            "NO_COLOR": "1",
        }
        with (root / log).open("wb") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=root / "home",
                env=environment | dict(variables),
                start_new_session=True,
            )
        self._stack.callback(_kill, process)
        return process

    def _tail(self, log: str) -> str:
        return " ".join((self._root / log).read_text(errors="replace").split())[-_LONGEST_TAIL:]

    def _settings(self, stand_in: str, chats: Sequence[int]) -> dict[str, Any]:
        names = [model.partition("/")[2] for model in (MODEL, CHEAP_MODEL)]
        provider = {
            "baseUrl": f"{stand_in}/v1",
            "apiKey": "none",
            "api": "openai-completions",
            "models": [{"id": name, "name": name, "contextWindow": 200_000} for name in names],
        }
        telegram = {
            "enabled": True,
            "botToken": "1:none",
            "apiRoot": stand_in,
            "dmPolicy": "allowlist",
            "allowFrom": list(map(str, chats)),
            "streaming": {"mode": "off"},
        }
        return {
            "gateway": {
                "mode": "local",
                "port": self._port,
                "bind": "loopback",
                "auth": {"mode": "token", "token": self._token},
                "controlUi": {"enabled": False},
            },
            "update": {"checkOnStart": False, "auto": {"enabled": False}},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(self._root / "openclaw.log")},
            "models": {"catalogRefresh": {"enabled": False}, "providers": {"pmsim": provider}},
            "agents": {"defaults": {"model": {"primary": MODEL}, "userTimezone": self._timezone}},
            "channels": {"telegram": telegram},
            "commands": {"ownerAllowFrom": [f"telegram:{chats[0]}"]},
            "tools": {"allow": TOOLS, "fs": {"workspaceOnly": True}},
            "cron": {"triggers": {"enabled": False}},  # their scripts could run any command
            # Its own two jobs are no part of any design.
            "skills": {"workshop": {"autonomous": {"mode": "off"}}},
            "plugins": {
                "entries": {
                    "admin-http-rpc": {"enabled": True},
                    "memory-core": {"config": {"dreaming": {"enabled": False}}},
                }
            },
        }


@contextmanager
def throwaway_host(timezone: str, now: float) -> Iterator[Host]:
    """A host that is yet to be started, whose clock shows `now`."""
    with ExitStack() as stack:
        root = Path(tempfile.mkdtemp(prefix="pmsim-")).resolve()
        guardian = ["sh", "-c", _GUARDIAN, str(root)]
        stack.enter_context(
            subprocess.Popen(guardian, stdin=subprocess.PIPE, start_new_session=True)
        )
        stack.callback(shutil.rmtree, root, ignore_errors=True)
        host = Host(root, stack, timezone)
        host.set_clock(now)
        yield host


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
