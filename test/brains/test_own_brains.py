"""A function or a class as the brain."""

import asyncio
import subprocess
import sys

import pytest
from pydantic import ValidationError
from support.questions import ARM, GOAL, GUARD, LEFT, LEFT_DATA, failure, question

from scp_body.brains import BodyView, Brain, BrainSettings, FunctionBrain, Question, Thought, make_brain
from scp_body.decision import ToolCall
from scp_body.errors import InputError

OTHERS = [BodyView(ARM, {"busy": False})]


@pytest.mark.parametrize("reply", [LEFT, LEFT_DATA, Thought(LEFT_DATA)])
def test_a_function_may_return_any_form_of_a_decision(reply):
    thought = FunctionBrain(lambda _: reply, name="mine").ask(question())
    assert (thought.decision, thought.origin, thought.requests) == (LEFT, "mine", 1)


@pytest.mark.parametrize(
    "reply", [None, "fly", 3, ToolCall("apply_force"), Thought(LEFT, calls=3), Thought(LEFT, calls=("arm",))]
)
def test_an_invalid_reply_is_an_error(reply):
    assert failure(make_brain(lambda _: reply)).code == "bad_reply"


@pytest.mark.parametrize("error", [KeyError("angel"), InputError("angel"), SystemExit("angel")])
def test_what_a_function_raises_is_reported(error):
    def brain(_):
        raise error

    async def later(situation):
        brain(situation)

    for function in (brain, later):
        failed = failure(make_brain(function))
        assert (failed.code, failed.requests, "angel" in str(failed)) == ("brain_failed", 1, True)


def test_async_calls_share_a_loop_and_a_hung_one_is_cancelled():
    loops = set()

    async def brain(situation):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(situation["wait"])
        return LEFT

    assert make_brain(brain).ask(question(situation={"wait": 0})).decision == LEFT
    hasty = make_brain(brain, settings=BrainSettings(timeout=0.05))
    assert failure(hasty, question(situation={"wait": 600})).code == "timeout"
    assert len(loops) == 1


def test_a_timeout_in_the_settings_wins_over_a_classs_own_only_if_it_was_given():
    class Slow(Brain):
        timeout = 120.0

        def ask(self, question):
            return Thought(LEFT)

    assert make_brain(Slow, settings=BrainSettings(retries=1)).timeout == 120
    assert make_brain(Slow, settings=BrainSettings(timeout=30)).timeout == 30


def test_a_functions_invalid_rule_is_sent_back_with_the_reason():
    heard = []

    def brain(_, asked):
        heard.append(asked.correction)
        return Thought("go", rule={"when": {"shoe" if len(heard) < 3 else "angle": "< 0"}, "then": "go"})

    thought = make_brain(brain).ask(question(GUARD, rules=True))
    assert (thought.requests, thought.rule["when"]) == (3, {"angle": "< 0"})
    assert ["'shoe'" in reason for reason in heard] == [False, True, True]


def test_only_the_functions_own_look_at_the_others_marks_the_answer():
    blind, looking = question(others=OTHERS), question(others=OTHERS)
    make_brain(lambda _: Thought(LEFT, calls=[("arm", "hold")])).ask(blind)
    make_brain(lambda _, asked: asked.others and LEFT).ask(looking)
    assert (blind.peeked, looking.peeked) == (False, True)


def test_a_new_goal_is_put_only_to_a_function_that_takes_the_question():
    asked = Question(GOAL, None, {}, OTHERS)
    assert make_brain(lambda situation, gain=2: situation["angle"]).ask(asked).requests == 0
    thought = make_brain(lambda _, asked: Thought(calls=(("arm", "hold"),))).ask(asked)
    assert thought.calls == (("arm", ToolCall("hold")),)


def test_a_file_names_a_function_or_a_class_and_both_are_checked(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from scp_body.brains import Brain, Thought\n"
        "def decide(situation): return situation['say']\n"
        "class Mine(Brain):\n"
        "    def ask(self, question): return Thought(question.situation['say'])\n"
    )
    for name in ("decide", "Mine"):
        brain = make_brain(f"python:mine.py:{name}", folder=tmp_path)
        assert brain.ask(question(situation={"say": "hold"})).decision == "hold"
        assert failure(brain, question(situation={"say": "fly"})).code == "bad_reply"
        stats = brain.stats()
        assert (stats["calls"], stats["cost"], "unknown tool" in stats["problem"]) == (4, None, True)
        assert make_brain(brain) is brain


def test_a_scripted_teacher_says_so_and_is_free():
    stats = FunctionBrain(lambda _: LEFT, name="scripted", scripted=True).stats()
    assert (stats["scripted"], stats["cost"]) == (True, 0)


def test_a_function_is_capped_on_request():
    brain = make_brain(lambda _: LEFT, settings=BrainSettings(calls_per_minute=1))
    brain.ask(question())
    assert failure(brain).code == "capped"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("olama:llama3.2", "did you mean 'ollama'"),
        ("llama3.2", "PROVIDER:MODEL"),
        ("openai:", "openai:MODEL"),
        ("ollama:llama 3", "not a model's name"),
        ("python:mine.py", "FILE:FUNCTION"),
        ("python:absent.py:f", "no such Python file"),
        ("scripted", "only a scenario"),
        (7, "a function or a Brain"),
        (lambda: "go", r"takes \(situation\)"),
        (Brain, "could not be built"),
    ],
)
def test_a_bad_brain_is_named_with_what_would_do(spec, reason):
    with pytest.raises(InputError, match=reason):
        make_brain(spec)


@pytest.mark.parametrize(
    "settings",
    [
        {"timeout": 0},
        {"spend_per_day": float("inf")},
        {"input_price": 1},
        {"base_url": "localhost:80"},
        {"key": "k"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        BrainSettings(**settings)


def test_importing_loads_no_sdk():
    heavy = {"openai", "anthropic", "boto3", "ollama", "httpx", "genai_prices"}
    code = f"import sys, scp_body, scp_body.brains; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
