"""How fast, how cheap and how safe storage is, beside bare sqlite3."""

from __future__ import annotations

import json
import multiprocessing
import os
import random
import sqlite3
import statistics
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness.script import Run, import_from, installed, left_out, main
from harness.tables import NONE, Row, figure, ms, percentile, table, us
from harness.timing import PERIOD, median_time, timed, until

from scp_body.decision import ToolCall
from scp_body.records import Lesson, Outcome
from scp_body.storage import export_jsonl, import_jsonl, open_storage

import_from("test")
Place = Callable[[], str | None]
"""Gives the location of a new, empty memory."""
FEATURES = ("x", "velocity", "angle", "spin")
STAMP = struct.Struct("d")


def lesson(rng: random.Random, key: str = "") -> Lesson:
    call = ToolCall("push", {"direction": rng.choice(["left", "right"]), "force": round(rng.random(), 2)})
    situation = {name: rng.gauss(0, 1) for name in FEATURES}
    return Lesson(key or rng.randbytes(8).hex(), "0123456789abcdef", situation, call, "scripted", time.time())


def outcome(rng: random.Random) -> Outcome:
    x = lesson(rng)
    return Outcome(x.id, x.task, "cartpole", x.created, x.situation, x.decision, "exact", True)


@contextmanager
def every_place(run: Run) -> Iterator[dict[str, Place]]:
    from support.postgres import PostgresServer, find_programs

    places: dict[str, Place] = {"memory": lambda: None, "SQLite": lambda: f"{run.folder}/{time.time_ns()}.db"}
    if find_programs() and installed("psycopg"):
        with PostgresServer(durable=not run.quick) as server:
            yield places | {"Postgres": server.new_database}
    else:
        left_out("Postgres", "it needs the server's programs, and psycopg")
        yield places


def floor(lessons: list[Lesson], path: str) -> Row:
    """Bare sqlite3 and json: one transaction, one key, no records made on the way back."""
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE lessons (id TEXT PRIMARY KEY, data TEXT)")
        rows = ((x.id, json.dumps([x.task, x.situation, x.decision.arguments, x.created])) for x in lessons)
        write = timed(
            lambda: (database.executemany("INSERT INTO lessons VALUES (?, ?)", rows), database.commit())
        )
        load = timed(lambda: [json.loads(row[1]) for row in database.execute("SELECT * FROM lessons")])
    return "bare sqlite3", len(lessons), NONE, figure(write), figure(load), NONE, NONE, NONE


def speed_of(place: Place, lessons: list[Lesson], file: Path) -> Row:
    with open_storage(place()) as storage, open_storage(place()) as second:
        began = time.perf_counter()
        put = statistics.median(timed(storage.put, each) for each in lessons)
        storage.flush()
        write = time.perf_counter() - began
        load = median_time(3, storage.load, Lesson)
        page = timed(storage.load, Lesson, offset=len(lessons) - 50, limit=50)
        export, import_ = timed(export_jsonl, storage, file), timed(import_jsonl, second, file)
        if second.load(Lesson) != lessons:
            raise AssertionError("the lessons did not come back as they were")
    return us(put), figure(write), figure(load), ms(page), figure(export), figure(import_)


def speed(run: Run, places: dict[str, Place]) -> None:
    def rows() -> Iterator[Row]:
        for count in run.sizes(10_000, quick=100):
            lessons = [lesson(run.rng) for _ in range(count)]
            yield floor(lessons, str(places["SQLite"]()))
            for name, place in places.items():
                yield name, count, *speed_of(place, lessons, run.folder / "export.jsonl")

    heads = (
        "Storage",
        "Lessons",
        "Put, µs",
        "Write, s",
        "Load, s",
        "Last page, ms",
        "Export, s",
        "Import, s",
    )
    table("Writing and reading lessons.", heads, rows())


def ticking(run: Run, places: dict[str, Place]) -> None:
    seconds = run.pick(3, 0.1)

    def row(name: str, place: Place | None, bodies: int) -> Row:
        work = [
            [outcome(run.rng) for _ in range(bodies)] + [lesson(run.rng)] * (tick % 6 == 0)
            for tick in range(int(seconds / PERIOD))
        ]
        with open_storage(place() if place else None) as storage:
            late, cpu, start = [], time.process_time(), time.perf_counter()
            for number, records in enumerate(work, 1):
                time.sleep(max(0.0, start + number * PERIOD - time.perf_counter()))
                late.append(time.perf_counter() - start - number * PERIOD)
                for record in records if place else ():
                    storage.put(record)
            share = (time.process_time() - cpu) / seconds
        return name, bodies, ms(percentile(late, 99)), f"{share:.1%}"

    cases = {"no storage": None, **places}.items()
    table(
        "A 60 Hz loop that stores an outcome for each body on each tick, and ten lessons a second.",
        ("Storage", "Bodies", "Tick late, p99, ms", "CPU"),
        (row(*case, bodies) for bodies in run.sizes(1, quick=1) for case in cases),
    )


def sharing(run: Run, places: dict[str, Place]) -> None:
    count = run.pick(100, 3)

    def row(name: str) -> Row:
        location, heard, written = places[name](), [], []
        with open_storage(location) as first, open_storage(location) as second:
            second.watch(lambda batch: heard.extend(time.time() - each.created for each in batch))
            for _ in range(count):
                written.append(timed(lambda: (first.put(lesson(run.rng)), first.flush())))
                time.sleep(run.rng.uniform(0, 0.04))
            until(lambda: len(heard) >= count, "the other to hear of every lesson", 30)
        return name, ms(percentile(written, 99)), f"{len(heard)} of {count}", ms(max(heard))

    heads = ("Storage", "Put to disk, p99, ms", "Heard by the other", "Slowest, ms")
    table("Two that share a memory.", heads, (row(name) for name in places if name != "memory"))


def backends(run: Run) -> None:
    with every_place(run) as places:
        for measure in (ticking, sharing, speed):
            measure(run, places)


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


def killed_learners(count: int, rng: random.Random, folder: Path, busy: bool) -> Row:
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
    main_thread = "never idle" if busy else "sleeps between lessons"
    return main_thread, f"{opened} of {count}", owed_in_all, lost, f"{oldest * 1e3:.0f}"


def kills(run: Run) -> None:
    """It comes first, while there are no threads to fork."""
    with open_storage(run.folder / "first.db"):
        pass  # So that forked learners have SQLite's modules, and start at once.
    counts = {False: run.pick(200, 2), True: run.pick(50, 2)}
    table(
        "A learner that gets `kill -9` at a random moment.",
        ("Main thread", "Sound afterwards", "Lessons over 100 ms old", "Lost", "Oldest unwritten, ms"),
        (killed_learners(count, run.rng, run.folder, busy) for busy, count in counts.items()),
    )


if __name__ == "__main__":
    main(__doc__, kills, backends)
