import asyncio
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.bench import SLOW, Rover

from plexa_space import Space
from scp_body import InputError, NoAnswerError, SCPBody


def test_a_standalone_body_asks_its_own_brain_once_and_remembers_after_a_restart(tmp_path):
    with Rover(brain=lambda situation: SLOW, memory=tmp_path / "rover.db") as body:
        assert body.mode == "standalone"
        assert body.decide({"gap": np.float32(2)}).source == "brain"
        with pytest.raises(InputError, match="brain of its own"):
            Space().add_body(body)
    with Rover(brain=lambda situation: 1 / 0, memory=tmp_path / "rover.db") as body:
        answer = body.decide({"gap": 2.0})
    assert (answer.decision, answer.source) == (SLOW, "exact")
    assert answer.why.lessons


def test_lessons_rest_under_another_goal_and_come_back(tmp_path):
    def knows(**task):
        with Rover(memory=tmp_path / "rover.db", **task) as body:
            return body.local_memory.lookup({"gap": 5.0}) is not None

    with Rover(memory=tmp_path / "rover.db", goal="explore") as body:
        body.learn_from_brain({"gap": 5.0}, SLOW)
    assert not knows(goal="go home")
    assert not knows(goal="explore", prompt="Be bold.")
    assert not knows(goal="explore", simulated=True)
    assert not knows(goal="explore", scripted=True)
    assert knows(goal="explore\r\n")


def test_concurrent_callers_with_one_question_share_one_call():
    asked, go = [], threading.Event()

    def brain(situation):
        asked.append(situation)
        go.wait(30)
        return "allow"

    with SCPBody(brain=brain) as body, ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(body.decide, {"user": "a"}) for _ in range(8)]
        while body.stats()["pending"] < 8:
            go.wait(0.01)
        go.set()
        assert {answer.result().decision for answer in answers} == {"allow"}
    assert len(asked) == 1


def test_a_caller_that_cannot_wait_gets_an_error_or_its_fallback_and_the_answer_is_still_learned():
    go = threading.Event()
    with SCPBody(brain=lambda situation: go.wait(30) and "allow") as body:
        with pytest.raises(NoAnswerError, match="timeout"):
            body.decide({"user": "a"}, timeout=0.01)
        answer = asyncio.run(body.decide_async({"user": "a"}, timeout=0.01, fallback="block"))
        assert (answer.decision, answer.source) == ("block", "guess")
        go.set()
        assert body.decide({"user": "a"}).decision == "allow"
        assert body.stats()["brain_calls"] - body.stats()["audits"] <= 1


def test_a_body_with_nobody_to_ask_says_so():
    with pytest.raises(NoAnswerError, match="neither a space nor a brain"):
        Rover().decide()


SCRIPT = """
import sys, time
from scp_body import SCPBody, tool

class Cart(SCPBody):
    @tool(safe=True)
    def stop(self):
        print("stopped", flush=True)

    def sense(self):
        print("ticking", flush=True)
        for _ in range(1200):  # One long sleep would miss a signal that came just before it began.
            time.sleep(0.05)

body = Cart(memory=sys.argv[1])
body.install_shutdown_handlers()
body.learn_from_brain({"gap": 1}, "stop")
body.run()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_an_overrunning_tick_stops_saves_and_prints_no_traceback(tmp_path, number):
    from scp_body.records import Lesson
    from scp_body.storage import open_storage

    command = [sys.executable, "-c", SCRIPT, str(tmp_path / "cart.db")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ticking\n"
            process.send_signal(number)
            process.send_signal(number)
            out, errors = process.communicate(timeout=50)
        finally:
            process.kill()
    assert ("stopped" in out, errors, process.returncode) == (True, "", 128 + number)
    with open_storage(tmp_path / "cart.db") as storage:
        assert storage.count(Lesson) == 1
