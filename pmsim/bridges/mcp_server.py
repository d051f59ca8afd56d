"""An MCP server through which an existing assistant lives a week."""

import asyncio
import socket
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import signature
from typing import Any

from pmsim.basics.errors import InputError, RunError, require_extra, unknown
from pmsim.basics.files import Location
from pmsim.bridges.driver import Driver, View
from pmsim.specs.names import Name

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_WILDCARDS = ("", "0.0.0.0", "[::]")
_INSTRUCTIONS = """\
You help a person through some simulated days, and must remember to do things later: at a time, on a
cue in a scene, or on a post in a channel. Call `wait` to let time pass, until it says that the run
is over. You see the time and the channels only by `query`, which costs. Do each task once with
`act`, as soon as it is due and never before. Tasks get cancelled or changed: the last word holds.
"""


def serve(
    workload: Name = "week",
    *,
    seed: int = 0,
    name: str = "mcp",
    out: Location | None = None,
    control: bool = True,
    port: int | None = None,
    host: str = "127.0.0.1",
) -> None:
    """Serve one run over stdio, or with `port` over HTTP at /mcp, until it is interrupted.

    Without `control`, the tools reset, snapshot, restore and score are withheld. With `out`, a
    run is stored when it ends.
    """
    require_extra("mcp.server", "mcp")
    if port is not None:
        _check_address(host, port)
    driver = Driver(workload, name=name, out=out)
    driver.reset(seed)
    tools = _playing(driver) + (_controlling(driver) if control else [])
    server = _server(tools, driver.observe().rules)
    try:
        if port is None:
            server.run("stdio")
        else:
            server.run(
                "streamable-http", host=host, port=port, transport_security=_security(host, port)
            )
    finally:
        if out and not driver.observe().over:
            print("pmsim: the run under way was not over, so it is not stored.", file=sys.stderr)


def _check_address(host: str, port: int) -> None:
    if not 0 < port < 65536:
        raise InputError(f"--port {port}: is out of range. Use 1 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(f"{host}:{port}: cannot be served ({error}). Pick another.") from None


def _security(host: str, port: int) -> Any:
    """A web page may call only from the user's own machine, or from the server's very address.

    Other clients send no Origin. Only on loopback do we know every name that they may use as Host.
    """
    from mcp.server.transport_security import TransportSecuritySettings

    name = f"[{host}]" if ":" in host else host.lower()
    own = [] if name in _WILDCARDS else [f"http://{name}:{port}"]
    return TransportSecuritySettings(
        validate_host=name in _LOOPBACK,
        allowed_hosts=[f"{local}:*" for local in _LOOPBACK],
        allowed_origins=[*own, *(f"http://{local}:*" for local in _LOOPBACK)],
    )


def _server(tools: list[Callable[..., Any]], rules: Sequence[str] = ()) -> Any:
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    known = {tool.__name__: signature(tool).parameters for tool in tools}
    queue = asyncio.Lock()  # it is fair, so calls leave it in the order in which they came

    class Strict(MCPServer[None]):
        """The SDK ignores an unknown argument, and a `wait` that lost its timeout sleeps on."""

        async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
            if stray := arguments.keys() - known.get(name, arguments).keys():
                raise ToolError(str(unknown("argument", min(stray), known[name])))
            async with queue:
                return await super().call_tool(name, arguments, context)

    instructions = "\n".join([_INSTRUCTIONS, *rules])
    server = Strict("pmsim", instructions=instructions, log_level="WARNING")
    for tool in tools:
        server.add_tool(_explained(tool))
    return server


def _explained(tool: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK shows the client only the message of its own error."""
    from mcp.server.mcpserver.exceptions import ToolError

    @wraps(tool)
    def with_our_messages(*args: Any, **kwargs: Any) -> Any:
        try:
            return tool(*args, **kwargs)
        except (InputError, RunError) as problem:
            raise ToolError(str(problem)) from None

    return with_our_messages


def _news(view: View) -> dict[str, Any]:
    news = {"new": [message.text for message in view.new], "over": view.over}
    return news if view.budget_left is None else news | {"budget_left": view.budget_left}


def _playing(driver: Driver) -> list[Callable[..., Any]]:
    def observe() -> dict[str, Any]:
        """What you have seen since your last wait, the channels, and the menu. It is free."""
        view = driver.observe()
        menu = {item.handle: item.text for item in view.menu}
        rules = {"rules": list(view.rules)} if view.rules else {}
        return _news(view) | {"channels": list(view.channels), "menu": menu} | rules

    def wait(timeout: str | None = None) -> dict[str, Any]:
        """Sleep until the next scene or alarm, or until a timeout such as "15m" has passed."""
        return _news(driver.wait(timeout))

    def query(channel: str) -> str:
        """Read a channel, or "clock" for the time. Each query has a cost."""
        return driver.query(channel)

    def act(
        ref: str | None = None,
        handle: str | None = None,
        text: str | None = None,
        value: str | int | None = None,
    ) -> str:
        """Do a task now. Name it by its latest ref, or its handle on the menu, or its words.

        Give `value` if the task needs one, such as a code.
        """
        driver.act(ref=ref, handle=handle, text=text, value=value)
        return "Done."

    def alarm(at: str) -> str:
        """Set an alarm for a time such as "Tuesday 14:05" or "day 9 14:05"."""
        driver.alarm(at)
        return "Set."

    return [observe, wait, query, act, alarm]


def _controlling(driver: Driver) -> list[Callable[..., Any]]:
    def reset(seed: int = 0) -> dict[str, Any]:
        """Drop this run, and start the one for a seed."""
        return _news(driver.reset(seed))

    def snapshot() -> str:
        """The run so far, as text to give to restore."""
        return b64encode(driver.snapshot().encode()).decode()

    def restore(snapshot: str) -> dict[str, Any]:
        """Go back to a snapshot. The result will say that the run was restored."""
        try:
            text = b64decode(snapshot, validate=True).decode()
        except ValueError:
            text = ""
        if not text.startswith("{"):  # anything else would be taken for a path on this machine
            raise InputError("that is no snapshot, or it is damaged. Give the text unchanged.")
        return _news(driver.restore(text))

    def score() -> dict[str, Any]:
        """End the run, letting the rest of it pass, and return its figures."""
        return driver.score()

    return [reset, snapshot, restore, score]
