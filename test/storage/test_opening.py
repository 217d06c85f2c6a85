"""Locations, files that are not ours, and formats."""

import re
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from support.postgres import PASSWORD
from support.stored import ONE_OF_EACH, connect, contents, lesson, sql

from scp_body.errors import InputError, MissingExtraError
from scp_body.records import Lesson
from scp_body.storage import default_location, import_jsonl, open_storage, redact, schema

HERE = Path(__file__).parent


def test_a_missing_folder_is_made(tmp_path):
    open_storage(tmp_path / "a" / "b ü?#" / "memory.db").close()
    assert (tmp_path / "a" / "b ü?#" / "memory.db").is_file()


def test_default_files_stay_in_ros_home(tmp_path, monkeypatch):
    assert default_location("cartpole") == tmp_path / "ros" / "plexa" / "cartpole.db"
    assert default_location("../a/b").parent == tmp_path / "ros" / "plexa"
    monkeypatch.delenv("ROS_HOME")
    assert default_location("x") == Path.home() / ".ros" / "plexa" / "x.db"


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("x"),
        lambda path: path.write_text("dear diary\n"),
        lambda path: path.write_text("dear diary\n" * 1000),
        lambda path: sql(path, "CREATE TABLE lessons (pupil TEXT)"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, make):
    path = tmp_path / "other.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=re.escape(f"{path} is not a Plexa memory")):
        open_storage(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_that_cannot_be_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "memory.db"):
        with pytest.raises(InputError, match=re.escape(str(path))):
            open_storage(path)


def test_a_truncated_file_is_refused_untouched(tmp_path):
    path = tmp_path / "memory.db"
    open_storage(path).close()
    path.write_bytes(half := path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="damaged"):
        open_storage(path)
    assert path.read_bytes() == half


def test_someone_elses_postgres_schema_is_refused(postgres_url):
    sql(postgres_url, "CREATE SCHEMA plexa; CREATE TABLE plexa.lessons (pupil TEXT)")
    with pytest.raises(InputError, match="not a Plexa memory"):
        open_storage(postgres_url)


def test_a_migration_keeps_the_data_and_then_an_older_plexa_refuses_it(database, monkeypatch):
    with open_storage(database) as storage:
        storage.put(lesson(1))
    with monkeypatch.context() as newer:
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ("ALTER TABLE lessons ADD note {json}",)])
        for _ in range(2):
            with open_storage(database) as storage:
                assert storage.load(Lesson) == [lesson(1)]
    before = isinstance(database, Path) and database.read_bytes()
    with pytest.raises(InputError, match="from a newer Plexa"):
        open_storage(database)
    assert not before or database.read_bytes() == before
    assert sql(database, "SELECT id, note FROM lessons") == [("l1", None)]


def test_a_migration_that_fails_changes_nothing(database, monkeypatch, opened):
    with open_storage(database) as storage:
        storage.put(lesson(1))
    with monkeypatch.context() as newer, pytest.raises(OSError, match="nonsense"):
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ("DELETE FROM lessons", "nonsense")])
        with open_storage(database) as storage:
            storage.load(Lesson)
    assert opened(database).load(Lesson) == [lesson(1)]


def test_a_file_of_format_1_opens(tmp_path, opened):
    with connect(tmp_path / "old.db") as connection:
        connection.executescript((HERE / "format_1.sql").read_text(encoding="utf-8"))
    storage = opened(tmp_path / "old.db")
    assert contents(storage) == ONE_OF_EACH
    storage.put(lesson(2))
    assert storage.count(Lesson) == 2


def test_an_export_of_format_1_imports(storage):
    import_jsonl(storage, HERE / "format_1.jsonl")
    assert contents(storage) == ONE_OF_EACH


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("postgresql://me:secret@db:5432/x", "postgresql://me:***@db:5432/x"),
        ("postgresql://me:se@cr/e?t:@db/x", "postgresql://me:***@db/x"),
        ("postgresql://me:se/cr?e=t@db/x", "postgresql://me:***@db/x"),
        ("postgresql://me:password=secret@db/x", "postgresql://me:***@db/x"),
        ("postgresql://db/x?password=s@t&user=me", "postgresql://db/x?password=***&user=me"),
        ("postgresql://db:5432/x?user=me@corp", "postgresql://db:5432/x?user=me@corp"),
        ("host=db password='se cret' user=me", "host=db password=*** user=me"),
        ("/data/a:b@c.db", "/data/a:b@c.db"),
    ],
)
def test_a_password_is_hidden(location, shown):
    assert redact(location) == shown


def test_a_refused_login_or_url_never_shows_the_password(postgres_server, postgres_url):
    secrets = ("hunter2", "hunter2@x", "hunter2/x", "hunter2%zz", "hunter2%ff", "hunter2 x")
    for location in (
        *(postgres_url.replace(PASSWORD, secret) for secret in secrets),
        postgres_server.url("missing"),
        postgres_url + "?nonsense=1",
        postgres_url + "?connect_timeout=soon",
        postgres_url.replace("postgresql", "mysql"),
        Path(postgres_url),
        "host=127.0.0.1 password=hunter2",
    ):
        with pytest.raises(InputError) as caught:
            open_storage(location)
        assert not re.search(f"hunter2|{PASSWORD}", "".join(traceback.format_exception(caught.value)))


def test_postgres_without_psycopg_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "scp_body.storage.postgres", raising=False)
    with pytest.raises(MissingExtraError, match=r"\[postgres\]"):
        open_storage("postgresql://127.0.0.1/x")


def test_no_database_library_is_imported_until_it_is_needed():
    script = (
        "import sys, scp_body.storage as s; s.open_storage(None);"
        "sys.exit(len({'sqlite_utils', 'psycopg'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
