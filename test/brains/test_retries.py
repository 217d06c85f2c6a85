"""One retry layer under one deadline, and what happens while a provider is down."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from support.providers import DROP, HANG, TRICKLE, Fail
from support.questions import GOOD, LEFT, failure, question

from scp_body.brains import FunctionBrain
from scp_body.brains.fallback import FallbackBrain
from scp_body.brains.request import retry_after
from scp_body.errors import InputError


def test_limits_server_errors_and_drops_are_retried_by_one_layer(provider, serve, build):
    server = serve(provider, Fail(429), DROP, GOOD, Fail(500), Fail(503), Fail(529), GOOD)
    brain = build(server.spec)
    assert brain.ask(question()).requests == 3
    error = failure(brain)
    assert (error.code, error.requests, len(server.requests)) == ("unreachable", 3, 6)
    stats = brain.stats()
    assert (stats["calls"], stats["errors"], stats["unanswered"]) == (6, 5, 1)
    assert "HTTP 529" in stats["problem"]


def test_retry_after_is_waited_for_or_passed_on(provider, serve, build):
    soon, late = (Fail(429, headers={"Retry-After": wait}) for wait in ("0.1", "120"))
    server = serve(provider, soon, GOOD, late, GOOD)
    brain = build(server.spec)
    brain.check()
    started = time.monotonic()
    assert brain.ask(question()).decision == LEFT
    assert time.monotonic() - started >= 0.1
    assert 60 < failure(brain).retry_after <= 120
    assert failure(brain).requests == 0
    assert len(server.requests) == 3


def test_retry_after_may_be_a_date_or_nonsense():
    assert 20 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert [retry_after({"retry-after": text}) for text in ("soon", "", "-4", "nan", "1e9")] == [
        0,
        0,
        0,
        0,
        3600,
    ]


@pytest.mark.parametrize("stall", [HANG, TRICKLE], ids=["hang", "trickle"])
def test_a_stalled_server_meets_the_deadline(provider, stall, serve, build):
    error = failure(build(serve(provider, stall).spec, timeout=0.15))
    assert error.code == "timeout"


def test_repairs_share_the_questions_deadline(serve, build):
    server = serve("ollama", lambda _: time.sleep(0.3) or "nonsense")
    error = failure(build(server.spec, timeout=0.5))
    assert error.code == "timeout"
    assert error.requests <= 2


def test_an_empty_account_is_not_retried(serve, build):
    server = serve("openai", Fail(429, "You exceeded your current quota", "insufficient_quota"))
    error = failure(build(server.spec))
    assert (error.code, error.requests) == ("rejected", 1)


def test_one_long_prompt_does_not_hold_other_questions_back(serve, build):
    server = serve("ollama", Fail(400, "the input length exceeds the context length"), GOOD)
    brain = build(server.spec)
    assert "token_budget" in str(failure(brain))
    assert brain.ask(question()).decision == LEFT


def test_calls_back_off_while_the_provider_is_down_and_resume_after(serve, build, clock):
    server = serve("ollama", Fail(503))
    brain = build(server.spec, clock=clock, retries=0)
    pauses = []
    for _ in range(8):
        pauses.append(failure(brain).retry_after)
        assert failure(brain).requests == 0
        clock.time += pauses[-1]
    assert (pauses, len(server.requests)) == ([1, 2, 4, 8, 16, 32, 60, 60], 8)
    server.replies = [GOOD, Fail(503)]
    brain.ask(question())
    assert brain.stats()["problem"] == ""
    assert failure(brain).retry_after == 1


def test_only_one_question_finds_out_whether_it_is_back(serve, build, clock):
    arrived, release = threading.Event(), threading.Event()
    server = serve("ollama", Fail(503), lambda _: (arrived.set(), release.wait(20), GOOD)[-1])
    brain = build(server.spec, clock=clock, retries=0)
    clock.time += failure(brain).retry_after
    with ThreadPoolExecutor() as pool:
        first = pool.submit(brain.ask, question())
        assert arrived.wait(20)
        assert failure(brain).requests == 0
        release.set()
        assert first.result().decision == LEFT


def test_questions_run_side_by_side(serve, build):
    together = threading.Barrier(4, timeout=20)
    brain = build(serve("openai", lambda _: (together.wait(), GOOD)[-1]).spec)
    with ThreadPoolExecutor(4) as pool:
        assert [thought.requests for thought in pool.map(brain.ask, [question() for _ in range(4)])] == [
            1
        ] * 4


def test_a_named_fallback_answers_under_its_own_name_and_the_user_is_told(serve, build, caplog):
    first, second = serve("openai", Fail(503)), serve("ollama", GOOD, Fail(503))
    brain = build(first.spec, base_url=first.url, fallback=second.spec, retries=0)
    thought = brain.ask(question())
    assert (thought.origin, thought.requests) == (second.spec, 2)
    assert f"the fallback {second.spec} is answering" in brain.stats()["problem"]
    assert brain.stats()["calls"] == 2
    assert "HTTP 503" in caplog.text
    assert "failed too" in str(failure(brain))


def test_a_scripted_teacher_cannot_be_a_models_fallback():
    with pytest.raises(InputError, match="cannot stand in"):
        FallbackBrain(FunctionBrain(lambda _: "go"), FunctionBrain(lambda _: "go", scripted=True))
