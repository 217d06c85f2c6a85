"""A real, throw-away Postgres server on loopback."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "open-sesame-42"
_TEMP = tempfile.gettempdir()  # Before a test points it at a folder that only root can enter.


def find_programs():
    """The folder with the server's programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return Path(found).resolve().parent if found else None


class PostgresServer:
    """Runs inside a `with`. `durable=False` skips fsync, which only a power cut would show."""

    def __init__(self, *, durable=False):
        self.programs = find_programs()
        self.durable = durable
        self.running = False
        self._names = itertools.count()
        self._as_user = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="plexa-postgres-", dir=_TEMP))
        try:
            (self.folder / "password").write_text(PASSWORD)
            if self._as_user:
                for path in (self.folder, self.folder / "password"):
                    os.chown(path, self._as_user["user"], self._as_user["group"])
            options = "--username=plexa --pwfile=password --auth=scram-sha-256 -E UTF8 --no-locale --no-sync"
            self._run("initdb", *options.split())
            with (self.folder / "data" / "postgresql.conf").open("a") as settings:
                settings.write(
                    f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n"
                    f"fsync = {'on' if self.durable else 'off'}\n"
                )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.stop(crash=True)
        finally:
            shutil.rmtree(self.folder)

    def start(self):
        """Returns once the server takes connections."""
        if not self.running:
            self._run("pg_ctl", "start", "--wait", "--log=log")
            self.running = True

    def stop(self, *, crash=False):
        """With `crash`, there is no orderly shutdown, and the next start must recover."""
        if self.running:
            self._run("pg_ctl", "stop", "--wait", f"--mode={'immediate' if crash else 'fast'}")
            self.running = False

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://plexa:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of a new, empty database."""
        import psycopg

        name = f"test_{next(self._names)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        result = subprocess.run(
            [self.programs / program, "--pgdata=data", *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            **self._as_user,
        )
        if result.returncode:
            log = self.folder / "log"
            raise RuntimeError(f"{program} failed: {result.stderr}{log.read_text() if log.exists() else ''}")


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("psycopg", reason='psycopg is missing: pip install ".[postgres]"')
    if find_programs() is None:
        pytest.skip("no Postgres server is installed: apt install postgresql")
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database. The server is running, even if an earlier test stopped it."""
    postgres_server.start()
    return postgres_server.new_database()
