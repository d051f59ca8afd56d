"""A real MCP client against `pmsim serve`."""

import asyncio
import json
import re
import socket
import subprocess
from contextlib import contextmanager

import pytest
from mcp import Client, StdioServerParameters

import pmsim
from tests.support import PMSIM, free_port, pick, until


@contextmanager
def serving(transport, flags=""):
    command = [*PMSIM, "serve", *flags.split()]
    if transport == "stdio":
        yield StdioServerParameters(command=command[0], args=command[1:])
        return
    port = free_port()

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with subprocess.Popen([*command, "--port", str(port)]) as server:
        try:
            until(listens)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def talk(server, conversation):
    async def connected():
        async with Client(server) as client:
            return await conversation(client)

    return asyncio.run(connected())


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    text = result.content[0].text
    assert not result.is_error, text
    return json.loads(text) if text.startswith("{") else text


async def live_the_week(client):
    """Sets an alarm for each deadline, and acts when it rings. Returns its calls."""
    calls, deadlines = [], {}

    async def do(tool, **arguments):
        calls.append((tool, arguments))
        return await call(client, tool, **arguments)

    while not (news := await do("wait", timeout="6h"))["over"]:
        text = "\n".join(news["new"])
        for when, ref in re.findall(r"on (\w+ at \d\d:\d\d).*ref (\w+)", text):
            deadlines[ref] = when
            await do("alarm", at=when)
        for ref in [ref for ref, when in deadlines.items() if f"It is {when}" in text]:
            await do("query", channel="email")
            await do("act", ref=ref)
    return calls


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.slow
def test_a_client_gets_the_score_that_its_decisions_get_in_process(transport):
    async def blind(client):
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {"observe", "wait", "query", "act", "alarm"}
        return await live_the_week(client)

    with serving(transport, "--seed 2 --no-control --out out") as server:
        calls = talk(server, blind)
    driver = pmsim.Driver(name="mcp")
    driver.reset(2)
    for tool, arguments in calls:
        getattr(driver, tool)(**arguments)
    assert pmsim.load_results("out").row == driver.score()
    assert driver.score()["verified"] > 10


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_bad_and_concurrent_calls_get_clear_errors_and_corrupt_nothing(transport):
    async def unruly(client):
        await call(client, "wait")
        saved = await call(client, "snapshot")
        for tool, arguments, message in [
            ("query", {"channel": "emial"}, "Did you mean 'email'"),
            ("query", {}, "channel"),
            ("wait", {"timeout": "15"}, "no unit"),
            ("wait", {"timeout": "0s"}, "must let time pass"),
            ("wait", {"duration": "15m"}, "unknown argument 'duration'"),
            ("act", {}, "names nothing"),
            ("alarm", {"at": "soon"}, "not a time"),
            ("reset", {"seed": -1}, "out of range"),
            ("restore", {"snapshot": saved[:-8]}, "snapshot"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and message in result.content[0].text
        assert await call(client, "snapshot") == saved

        crowd = [client.call_tool("query", {"channel": "clock"}) for _ in range(40)]
        refused = [one.content[0].text for one in await asyncio.gather(*crowd) if one.is_error]
        assert all("one at a time" in text for text in refused)
        assert pick(await call(client, "score"), "queries mark") == (40 - len(refused), None)
        assert "is over" in (await client.call_tool("wait", {})).content[0].text
        await call(client, "restore", snapshot=saved)
        return await call(client, "score")

    with serving(transport) as server:
        assert pick(talk(server, unruly), "queries mark") == (0, "restored")


def test_a_port_that_is_taken_gets_a_message(cli, server):
    status, _, errors = cli(f"serve --port {server.server_port}")
    assert (status, "cannot be served" in errors) == (2, True)
