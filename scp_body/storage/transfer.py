"""A whole memory to and from a JSON Lines file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from scp_body.errors import InputError
from scp_body.storage import jsonl
from scp_body.storage.backend import PAGE, Change, StorageError
from scp_body.storage.store import Storage
from scp_body.storage.tables import Row, Table


def export_jsonl(storage: Storage, path: str | os.PathLike[str]) -> int:
    """Write every record, as of one moment, to `path`. Returns their number."""
    target = _apart_from(storage, path)
    storage.flush()
    try:
        if target.is_file():
            with target.open("rb") as old:
                if old.read(15) == b"SQLite format 3":
                    raise InputError(f"{target} is a database; name a JSON Lines file, such as memory.jsonl")
        return jsonl.write(target, (Change(table, rows) for table, rows in storage.backend.everything()))
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"{target} cannot be written: {error.strerror}") from None


def import_jsonl(storage: Storage, path: str | os.PathLike[str]) -> int:
    """Add a file's records, all or none. Returns their number.

    What was removed stays removed, and a record does not replace a later one of the same id.
    """
    source = _apart_from(storage, path)
    count = 0

    def changes() -> Iterator[Change]:
        nonlocal count
        current: Table | None = None
        page: dict[str, Row | None] = {}
        for table, key, row in jsonl.read(source):
            if current and (table is not current or key in page or len(page) == PAGE):
                yield Change.of(current, page, from_the_past=True)
                page = {}
            current, page[key] = table, row
            count += row is not None
        if current:
            yield Change.of(current, page, from_the_past=True)

    storage.flush()
    storage.backend.write(changes(), bulk=True)
    return count


def _apart_from(storage: Storage, path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if os.path.realpath(file) in {storage.location + ending for ending in ("", "-wal", "-shm")}:
        raise InputError(f"{file} is the memory itself; name a JSON Lines file, such as memory.jsonl")
    return file
