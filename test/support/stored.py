"""Records to store, and ways to get in a database's way."""

import sqlite3
import time
from contextlib import closing, contextmanager

from scp_body.decision import ToolCall
from scp_body.records import (
    Flag,
    Lesson,
    Outcome,
    Removal,
    Spend,
    StoredEvidence,
    StoredRule,
    Task,
    TrailEntry,
)


def lesson(number, **fields):
    usual = {"task": "t", "situation": {"x": number}, "decision": "left", "origin": "scripted"}
    return Lesson(**{"id": f"l{number}", "created": float(number), **usual, **fields})


def outcome(number, **fields):
    usual = {"task": "t", "body": "cart", "situation": {"x": number}, "decision": "left", "source": "exact"}
    return Outcome(**{"id": f"o{number}", "time": float(number), "success": True, **usual, **fields})


ONE_OF_EACH = (
    Task("t", "cart", "Stay up.", "Push.", {"push": {"type": "object"}}, {"x": [-1, 1]}, True, False),
    Lesson(
        "l1",
        "t",
        {"x": 0.1, "pose": {"y": -2}, "on": True, "name": "ü'\"\\\n☃", "scan": [1, 2.5]},
        ToolCall("push", {"force": 0.5}),
        "ollama:llama3.2",
        1700000000.1234567,
        ("hold", ToolCall("push", {"force": 1})),
        True,
        "cart",
    ),
    StoredRule("r1", "cart", "t", {"then": "hold"}, "ollama:llama3.2", 2.0, 0.75, {"right": 3}),
    Removal("gone", "t", "failed out", 3.0),
    StoredEvidence("t/cart", "t", "cart", 4.0, {"right": [1, 2]}),
    Outcome("o1", "t", "cart", 5.0, {"x": float("inf")}, "hold", "rule", False, "r1"),
    Spend("s1", 6.0, "openai:gpt", 120, 8, None, 0.9, "timed out"),
    TrailEntry("e1", 7.0, "refusal", "cart", "too fast", {"limit": 2}),
    Flag("estop/cart", 8.0, True),
)


def contents(storage):
    return tuple(stored for record in ONE_OF_EACH for stored in storage.load(type(record)))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def connect(location):
    """A person's own connection, without Plexa."""
    if not str(location).startswith("postgresql://"):
        return closing(sqlite3.connect(location, timeout=30, isolation_level=None))
    import psycopg

    return psycopg.connect(location, autocommit=True, options="-c search_path=plexa")


def sql(location, statement):
    with connect(location) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def locked(location):
    """Others can read, but not write."""
    with connect(location) as connection:
        connection.execute("BEGIN")
        connection.execute("UPDATE counters SET value = value")
        yield
        connection.execute("ROLLBACK")
