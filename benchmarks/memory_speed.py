"""How fast the local memory answers, learns and loads, beside the original's two layers."""

from __future__ import annotations

import argparse
import json
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scp_body import PatternStore, SCPBody

ORIGINAL = """
const { PatternStore, AdaptiveMemory, SCPBody } = require(process.argv[1] + "/SCP/packages/scp-core");
const { lessons, unseen } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const store = new PatternStore({ maxPatterns: 1e6, explorationRate: 0 });
const memory = new AdaptiveMemory({ maxHistory: 1e6 });
const body = new SCPBody({ patternStore: store, adaptiveMemory: memory });
const median = (items, call) => items.map((item) => {
  const started = performance.now(); call(item); return (performance.now() - started) * 1000;
}).sort((a, b) => a - b)[items.length >> 1];
// Its own `store` scans every entry, which would take hours here; the entries are the same.
const first = memory.store(...lessons[0]);
for (const [features, decision] of lessons.slice(1)) memory.entries.push({ ...first, features, decision });
for (const lesson of lessons) store.learn(...lesson);
const fresh = median(unseen, (situation) => body.decideLocally(situation));
const known = lessons.slice(0, 500);
for (const [situation, decision] of known) for (let i = 0; i < 20; i++) store.learn(situation, decision);
const exact = median(Array(200).fill(0), () => known.forEach(([situation]) => store.lookup(situation))) / 500;
console.log(JSON.stringify({ fresh, exact }));
"""
LOAD = """
import os, sys, time
from scp_body import SCPBody
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
SCPBody().close()
before, started = resident(), time.perf_counter()
body = SCPBody("bench", memory=sys.argv[1])
print(time.perf_counter() - started, resident() - before, body.stats()["memory"]["lessons"])
"""


def made_up(rng: np.random.Generator, weights: np.ndarray, count: int) -> list[tuple[dict[str, float], str]]:
    rows = rng.normal(size=(count, len(weights)))
    names = [f"f{index}" for index in range(len(weights))]
    return [
        (dict(zip(names, row.tolist(), strict=True)), "left" if row @ weights > 0 else "right")
        for row in rows
    ]


def timed(call: Callable[[Any], object], items: Sequence[Any]) -> list[float]:
    """Microseconds for each call that gave something."""
    times = []
    for item in items:
        started = time.perf_counter()
        if call(item):
            times.append((time.perf_counter() - started) * 1e6)
    return times


def measure(features: int, size: int, rng: np.random.Generator, originals: Path | None, file: Path) -> str:
    weights = rng.normal(size=features)
    lessons, unseen = made_up(rng, weights, size), made_up(rng, weights, 3000)
    with SCPBody("bench", memory=file) as body:
        learning = []
        for start in range(0, size, 10_000):
            learning = timed(lambda lesson: body.learn_from_brain(*lesson), lessons[start : start + 10_000])
            body.flush()
        fresh = statistics.median(timed(lambda lesson: body.decide_locally(lesson[0]), unseen[:2000]))
        arriving = []
        for index, (situation, decision) in enumerate(unseen[2000:]):
            arriving += timed(body.decide_locally, [situation])
            if not index % 10:
                body.learn_from_brain(situation, decision)
            time.sleep(0.001)
    with PatternStore() as store:
        for lesson in lessons[:500]:
            store.learn(*lesson)
        store.flush()
        known = [situation for situation, _ in lessons[:500]]
        exact = statistics.median(timed(lambda _: list(map(store.lookup, known)), range(200))) / 500
    seconds, megabytes, _ = map(float, subprocess.check_output([sys.executable, "-c", LOAD, file]).split())
    theirs = ("", "")
    if originals:
        given = json.dumps(
            {"lessons": lessons, "unseen": [each for each, _ in unseen[: max(15, 10**5 // size)]]}
        )
        found = json.loads(
            subprocess.check_output(["node", "-e", ORIGINAL, originals], input=given, text=True)
        )
        theirs = (
            f"{found['fresh']:,.0f} µs ({found['fresh'] / fresh:,.0f}x)",
            f"{found['exact']:.2f} µs ({found['exact'] / exact:.1f}x)",
        )
    cells = (
        features, f"{size:,}", f"{fresh:.0f} µs", theirs[0], f"{np.percentile(arriving, 99):.0f} µs",
        f"{exact:.2f} µs", theirs[1], f"{statistics.median(learning):.0f} µs",
        f"{seconds:.2f} s, {megabytes:.0f} MB",
    )  # fmt: skip
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--originals", type=Path, help="a folder that holds SCP/")
    parser.add_argument("--sizes", type=int, nargs="*", default=[500, 5000, 100_000])
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print(f"Medians; seed {options.seed}.\n")
    print(
        "| features | lessons | new situation | original | p99, learning | exact | original | learn | load |"
    )
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for features in (4, 16):
            for size in options.sizes:
                print(
                    measure(features, size, rng, options.originals, Path(folder, f"{features}-{size}.db")),
                    flush=True,
                )


if __name__ == "__main__":
    main()
