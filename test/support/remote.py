"""A remote body written with the standard library alone, as a stranger to this package would write it."""

import json
import socket
import threading
import time
from collections import deque
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TOOLS = {
    "go": {
        "description": "Drive ahead.",
        "parameters": {"speed": {"type": "number", "min": 0, "max": 1, "required": True}},
    },
    "halt": {"description": "Stop.", "parameters": {}},
}


def until(condition, seconds=30):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def ask(url, path, message=None, headers=None, method=None):
    """The status and the JSON of one request. `message` may be raw bytes."""
    body = message if message is None or isinstance(message, bytes) else json.dumps(message)
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null")


class Remote:
    """`routes` maps a path to a function that gives (status, reply), or None to hang up with no reply."""

    def __init__(self, tools=TOOLS, **discovered):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.tools, self.state, self.events, self.calls, self.requests = tools, {}, deque(), [], []
        self.routes = {
            "/discover": lambda: (200, {"tools": self.tools, **discovered}),
            "/health": lambda: (200, {"ok": True}),
            "/state": lambda: (200, {"data": self.state}),
            "/events": lambda: (200, {"events": [self.events.popleft() for _ in range(len(self.events))]}),
            "/tool": lambda: (200, {"ok": True}),
        }
        self._server = None

    @property
    def names(self):
        return [call["name"] for call in self.calls]

    def emit(self, type="seen", priority="NORMAL", **payload):
        self.events.append({"type": type, "payload": payload, "priority": priority})

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.remote = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self, *_):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    __enter__ = start
    __exit__ = stop


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        remote = self.server.remote
        remote.requests.append((self.path, self.headers))
        answer = remote.routes.get(self.path, lambda: (404, {"error": "not found"}))()
        if answer is not None:
            status, reply, *headers = answer
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def do_POST(self):
        self.server.remote.calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()

    def log_message(self, *_):
        pass
