"""`decide` and `decide_async` as a service uses them: many callers at once."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support.remote import until

from plexa_space import Space
from scp_body import NoAnswerError, SCPBody


@pytest.fixture(params=["standalone", "managed"])
def body_with(request):
    with ExitStack() as stack:

        def build(brain, **options):
            if request.param == "standalone":
                return stack.enter_context(SCPBody("service", brain=brain, **options))
            return stack.enter_context(Space(brain=brain)).add_body(SCPBody("service", **options))

        yield build


def echo(situation):
    return f"for_{situation['user']}"


def test_each_thread_gets_the_answer_to_its_own_question(body_with):
    body, users = body_with(echo), [f"u{number % 50}" for number in range(2000)]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda user: body.decide({"user": user}).decision, users))
    assert answers == [f"for_{user}" for user in users]
    assert body.stats()["decisions"] == 2000


def test_each_task_gets_the_answer_to_its_own_question(body_with):
    body, users = body_with(echo), [f"u{number}" for number in range(200)]

    async def ask_all():
        return await asyncio.gather(*(body.decide_async({"user": user}) for user in users))

    assert [answer.decision for answer in asyncio.run(ask_all())] == [f"for_{user}" for user in users]


def test_a_crowd_with_one_question_pays_for_one_call(body_with):
    go_on = threading.Event()
    body = body_with(lambda situation: go_on.wait(30) and echo(situation))

    async def ask_all():
        asyncio.get_running_loop().call_later(0, asyncio.get_running_loop().call_soon, go_on.set)
        return await asyncio.gather(*(body.decide_async({"user": "ann"}) for _ in range(500)))

    assert {answer.decision for answer in asyncio.run(ask_all())} == {"for_ann"}
    assert body.stats()["brain_calls"] == 1


def test_a_hung_brain_times_out_delays_no_known_answer_and_still_teaches(body_with):
    go_on = threading.Event()
    body = body_with(lambda situation: (situation["user"] == "ann" or go_on.wait(30)) and echo(situation))
    body.decide({"user": "ann"})
    with pytest.raises(NoAnswerError, match="timeout"):
        body.decide({"user": "bob"}, timeout=0.01)
    assert asyncio.run(body.decide_async({"user": "bob"}, 0.01, fallback="wait")).source == "guess"
    assert body.decide({"user": "ann"}, timeout=0).source == "exact"
    go_on.set()
    until(lambda: not body.stats()["pending"])
    assert body.decide({"user": "bob"}, timeout=0).decision == "for_bob"


def test_a_cancelled_request_harms_no_other(body_with):
    go_on = threading.Event()
    body = body_with(lambda situation: go_on.wait(30) and echo(situation))

    async def ask_twice():
        first, second = (asyncio.create_task(body.decide_async({"user": "ann"})) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        await asyncio.wait([first])
        go_on.set()
        return await second

    assert asyncio.run(ask_twice()).decision == "for_ann"


def test_closing_releases_those_who_wait(body_with):
    go_on = threading.Event()
    body = body_with(lambda situation: go_on.wait(30) and echo(situation))
    with ThreadPoolExecutor(8) as pool:
        waiting = [pool.submit(body.decide, {"user": f"u{number}"}, 60) for number in range(8)]
        until(lambda: body.stats()["pending"] == 8)
        body.close()
        assert {each.exception(30).refusal.code for each in waiting} == {"shutdown"}
    go_on.set()
