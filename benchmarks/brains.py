"""What our own work adds to a brain call, the time to import, and how often a small real model is valid.

The floor is the provider's SDK sending the same request, ready made, to the same loopback server.
The validity figure needs `.ci/ollama` to have been run.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import ollama as real
from support.providers import KEY, MODELS, FakeProvider
from support.questions import ARM, CART, GOOD, GUARD, question

from scp_body.brains import BodyView, BrainError, BrainSettings, OllamaBrain, Question, make_brain
from scp_body.messages import Event

ORIGINAL = """
const { Brain } = require(process.argv[1] + "/plexa/packages/core/brain");
const world = JSON.parse(process.argv[2]), brain = new Brain(), times = [];
brain._rawCall = async () => '{"target_body":"cart","tool":"hold","parameters":{}}';
(async () => {
  for (let i = 0; i < 2000; i++) {
    const started = performance.now();
    await brain.invoke(world);
    times.push(performance.now() - started);
  }
  console.log(times.sort((a, b) => a - b)[1000]);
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


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000


def original(folder: Path | None, asked: Question) -> str:
    """The original's own work, with its request left out."""
    if folder is None:
        return "not run"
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
    command = ["node", "-e", ORIGINAL, str(folder.resolve()), json.dumps({"bodies": bodies})]
    return f"{float(subprocess.check_output(command)):.2f}"


def overhead(rng: random.Random, calls: int, originals: Path | None) -> None:
    print("| Provider | Bodies | Call (ms) | Floor (ms) | Our work (ms) | The original's work (ms) |")
    print("|---|---|---|---|---|---|")
    settings = BrainSettings(calls_per_minute=100_000, spend_per_day=1000)
    for bodies in (1, 10):
        theirs = original(originals, scene(bodies, rng))
        for provider in MODELS:
            with FakeProvider(provider, GOOD) as server:
                os.environ.update(server.environment)
                brain = make_brain(server.spec, settings=settings)
                brain.ask(scene(bodies, rng))
                bare = bare_call(server)
                pairs = [(timed(brain.ask, scene(bodies, rng)), timed(bare)) for _ in range(calls)]
                brain.close()
            ours, floor = map(statistics.median, zip(*pairs, strict=True))
            print(f"| {provider} | {bodies} | {ours:.2f} | {floor:.2f} | {ours - floor:.2f} | {theirs} |")


def import_time() -> None:
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT]).split() for _ in range(5)]
    seconds = statistics.median(float(run[0]) for run in runs)
    print(f"\n`from scp_body import SCPBody` takes {seconds:.3f} s and loads {int(runs[0][1])} SDKs.")


def validity(rng: random.Random, count: int) -> None:
    if not real.installed():
        print(f"\nValidity was not measured: {real.MISSING}")
        return
    print(f"\n| {real.MODEL} | Questions | Answered | At the first request | Requests | Seconds a question |")
    print("|---|---|---|---|---|---|")
    kinds = {"tools, rules offered": (CART, True), "labels": (GUARD, False)}
    with real.serve() as url:
        for name, (manifest, rules) in kinds.items():
            brain, requests = OllamaBrain(real.MODEL, base_url=url), []
            for _ in range(count):
                try:
                    requests.append(brain.ask(question(manifest, state(rng), rules=rules)).requests)
                except BrainError as error:
                    print(f"unanswered: {error}", file=sys.stderr)
            stats = brain.stats()
            cells = (count, len(requests), requests.count(1), stats["calls"])
            seconds = stats["latency"] * stats["calls"] / count
            print(f"| {name} | {' | '.join(map(str, cells))} | {seconds:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--calls", type=int, default=200, help="timed calls for each row")
    parser.add_argument("--questions", type=int, default=50, help="put to the real model; 0 leaves it out")
    parser.add_argument("--originals", type=Path, help="the folder that holds plexa/")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}\n")
    rng = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROS_HOME"] = home
        overhead(rng, arguments.calls, arguments.originals)
        import_time()
        if arguments.questions:
            validity(rng, arguments.questions)


if __name__ == "__main__":
    main()
