"""Starting, asking, measuring and ending other processes."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from harness.script import CHECKOUT, FOLDER_VARIABLE

PLEXA = (sys.executable, "-m", "plexa_space.cli")
PARENT_VARIABLE = "PLEXA_PARENT"
"""A node of ours ends when the process that this names is gone."""
PATIENCE = 20.0
"""Seconds that a process has to end, before it is killed."""


class Child(psutil.Popen):
    """A process that ends with its `with`. Its standard error is shown if the part fails."""

    def __init__(self, *command: object) -> None:
        with tempfile.NamedTemporaryFile(
            dir=os.environ[FOLDER_VARIABLE], suffix=".stderr", delete=False
        ) as log:
            super().__init__(
                list(map(str, command)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=CHECKOUT / "benchmarks",
                env=os.environ | {PARENT_VARIABLE: str(os.getpid())},
            )

    def ask(self) -> Any:
        """What the child's `harness.child.answer_with` gives now. It waits for the child to get there."""
        print(file=self.stdin, flush=True)
        return json.loads(self.line())

    def line(self) -> str:
        if line := self.stdout.readline():
            return line
        raise RuntimeError(f"{self.args} ended with status {self.wait()}")

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self.terminate()
            self.resume()
        try:
            self.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()


def python(function: str, *arguments: object, argv: tuple[str, ...] = ()) -> Child:
    """Call `module.function` of benchmarks/ in a new interpreter. The arguments are plain data."""
    module = function.rpartition(".")[0]
    return Child(sys.executable, "-c", f"import {module}; {function}(*{arguments!r})", *argv)


def output(*command: object, given: str | None = None) -> str:
    """Run a command to its end. It must succeed."""
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True, text=True)
    if done.returncode:
        said = (done.stdout + done.stderr)[-2000:]
        raise RuntimeError(f"{str(done.args)[:300]} ended with status {done.returncode}:\n{said}")
    return done.stdout


def plexa(*arguments: object) -> str:
    return output(*PLEXA, *arguments)


def eval_speed(*arguments: str) -> float:
    """Times real time, for a whole `plexa eval`."""
    began = time.perf_counter()
    runs = json.loads(plexa("eval", *arguments, "--json"))["runs"]
    return sum(run["seconds"] for run in runs) / (time.perf_counter() - began)


def javascript(program: str, originals: Path, given: object = None) -> Any:
    """Run a program with node. It has `originals` and `given`, and its last line of output is JSON."""
    prelude = 'const given = JSON.parse(require("fs").readFileSync(0, "utf8"));'
    said = output(*node_command(prelude + program, originals), given=json.dumps(given))
    return json.loads(said.splitlines()[-1])


def node_command(program: str, originals: Path) -> tuple[str, ...]:
    return "node", "-e", f"const originals = {json.dumps(str(originals))};{program}"


def cpu_seconds(process: psutil.Process) -> float:
    """Of all its threads, from its own clock, which is finer than the 10 ms that psutil reads."""
    return time.clock_gettime((~process.pid << 3) | 2)  # Linux's id for that clock.


def megabytes(process: psutil.Process | None = None) -> float:
    """Resident memory, by default of this process. One that has ended has none."""
    try:
        return (process or psutil.Process()).memory_info().rss / 2**20
    except psutil.NoSuchProcess:
        return 0.0
