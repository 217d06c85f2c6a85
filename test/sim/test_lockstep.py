import json
import shutil
import subprocess
import sys
import time

import pytest
from support.providers import FakeProvider, Say

from plexa_space.adapter import SHIPPED
from plexa_space.scenario import load_scenario
from plexa_space.sim.lockstep import evaluate
from scp_body.errors import InputError


def runs_of(name, overrides=None, **options):
    return list(evaluate(load_scenario(name, overrides), **{"seed": 1, "runs": 1} | options))


def plexa_eval(*arguments):
    command = [sys.executable, "-m", "plexa_space.cli", "eval", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture
def copy(tmp_path):
    """A user's copy of the cart-pole, with a function that edits one of its files."""
    shutil.copytree(SHIPPED / "cartpole", tmp_path / "mine")
    (tmp_path / "scenario.yaml").write_text("bodies: [{adapter: mine}]")

    def edit(file, old, new):
        path = tmp_path / "mine" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return tmp_path

    return edit


def test_it_is_the_learning_that_balances_the_pole():
    first, _, third = runs_of("cartpole", runs=3)
    assert third["failures"] == 0
    assert third["brain_calls"] < first["brain_calls"] / 4
    for mode in ("no_memory", "reflex_only"):
        (baseline,) = runs_of("cartpole", mode=mode, seconds=20)
        assert baseline["failures"] >= 5
        assert baseline["bodies"]["cartpole"]["sources"].keys() <= {"reflex", "guess", "brain"}
    assert baseline["brain_calls"] == 0


def test_a_brain_with_no_delay_needs_no_memory_and_sets_the_same_pace():
    (run,) = runs_of("cartpole", {"brain_delay": 0}, mode="no_memory", seconds=10)
    assert run["failures"] == 0
    assert run["decisions"] == pytest.approx(100, abs=2)
    assert run["bodies"]["cartpole"]["sources"]["brain"] >= 45


def test_a_question_that_is_open_at_the_end_is_counted():
    (run,) = runs_of("cartpole", seconds=0.2)
    assert run["brain_calls"] == run["bodies"]["cartpole"]["brain_calls"] == 1


def test_a_seed_repeats_exactly_in_another_process():
    arguments = ("cartpole", "--runs", 2, "--seconds", 15, "--seed", 4, "--json", "count:=2")
    result = json.loads(plexa_eval(*arguments).stdout)
    assert result["scripted"] is True
    assert result["runs"] == runs_of("cartpole", {"count": 2}, runs=2, seconds=15, seed=4)
    for run in result["runs"]:
        for key in ("decisions", "local", "guesses", "brain_calls", "failures"):
            assert run[key] == sum(run["bodies"][f"cartpole_{number}"][key] for number in (1, 2))


def test_only_a_memory_that_is_asked_for_is_used(tmp_path):
    scenario, file = tmp_path / "own.yaml", tmp_path / "kept.db"
    scenario.write_text("memory: kept.db\nbodies: [{adapter: cartpole}]")
    table = plexa_eval(scenario, "--runs", 1, "--seconds", 1).stdout
    assert "scripted" in table and "brain calls" in table
    assert not file.exists()


def test_a_memory_file_carries_the_skill_to_the_next_evaluation(tmp_path):
    (fresh,) = runs_of("cartpole", memory=tmp_path / "kept.db")
    (again,) = runs_of("cartpole", memory=tmp_path / "kept.db")
    assert again["brain_calls"] < fresh["brain_calls"] / 2


def test_a_brain_that_fails_is_reported_with_status_1(tmp_path):
    (tmp_path / "brain.py").write_text(
        "def think(situation):\n    print('noise')\n    raise OSError('no luck')"
    )
    done = plexa_eval(
        "cartpole", "--runs", 1, "--seconds", 2, "--json", f"brain:=python:{tmp_path}/brain.py:think"
    )
    assert done.returncode == 1 and "no luck" in done.stderr
    assert json.loads(done.stdout)["scripted"] is False


@pytest.mark.parametrize(
    ("overrides", "options", "words"),
    [
        ({"world": "none"}, {}, "no world to simulate"),
        ({}, {"mode": "fast"}, "no_memory, plexa, reflex_only"),
        ({}, {"runs": 0}, "runs is 0"),
        ({}, {"seed": -1}, "seed is -1"),
        ({}, {"seconds": float("nan")}, "seconds is nan"),
        ({"record": "run.avi"}, {}, r"\.gif, \.mp4"),
        ({"record": "no/such/folder/run.gif"}, {}, "cannot be written"),
        ({"bodies": [{"adapter": "cartpole"}, {"url": "http://127.0.0.1:1"}]}, {}, "cannot run in lockstep"),
    ],
)
def test_bad_input_names_its_cause(overrides, options, words):
    with pytest.raises(InputError, match=words):
        runs_of("cartpole", overrides, **options)


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("embodiment.json", "~/effort", "~/efort", "did you mean 'cartpole/effort'"),
        ("embodiment.json", "std_msgs/Float64", "std_msgs/Float32", "Float32, but the world has it as"),
        ("embodiment.json", "~/joint_states", "~/joints", "did you mean 'cartpole/joint_states'"),
        ("world.py", 'type="slide"', 'type="glide"', "the world's model.*glide"),
        ("world.py", "CartPoles(World)", "CartPoles", "derives from World; it has none"),
    ],
)
def test_a_mistake_in_a_copied_adapter_is_named(copy, file, old, new, words):
    with pytest.raises(InputError, match=words):
        runs_of(copy(file, old, new), seconds=1)


