"""Files that hold what could not be written before a close, until the next start."""

from __future__ import annotations

import hashlib
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scp_body.errors import InputError
from scp_body.records import new_id
from scp_body.storage import jsonl
from scp_body.storage.backend import Change
from scp_body.storage.location import home
from scp_body.storage.tables import Row, Table

log = logging.getLogger(__name__)


class RescueFiles:
    """The rescue files of one database. Several folders are tried, since its disk may be full."""

    def __init__(self, location: str, beside: Path | None) -> None:
        self._prefix = f"plexa-rescue-{hashlib.sha256(os.fsencode(location)).hexdigest()[:16]}"
        self._folders = [*([beside] if beside else []), home()]
        with suppress(FileNotFoundError):
            self._folders.append(Path(tempfile.gettempdir()))
        self.taken: list[Path] = []

    def read(self) -> Iterator[tuple[Table, str, Row | None]]:
        """What earlier runs left, oldest first. The files stay until `discard`."""
        for path in sorted(self._files(), key=lambda path: path.name):
            try:
                yield from list(jsonl.read(path))
                self.taken.append(path)
            except InputError as error:
                if path.exists():  # Otherwise a process that started with us has taken it in.
                    log.error("a rescue file was left as it is: %s", error)

    def _files(self) -> set[Path]:
        """Only this user's: anybody can write to the temporary folder, and lessons move robots."""
        found = set()
        for folder in self._folders:
            with suppress(OSError):
                for path in folder.glob(f"{self._prefix}-*.jsonl"):
                    with suppress(OSError):
                        if path.lstat().st_uid == os.geteuid():
                            found.add(path)
        return found

    def discard(self) -> None:
        """Delete the files that were read: their records are safe elsewhere."""
        while self.taken:
            with suppress(OSError):
                self.taken.pop().unlink()

    def save(self, changes: Sequence[Change]) -> Path:
        """Write a new file in the first folder that takes it."""
        name = f"{self._prefix}-{time.time_ns():020}-{new_id()}.jsonl"
        failures = []
        for folder in self._folders:
            try:
                jsonl.write(folder / name, changes, mode=0o600)
            except OSError as error:
                failures.append(f"{folder}: {error.strerror}")
            else:
                self.discard()
                return folder / name
        raise OSError("; ".join(failures))
