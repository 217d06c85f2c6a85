"""Follow a log file through rotation, and decide on each line: ignore it, file a ticket, or page.

python examples/log_monitor.py                     # writes and rotates a log of its own, and ends
python examples/log_monitor.py /var/log/app.log    # follows it until Ctrl-C
"""

from __future__ import annotations

import logging.handlers
import os
import random
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import common

from scp_body import SCPBody, Situation, tool
from scp_body.decision import as_call

POLICY = """Page for a CRITICAL or FATAL line, or one about a disk or a lack of memory. File a ticket for any
other ERROR, and for a failed login. Ignore the rest. In a message, # stands for a number or an id."""
LONGEST_LINE = 4096
LINGER = 5.0
"""Seconds for which a rotated file is still read: its writer may not have let go of it yet."""


class Monitor(SCPBody):
    prompt = POLICY

    @tool
    def ignore(self) -> None:
        """The line is routine."""

    @tool
    def ticket(self) -> None:
        """Someone should look at it tomorrow."""

    @tool
    def page(self) -> None:
        """Someone must look at it now."""


def policy(line: Situation) -> str:
    if line["level"] in ("CRITICAL", "FATAL") or re.search("disk|out of memory", line["message"]):
        return "page"
    return "ticket" if line["level"] == "ERROR" or "failed login" in line["message"] else "ignore"


def describe(line: str) -> Situation:
    """Lines that differ only in their numbers are one situation."""
    level = re.search(r"\b(DEBUG|INFO|WARN(ING)?|ERROR|CRITICAL|FATAL)\b", line)
    words = line[level.end() if level else 0 :].lower().split()
    message = " ".join("#" if re.search(r"\d", word) else word for word in words)
    return {"level": level[0] if level else "none", "message": message[:200]}


class Tail:
    """One open file. It starts over when the file has been cut, even if it has since grown as long again."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.part, self.until = file, b"", float("inf")
        self.last = os.pread(file.fileno(), min(file.tell(), 256), max(file.tell() - 256, 0))

    def lines(self) -> list[bytes]:
        if os.pread(self.file.fileno(), len(self.last), self.file.tell() - len(self.last)) != self.last:
            self.file.seek(0)
            self.part = self.last = b""
        chunk = self.file.read(1 << 20)
        self.last = (self.last + chunk)[-256:]
        *lines, part = (self.part + chunk).split(b"\n")
        self.part = part[:LONGEST_LINE]
        return lines


def follow(path: Path, from_start: bool, go_on: Callable[[], bool]) -> Iterator[str]:
    """Each whole line, across renames and truncations, and also if the file is not there yet."""
    tails: list[Tail] = []
    while True:
        more = go_on()
        with suppress(FileNotFoundError):
            if not tails or not os.path.samestat(path.stat(), os.fstat(tails[-1].file.fileno())):
                file = path.open("rb", buffering=0)
                file.seek(0, os.SEEK_SET if from_start else os.SEEK_END)
                for tail in tails[-1:]:
                    tail.until = time.monotonic() + LINGER
                tails.append(Tail(file))
        from_start, lines = True, []
        for tail in list(tails):
            lines += (new := tail.lines())
            if not new and (time.monotonic() > tail.until or not more):
                lines.append(tail.part)
                tails.remove(tail)
                tail.file.close()
        yield from filter(
            None, (line[:LONGEST_LINE].decode("utf-8-sig", "replace").strip() for line in lines)
        )
        if not (more or tails):
            return
        time.sleep(0 if lines else 0.01)


def write_log(path: Path, count: int, rng: random.Random, read: threading.Semaphore) -> None:
    """Stays at most 200 lines ahead, so that a slow brain does not let whole files rotate past."""
    kinds = {
        "INFO GET /orders/{} took {} ms": 600, "DEBUG cache hit for key {}:{}": 300,
        "WARNING retrying job {} in {} ms": 60, "WARNING failed login for user {} from port {}": 8,
        "ERROR payment {} declined with code {}": 6, "WARNING disk {} has {} MB left": 1,
        "CRITICAL worker {} died with status {}": 1,
    }  # fmt: skip
    handler = logging.handlers.RotatingFileHandler(path, maxBytes=50_000, backupCount=2)
    for kind in rng.choices(list(kinds), list(kinds.values()), k=count):
        read.acquire()
        text = kind.format(rng.randrange(10_000), rng.randrange(900))
        handler.emit(logging.makeLogRecord({"msg": f"{time.strftime('%F %T')} {text}"}))
    handler.close()


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="the log to follow")
    parser.add_argument("--from-start", action="store_true", help="also read the lines that it has already")
    parser.add_argument("--lines", type=int, default=3000, help="how many to make up, with no file")
    options = parser.parse_args()
    brain, mistakes, read = common.brain_for(options.brain, policy), 0, threading.Semaphore(200)
    monitor = Monitor(
        goal="Watch the log.", brain=brain, memory=options.memory, error_budget=options.error_budget
    )
    with monitor, ExitStack() as scratch:
        if options.file:
            lines = follow(options.file, options.from_start, lambda: True)
        else:
            path, rng = (
                Path(scratch.enter_context(tempfile.TemporaryDirectory()), "app.log"),
                random.Random(options.seed),
            )
            writer = threading.Thread(target=write_log, args=(path, options.lines, rng, read), daemon=True)
            writer.start()
            lines = follow(path, True, writer.is_alive)
        with suppress(KeyboardInterrupt):
            for line in lines:
                situation = describe(line)
                decision = as_call(monitor.decide(situation, timeout=60, fallback="ticket").decision).tool
                mistakes += decision != policy(situation)
                read.release()
                if decision != "ignore":
                    print(f"{decision:>6}  {line!r}", flush=True)
        common.report(monitor, brain, mistakes)


if __name__ == "__main__":
    common.run(main)
