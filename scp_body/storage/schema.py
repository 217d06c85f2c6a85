"""The tables, and the steps that bring an older database up to date.

To change the schema, add a step to MIGRATIONS. Never edit one that has been released.

Beside a record's fields, `seq` orders rows by arrival. In a watched table, `changed` and `writer`
say when and by whom a row was last written. All come from `counters`, whose row stays locked
until the commit, so numbers become visible in their order and a reader misses none.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from scp_body.storage.backend import UnusableStorageError

_KEY = "seq {integer} PRIMARY KEY, id TEXT NOT NULL UNIQUE"
_WATCHED = "changed {integer}, writer TEXT"

_FORMAT_1 = (
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value {integer} NOT NULL)",
    "INSERT INTO counters VALUES ('memory', 0), ('outcomes', 0), ('spend', 0), ('trail', 0)",
    f"CREATE TABLE tasks ({_KEY}, kind TEXT, goal TEXT, prompt TEXT, tools {{json}}, features {{json}},"
    " simulated BOOLEAN, scripted BOOLEAN)",
    f"CREATE TABLE lessons ({_KEY}, task TEXT, situation {{json}}, decision {{json}}, origin TEXT,"
    f" created FLOAT NOT NULL, also_ok {{json}}, audit BOOLEAN, body TEXT, {_WATCHED})",
    f"CREATE TABLE rules ({_KEY}, kind TEXT, task TEXT, spec {{json}}, origin TEXT,"
    f" created FLOAT NOT NULL, confidence FLOAT, record {{json}}, {_WATCHED})",
    f"CREATE TABLE removals ({_KEY}, task TEXT, reason TEXT, time FLOAT NOT NULL, {_WATCHED})",
    f"CREATE TABLE evidence ({_KEY}, task TEXT, body TEXT, time FLOAT NOT NULL, data {{json}}, {_WATCHED})",
    f"CREATE TABLE outcomes ({_KEY}, task TEXT, body TEXT, time FLOAT NOT NULL, situation {{json}},"
    " decision {json}, source TEXT, success BOOLEAN, rule TEXT)",
    f"CREATE TABLE spend ({_KEY}, time FLOAT NOT NULL, brain TEXT, input_tokens {{integer}},"
    " output_tokens {integer}, cost FLOAT, latency FLOAT, error TEXT)",
    f"CREATE TABLE trail ({_KEY}, time FLOAT NOT NULL, kind TEXT, body TEXT, text TEXT, detail {{json}})",
    f"CREATE TABLE flags ({_KEY}, time FLOAT NOT NULL, value {{json}})",
    "CREATE INDEX lessons_by_task ON lessons (task, created, seq)",
    "CREATE INDEX lessons_by_time ON lessons (created, seq)",
    *(f"CREATE INDEX {t}_by_change ON {t} (changed)" for t in ("lessons", "rules", "removals", "evidence")),
    *(f"CREATE INDEX {t}_by_time ON {t} (time, seq)" for t in ("outcomes", "spend", "trail")),
)

MIGRATIONS: list[tuple[str, ...]] = [_FORMAT_1]
"""Step N turns format N into N + 1; format 0 is an empty database. Types in braces are the dialect's."""


def is_current(found: int, location: str) -> bool:
    """Whether format `found` needs no migration. A newer one is refused."""
    if found > len(MIGRATIONS):
        raise UnusableStorageError(
            f"{location} has format {found}, from a newer Plexa; this one reads up to format "
            f"{len(MIGRATIONS)}. It was left untouched: upgrade Plexa, or choose another memory"
        )
    return found == len(MIGRATIONS)


def migrate(execute: Callable[[str], object], found: int, types: Mapping[str, str]) -> int:
    """Run the steps after format `found`, in the caller's transaction. Returns the new format."""
    for step in MIGRATIONS[found:]:
        for statement in step:
            execute(statement.format_map(types))
    return len(MIGRATIONS)
