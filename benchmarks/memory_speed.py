"""How fast a body decides, learns, takes a report and loads, beside a dict and the original's two layers."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from harness.child import answer_with
from harness.processes import javascript, megabytes, python
from harness.script import Run, main
from harness.tables import NONE, Row, figure, percentile, table, us
from harness.timing import cpu_each, timed

from scp_body import PatternStore, SCPBody

Lessons = list[tuple[dict[str, float], str]]
KNOWN = 500
"""Lessons in a PatternStore, which holds no more by default."""
ORIGINAL = """
const { PatternStore, AdaptiveMemory, SCPBody } = require(originals + "/SCP/packages/scp-core");
const { lessons, unseen } = given;
const store = new PatternStore({ maxPatterns: 1e6, explorationRate: 0 });
const memory = new AdaptiveMemory({ maxHistory: 1e6 });
const body = new SCPBody({ patternStore: store, adaptiveMemory: memory });
const median = (items, call) => items.map((item) => {
  const started = performance.now(); call(item); return (performance.now() - started) / 1000;
}).sort((a, b) => a - b)[items.length >> 1];
// Its own `store` scans every entry, which would take hours here; the entries are the same.
const first = memory.store(...lessons[0]);
for (const [features, decision] of lessons.slice(1)) memory.entries.push({ ...first, features, decision });
for (const lesson of lessons) store.learn(...lesson);
const fresh = median(unseen, (situation) => body.decideLocally(situation));
const known = lessons.slice(0, 500);
for (const [situation, decision] of known) for (let i = 0; i < 20; i++) store.learn(situation, decision);
const exact = median(Array(200).fill(0), () => known.forEach(([situation]) => store.lookup(situation)));
const learn = median(unseen.slice(0, 15), (situation) => body.learnFromBrain(situation, "left"));
console.log(JSON.stringify({ fresh, learn, exact: exact / known.length }));
"""


def made_up(rng: np.random.Generator, weights: np.ndarray, count: int) -> Lessons:
    rows = rng.normal(size=(count, len(weights)))
    names = [f"f{index}" for index in range(len(weights))]
    return [
        (dict(zip(names, row.tolist(), strict=True)), "left" if row @ weights > 0 else "right")
        for row in rows
    ]


def answered(call: Callable[[Any], object], items: Iterable[Any]) -> list[float]:
    """Seconds for each call that gave something."""
    times = []
    for item in items:
        began = time.perf_counter()
        if call(item):
            times.append(time.perf_counter() - began)
    return times


def report_loading(file: str) -> None:
    """In a new process: the seconds and the megabytes that it takes to load this memory."""
    SCPBody().close()
    before, began = megabytes(), time.perf_counter()
    with SCPBody("bench", memory=file):
        found = time.perf_counter() - began, megabytes() - before
        answer_with(lambda: found)
        time.sleep(60)


def in_a_body(file: Path, lessons: Lessons, unseen: Lessons) -> dict[str, float]:
    third = len(unseen) // 3
    with SCPBody("bench", memory=file) as body:
        for start in range(0, len(lessons), 10_000):
            learn = answered(lambda lesson: body.learn_from_brain(*lesson), lessons[start : start + 10_000])
            body.flush()
        fresh = answered(lambda lesson: body.decide_locally(lesson[0]), unseen[third:])
        arriving, report = [], []
        for index, (situation, decision) in enumerate(unseen[:third]):
            arriving += answered(body.decide_locally, [situation])
            if not index % 10:
                body.learn_from_brain(situation, decision)
            time.sleep(0.001)
        for situation, decision in unseen[-third:]:
            if answer := body.decide_locally(situation):
                report.append(timed(body.report, situation, answer.decision == decision))
    medians = {"fresh": fresh, "learn": learn, "report": report}
    return {name: percentile(times, 50) for name, times in medians.items()} | {
        "p99": percentile(arriving, 99)
    }


def exact(lessons: Lessons, seconds: float) -> tuple[float, float]:
    """A PatternStore's lookup, and a dict's."""
    known, plain = [each for each, _ in lessons], {tuple(each.items()): said for each, said in lessons}
    with PatternStore() as store:
        for lesson in lessons:
            store.learn(*lesson)
        store.flush()
        ours = cpu_each(store.lookup, known, seconds)
    return ours, cpu_each(lambda situation: plain[tuple(situation.items())], known, seconds)


def speed(run: Run) -> None:
    rng = np.random.default_rng(run.seed)

    def row(features: int, size: int) -> Row:
        weights, file = rng.normal(size=features), run.folder / f"{features}-{size}.db"
        lessons, unseen = made_up(rng, weights, size), made_up(rng, weights, run.pick(3000, 150))
        ours = in_a_body(file, lessons, unseen)
        ours["exact"], floor = exact(lessons[:KNOWN], run.pick(0.02, 0.001))
        with python("memory_speed.report_loading", str(file)) as loader:
            seconds, size_loaded = loader.ask()
        asked = [situation for situation, _ in unseen[: max(15, 10**5 // size)]]
        theirs = run.originals and javascript(ORIGINAL, run.originals, {"lessons": lessons, "unseen": asked})

        def beside(name: str) -> tuple[str, str]:
            return us(
                ours[name]
            ), f"{us(theirs[name])} ({figure(theirs[name] / ours[name])}x)" if theirs else NONE

        return (
            features, size, *beside("fresh"), us(ours["p99"]), *beside("exact"), us(floor), *beside("learn"),
            us(ours["report"]), f"{seconds:.2f} s, {size_loaded:.0f} MB",
        )  # fmt: skip

    heads = (
        "Features", "Lessons", "New situation", "Original", "p99, learning", "Exact", "Original", "A dict",
        "Learn", "Original", "Report", "Load",
    )  # fmt: skip
    cases = run.pick(itertools.product((4, 16), (500, 5000, 100_000)), [(4, 500)])
    table(
        "Medians in µs, and in brackets the original's time over ours.", heads, itertools.starmap(row, cases)
    )


if __name__ == "__main__":
    main(__doc__, speed)
