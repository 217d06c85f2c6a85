"""What our own work adds to a brain call, and the time to import.

The floor is the provider's SDK sending the same request, ready made, to the same loopback server.
"""

from __future__ import annotations

import os
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from harness.processes import javascript, output
from harness.script import Run, import_from, main, need
from harness.tables import Row, figure, ms, table
from harness.timing import timed

from scp_body.brains import BodyView, BrainSettings, Question, make_brain
from scp_body.messages import Event

if TYPE_CHECKING:
    from support.providers import FakeProvider

import_from("test")
ORIGINAL = """
const { Brain } = require(originals + "/plexa/packages/core/brain");
const brain = new Brain(), times = [];
brain._rawCall = async () => '{"target_body":"cart","tool":"hold","parameters":{}}';
(async () => {
  for (let i = 0; i < 2000; i++) {
    const started = performance.now();
    await brain.invoke(given);
    times.push(performance.now() - started);
  }
  console.log(times.sort((a, b) => a - b)[1000] / 1000);
})();
"""
IMPORT = """
import sys, time
started = time.perf_counter()
import scp_body
from scp_body import SCPBody
print(time.perf_counter() - started, len({"openai", "anthropic", "boto3", "ollama"} & set(sys.modules)))
"""


def state(rng: random.Random) -> dict[str, Any]:
    return {"angle": round(rng.uniform(-0.4, 0.4), 3), "x": round(rng.uniform(-2.4, 2.4), 3)}


def scene(bodies: int, rng: random.Random) -> Question:
    """A cart that may be taught a rule, among arms. Each body has a 360-beam scan and three events."""
    from support.questions import ARM, CART, question

    def sensed(name: str) -> tuple[dict[str, Any], tuple[Event, ...]]:
        scan = [rng.uniform(0.2, 8.0) for _ in range(360)]
        return state(rng) | {"scan": scan}, tuple(Event(name, "moved", state(rng)) for _ in range(3))

    others = [BodyView(replace(ARM, body=f"arm{n}"), *sensed(f"arm{n}")) for n in range(bodies - 1)]
    situation, events = sensed("cart")
    return question(CART, situation, others, rules=True, events=events)


def bare_call(server: FakeProvider) -> Callable[[], object]:
    """The last request that the server saw, to be sent again by the SDK's quickest way."""
    import anthropic
    import boto3
    import httpx
    import openai
    from support.providers import KEY

    body = server.requests[-1].body
    if server.provider == "bedrock":
        runtime = boto3.Session(region_name="us-east-1").client("bedrock-runtime", endpoint_url=server.url)
        return lambda: runtime.converse(modelId=server.model, **body)
    if server.provider == "ollama":
        http = httpx.Client(base_url=server.url)
        return lambda: http.post("/api/chat", json=body).json()
    kind, path = (openai.OpenAI, "/chat/completions")
    if server.provider == "anthropic":
        kind, path = anthropic.Anthropic, "/v1/messages"
    client = kind(api_key=KEY, base_url=server.url)
    return lambda: client.post(path, cast_to=object, body=body)


def original(run: Run, asked: Question) -> float | None:
    """The original's own work, with its request left out."""
    bodies = {
        view.manifest.body: {
            **view.state,
            "tools": {
                tool.name: {"parameters": tool.parameters["properties"]} for tool in view.manifest.tools
            },
            "pending_events": [{"type": event.type} for event in view.events],
        }
        for view in (asked.asker, *asked.others)
    }
    return run.originals and javascript(ORIGINAL, run.originals, {"bodies": bodies})


def overhead(run: Run) -> None:
    need("anthropic")
    from support.providers import MODELS, FakeProvider
    from support.questions import GOOD

    def rows(bodies: int) -> Iterator[Row]:
        settings = BrainSettings(calls_per_minute=100_000, spend_per_day=1000)
        theirs = original(run, scene(bodies, run.rng))
        for provider in MODELS:
            with FakeProvider(provider, GOOD) as server:
                os.environ.update(server.environment)
                brain = make_brain(server.spec, settings=settings)
                brain.ask(scene(bodies, run.rng))
                bare = bare_call(server)
                pairs = [
                    (timed(brain.ask, scene(bodies, run.rng)), timed(bare)) for _ in range(run.pick(200, 2))
                ]
                brain.close()
            ours, floor = map(statistics.median, zip(*pairs, strict=True))
            yield provider, bodies, *map(ms, (ours, floor, ours - floor, theirs))

    heads = ("Provider", "Bodies", "Call", "Floor", "Our work", "The original's work")
    table(
        "A brain call. Medians, in ms.",
        heads,
        (row for bodies in run.sizes(1, quick=2) for row in rows(bodies)),
    )


def importing(run: Run) -> None:
    runs = [output(sys.executable, "-c", IMPORT).split() for _ in range(run.pick(5, 1))]
    row = figure(statistics.median(float(seconds) for seconds, _ in runs)), runs[0][1]
    table("`from scp_body import SCPBody`. The target is 0.3 s.", ("Seconds, median", "SDKs loaded"), [row])


if __name__ == "__main__":
    main(__doc__, overhead, importing)
