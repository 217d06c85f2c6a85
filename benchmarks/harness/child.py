"""The side of a process that a benchmark has started. It is light, since floors import it."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from collections.abc import Callable


def answer_with(report: Callable[[], object]) -> None:
    """Answer each `Child.ask` with `report()`, and end this process when the benchmark's is gone."""

    def serve() -> None:
        while os.read(0, 1):
            print(json.dumps(report()), file=sys.__stdout__, flush=True)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=serve, daemon=True).start()


def new_samples() -> list[float]:
    """A list to append to. Each `Child.ask` takes what is in it."""
    samples: list[float] = []

    def take() -> list[float]:
        taken = samples[:]
        del samples[: len(taken)]
        return taken

    answer_with(take)
    return samples
