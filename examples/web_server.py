"""A threaded web server that decides, for each request, to serve it or turn it away.

python examples/web_server.py               # sends itself some traffic, and ends
python examples/web_server.py --port 8080   # serves until Ctrl-C
"""

from __future__ import annotations

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import unquote

import common

from scp_body import SCPBody, Situation, tool
from scp_body.decision import as_call

PAGES = {"/": "Welcome.", "/about": "A small site.", "/search": "Nothing found.", "/site.css": "p {}"}
STATUS = {"block": 403, "slow_down": 429}
AGENTS = ("googlebot", "sqlmap", "nikto", "curl", "python", "mozilla")
POLICY = """Block scanners (sqlmap, nikto), paths that climb with "..", and requests for .php, .env or .sql
files. Tell googlebot to slow_down on /search. Serve everything else."""


class Doorman(SCPBody):
    prompt = POLICY

    @tool
    def serve(self) -> None:
        """Answer the request."""

    @tool
    def block(self) -> None:
        """Refuse it as an attack."""

    @tool
    def slow_down(self) -> None:
        """Ask the client to come back later."""


def policy(request: Situation) -> str:
    if (
        request["agent"] in ("sqlmap", "nikto")
        or request["climbs"]
        or request["file"] in ("php", "env", "sql")
    ):
        return "block"
    return "slow_down" if (request["agent"], request["page"]) == ("googlebot", "/search") else "serve"


def describe(target: str, agent: str) -> Situation:
    """Few distinct values, so that situations recur and no client can run up the brain's bill."""
    path = unquote(target.partition("?")[0])
    suffix = PurePosixPath(path).name.rpartition(".")[2].lower()
    return {
        "page": path if path in PAGES else "unknown",
        "file": suffix if suffix in ("css", "js", "png", "php", "env", "sql") else "other",
        "climbs": ".." in path,
        "agent": next((name for name in AGENTS if name in agent.lower()), "other"),
    }


class Site(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, doorman: Doorman) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.doorman = doorman
        self.mistakes = 0
        self.lock = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        request = describe(self.path, self.headers.get("User-Agent", ""))
        # This thread waits for the answer. The others go on, and equal questions share one call.
        answer = self.server.doorman.decide(request, timeout=10, fallback="slow_down")
        decision, page = as_call(answer.decision).tool, PAGES.get(request["page"])
        with self.server.lock:
            self.server.mistakes += decision != policy(request)
        self.send_response(STATUS.get(decision, 200 if page else 404))
        self.send_header("Content-Type", "text/plain")
        self.send_header("Decided-By", answer.source)
        self.end_headers()
        self.wfile.write((page if page and decision == "serve" else "").encode())

    def log_message(self, *_: object) -> None:
        pass


def send_traffic(port: int, count: int, rng: random.Random) -> None:
    def visit(path: str, agent: str) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", path, headers={"User-Agent": agent})
            connection.getresponse().read()

    paths = rng.choices(
        [*PAGES, "/old", "/.env", "/login.php", "/../secret"], [9, 4, 4, 9, 1, 1, 1, 1], k=count
    )
    agents = rng.choices(["Mozilla/5.0", "Googlebot/2.1", "curl/8.5", "sqlmap/1.8"], [20, 3, 2, 1], k=count)
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(visit, paths, agents))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--port", type=int, help="serve on this loopback port until Ctrl-C")
    parser.add_argument("--requests", type=int, default=2000, help="how many to make up, with no port")
    options = parser.parse_args()
    brain = common.brain_for(options.brain, policy)
    doorman = Doorman(
        goal="Serve visitors.", brain=brain, memory=options.memory, error_budget=options.error_budget
    )
    with doorman, Site(options.port or 0, doorman) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            print(f"serving on http://127.0.0.1:{site.server_port}", flush=True)
            if options.port is None:
                send_traffic(site.server_port, options.requests, random.Random(options.seed))
            else:
                threading.Event().wait()
        site.shutdown()
        common.report(doorman, brain, site.mistakes)


if __name__ == "__main__":
    common.run(main)
