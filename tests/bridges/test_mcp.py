"""A real MCP client against `pmsim serve`."""

import asyncio
import json
import re
import socket
import subprocess
from contextlib import contextmanager

import pytest
from mcp import Client, StdioServerParameters
from starlette.testclient import TestClient

import pmsim
from pmsim.bridges.mcp_server import _security, _server
from pmsim.bridges.tools import playing
from tests.support import PMSIM, ROOT, free_port, pick, until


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
@pytest.mark.slow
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
        assert not any(result.is_error for result in await asyncio.gather(*crowd))
        assert pick(await call(client, "score"), "queries mark") == (40, None)
        assert "is over" in (await client.call_tool("wait", {})).content[0].text
        await call(client, "restore", snapshot=saved)
        return await call(client, "score")

    with serving(transport) as server:
        assert pick(talk(server, unruly), "queries mark") == (0, "restored")


def test_a_port_that_is_taken_gets_a_message(cli, server):
    status, _, errors = cli(f"serve --port {server.server_port}")
    assert (status, "cannot be served" in errors) == (2, True)


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.slow
def test_calls_that_are_sent_together_are_carried_out_in_that_order(transport):
    async def hasty(client):
        await call(client, "wait")
        overtaken = 0
        for _ in range(30):
            before = await call(client, "query", channel="clock")
            pair = call(client, "query", channel="clock"), call(client, "wait", timeout="1m")
            if (await asyncio.gather(*pair))[0] != before:
                overtaken += 1
        return overtaken

    with serving(transport) as server:
        assert talk(server, hasty) == 0


@pytest.mark.parametrize(
    ("host", "headers", "status"),
    [
        *(
            (host, {"Host": "127.0.0.1:8765", "Origin": origin}, status)
            for host in ["127.0.0.1", "127.0.0.2", "0.0.0.0", "::", "box.test"]
            for origin, status in [("http://other.test", 403), ("http://localhost:6274", 200)]
        ),
        ("0.0.0.0", {"Host": "box.test:8765"}, 200),
        ("::", {"Host": "box.test"}, 200),
        ("0.0.0.0", {"Host": "other.test:8765", "Origin": "http://other.test:8765"}, 403),
        ("0.0.0.0", {"Host": "box.test:8765", "Origin": "null"}, 403),
        ("box.test", {"Host": "box.test:8765", "Origin": "http://box.test:8765"}, 200),
        ("127.0.0.1", {"Host": "other.test:8765"}, 421),
    ],
)
def test_a_foreign_origin_is_refused_on_any_address_and_a_remote_client_is_not(
    host, headers, status
):
    """The app is called in this process, so no address is bound or reached."""
    app = _server([]).streamable_http_app(host=host, transport_security=_security(host, 8765))
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    accept = {"Accept": "application/json, text/event-stream"}
    with TestClient(app) as client:
        assert client.post("/mcp", json=request, headers=headers | accept).status_code == status


def test_a_client_is_told_the_budget_and_can_give_a_value():
    driver = pmsim.Driver(ROOT / "workloads/conditions.yaml")

    async def collect(client):
        assert "budget of 150 a day" in client.instructions
        await call(client, "alarm", at="Monday 15:00")
        while "15:00" not in (news := await call(client, "wait"))["new"][0]:
            assert news["budget_left"] == 150
        await call(client, "act", text="Collect the parcel", value=4417)

    talk(_server(playing(driver), driver.observe().rules), collect)
    assert driver.score()["hit"] == 1
