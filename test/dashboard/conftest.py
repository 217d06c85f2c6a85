"""A yard with two rovers in this process, its dashboard in another, and Chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.bench import FAST, SLOW, Rover
from support.remote import free_port, until

from plexa_space import Space
from scp_body import tool
from scp_body.brains.base import Thought

OFFLINE = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


class Honker(Rover):
    @tool(needs_approval=True)
    def honk(self, times: int, pitch: float = 1.0) -> int:
        """Sound the horn."""
        self.calls.append(f"honk {times}")
        return times


class Yard:
    """Its rovers decide only when they are shown a gap. `words` go into all that its teacher says."""

    def __init__(self, memory):
        self.words = "by the gap"
        self.space = Space("yard", goal="explore", brain=self.teacher, memory=memory)
        self.left, self.right = (
            self.space.add_body(Honker(name, decision_hz=0, max_age=60)) for name in ("left", "right")
        )
        self.space.serve_control()
        self.space.start()
        until(lambda: all(body.get("task") for body in self.space.stats()["bodies"].values()))

    def teacher(self, situation):
        decision = FAST if situation["gap"] > 2 else SLOW
        return Thought(decision, reason=self.words, prompt=f"asked {self.words}", reply=f"said {self.words}")

    def decide(self, gap, **more):
        before = len(self.left.decided)
        self.left.set_state(gap=gap, **more)
        self.left.emit("look", {"gap": gap, **more})
        return until(lambda: self.left.decided[before:])[0].answer


@pytest.fixture
def new_yard(tmp_path):
    with contextlib.ExitStack() as stack:

        def make():
            made = Yard(tmp_path / "yard.db")
            stack.enter_context(made.space)
            return made

        yield make


@pytest.fixture
def yard(new_yard):
    return new_yard()


class Command:
    """`plexa ARGUMENTS`, from when it has printed its dashboard's address."""

    def __init__(self, arguments, log, environment, prelude):
        self._log = Path(log.name)
        program = f"{prelude}\nfrom plexa_space.cli import main; main()"
        self.process = subprocess.Popen(
            [sys.executable, "-c", program, *map(str, arguments)],
            stdout=log,
            stderr=log,
            env=os.environ | environment,
        )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def url(self):
        until(lambda: "Dashboard: " in self.output or self.process.poll() is not None, 90)
        found = re.search(r"Dashboard: (\S+)", self.output)
        assert found, self.output
        return found[1]


@pytest.fixture
def plexa():
    """Starts commands, which must end on SIGTERM and print no traceback."""
    started = []
    with contextlib.ExitStack() as stack:

        def start(*arguments, prelude="", **environment):
            log = stack.enter_context(tempfile.NamedTemporaryFile("a"))
            # NiceGUI takes this variable to mean that its own test plug-in runs it.
            with pytest.MonkeyPatch.context() as patch:
                patch.delenv("PYTEST_CURRENT_TEST")
                started.append(Command(arguments, log, environment, prelude))
            stack.callback(started[-1].process.kill)
            return started[-1]

        yield start
        for command in started:
            command.process.terminate()
            command.process.wait(60)
            assert "Traceback" not in command.output, command.output


@pytest.fixture
def dashboard(plexa):
    return lambda *arguments, **more: plexa("dashboard", "--port", free_port(), *arguments, **more)


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Opens pages, which must raise no error and ask nothing of any other address."""
    context, faults = chromium.new_context(viewport={"width": 1366, "height": 800}), []
    context.set_default_timeout(60_000)

    def open_page(url):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not faults
