"""The commands that the pages show are ones that Plexa takes."""

import json
import random
import re
import shlex
import subprocess
import sys

import pytest
from support.pages import PAGES, ROOT, block_with, commands, spans, text
from typer.main import get_command

from plexa_space.cli import build_app
from plexa_space.ros.plan import Placement, make_plan
from plexa_space.scenario import Scenario, parse_overrides
from plexa_space.shipped import scenario_files

ALL = [words for page in PAGES for words in commands(page)]
PLEXA = [words[1:] for words in ALL if words[0] == "plexa"]
LAUNCHES = [words[3:] for words in ALL if words[:3] == ["ros2", "launch", "plexa_space"]]
SPANS = [span for page in PAGES for span in spans(page)]


@pytest.fixture(scope="module")
def cli():
    return get_command(build_app())


def find(command, words):
    """The subcommand that the words begin with, and the rest of them."""
    while words and hasattr(command, "commands") and re.fullmatch("[a-z]+", words[0]):
        command, words = command.commands[words[0]], words[1:]
    return command, list(words)


def plexa(*words, cwd):
    command = [sys.executable, "-m", "plexa_space.cli", *words]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("words", PLEXA, ids=shlex.join)
def test_a_plexa_command_parses(cli, words):
    command, rest = find(cli, words)
    given = command.make_context("plexa", rest).params
    if given.get("scenario") in scenario_files():
        assert make_plan(given["scenario"], parse_overrides(given["overrides"] or ())).processes


@pytest.mark.parametrize("words", LAUNCHES, ids=shlex.join)
def test_a_launch_command_names_a_launch_file_and_its_arguments(words):
    assert (ROOT / "launch" / words[0]).is_file()
    overrides = parse_overrides(words[1:])
    overrides.pop("scenario", None)
    assert make_plan("cartpole", overrides).processes


def test_commands_in_the_text_name_real_subcommands_and_options(cli):
    mentioned = [span.split()[1:] for span in SPANS if span.startswith("plexa ")]
    assert len(mentioned) > 30
    for words in mentioned:
        command, rest = find(cli, words)
        options = {
            "--help",
            *(name for each in command.params for name in (*each.opts, *each.secondary_opts)),
        }
        assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= options, words


def test_overrides_in_the_text_name_real_keys():
    keys = {key for span in SPANS for key in re.findall(r"(\w+)[\w.]*:=", span)}
    assert {"brain", "shadow"} <= keys <= {*Scenario.model_fields, *Placement.model_fields}


def test_make_has_each_target_that_is_shown():
    shown = [*(" ".join(words) for words in ALL), *SPANS]
    targets = {found[1] for each in shown if (found := re.match(r"make ([\w-]+)", each))}
    declared = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.M)[1].split()
    assert {"run", "test"} <= targets <= set(declared)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [words for words in PLEXA if words[0] == "eval" and "reckless" not in str(words)], ids=shlex.join
)
def test_an_evaluation_runs(words, tmp_path):
    pytest.importorskip("mujoco")
    assert re.search("brain.calls", plexa(*words, "--runs", "1", "--seconds", "3", cwd=tmp_path))


@pytest.mark.slow
def test_the_guardrail_saves_friends_from_the_reckless_brain(tmp_path):
    pytest.importorskip("mujoco")
    (tmp_path / "reckless.py").write_text(re.search("`(def decide.*?)`", text("worlds.md"))[1])
    guarded, unguarded = (
        json.loads(plexa(*words, "--seed", "1", cwd=tmp_path))["runs"][0]
        for words in PLEXA
        if "reckless" in str(words)
    )
    hits = [
        sum(body["failure_kinds"].get("friend_hit", 0) for body in run["bodies"].values())
        for run in (guarded, unguarded)
    ]
    assert hits[0] == 0 < hits[1]


@pytest.mark.slow
def test_a_log_is_replayed_and_plotted(tmp_path):
    pytest.importorskip("matplotlib")
    gaps = [random.Random(row).random() for row in range(200)]
    rows = [f"{row},{gap},{'go' if gap > 0.5 else 'stop'}" for row, gap in enumerate(gaps)]
    (tmp_path / "log.csv").write_text("\n".join(["timestamp,gap,action", *rows]))
    plexa(*shlex.split(block_with("error-budget.md", "plexa replay"))[2:], cwd=tmp_path)
    assert (tmp_path / "savings.png").stat().st_size > 1000
