"""The floors: processes of rclpy, aiohttp, a socket or the MCP SDK alone, as their tutorials use them."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any

from harness.child import answer_with, new_samples


@contextlib.contextmanager
def _spinning(name: str) -> Iterator[Any]:
    import rclpy
    from rclpy.executors import ExternalShutdownException

    rclpy.init()
    node = rclpy.create_node(f"bare_{name}")
    yield node
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


def ticker(hz: float) -> None:
    """A timer that publishes one number. Its samples are the times of its ticks."""
    from std_msgs.msg import Float64

    with _spinning("ticker") as node:
        samples, publisher = new_samples(), node.create_publisher(Float64, "number", 10)
        node.create_timer(1 / hz, lambda: (samples.append(time.monotonic()), publisher.publish(Float64())))


def asker(hz: float) -> None:
    """Sends the time on each tick. Its samples are how old that is when it comes back."""
    from std_msgs.msg import Float64

    with _spinning("asker") as node:
        samples, publisher = new_samples(), node.create_publisher(Float64, "ping", 10)
        node.create_subscription(
            Float64, "pong", lambda sent: samples.append(time.monotonic() - sent.data), 10
        )
        node.create_timer(1 / hz, lambda: publisher.publish(Float64(data=time.monotonic())))


def echo() -> None:
    from std_msgs.msg import Float64

    with _spinning("echo") as node:
        answer_with(list)
        node.create_subscription(Float64, "ping", node.create_publisher(Float64, "pong", 10).publish, 10)


def services() -> None:
    """/bare/nothing only answers. /bare/announce also publishes the time on /bare/news."""
    from std_msgs.msg import Float64
    from std_srvs.srv import Trigger

    def nothing(_: object, response: Any) -> Any:
        response.success = True
        return response

    def announce(request: object, response: Any) -> Any:
        news.publish(Float64(data=time.monotonic()))
        return nothing(request, response)

    with _spinning("services") as node:
        answer_with(list)
        news = node.create_publisher(Float64, "/bare/news", 10)
        node.create_service(Trigger, "/bare/nothing", nothing)
        node.create_service(Trigger, "/bare/announce", announce)


def listen_to_scans(node: Any, hz: float) -> None:
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import LaserScan

    node.create_subscription(LaserScan, "scan", lambda _: None, qos_profile_sensor_data)
    node.create_timer(1 / hz, lambda: None)
    answer_with(list)


def scan_listener(hz: float) -> None:
    with _spinning("scan_listener") as node:
        listen_to_scans(node, hz)


def web_server(state: dict[str, Any]) -> None:
    """Parses what it is sent and gives a ready answer, over HTTP and WebSocket. It reports its port."""
    import asyncio

    from aiohttp import web

    done, written = json.dumps({"ok": True}), json.dumps({"data": state})

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        if request.method == "POST":
            await request.json()
            return web.json_response(text=done)
        if request.path == "/state":
            return web.json_response(text=written)
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        async for frame in socket:
            asks_state = json.loads(frame.data)["type"] == "get_state"
            await socket.send_str(written if asks_state else done)
        return socket

    async def serve() -> None:
        runner = web.ServerRunner(web.Server(handle, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        answer_with(lambda: runner.addresses[0][1])
        await asyncio.Event().wait()

    asyncio.run(serve())


def socket_server(path: str) -> None:
    """One line of JSON each way, for each connection to a Unix socket."""
    import socketserver

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            self.wfile.write(json.dumps(json.loads(self.rfile.readline())).encode() + b"\n")

    with socketserver.UnixStreamServer(path, Handler) as server:
        answer_with(list)
        server.serve_forever()


def mcp_server() -> None:
    from mcp.server.mcpserver import MCPServer

    def nothing() -> dict[str, Any]:
        return {"ok": True}

    server = MCPServer("bare", log_level="WARNING")
    server.add_tool(nothing)
    server.run("stdio")
