import tempfile
from contextlib import suppress

import pytest
from support.postgres import postgres_server, postgres_url  # noqa: F401

from scp_body.storage import StorageError, open_storage


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture
def opened(_own_folders):
    """`open_storage`, with everything closed after the test."""
    storages = []

    def open_one(location, **options):
        storages.append(open_storage(location, **options))
        return storages[-1]

    yield open_one
    for storage in storages:
        with suppress(StorageError):
            storage.close()


def _location(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return tmp_path / "memory.db" if request.param == "sqlite" else None


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    return _location(request, tmp_path)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def anywhere(request, tmp_path):
    return _location(request, tmp_path)


@pytest.fixture
def storage(anywhere, opened):
    return opened(anywhere)


@pytest.fixture
def short_lock_wait(monkeypatch):
    """The wait for a lock, cut from a second so that tests of a locked database are quick."""
    monkeypatch.setattr("scp_body.storage.sql.SqlBackend.lock_wait", 0.05)
