"""A database that is locked, full, away or damaged."""

import random
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.postgres import PASSWORD
from support.stored import ONE_OF_EACH, connect, contents, eventually, lesson, locked, outcome, sql

from scp_body.clock import SteppedClock
from scp_body.records import Flag, Lesson, Outcome, Removal
from scp_body.storage import StorageError, open_storage

pytestmark = pytest.mark.usefixtures("short_lock_wait")

LEARNER = """
import sys, time
from scp_body.records import Lesson
from scp_body.storage import open_storage
storage = open_storage(sys.argv[1])
for number in range(100):
    storage.put(Lesson(str(number), "t", {}, "left", "scripted", 1.0))
while storage.health().backlog:
    time.sleep(0.001)
print(flush=True)
time.sleep(100)
"""

FULL_DISK = """
import resource, sys, time
from scp_body.records import Lesson
from scp_body.storage import StorageError, open_storage
def allow(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
allow(0)
storage = open_storage(sys.argv[1], patience=0.1)
storage.put(Lesson("new", "t", {}, "left", "scripted", 9.0))
try:
    storage.close()
except StorageError as error:
    print(error)
allow(resource.RLIM_INFINITY)
while not storage.health().ok:
    time.sleep(0.01)
storage.close()
"""


def test_lessons_outlive_kill_9_without_a_flush(database, opened):
    with subprocess.Popen([sys.executable, "-c", LEARNER, str(database)], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    assert opened(database).count(Lesson) == 100


def test_while_locked_writes_are_kept_and_reads_include_them(database, opened):
    storage = opened(database, patience=0)
    for record in (lesson(1), lesson(2), lesson(3), Removal("l4", "t", "wrong", 1.0)):
        storage.put(record)
    storage.flush()
    with locked(database):
        for record in (lesson(4), lesson(5), lesson(3, task="u"), Removal("l1", "t", "wrong", 1.0)):
            storage.put(record)
        storage.delete(Lesson, "l2")
        with pytest.raises(StorageError, match=r"lock.*5 records wait"):
            storage.flush()
        assert not storage.health().ok
        assert (storage.ids(Lesson), storage.ids(Lesson, task="t")) == (["l3", "l5"], ["l5"])
    eventually(lambda: storage.health().ok and not storage.health().backlog)
    assert sql(database, "SELECT id, task FROM lessons ORDER BY id") == [("l3", "u"), ("l5", "t")]


def test_a_robot_starts_on_a_file_that_cannot_even_be_read(tmp_path, opened):
    path, heard = tmp_path / "memory.db", []
    with open_storage(path) as storage:
        storage.put(lesson(1))
    with connect(path) as person:
        person.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        storage = opened(path)
        storage.watch(heard.extend)
        assert "locked" in storage.health().sentence
        with pytest.raises(StorageError, match=re.escape(str(path))):
            storage.load(Flag)
    eventually(lambda: heard == [lesson(1)] and storage.health().ok)


def test_a_full_backlog_drops_logs_first_and_never_a_stop(tmp_path, opened):
    storage = opened(tmp_path / "memory.db", backlog_bytes=100_000, clock=SteppedClock())
    for number in range(100):
        storage.put(lesson(number))
        storage.put(outcome(number))
    assert storage.count(Lesson) == 100
    assert 0 < storage.count(Outcome) == 100 - storage.health().dropped < 100
    assert storage.ids(Outcome)[-1] == "o99"
    storage.put(outcome(100))
    for number in range(100, 400):
        storage.put(lesson(number))
    storage.put(Flag("estop", 1.0, True))
    assert 250 < storage.count(Lesson) < 300
    assert storage.get(Flag, "estop") and not storage.get(Outcome, "o100")


def test_what_a_close_cannot_write_is_taken_in_by_the_next_start(database, tmp_path, opened):
    storage = opened(database, patience=0)
    storage.put(lesson(0))
    storage.flush()
    with locked(database):
        storage.delete(Lesson, "l0")
        for record in ONE_OF_EACH:
            storage.put(record)
        with pytest.raises(StorageError, match=r"10 records could not be written.*safe in"):
            storage.close()
        again = opened(database, patience=0)
        assert again.get(Flag, "estop/cart").value is True
        with pytest.raises(StorageError, match="safe in"):
            again.close()
        assert len(list(tmp_path.rglob("plexa-rescue-*"))) == 1
    with open_storage(database) as storage:
        assert contents(storage) == ONE_OF_EACH
    assert not list(tmp_path.rglob("plexa-rescue-*"))


def test_a_rescued_release_does_not_undo_a_later_stop(database, opened):
    storage, other = opened(database, patience=0, clock=SteppedClock()), opened(database)
    with locked(database), pytest.raises(StorageError):
        storage.put(Flag("estop", 1.0, False))
        storage.close()
    other.put(Flag("estop", 2.0, True))
    other.flush()
    assert opened(database).get(Flag, "estop").value is True


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, opened):
    path = tmp_path / "memory.db"
    with open_storage(path) as storage:
        storage.put(lesson(1))
    run = subprocess.run([sys.executable, "-c", FULL_DISK, path], capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    assert str(path) in run.stdout and "full" in run.stdout and "still held" in run.stdout
    assert opened(path).ids(Lesson) == ["l1", "new"]


def test_a_robot_starts_without_postgres_and_catches_up(postgres_server, postgres_url, opened, caplog):
    with open_storage(postgres_url) as storage:
        storage.put(lesson(1))
    postgres_server.stop()
    storage, heard = opened(postgres_url), []
    storage.watch(heard.extend)
    storage.put(lesson(2))
    with pytest.raises(StorageError) as caught:
        storage.load(Lesson)
    assert not storage.health().ok
    assert PASSWORD not in f"{caught.value} {storage.health()} {storage!r} {storage.location} {caplog.text}"
    postgres_server.start()
    eventually(lambda: heard == [lesson(1)] and storage.health().ok)
    assert storage.ids(Lesson) == ["l1", "l2"]


def test_nothing_is_missed_across_a_crash_of_postgres(postgres_server, postgres_url, opened):
    writer, reader, idle, heard = opened(postgres_url), opened(postgres_url), opened(postgres_url), []
    reader.watch(heard.extend)
    for start, event in ((0, lambda: postgres_server.stop(crash=True)), (300, postgres_server.start)):
        for number in range(start, start + 300):
            writer.put(lesson(number))
        event()
    eventually(lambda: len(heard) >= 600)
    assert sorted(x.created for x in heard) == list(range(600))
    assert idle.count(Lesson) == 600


def test_a_row_that_postgres_refuses_loses_no_other(postgres_url, opened):
    storage = opened(postgres_url, clock=SteppedClock())
    for record in (lesson(1), lesson(2, id=random.Random(0).randbytes(9000).hex()), lesson(3)):
        storage.put(record)
    assert storage.ids(Lesson) == ["l1", "l3"]
    assert storage.health().dropped == 1


@pytest.mark.parametrize("damage", ["'{'", "'1,2'", "NULL"])
def test_a_row_damaged_by_hand_hides_no_other(tmp_path, opened, caplog, damage):
    storage = opened(tmp_path / "memory.db")
    for number in range(3):
        storage.put(lesson(number))
    storage.flush()
    sql(Path(storage.location), f"UPDATE lessons SET situation = {damage} WHERE id = 'l1'")
    assert storage.load(Lesson) == [lesson(0), lesson(2)]
    assert "'l1' of lessons is damaged" in caplog.text


def test_a_write_that_hangs_shows_in_health_and_is_rescued(postgres_url, opened, monkeypatch):
    monkeypatch.setattr("scp_body.storage.sql.SqlBackend.lock_wait", 600)
    monkeypatch.setattr("scp_body.storage.writer.STALL", 0.1)
    storage = opened(postgres_url, patience=0)
    with locked(postgres_url), pytest.raises(StorageError, match=r"does not answer.*safe in"):
        storage.put(lesson(1))
        storage.close()
    assert opened(postgres_url).ids(Lesson) == ["l1"]


def test_lessons_are_written_while_a_slow_disk_syncs_and_are_then_synced_too(tmp_path, monkeypatch):
    go_on, syncs, path = threading.Event(), [], tmp_path / "slow.db"
    monkeypatch.setattr("os.fsync", lambda file: syncs.append(file) or go_on.wait(30))
    with open_storage(path) as storage:
        storage.put(lesson(1))
        eventually(lambda: syncs)
        storage.put(lesson(2))
        storage.flush()
        assert (sql(path, "SELECT count(*) FROM lessons"), len(syncs)) == ([(2,)], 1)
        go_on.set()
        eventually(lambda: len(syncs) == 2)
