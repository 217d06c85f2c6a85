"""Finding and evaluating among many rules, beside plain Python and the original's searchAndEvaluate.

Every rule has three indicators and a compound, with bounds of its own. All three get the same rules
and the same situations. A time is the median of five rounds, in CPU time.
"""

from __future__ import annotations

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

from harness.processes import javascript
from harness.script import Run, main
from harness.tables import Row, figure, table, us
from harness.timing import cpu_each

from plexa_space import VerticalMemory

ROUNDS, SITUATIONS = 5, 200
SETS = ((1, 1), (100, 1), (100, 10), (1000, 1), (10_000, 1), (10_000, 100), (100_000, 100))
"""How many rules, over how many kinds of body."""
ORIGINAL = """
const { VerticalMemory } = require(originals + "/plexa/packages/core/vertical-memory");
const { rules, questions, rounds, seconds } = given;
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


def row(run: Run, count: int, kinds: int, *, all_fire: bool = False) -> Row:
    rng, seconds = run.rng, run.pick(0.2, 0.005)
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
            raise AssertionError("VerticalMemory and the plain code decide differently")
        ours, plain = (timed(evaluate, questions, seconds) for evaluate in (memory.evaluate, floor))
    job = {"rules": rules, "questions": questions, "rounds": ROUNDS, "seconds": seconds}
    theirs = run.originals and statistics.median(javascript(ORIGINAL, run.originals, job))
    answered = f"{sum(map(bool, answers)) / SITUATIONS:.0%}"
    return count, kinds, answered, *map(us, (storing, plain, ours, theirs)), figure(theirs and theirs / ours)


def timed(evaluate: Callable[[str, dict[str, Any]], object], questions: Questions, seconds: float) -> float:
    def ask_all(_: None) -> None:
        for kind, situation in questions:
            evaluate(kind, situation)

    return cpu_each(ask_all, [None], seconds, ROUNDS) / len(questions)


def speed(run: Run) -> None:
    heads = ("Rules", "Kinds", "Answered", "store", "Plain Python", "evaluate", "Original", "Times faster")
    cases = [(1, 1, True), *((count, kinds, False) for count, kinds in run.pick(SETS, SETS[:3]))]
    row(run, 100, 1)  # The first rules load libraries.
    table("CPU time, in µs.", heads, (row(run, count, kinds, all_fire=fire) for count, kinds, fire in cases))


if __name__ == "__main__":
    main(__doc__, speed)
