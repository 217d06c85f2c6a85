import contextlib
import os

import pytest
from support.providers import MODELS, FakeProvider

from scp_body.brains import BrainSettings, llm, make_brain
from scp_body.clock import REAL_CLOCK


class HandClock:
    """Time that a test moves, under which a brain still acts as it does on a robot."""

    lockstep = False

    def __init__(self):
        self.time = 1_800_000_000.0

    def now(self):
        return self.time

    wall = now


@pytest.fixture
def clock():
    return HandClock()


@pytest.fixture(autouse=True)
def _no_accounts(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "TOGETHER_", "OLLAMA_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setattr(llm, "FIRST_RETRY", 0.001)


@pytest.fixture(params=MODELS)
def provider(request):
    return request.param


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack, monkeypatch):
    """Start a provider's server, and point its SDK there."""

    def start(provider, *replies, model=None):
        server = stack.enter_context(FakeProvider(provider, *replies, model=model))
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        return server

    return start


@pytest.fixture
def build(stack):
    """Make a brain that is closed after the test."""

    def make(spec, storage=None, clock=REAL_CLOCK, **settings):
        brain = make_brain(spec, settings=BrainSettings(**settings), storage=storage, clock=clock)
        stack.callback(brain.close)
        return brain

    return make
