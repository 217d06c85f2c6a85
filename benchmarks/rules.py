"""Finding and evaluating among many rules, beside plain Python and the original's searchAndEvaluate.

python benchmarks/rules.py [--seed N] [--originals FOLDER]

Every rule has three indicators and a compound, with bounds of its own. All three get the same rules
and the same situations. A time is the median of five rounds, in CPU time.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from plexa_space import VerticalMemory

ROUNDS, ROUND_SECONDS, SITUATIONS = 5, 0.2, 200
SETS = ((1, 1), (100, 1), (100, 10), (1000, 1), (10_000, 1), (10_000, 100), (100_000, 100))
"""How many rules, over how many kinds of body."""
ORIGINAL = """
const { VerticalMemory } = require(process.argv[1] + "/plexa/packages/core/vertical-memory");
const { rules, questions, rounds, seconds } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const world = (kind) => ({ bodies: { [kind]: { tools: { check: {} } } } });
const cpu = () => { const { user, system } = process.cpuUsage(); return (user + system) / 1e6; };
(async () => {
  const memory = new VerticalMemory({ maxEntries: rules.length });
  for (const [kind, rule] of rules) await memory.store(kind, "check", world(kind), rule.then, rule);
  const asked = questions.map(([kind, situation]) => [world(kind), situation]), times = [];
  const batch = Math.ceil(200 / rules.length);
  for (let round = 0, n = 0; round <= rounds; round++) {
    const start = cpu(), first = n;
    while (cpu() - start < seconds)
      for (let i = 0; i < batch; i++) await memory.searchAndEvaluate(...asked[n++ % asked.length]);
    if (round) times.push((cpu() - start) / (n - first));
  }
  console.log(JSON.stringify(times));
})();
"""

Rules = list[tuple[str, dict[str, Any]]]
Questions = list[tuple[str, dict[str, Any]]]


def made_up_rule(rng: random.Random) -> dict[str, Any]:
    young = f"< {rng.uniform(5, 50):.4f}"
    return {
        "indicators": [
            {"variable": "age", "condition": young, "weight": 0.3},
            {"variable": "rate", "condition": f"> {rng.uniform(5, 50):.4f}", "weight": 0.3, "fuzzy": True},
            {"variable": "vpn", "condition": "true", "weight": 0.2},
        ],
        "compounds": [{"variables": ["age", "vpn"], "conditions": [young, "true"], "weight": 0.4}],
        "threshold": 0.6,
        "then": rng.choice(("block", "review")),
    }


def plain_python(rules: Rules) -> Callable[[str, dict[str, Any]], str | None]:
    """The floor: these very rules written as code, newest first, with no checks and no reasons."""
    by_kind: dict[str, list[tuple[float, float, str]]] = {}
    for kind, rule in reversed(rules):
        young, busy = (float(each["condition"][2:]) for each in rule["indicators"][:2])
        by_kind.setdefault(kind, []).append((young, busy, rule["then"]))

    def evaluate(kind: str, situation: dict[str, Any]) -> str | None:
        age, rate, vpn = situation["age"], situation["rate"], situation["vpn"]
        for young, busy, decision in by_kind[kind]:
            if age < young and (vpn or rate >= busy):
                return decision
        return None

    return evaluate


def timed(evaluate: Callable[[str, dict[str, Any]], object], questions: Questions) -> float:
    times = []
    for _ in range(ROUNDS + 1):
        start, count = time.process_time(), 0
        while time.process_time() - start < ROUND_SECONDS:
            for kind, situation in questions:
                evaluate(kind, situation)
            count += len(questions)
        times.append((time.process_time() - start) / count)
    return statistics.median(times[1:])


def original(folder: Path, rules: Rules, questions: Questions) -> float:
    job = {"rules": rules, "questions": questions, "rounds": ROUNDS, "seconds": ROUND_SECONDS}
    run = partial(subprocess.run, input=json.dumps(job), capture_output=True, text=True, check=True)
    return float(statistics.median(json.loads(run(["node", "-e", ORIGINAL, str(folder.resolve())]).stdout)))


def row(count: int, kinds: int, rng: random.Random, originals: Path | None, *, all_fire: bool = False) -> str:
    rules = [(f"kind{index % kinds}", made_up_rule(rng)) for index in range(count)]
    questions: Questions = [
        (
            f"kind{rng.randrange(kinds)}",
            {
                "age": rng.uniform(0, 5 if all_fire else 100),
                "rate": rng.uniform(0, 60),
                "vpn": all_fire or rng.random() < 0.3,
            },
        )
        for _ in range(SITUATIONS)
    ]
    floor = plain_python(rules)
    with VerticalMemory() as memory:
        start = time.process_time()
        for kind, rule in rules:
            memory.store(kind, rule)
        storing = (time.process_time() - start) / count
        answers = [memory.evaluate(*question) for question in questions]
        if [answer and answer.decision for answer in answers] != [floor(*each) for each in questions]:
            raise SystemExit("VerticalMemory and the plain code decide differently")
        ours = timed(memory.evaluate, questions)
    cells = [f"{count:,}", f"{kinds:,}", f"{sum(map(bool, answers)) / SITUATIONS:.0%}"]
    cells += [f"{seconds * 1e6:,.1f}" for seconds in (storing, timed(floor, questions), ours)]
    theirs = originals and original(originals, rules, questions)
    cells += [f"{theirs * 1e6:,.1f}", f"{theirs / ours:,.1f}"] if theirs else ["-", "-"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--originals", type=Path, help="a folder that holds the original plexa/")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    print(f"Seed {options.seed}. Times are in µs.\n")
    print("| Rules | Kinds | Answered | store | Plain Python | evaluate | Original | Times faster |")
    print("|---:" * 8 + "|")
    print(row(1, 1, rng, options.originals, all_fire=True), flush=True)
    for count, kinds in SETS:
        print(row(count, kinds, rng, options.originals), flush=True)


if __name__ == "__main__":
    main()
