"""Several storages, in one process or many, on one database."""

import subprocess
import sys
import threading

import pytest
from support.stored import ONE_OF_EACH, contents, eventually, lesson, sql

from scp_body.clock import SteppedClock
from scp_body.records import Lesson, Removal, StoredEvidence, StoredRule
from scp_body.storage import open_storage

NODE = """
import sys
from scp_body.records import Lesson
from scp_body.storage import open_storage, sqlite
print(flush=True)
sys.stdin.read()
storage = open_storage(sys.argv[1], patience=60)
for name in ("shared", sys.argv[2]):
    for number in range(20):
        storage.put(Lesson(f"{name}-{number}", "t", {}, "left", "scripted", 1.0))
"""


def test_a_run_that_learns_nothing_keeps_all_there_was(database, opened):
    with open_storage(database) as storage:
        for record in ONE_OF_EACH:
            storage.put(record)
    open_storage(database).close()
    assert contents(opened(database)) == ONE_OF_EACH


def test_two_spaces_both_keep_their_lessons_and_removals(database, opened):
    with open_storage(database) as first, open_storage(database) as second:
        first.put(lesson(1))
        first.put(Removal("l3", "t", "wrong", 1.0))
        first.flush()
        second.put(lesson(2))
        second.put(lesson(3))
    assert opened(database).ids(Lesson) == ["l1", "l2"]


@pytest.mark.parametrize("nodes", [3, pytest.param(17, marks=pytest.mark.slow)])
def test_processes_create_it_together_and_exit_without_a_close(database, opened, nodes):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    started = [
        subprocess.Popen([sys.executable, "-c", NODE, str(database), str(n)], **pipes) for n in range(nodes)
    ]
    for process in started:
        process.stdout.readline()
        process.stdout.close()
    for process in started:
        process.stdin.close()
    assert [process.wait(120) for process in started] == [0] * nodes
    assert opened(database).count(Lesson) == 20 * (nodes + 1)


def test_a_watcher_hears_only_what_others_newly_wrote(database, opened):
    clock, heard = SteppedClock(), []
    other = opened(database)
    other.put(lesson(100))
    other.flush()
    storage = opened(database, clock=clock)
    storage.put(lesson(101))
    storage.flush()
    for record in (*ONE_OF_EACH, lesson(100), lesson(101)):
        other.put(record)
    other.flush()
    stop = storage.watch(heard.extend)
    clock.advance(1.0)
    shared = [r for r in ONE_OF_EACH if isinstance(r, Lesson | StoredRule | Removal | StoredEvidence)]
    assert sorted(heard, key=repr) == sorted(shared, key=repr)
    other.put(lesson(100, decision="right"))
    other.flush()
    clock.advance(0.5)
    stop()
    other.put(lesson(102))
    other.flush()
    clock.advance(0.5)
    assert heard[4:] == [lesson(100, decision="right")]


def test_a_watcher_can_start_with_everything_and_outlives_its_own_errors(database, opened):
    with open_storage(database) as other:
        for number in range(600):
            other.put(lesson(number))
    heard = []

    def fail(records):
        heard.extend(records)
        raise RuntimeError

    opened(database).watch(fail, from_start=True)
    eventually(lambda: len(heard) == 600)


def test_many_watchers_share_a_thread_and_each_keeps_its_own_place(database, opened):
    other = opened(database)
    other.put(lesson(1))
    other.flush()
    storage, heard = opened(database), [[] for _ in range(200)]
    before = set(threading.enumerate())
    for number, records in enumerate(heard):
        storage.watch(records.extend, from_start=number == 0)
    assert len(set(threading.enumerate()) - before) == 1
    other.put(lesson(2))
    eventually(lambda: heard == [[lesson(1), lesson(2)]] + [[lesson(2)]] * 199)


def test_a_watcher_misses_nothing_among_concurrent_writers(database, opened):
    heard = []
    opened(database).watch(heard.extend)

    def write(start):
        with open_storage(database) as storage:
            for number in range(start, start + 50):
                storage.put(lesson(number))
                storage.flush()

    threads = [threading.Thread(target=write, args=(start,)) for start in range(0, 200, 50)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    eventually(lambda: len(heard) >= 200)
    assert sorted(x.created for x in heard) == list(range(200))


def test_a_person_can_query_the_tables(database):
    with open_storage(database) as storage:
        for record in ONE_OF_EACH:
            storage.put(record)
    postgres = isinstance(database, str)
    tool = "decision->>'tool'" if postgres else "json_extract(decision, '$.tool')"
    assert sql(database, f"SELECT origin, {tool} FROM lessons WHERE audit") == [("ollama:llama3.2", "push")]
    assert sql(database, "SELECT sum(input_tokens) FROM spend") == [(120,)]