@pytest.mark.parametrize("tick_hz", [25, 200])
def test_a_body_ticks_at_its_own_rate(copy, tick_hz):
    folder = copy(
        "muscle.py", "CartPole(Muscle):", "CartPole(Muscle):\n    def control(self): print('tick')\n"
    )
    done = plexa_eval(folder, "--runs", 1, "--seconds", 1, f"tick_hz:={tick_hz}")
    assert done.stdout.count("tick\n") == tick_hz


def test_a_teacher_keeps_a_second_parameter_of_its_own(copy):
    copy("teacher.py", "situation: Situation)", "situation: Situation, gains=GAINS)")
    folder = copy("teacher.py", "GAINS.items()", "gains.items()")
    (run,) = runs_of(folder, seconds=2)
    assert run["brain_calls"] > 0 and run["problems"] == []


def test_the_race_corrects_its_wrong_rule_and_then_wins_without_a_collision():
    first, _, third = (run["bodies"] for run in runs_of("race", runs=3))
    assert first["plexa"]["failures"] == 1 and first["plexa"]["collision_s"] > 0
    assert first["plexa"]["sources"]["rule"] > 0
    plexa, naive = third["plexa"], third["naive"]
    assert plexa["failures"] == 0
    assert plexa["finish_s"] < naive["finish_s"]
    assert plexa["brain_calls"] < 4 and naive["brain_calls"] >= 12
    assert naive["waiting_s"] >= 12 * 1.3


@pytest.mark.slow
def test_the_ant_learns_to_reach_more_waypoints_than_one_that_asks_each_time():
    *_, skilled = runs_of("ant", runs=3)
    (asking,), (alone,) = (runs_of("ant", first=3, mode=mode) for mode in ("no_memory", "reflex_only"))
    assert skilled["failures"] == 0 and skilled["local"] >= 0.9 * skilled["decisions"]
    assert skilled["brain_calls"] * 5 < asking["brain_calls"]
    assert skilled["progress"] >= asking["progress"] > alone["progress"] == 0


def test_an_llm_is_given_the_prompt_and_takes_the_time_that_it_really_takes(monkeypatch):
    def slowly(_):
        time.sleep(0.3)
        return Say('{"decision": {"tool": "hold", "arguments": {}}}')

    with FakeProvider("ollama", slowly) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        (run,) = runs_of("cartpole", {"brain": server.spec, "brain_delay": 0}, seconds=0.7)
    assert not run["problems"]
    assert 1 <= run["brain_calls"] == len(server.requests) <= 3
    assert "toward** the tilt" in json.dumps(server.requests[0].body)
