"""A real server and a real, tiny model. It cannot reason, so this proves only the plumbing."""

import json
import os
import random
import subprocess
import sys

import pytest
from ollama import Client
from support import ollama
from support.questions import ARM, CART, GUARD, failure, question

from scp_body.brains import BodyView, BrainError
from scp_body.brains.prompt import build_prompt
from scp_body.tools import Toolbox

pytestmark = [
    pytest.mark.slow,
    pytest.mark.ollama,
    pytest.mark.skipif(not ollama.installed(), reason=ollama.MISSING),
]
SPEC = f"ollama:{ollama.MODEL}"


@pytest.fixture(scope="module")
def url():
    with ollama.serve() as address:
        yield address


@pytest.fixture
def connect(url, build):
    def make(protocol="ollama", model=ollama.MODEL, **settings):
        address = f"{url}/v1" if protocol == "openai" else url
        return build(f"{protocol}:{model}", base_url=address, timeout=300, **settings)

    return make


def test_at_least_95_percent_of_50_questions_get_a_valid_reply(connect):
    brain, rng, valid = connect(), random.Random(0), 0
    for _ in range(50):
        situation = {"angle": round(rng.uniform(-0.4, 0.4), 3), "x": round(rng.uniform(-2.4, 2.4), 3)}
        try:
            Toolbox(CART.tools).check(brain.ask(question(situation=situation)).decision)
        except BrainError:
            continue
        valid += 1
    assert valid >= 48
    assert brain.stats()["cost"] == 0


@pytest.mark.parametrize("protocol", ["ollama", "openai"])
def test_the_server_takes_the_fullest_schema(protocol, connect):
    brain = connect(protocol)
    thought = brain.ask(question(others=[BodyView(ARM, {"busy": False})], rules=True))
    assert json.loads(thought.reply).keys() == {
        "reason",
        "decision",
        "also_ok",
        "calls",
        "used_others",
        "rule",
    }
    stats = brain.stats()
    assert (stats["estimated_calls"], stats["input_tokens"] > 300) == (0, True)


def test_the_anthropic_protocol_carries_a_reply_and_its_counts(url, connect):
    """Ollama ignores the schema here and this model needs one, so a copy of it is primed with examples."""
    example = (
        '<|im_start|>user\nDATA {"body":"guard","situation":{"rate":%d}}\n'
        "guard asks: what should I do in this situation?<|im_end|>\n"
        '<|im_start|>assistant\n{"reason":"ok","decision":"allow","also_ok":[]}<|im_end|>\n'
    )
    template = (
        "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n"
        f'{{{{ if eq .Role "system" }}}}{"".join(example % rate for rate in range(4))}{{{{ end }}}}'
        "{{ end }}<|im_start|>assistant\n"
    )
    Client(url).create("primed", from_=ollama.MODEL, template=template, parameters={"temperature": 0})
    brain = connect("anthropic", "primed")
    assert brain.ask(question(GUARD, {"rate": 7})).decision == "allow"
    assert (brain.stats()["estimated_calls"], brain.stats()["output_tokens"] > 0) == (0, True)


@pytest.mark.parametrize("protocol", ["ollama", "openai", "anthropic"])
def test_check_passes_and_names_a_model_that_is_not_pulled(protocol, connect):
    assert connect(protocol).check(question()) == []
    absent = connect(protocol, "absent")
    assert "no model 'absent'" in absent.check()[0]
    assert "no model 'absent'" in str(failure(absent))


def test_the_token_estimate_is_a_little_over_the_real_count(connect):
    rng = random.Random(0)
    asked = question(GUARD, {f"reading_{n}": rng.random() for n in range(40)})
    brain = connect()
    brain.ask(asked)
    real = brain.stats()["input_tokens"] / brain.stats()["calls"]
    assert 0.95 * real <= build_prompt(asked, 4000).tokens <= 1.4 * real


def test_a_prompt_that_does_not_fit_is_refused_not_cut(connect):
    brain = connect(options={"num_ctx": 256})
    assert "context holds 256" in brain.check(question())[0]
    assert "does not fit" in str(failure(brain, question(situation={"log": "word " * 400})))


def cart_pole(url, *command):
    command = [sys.executable, "-m", "plexa_space.cli", *command, "cartpole", f"brain:={SPEC}", "--json"]
    environment = os.environ | {"OLLAMA_HOST": url}
    patient = "brain_settings:={timeout: 300}"
    return json.loads(subprocess.check_output([*command, patient], env=environment, timeout=900))


def assert_answered(brain):
    assert (brain["name"], brain["scripted"], brain["cost"]) == (SPEC, False, 0)
    assert brain["questions"] > brain["unanswered"]
    assert brain["input_tokens"] > 0


def test_the_real_model_answers_the_cart_pole_in_lockstep(url):
    (run,) = cart_pole(url, "eval", "--runs", "1", "--seconds", "15", "--seed", "1")["runs"]
    assert_answered(run["brain"])
    assert run["brain_calls"] > 0


@pytest.mark.ros
def test_the_real_model_teaches_the_cart_pole_over_ros(url):
    result = cart_pole(url, "run", "--seconds", "40")
    assert_answered(result["brain"])
    assert result["bodies"]["cartpole"]["memory"]["lessons"] > 0
