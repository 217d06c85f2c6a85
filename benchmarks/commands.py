"""The commands that need no running system, each timed whole, beside Python's own start-up.

interfaces.py has those that ask a running system, and lockstep.py has `plexa eval`.
"""

from __future__ import annotations

import csv
import itertools
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from harness.processes import output, plexa
from harness.rovers import filled_memory
from harness.script import Run, main, need, need_ros
from harness.streams import STREAMS
from harness.tables import Row, figure, side_by_side, table
from harness.timing import median_time, timed

FLOOR = "the floor: `python -c ''`"
bare_python = partial(output, sys.executable, "-c")
READ_CSV = "import csv, sys; rows = list(csv.DictReader(open(sys.argv[1])))"


def starting_out(run: Run) -> None:
    need("mujoco")
    folders = (run.folder / f"robot_{number}" for number in itertools.count())
    commands: dict[str, Callable[[], object]] = {
        FLOOR: partial(bare_python, ""),
        "`plexa --help`": partial(plexa, "--help"),
        "`plexa new FOLDER`": lambda: plexa("new", next(folders)),
        **{
            f"`plexa check cartpole count:={count} --seconds 0`": partial(
                plexa, "check", "cartpole", f"count:={count}", "--seconds=0"
            )
            for count in run.sizes(1, quick=1)
        },
    }
    rows = ((name, figure(median_time(run.pick(5, 1), command))) for name, command in commands.items())
    table("Starting out. Medians.", ("Command", "Seconds"), rows)


def running(run: Run) -> None:
    need_ros()
    need("mujoco")

    def row(count: int) -> Row:
        settings = (
            f"count:={count}",
            f"memory:={run.folder}/{count}.db",
            "viewer:=false",
            f"seed:={run.seed}",
        )
        seconds = timed(plexa, "run", "cartpole", *settings, "--seconds=1")
        return count, figure(seconds), figure(seconds - 1)

    title = "`plexa run cartpole --seconds 1`, from start to exit."
    table(title, ("Bodies", "Seconds", "Of them, starting and ending"), map(row, run.sizes(1, quick=1)))


def stored_memory(run: Run) -> None:
    def column(lessons: int) -> dict[str, str]:
        memory, file = filled_memory(run, lessons), run.folder / f"{lessons}.jsonl"
        on = partial(_on_memory, memory)
        old = (f"old{number}" for number in itertools.count(1))
        copies = (run.folder / f"copy-{lessons}-{number}.db" for number in itertools.count())
        commands: dict[str, Callable[[], object]] = {
            FLOOR: partial(bare_python, ""),
            "`status`": partial(on, "status"),
            "`memory list`": partial(on, "memory", "list"),
            "`memory list -n 1000`": partial(on, "memory", "list", "-n1000"),
            "`memory why`": partial(on, "memory", "why", "old0"),
            "`memory teach`": partial(
                on, "memory", "teach", "--when=a < 0.1", "--then=brake", "--kind=rover"
            ),
            "`memory forget`": lambda: on("memory", "forget", next(old)),
            "`logs`": partial(on, "logs"),
            "`memory export`": partial(on, "memory", "export", file),
            "`memory import`": lambda: _on_memory(next(copies), "memory", "import", file),
        }
        return {name: figure(median_time(run.pick(3, 1), command)) for name, command in commands.items()}

    columns = {f"{lessons:,} lessons": column(lessons) for lessons in run.sizes(10_000, quick=100)}
    side_by_side("`plexa COMMAND --memory FILE`. Medians, in seconds.", "Command", columns)


def _on_memory(memory: Path, *arguments: object) -> str:
    return plexa(*arguments, "--memory", memory)


def replay(run: Run) -> None:
    def row(stream: str, length: int, budgets: int) -> Row:
        file = _write_log(run, stream, length)
        began = time.perf_counter()
        said = plexa("replay", file, "--decision=action", "--json", *["--compare"] * (budgets > 1))
        seconds, found = time.perf_counter() - began, json.loads(said)
        floor = timed(bare_python, READ_CSV, file)
        return stream, length, budgets, figure(seconds), figure(floor), f"{found['local'] / length:.1%}"

    cases = [(stream, length, 1) for stream in ("linear", "coin") for length in run.sizes(5000, quick=50)]
    cases = run.pick([*cases, ("linear", 5000, 4)], cases[:1])
    heads = ("Stream", "Rows", "Budgets", "Seconds", "The floor: reading the file", "Local")
    table(
        "`plexa replay`, once each. On `coin` every row becomes a lesson.",
        heads,
        itertools.starmap(row, cases),
    )


def _write_log(run: Run, name: str, length: int) -> Path:
    stream, file = STREAMS[name](np.random.default_rng(run.seed), length), run.folder / f"{name}.csv"
    with file.open("w", newline="") as opened:
        writer = csv.writer(opened)
        writer.writerow([*stream[0][0], "action"])
        writer.writerows([*situation.values(), decision] for situation, decision in stream)
    return file


if __name__ == "__main__":
    main(__doc__, starting_out, running, stored_memory, replay)
