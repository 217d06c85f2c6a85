"""Run the benchmark scripts on one seed, print their Markdown, and keep it under build/bench/.

    make bench [ORIGINALS=FOLDER] [SEED=N] [ONLY="rules storage"]
    make bench-learning [SEED=N] [ONLY=worlds]
    make bench ONLY=soak

It goes on after a script that fails or runs out of time, and then exits with status 1.
"""

from __future__ import annotations

import contextlib
import os
import platform
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
from harness.script import CHECKOUT, common_arguments
from harness.tables import table

SPEED = {
    "targets": 240, "interfaces": 300, "commands": 360, "lockstep": 360, "memory_speed": 360, "rules": 240,
    "ros_nodes": 240, "bindings": 240, "transports": 180, "services": 120, "brains": 120, "storage": 300,
    "fleet": 360, "control": 300, "dashboard": 360,
}  # fmt: skip
"""Each script, and the seconds after which it is ended: several times what it needs."""
LEARNING = {"learning": 3600, "worlds": 3600, "fleet_learning": 1800, "small_model": 1800}
LIMITS = {**SPEED, **LEARNING, "soak": 1500}
QUICK_LIMIT = 180
GRACE = 15.0
"""Seconds that a script has to end its servers, once it is out of time."""


def run_script(name: str, arguments: list[str], limit: float, folder: Path) -> str:
    """Print and keep its output, keep its standard error beside that, and say how it ended."""
    command = [sys.executable, "-u", str(CHECKOUT / "benchmarks" / f"{name}.py"), *arguments]
    errors = folder / f"{name}.log"
    with errors.open("w") as log, (folder / f"{name}.md").open("w", encoding="utf-8") as kept:
        script = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, encoding="utf-8")

        def copy() -> None:
            for line in script.stdout:
                print(line, end="", flush=True)
                kept.write(line)

        copying = threading.Thread(target=copy, daemon=True)
        copying.start()
        try:
            status = script.wait(limit)
            result = f"failed with status {status}" if status else "ok"
        except psutil.TimeoutExpired:
            result = f"ended after {limit:g} s"
        finally:
            end(script)
            copying.join(GRACE)
    if result != "ok":
        print(f"{name}: {result}. From {errors}:\n{errors.read_text()[-6000:]}", file=sys.stderr)
    return result


def end(script: psutil.Popen) -> None:
    """Ask a script that still runs to end. Then kill it, and all that it has started."""
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [script, *script.children(recursive=True)]
        script.terminate()
        psutil.wait_procs([script], GRACE)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--learning", action="store_true", help="the long studies, in place of the timings")
    parser.add_argument("--only", nargs="+", choices=LIMITS, metavar="SCRIPT", help=", ".join(LIMITS))
    parser.add_argument("--results", type=Path, default=CHECKOUT / "build" / "bench", help="a folder")
    parser.add_argument("--limit", type=float, help="seconds for each script, in place of its own")
    given = parser.parse_args()
    arguments = [f"--seed={given.seed}", f"--domain={given.domain}", *["--quick"] * given.quick]
    arguments += [f"--originals={given.originals}"] if given.originals else []
    given.results.mkdir(parents=True, exist_ok=True)
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"# Benchmarks\n\nSeed {given.seed}; {machine}. Each script's output is kept in {given.results}.")

    rows = []
    for name in given.only or (LEARNING if given.learning else SPEED):
        print(f"\n## {name}\n", flush=True)
        limit = given.limit or (QUICK_LIMIT if given.quick else LIMITS[name])
        load, began = os.getloadavg()[0], time.monotonic()
        result = run_script(name, arguments, limit, given.results)
        rows.append((name, round(time.monotonic() - began), f"{load:.1f}", result))
        with (given.results / f"{name}.md").open("a") as kept:
            print(f"\nIt took {rows[-1][1]} s: {result}.", file=kept)
    failed = [name for name, *_, result in rows if result != "ok"]
    total = ("in all", sum(row[1] for row in rows), "", f"{len(failed)} failed" if failed else "ok")
    table("## The scripts", ("Script", "Seconds", "Load before it", "Result"), [*rows, total])
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
