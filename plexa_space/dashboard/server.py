"""The routes: the page, its stop, the world's view and the metrics."""

from __future__ import annotations

import contextlib
import functools
import signal
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from nicegui import ui
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from plexa_space.control import Client
from plexa_space.dashboard.feed import Feed
from plexa_space.dashboard.guard import Guard
from plexa_space.dashboard.metrics import Metrics
from plexa_space.dashboard.page.layout import Page
from scp_body.errors import InputError
from scp_body.json_text import MAX_BYTES
from scp_body.ros.process import STOP_SIGNALS, request_exit, should_end
from scp_body.transports.listening import ListenRules

if TYPE_CHECKING:
    from plexa_space.ros.frames import Frames

STOP_REASON = "a person pressed stop in the dashboard"
FRAME_WITHIN = 1.0


class _Server(uvicorn.Server):
    """Also ends as a node does: on SIGHUP, and with the process that started it."""

    async def on_tick(self, counter: int) -> bool:
        return should_end() or await super().on_tick(counter)


def serve(client: Client, node: str, rules: ListenRules, listener: socket.socket) -> None:
    """Serve until a signal. NiceGUI allows this once in a process."""
    app, feed = FastAPI(openapi_url=None), Feed(client)
    closing = contextlib.ExitStack()

    @functools.cache
    def frames() -> Frames:
        from plexa_space.ros.frames import Frames

        return closing.enter_context(contextlib.closing(Frames(node)))

    @app.post("/stop")
    def stop() -> Response:
        """A plain request, so that the stop works while the page's WebSocket is busy or down."""
        try:
            return JSONResponse(client.call("stop", reason=STOP_REASON))
        except (InputError, OSError) as error:
            return JSONResponse({"error": str(error)}, 503)

    @app.get("/view.jpg")
    def view() -> Response:
        jpeg = frames().next(FRAME_WITHIN) if "world" in feed.last.status else b""
        return Response(jpeg, 200 if jpeg else 204, {"cache-control": "no-store"}, "image/jpeg")

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(Metrics(client)), media_type=CONTENT_TYPE_LATEST)

    @ui.page("/", response_timeout=60)
    def page() -> None:
        Page(feed)

    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    ui.run_with(
        app,
        title="Plexa",
        dark=True,
        language="en-US",
        favicon="🧠",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=10,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    config = uvicorn.Config(
        Guard(app, rules, f"plexa_token_{listener.getsockname()[1]}"),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        ws_max_size=MAX_BYTES,
        timeout_graceful_shutdown=2,
    )
    for number in STOP_SIGNALS:
        signal.signal(number, request_exit)
    with closing:
        _Server(config).run([listener])
