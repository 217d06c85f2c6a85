"""How often a small real model gives a valid reply. It needs `.ci/ollama` to have been run."""

from __future__ import annotations

import sys

from brains import state
from harness.script import MissingError, Run, import_from, main
from harness.tables import Row, table

from scp_body.brains import BrainError, OllamaBrain
from scp_body.messages import Manifest

import_from("test")


def validity(run: Run) -> None:
    from support import ollama
    from support.questions import CART, GUARD, question

    if not ollama.installed():
        raise MissingError(ollama.MISSING)
    count = run.pick(50, 1)

    def row(name: str, manifest: Manifest, rules: bool) -> Row:
        brain, requests = OllamaBrain(ollama.MODEL, base_url=url), []
        for _ in range(count):
            try:
                requests.append(brain.ask(question(manifest, state(run.rng), rules=rules)).requests)
            except BrainError as error:
                print(f"unanswered: {error}", file=sys.stderr)
        stats = brain.stats()
        seconds = stats["latency"] * stats["calls"] / count
        return name, count, len(requests), requests.count(1), stats["calls"], f"{seconds:.1f}"

    kinds = [("labels", GUARD, False), *run.pick([("tools, rules offered", CART, True)], [])]
    heads = ("Asked for", "Questions", "Answered", "At the first request", "Requests", "Seconds a question")
    with ollama.serve() as url:
        table(f"{ollama.MODEL}, on a real Ollama server.", heads, (row(*kind) for kind in kinds))


if __name__ == "__main__":
    main(__doc__, validity)
