"""Lessons, rules, evidence and logs, kept in SQLite, Postgres or memory behind one interface."""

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
