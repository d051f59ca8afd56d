"""An MCP server through which an existing assistant lives a week."""

import asyncio
import socket
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import signature
from typing import Any

from pmsim.bridges.driver import Driver
from pmsim.bridges.tools import INSTRUCTIONS, news_of, playing
from pmsim.specs.names import Name
from pmsim.util.errors import InputError, RunError, require_extra, unknown
from pmsim.util.files import Location

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_WILDCARDS = ("", "0.0.0.0", "[::]")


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
    """Serve one run over MCP, until it is interrupted.

    Args:
        name, out: A run that ends is stored in the folder `out`, as one of this player's.
        control: Offer the tools reset, snapshot, restore and score.
        port, host: Serve over HTTP at /mcp, in place of stdio.

    Example:
        >>> serve("week:days=1", port=8000, control=False)  # doctest: +SKIP
    """
    require_extra("mcp.server", "mcp")
    if port is not None:
        _check_address(host, port)
    driver = Driver(workload, name=name, out=out)
    driver.reset(seed)
    tools = playing(driver) + (_controlling(driver) if control else [])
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

    instructions = "\n".join([INSTRUCTIONS, *rules])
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


def _controlling(driver: Driver) -> list[Callable[..., Any]]:
    def reset(seed: int = 0) -> dict[str, Any]:
        """Drop this run, and start the one for a seed."""
        return news_of(driver.reset(seed))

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
        return news_of(driver.restore(text))

    def score() -> dict[str, Any]:
        """End the run, letting the rest of it pass, and return its figures."""
        return driver.score()

    return [reset, snapshot, restore, score]
