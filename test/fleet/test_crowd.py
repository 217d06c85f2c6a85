import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.bench import Bench, Rover

from plexa_space import Space
from scp_body import running
from scp_body.memory.fitting.job import Job
from scp_body.memory.fitting.workers import Worker


class Noted(Rover):
    """Notes the thread of each tick, and runs `on_tick` in it."""

    def __init__(self, name):
        super().__init__(name, decision_hz=0)
        self.threads = []
        self.on_tick = lambda: None

    def sense(self):
        self.threads.append(threading.current_thread().name)
        self.on_tick()

    @property
    def shares(self):
        return self.threads[-1:] == ["plexa-ticks"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def crowd(monkeypatch):
    monkeypatch.setattr(running, "CROWD", 2)
    monkeypatch.setattr(running, "QUICK", 0.05)
    with Space() as space:
        bodies = [space.add_body(Noted(f"rover_{number}")) for number in range(5)]
        space.start()
        until(lambda: all(body.shares for body in bodies))
        yield space, bodies
    until(lambda: "plexa-ticks" not in [thread.name for thread in threading.enumerate()])


def test_a_few_bodies_keep_a_thread_each():
    with Space() as space:
        body = space.add_body(Noted("rover"))
        space.start()
        until(lambda: len(body.threads) > 30)
    assert set(body.threads) == {"rover"}


def test_a_body_that_hangs_holds_up_no_other(crowd):
    _, (slow, *others) = crowd
    hanging, freed = threading.Event(), threading.Event()
    slow.on_tick = lambda: (hanging.set(), freed.wait(60))
    assert hanging.wait(60)
    ticks = [len(body.threads) for body in (slow, *others)]
    until(lambda: all(len(body.threads) > n + 10 for body, n in zip(others, ticks[1:], strict=True)))
    assert len(slow.threads) == ticks[0]
    freed.set()
    until(lambda: len(slow.threads) > ticks[0])


def test_a_body_that_turns_slow_goes_back_to_its_own_thread_until_it_is_quick_again(crowd):
    _, (slow, *_) = crowd
    slow.on_tick = lambda: time.sleep(running.QUICK)
    until(lambda: slow.threads[-3:] == [slow.name] * 3)
    slow.on_tick = lambda: None
    until(lambda: slow.shares)


def test_a_tick_is_not_kept_at_serving_the_spaces_other_messages():
    served = []

    def chore():
        served.append(threading.current_thread().name)
        time.sleep(0.002)
        if len(served) < 20:
            space._hub.mailbox.post(chore)

    with Space() as space:
        body = space.add_body(Noted("rover"))
        chores = [chore]
        body.on_tick = lambda: chores and space._hub.mailbox.post(chores.pop())
        space.start()
        until(lambda: len(served) == 20)
    assert served.count("rover") <= 1


def test_a_crowd_can_be_stopped_from_within_a_tick(crowd):
    space, bodies = crowd
    bodies[0].on_tick = space.stop
    until(lambda: all(ticker.ended for ticker in space._local._tickers.values()))
    assert {body.calls[-1].tool for body in bodies} == {"stop"}


def test_in_a_long_queue_bodies_with_the_same_lessons_share_a_fit(monkeypatch):
    """One body's gate refused a lesson, so it cannot take a model that rests on it."""
    worker, fitted, models = Worker(), [], {}
    monkeypatch.setattr(worker, "_run", lambda job: fitted.append(job) or job.ids)

    def ask(name, lessons):
        job = Job(list(lessons), [(ord(each),) for each in lessons], [], [], 1, [1.0], None, "stop", 0.05)
        models[name] = worker.fit(job, set(lessons).issuperset)

    holdings = {**dict.fromkeys(range(20), "abc"), "picky": "ac", "other task": "xyz"}
    with ThreadPoolExecutor(len(holdings)) as pool, worker._lock:
        for name, lessons in holdings.items():
            pool.submit(ask, name, lessons)
        until(lambda: len(worker._queue) == len(holdings))
    assert models == {name: list(lessons) for name, lessons in holdings.items()}
    assert len(fitted) == 3


def test_an_audit_that_gives_way_in_a_full_queue_is_no_problem():
    bench = Bench(max_calls=1, max_queue=1)
    body = bench.add(decision_hz=0)
    for gap in range(4):
        body._engine.asker.audit({"gap": float(gap)})
    assert (body.stats()["pending"], body.stats()["brain_problem"]) == (2, "")
