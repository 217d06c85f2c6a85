"""`plexa mcp` as a real process, with the SDK's own client."""

import asyncio
import os
import sys

import pytest
from support.bench import SLOW

from plexa_space.control import Reconnecting

mcp = pytest.importorskip("mcp", reason='needs pip install ".[mcp]"')


def test_a_client_reads_sets_the_goal_and_calls_tools_through_the_gate(system):
    decision = system.decide(3.0)
    system.space.add_guardrail(lambda situation, call: "stop" if call.tool == "turn" else None)
    server = mcp.StdioServerParameters(
        command=sys.executable, args=["-m", "plexa_space.cli", "mcp"], env=dict(os.environ)
    )

    async def session():
        async with mcp.Client(server) as client:

            async def ask(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            left = (await ask("list_bodies"))["bodies"][0]
            drive = next(tool for tool in left["tools"] if tool["name"] == "drive")
            assert (left["name"], drive["parameters"]["properties"]["speed"]["maximum"]) == ("left", 1)
            assert (await ask("read_state", body="left"))["state"] == {"gap": 3.0}
            assert (await ask("read_events"))["events"][0]["type"] == "look"
            assert (await ask("why", id=decision["id"]))["call"]["reply"] == "drive on"
            assert "did you mean 'left'" in await ask("read_state", body="lft")

            assert (await ask("call_tool", body="right", tool="drive", arguments={"speed": 0.2}))[
                "value"
            ] == "driving"
            assert "bad_arguments" in await ask(
                "call_tool", body="right", tool="drive", arguments={"speed": 9}
            )
            await ask("call_tool", body="right", tool="turn", arguments={"side": "left"})
            await ask("emergency_stop")
            assert "stopped" in await ask("call_tool", body="right", tool="drive", arguments={"speed": 0.9})
            await ask("set_goal", goal="rest")
            assert (await ask("read_status"))["goal"] == "rest"

    asyncio.run(session())
    assert (system.right.moves, system.space.goal) == ([SLOW], "rest")
    assert system.call("trail", kind="command")["entries"][0]["text"] == f"an MCP client sent {SLOW}"


@pytest.mark.parametrize(
    ("read_only", "acting"), [(False, {"set_goal", "call_tool", "emergency_stop"}), (True, set())]
)
def test_it_serves_before_any_system_runs_and_can_neither_release_nor_approve(plexa, read_only, acting):
    from plexa_space.control.mcp import build_server

    async def session():
        async with mcp.Client(build_server(Reconnecting(), read_only=read_only)) as client:
            return (await client.list_tools()).tools, await client.call_tool("list_bodies")

    tools, result = asyncio.run(session())
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == acting
    assert (result.is_error, "plexa run" in result.content[0].text) == (True, True)
