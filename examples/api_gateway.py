"""An asyncio reverse proxy that decides, for each request, to forward, throttle, shed or reject it.

python examples/api_gateway.py               # with an upstream and traffic of its own, and ends
python examples/api_gateway.py --port 8080 --upstream http://127.0.0.1:9000 --key KEY:paid
"""

from __future__ import annotations

import asyncio
import random
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import aiohttp
import common
from aiohttp import web
from yarl import URL

from scp_body import InputError, SCPBody, Situation, tool
from scp_body.decision import as_call

RATE_LIMITS = {"free": 100, "paid": 10_000}
"""Requests a second."""
STATUS = {"reject": 401, "throttle": 429, "shed": 503}
HOP_BY_HOP = {"host", "connection", "keep-alive", "te", "upgrade", "transfer-encoding", "x-api-key"}
POLICY = """Reject a client with no plan. Throttle one whose rate is over its limit, and a free client's
writes when its rate is near it. While the upstream is failing, shed free clients. Forward the rest."""


class Router(SCPBody):
    prompt = POLICY

    @tool
    def forward(self) -> None:
        """Pass the request on."""

    @tool
    def throttle(self) -> None:
        """Tell the client to slow down."""

    @tool
    def shed(self) -> None:
        """Spare the upstream this request."""

    @tool
    def reject(self) -> None:
        """Refuse the client."""


def policy(request: Situation) -> str:
    free = request["plan"] == "free"
    if request["plan"] == "none":
        return "reject"
    if request["rate"] == "over" or (free and request["writes"] and request["rate"] == "near"):
        return "throttle"
    return "shed" if free and request["upstream"] == "failing" else "forward"


class Gateway:
    def __init__(self, router: Router, upstream: str, plans: Mapping[str, str]) -> None:
        self.router, self.upstream, self.plans, self.mistakes = router, upstream.rstrip("/"), plans, 0
        self.session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(30), cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        )  # fmt: skip
        self._second, self._counts = 0, Counter[str]()
        self._errors = deque([float("-inf")], maxlen=5)

    def describe(self, request: web.BaseRequest) -> Situation:
        now, key = time.monotonic(), request.headers.get("X-API-Key", "")
        plan = self.plans.get(key, "none")
        if int(now) != self._second:
            self._second, self._counts = int(now), Counter()
        if plan != "none":
            self._counts[key] += 1
        used = self._counts[key] / RATE_LIMITS.get(plan, 1)
        return {
            "plan": plan,
            "writes": request.method not in ("GET", "HEAD"),
            "rate": "over" if used > 1 else "near" if used > 0.7 else "low",
            "upstream": "failing" if now - self._errors[0] < 1 else "well",
        }

    async def handle(self, request: web.BaseRequest) -> web.Response:
        situation = self.describe(request)
        # Only this request waits for the brain, and never for longer than the timeout.
        answer = await self.router.decide_async(situation, timeout=10, fallback="shed")
        decision = as_call(answer.decision).tool
        self.mistakes += decision != policy(situation)
        return await self.forward(request) if decision == "forward" else web.Response(status=STATUS[decision])

    async def forward(self, request: web.BaseRequest) -> web.Response:
        url, body = URL(self.upstream + request.rel_url.raw_path_qs, encoded=True), await request.read()
        try:
            async with self.session.request(
                request.method, url, headers=passed_on(request), data=body or None, allow_redirects=False
            ) as reply:
                response = web.Response(
                    status=reply.status, headers=passed_on(reply), body=await reply.read()
                )
        except (aiohttp.ClientError, asyncio.TimeoutError):
            response = web.Response(status=502)
        if response.status >= 500:
            self._errors.append(time.monotonic())
        return response


def passed_on(message: Any) -> list[tuple[str, str]]:
    return [(name, value) for name, value in message.headers.items() if name.lower() not in HOP_BY_HOP]


@asynccontextmanager
async def listening(handler: Any, port: int = 0) -> AsyncIterator[str]:
    runner = web.ServerRunner(web.Server(handler, access_log=None, auto_decompress=False))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def orders(request: web.BaseRequest) -> web.Response:
    """The made-up upstream."""
    return web.json_response({"orders": []}, status=500 if request.path == "/broken" else 200)


async def send_traffic(url: str, count: int, rng: random.Random) -> None:
    async def client(numbers: range) -> None:
        for number in numbers:
            path = "/broken" if 0.5 < number / count < 0.53 else "/orders"
            key, method = (
                rng.choice(["demo-free", "demo-paid", "demo-paid", "?"]),
                rng.choice(["GET", "POST"]),
            )
            async with session.request(method, url + path, headers={"X-API-Key": key}) as response:
                statuses[response.status] += 1

    statuses = Counter[int]()
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(range(first, count, 16)) for first in range(16)))
    print("statuses:   ", dict(sorted(statuses.items())))


async def serve(options: Any) -> None:
    plans = dict(key.rpartition(":")[::2] for key in options.key or ["demo-free:free", "demo-paid:paid"])
    if not all(plans) or not RATE_LIMITS.keys() >= set(plans.values()):
        raise InputError("--key must be KEY:free or KEY:paid")
    brain = common.brain_for(options.brain, policy)
    router = Router(
        goal="Guard the API.", brain=brain, memory=options.memory, error_budget=options.error_budget
    )
    async with AsyncExitStack() as stack:
        stack.enter_context(router)
        gateway = Gateway(
            router, options.upstream or await stack.enter_async_context(listening(orders)), plans
        )
        await stack.enter_async_context(gateway.session)
        url = await stack.enter_async_context(listening(gateway.handle, options.port or 0))
        stack.callback(lambda: common.report(router, brain, gateway.mistakes))
        print(f"serving on {url}", flush=True)
        if options.port is None:
            await send_traffic(url, options.requests, random.Random(options.seed))
        else:
            await asyncio.Event().wait()


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--port", type=int, help="serve on this loopback port until Ctrl-C")
    parser.add_argument("--upstream", help="the service behind the gateway; the default is a made-up one")
    parser.add_argument("--key", action="append", help="KEY:free or KEY:paid, once for each client")
    parser.add_argument("--requests", type=int, default=3000, help="how many to make up, with no port")
    options = parser.parse_args()
    if options.port is None and (options.upstream or options.key):
        parser.error("--upstream and --key need --port: made-up traffic goes only to the made-up upstream")
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(options))


if __name__ == "__main__":
    common.run(main)
