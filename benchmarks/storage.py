"""How fast, how cheap and how safe storage is, beside bare sqlite3.

python benchmarks/storage.py [--seed N] [--only speed|tick|kills] [--kills 200]
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import random
import sqlite3
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from scp_body.decision import ToolCall
from scp_body.records import Lesson, Outcome
from scp_body.storage import export_jsonl, import_jsonl, open_storage
from scp_body.storage import sqlite as _preloaded  # noqa: F401  (so that forked learners start at once)

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
from support.postgres import PostgresServer, find_programs

Place = Callable[[], str | None]
FEATURES = ("x", "velocity", "angle", "spin")
TICK = 1 / 60
STAMP = struct.Struct("d")


def lesson(rng: random.Random, key: str = "") -> Lesson:
    call = ToolCall("push", {"direction": rng.choice(["left", "right"]), "force": round(rng.random(), 2)})
    situation = {name: rng.gauss(0, 1) for name in FEATURES}
    return Lesson(key or rng.randbytes(8).hex(), "0123456789abcdef", situation, call, "scripted", time.time())


def outcome(rng: random.Random) -> Outcome:
    x = lesson(rng)
    return Outcome(x.id, x.task, "cartpole", x.created, x.situation, x.decision, "exact", True)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    result = work()  # Freeing it is not part of the work.
    elapsed = time.perf_counter() - started
    del result
    return elapsed


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[int(share * (len(values) - 1))]


def table(header: str, rows: Iterator[str]) -> None:
    print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print(f"| {row} |", flush=True)


def floor(lessons: list[Lesson], path: str) -> str:
    """Bare sqlite3 and json: one transaction, one key, no records made on the way back."""
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE lessons (id TEXT PRIMARY KEY, data TEXT)")
        rows = ((x.id, json.dumps([x.task, x.situation, x.decision.arguments, x.created])) for x in lessons)
        write = timed(
            lambda: (database.executemany("INSERT INTO lessons VALUES (?, ?)", rows), database.commit())
        )
        load = timed(lambda: [json.loads(row[1]) for row in database.execute("SELECT * FROM lessons")])
    return f"bare sqlite3 | {len(lessons):,} | | {write:.2f} | {load:.2f} | | |"


def speed(places: dict[str, Place], rng: random.Random, folder: Path) -> Iterator[str]:
    for count in (10_000, 100_000):
        lessons = [lesson(rng) for _ in range(count)]
        yield floor(lessons, str(places["SQLite"]()))
        for name, place in places.items():
            yield f"{name} | {count:,} | {speed_of(place, lessons, folder / 'export.jsonl')}"


def speed_of(place: Place, lessons: list[Lesson], file: Path) -> str:
    with open_storage(place()) as storage, open_storage(place()) as second:
        started = time.perf_counter()
        put = statistics.median(timed(lambda x=x: storage.put(x)) for x in lessons)
        storage.flush()
        write = time.perf_counter() - started
        load = statistics.median(timed(lambda: storage.load(Lesson)) for _ in range(3))
        page = timed(lambda: storage.load(Lesson, offset=len(lessons) - 50, limit=50))
        export, import_ = (
            timed(lambda: export_jsonl(storage, file)),
            timed(lambda: import_jsonl(second, file)),
        )
        if second.load(Lesson) != lessons:
            raise SystemExit("the lessons did not come back as they were")
    return f"{put * 1e6:.1f} | {write:.2f} | {load:.2f} | {page * 1e3:.1f} | {export:.2f} | {import_:.2f}"


def tick(places: dict[str, Place], rng: random.Random, seconds: float) -> Iterator[str]:
    """A 60 Hz loop that stores an outcome for each body on each tick, and ten lessons a second."""
    ticks = int(seconds / TICK)
    for bodies in (1, 10):
        for name, place in {"no storage": None, **places}.items():
            work = [
                [outcome(rng) for _ in range(bodies)] + [lesson(rng)] * (n % 6 == 0) for n in range(ticks)
            ]
            with open_storage(place() if place else None) as storage:
                late, cpu, start = [], time.process_time(), time.perf_counter()
                for number, records in enumerate(work, 1):
                    time.sleep(max(0.0, start + number * TICK - time.perf_counter()))
                    late.append(time.perf_counter() - start - number * TICK)
                    for record in records if place else ():
                        storage.put(record)
                share = (time.process_time() - cpu) / seconds
            yield f"{name} | {bodies} | {percentile(late, 0.99) * 1e3:.2f} | {share:.1%}"


def sharing(places: dict[str, Place], rng: random.Random) -> Iterator[str]:
    for name, place in places.items():
        if location := place():
            with open_storage(location) as first, open_storage(location) as second:
                heard: list[float] = []
                second.watch(lambda batch, heard=heard: heard.extend(time.time() - x.created for x in batch))
                written = []
                for _ in range(100):
                    written.append(timed(lambda: (first.put(lesson(rng)), first.flush())))
                    time.sleep(rng.uniform(0, 0.04))
                time.sleep(1)
            to_disk = percentile(written, 0.99) * 1e3
            yield f"{name} | {to_disk:.1f} | {len(heard)} of 100 | {max(heard) * 1e3:.0f}"


def learn(path: Path, run: int, seed: int, stamps: Path, busy: bool) -> None:
    """Learn until killed. The time of each put goes to a file that the kernel keeps."""
    rng, file = random.Random(seed), os.open(stamps, os.O_WRONLY)
    storage = open_storage(path)
    for number in range(10**9):
        record = lesson(rng, f"{run}-{number}")
        os.write(file, STAMP.pack(time.monotonic()))
        storage.put(record)
        storage.put(outcome(rng))
        until = time.monotonic() + rng.expovariate(200)
        while (left := until - time.monotonic()) > 0:
            if not busy:
                time.sleep(left)


def kills(count: int, rng: random.Random, folder: Path, busy: bool) -> str:
    """Kill a learner at a random moment, its start included. Every tenth begins a new file."""
    opened = owed_in_all = lost = 0
    oldest, stamps, owed = 0.0, folder / "stamps", set()
    for run in range(count):
        path = folder / f"killed-{busy}-{run // 10}.db"
        owed = owed if run % 10 else set()
        stamps.write_bytes(b"")
        learner = multiprocessing.get_context("fork").Process(
            target=learn, args=(path, run, rng.getrandbits(32), stamps, busy)
        )
        learner.start()
        time.sleep(rng.uniform(0, 0.4 if run % 10 else 0.03))
        killed = time.monotonic()
        learner.kill()
        learner.join()
        ages = {f"{run}-{n}": killed - at for n, (at,) in enumerate(STAMP.iter_unpack(stamps.read_bytes()))}
        with open_storage(path) as storage, closing(sqlite3.connect(path)) as database:
            held = {x.id for x in storage.load(Lesson)}
            opened += database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        due = {key for key, age in ages.items() if age > 0.1}
        owed_in_all += len(due)
        lost += len((owed | due) - held)
        owed = held
        oldest = max([oldest, *(age for key, age in ages.items() if key not in held)])
    main = "never idle" if busy else "sleeps between lessons"
    return f"{main} | {opened} of {count} | {owed_in_all:,} | {lost} | {oldest * 1e3:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", choices=["speed", "tick", "kills"])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5, help="of each 60 Hz loop")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    print(f"seed {options.seed}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.only in (None, "kills"):  # First, while there are no threads to fork.
            table(
                "Main thread | Sound after kill -9 | Lessons over 100 ms old | Lost | Oldest unwritten, ms",
                (
                    kills(n, rng, folder, busy)
                    for n, busy in ((options.kills, False), (options.kills // 4, True))
                ),
            )
        places: dict[str, Place] = {"memory": lambda: None, "SQLite": lambda: f"{folder}/{time.time_ns()}.db"}
        if options.only != "kills" and find_programs():
            places["Postgres"] = stack.enter_context(PostgresServer(durable=True)).new_database
        if options.only in (None, "tick"):
            table("Storage | Bodies | Tick late, p99, ms | CPU", tick(places, rng, options.seconds))
            table("Storage | Put to disk, p99, ms | Heard by another | Slowest, ms", sharing(places, rng))
        if options.only in (None, "speed"):
            table(
                "Storage | Lessons | Put, µs | Write, s | Load, s | Last page, ms | Export, s | Import, s",
                speed(places, rng, folder),
            )


if __name__ == "__main__":
    main()
