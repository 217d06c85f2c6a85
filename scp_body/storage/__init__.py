"""Lessons, rules, evidence and logs, kept in SQLite, Postgres or memory behind one interface.

A record's way to the disk, from `store`:
    tables      the record as a row, by the kinds in `columns`, with its free-form `values` as JSON
    backlog     where the row waits, within a bound
    writer      carries it on, off the tick; what is left at a close goes to `rescue_files`
    backend     what `sqlite` and `postgres`, both on `sql`, and `in_memory` can do
    watcher     tells other processes of it
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from scp_body.lazy import on_first_use

if TYPE_CHECKING:
    from scp_body.storage.adoption import adopt
    from scp_body.storage.backend import StorageError, UnusableStorageError
    from scp_body.storage.location import default_location, redact
    from scp_body.storage.store import Storage, open_storage
    from scp_body.storage.transfer import export_jsonl, import_jsonl
    from scp_body.storage.writer import Health

__all__ = [
    "Health",
    "Storage",
    "StorageError",
    "UnusableStorageError",
    "adopt",
    "default_location",
    "export_jsonl",
    "import_jsonl",
    "open_storage",
    "redact",
]
__getattr__ = on_first_use(
    __name__,
    {
        "Health": "writer",
        "Storage": "store",
        "StorageError": "backend",
        "UnusableStorageError": "backend",
        "adopt": "adoption",
        "default_location": "location",
        "export_jsonl": "transfer",
        "import_jsonl": "transfer",
        "open_storage": "store",
        "redact": "location",
    },
)
