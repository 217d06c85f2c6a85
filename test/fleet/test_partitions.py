"""A body, its space and Postgres on three hosts, and each way in which they can lose one another."""

import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.network import SUBNET, Network
from support.postgres import PostgresServer, find_programs
from support.ros import wait_for

pytestmark = [pytest.mark.ros, pytest.mark.slow]

RESUMES_WITHIN = 5.0
LEASE = 20.0
"""Seconds of silence after which Fast DDS forgets a peer, and must discover it anew."""


class Puppet(subprocess.Popen):
    def __init__(self, role, memory):
        # Shared memory would go round the cut.
        ros = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
        super().__init__(
            [sys.executable, "-m", "support.puppet", role, str(memory)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parents[1],
            env=os.environ | ros | {"PLEXA_PARENT": str(os.getpid())},
        )

    def __call__(self, *call):
        print(json.dumps(call), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())

    def __exit__(self, *_):
        self.kill()
        self.communicate()


class Site:
    def __init__(self, network, folder):
        self.network = network
        self._places = (f"place {number}" for number in itertools.count())
        self.database = network.enter_context(PostgresServer())
        with (self.database.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '{network.address['database']}'\n")
        with (self.database.folder / "data" / "pg_hba.conf").open("a") as access:
            access.write(f"host all all {SUBNET}.0/24 scram-sha-256\n")
        self.database.stop()
        self.start_database()
        with network.inside("robot"):
            self.body = network.enter_context(Puppet("body", folder / "robot.db"))
        self.start_space()

    def start_database(self):
        with self.network.inside("database"):
            self.database.start()

    def start_space(self):
        """Returns once it has opened its memory."""
        url = self.database.url().replace("127.0.0.1", self.network.address["database"])
        with self.network.inside("server"):
            self.space = self.network.enter_context(Puppet("space", url))
        self.space("presence")

    def move(self):
        self.body("go_to", place := next(self._places))
        return place

    def learns(self):
        """The body goes somewhere new, and is taught what to do there."""
        place = self.move()
        wait_for(lambda: self.body("knows", place), f"a lesson for {place}")
        return place

    def stores(self, place):
        wait_for(lambda: place in (self.space("stored_places") or ()), f"{place} to be in Postgres")

    def honks(self):
        return [call[1] for call in self.body("record")["calls"] if call[0] == "honk"]

    def stopped(self):
        return self.body("stats")["stopped"]


@pytest.fixture(scope="module")
def running_site(tmp_path_factory):
    pytest.importorskip("psycopg", reason='psycopg is missing: pip install ".[postgres]"')
    if find_programs() is None:
        pytest.skip("no Postgres server is installed: apt install postgresql")
    with Network("robot", "server", "database") as network:
        yield Site(network, tmp_path_factory.mktemp("robot"))


@pytest.fixture
def site(running_site):
    """Whatever a test does, the body never stops ticking, nor acts on an answer for another place."""
    running_site.stores(running_site.learns())
    yield running_site
    record = running_site.body("record")
    moves = [call[1:] for call in record["calls"] if call[0] == "leave"]
    assert moves
    assert [move for move in moves if move[0] != move[1]] == []
    assert record["gap"] < 1.0
    print(f"longest gap between ticks so far: {record['gap'] * 1000:.0f} ms")


def resumes(step, what="learning"):
    began = time.monotonic()
    result = step()
    print(f"{what} resumed after {(seconds := time.monotonic() - began):.2f} s")
    assert seconds < RESUMES_WITHIN
    return result


@pytest.mark.parametrize(("fault", "seconds"), [("cut", 7), ("unplug", 7), ("cut", LEASE + 5)])
def test_a_body_that_is_cut_off_uses_what_it_knows_and_runs_no_held_up_command(site, fault, seconds):
    known, tune = site.learns(), f"{fault} {seconds}"
    site.move()
    time.sleep(0.15)  # The brain is thinking.
    getattr(site.network, fault)("robot")
    site.space("honk", f"held up in {tune}")
    site.body("go_to", known)
    local = site.body("stats")["local"]
    time.sleep(2)
    assert site.body("stats")["local"] > local
    unknown = site.move()
    time.sleep(seconds - 2)
    assert (site.space("presence"), site.body("knows", unknown)) == ("lost", False)
    before = site.honks()

    site.network.mend("robot")
    site.stores(resumes(site.learns))
    wait_for(lambda: site.space("presence") == "present")
    time.sleep(1)
    site.space("honk", tune)
    wait_for(lambda: tune in site.honks())
    assert site.honks() == [*before, tune]


def test_a_release_that_was_held_up_is_void(site):
    site.space("estop", "smoke")
    wait_for(site.stopped)
    site.network.cut("robot")
    site.space("release")
    time.sleep(3)
    site.network.mend("robot")
    wait_for(lambda: "not obeyed" in site.body("stop_trail")[-1] or not site.stopped())
    assert site.stopped() == "smoke"
    time.sleep(1)
    site.space("release")
    wait_for(lambda: not site.stopped())


def test_a_stop_that_was_held_up_holds_even_if_dds_forgot_the_body(site):
    site.network.cut("robot")
    site.space("estop", "fire")
    time.sleep(LEASE + 2)
    site.network.mend("robot")
    resumes(lambda: wait_for(site.stopped), "the stop")
    wait_for(lambda: site.space("presence") == "present")
    time.sleep(1)
    site.space("release")
    wait_for(lambda: not site.stopped())


def test_a_space_that_is_killed_takes_up_the_work_again(site):
    site.space("honk", "once")
    wait_for(lambda: "once" in site.honks())
    site.move()
    time.sleep(0.15)
    site.space.kill()
    time.sleep(2)
    site.start_space()
    site.stores(resumes(site.learns))
    assert site.honks().count("once") == 1


@pytest.mark.parametrize("fault", ["crash", "cut"])
def test_learning_goes_on_without_postgres_and_nothing_is_lost(site, fault):
    site.database.stop(crash=True) if fault == "crash" else site.network.cut("database")
    places = [resumes(site.learns) for _ in range(3)]
    wait_for(lambda: site.space("stats")["storage_problem"])
    time.sleep(4)
    site.start_database()
    site.network.mend("database")
    resumes(lambda: [site.stores(place) for place in places], "storing")
    wait_for(lambda: not site.space("stats")["storage_problem"])


def test_lessons_that_died_with_the_space_come_back_from_the_body(site):
    site.network.cut("database")
    first = site.learns()
    site.space.kill()
    site.start_space()
    second = resumes(site.learns)
    site.network.mend("database")
    resumes(lambda: [site.stores(place) for place in (first, second)], "storing")
