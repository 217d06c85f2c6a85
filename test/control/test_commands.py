"""The commands, as a person or a script uses them."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.bench import FAST, SLOW, Rover
from support.postgres import postgres_server, postgres_url  # noqa: F401
from support.remote import Remote, until

from plexa_space import Space
from plexa_space.cli.progress import Progress
from plexa_space.control import Reconnecting, connect
from scp_body import InputError
from scp_body.brains.base import Thought
from scp_body.written_call import parse_call

MEMORY = ("list", "tasks", "why", "teach", "forget", "adopt", "export", "import")
COMMANDS = (
    "status",
    "bodies",
    "logs",
    "stop",
    "release",
    "goal",
    "approve",
    "invoke",
    *(f"memory {each}" for each in MEMORY),
)
HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m\r\u202e[red]x[/red]"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_json(plexa, command):
    ran = plexa(*command.split(), "--help")
    assert (ran.status, f": plexa {command}" in ran.out.partition("Example")[2], "--json" in ran.out) == (
        0,
        True,
        True,
    )


def test_the_status_tells_a_script_whether_all_is_well(plexa, system):
    system.decide(5.0)
    until(lambda: plexa("status", "--json").json["decisions"] == 1)
    assert plexa("status").status == 0
    assert plexa("stop", "--reason", "a visitor").out == "Stopped: left, right.\n"
    stopped = plexa("status")
    assert (stopped.status, "Problem: stopped: a visitor" in stopped.out) == (1, True)
    refused = plexa("invoke", "left", "drive(speed=0.5)", "--json")
    assert (refused.status, refused.json["refusal"]["code"]) == (1, "stopped")
    assert (
        plexa("release").status
        == plexa("status").status
        == plexa("invoke", "left", "turn(side=left)").status
        == 0
    )


def test_a_person_edits_a_waiting_call(plexa, system):
    system.space.require_approval("drive")
    result = system.space.invoke("right", FAST)
    (waiting,) = until(lambda: plexa("approve", "--json").json["waiting"])
    assert waiting["id"] in plexa("approve").out
    assert plexa("approve", waiting["id"], "--edit", "drive(speed=0.2)").status == 0
    assert (result.result(30).ok, system.right.moves) == (True, [SLOW])
    assert plexa("approve", waiting["id"]).status == 2


def test_text_from_bodies_and_brains_stays_text(plexa, system):
    system.space.set_brain(lambda situation: Thought(FAST, reason=HOSTILE, prompt=HOSTILE, reply=HOSTILE))
    system.left.set_state(sign=HOSTILE)
    decision = system.decide(5.0)
    system.left.emit("sign", {HOSTILE: HOSTILE}, to="right")
    plexa("goal", HOSTILE)
    plexa("stop", "--reason", HOSTILE)
    plexa("memory", "teach", "--when", f"sign == '{HOSTILE}'".replace("\r", ""), "--then", "stop")
    shown = [
        ("status",),
        ("goal",),
        ("bodies", "left"),
        ("logs",),
        ("logs", "--kind", "event"),
        ("memory", "tasks"),
    ]
    for command in (*shown, ("memory", "why", decision["id"]), ("memory", "list"), ("goal", "--json")):
        out = plexa(*command).out
        assert "[red]x[/red]" in out, command
        assert out.replace("\n", "").isprintable(), command
    assert plexa("goal", "--json").json["goal"] == HOSTILE


@pytest.mark.parametrize("as_json", [False, True])
def test_following_the_logs_shows_what_comes_and_ends_quietly(system, as_json):
    system.space.set_goal("first")
    command = [sys.executable, "-m", "plexa_space.cli", "logs", "-f", "--kind", "goal", *["--json"] * as_json]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "first" in process.stdout.readline()
            system.space.set_goal("second")
            line = process.stdout.readline()
            assert "the goal is now: second" in (json.loads(line)["text"] if as_json else line)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=30), process.returncode) == (("", ""), 0)
        finally:
            process.kill()


def test_with_no_system_or_several_a_command_says_what_to_do(plexa):
    none = plexa("status", "--json")
    assert (none.status, none.out, "plexa run" in none.err, "--memory" in none.err) == (3, "", True, True)
    with Space("one", goal="first") as one, Space("two", goal="second") as two:
        one.serve_control(), two.serve_control()
        several = plexa("goal")
        assert (several.status, all(word in several.err for word in ("one", "two", "--space"))) == (2, True)
        assert plexa("goal", "--space", "two").out == "second\n"
        assert plexa("stop", "--space", "two").status == 1


def test_a_run_without_ros_is_found_and_stopped(plexa, tmp_path):
    program = "import sys; sys.modules.update(rclpy=None); from plexa_space.cli import main; main()"
    (tmp_path / "brain.py").write_text("def halt(seen):\n    return 'halt'\n")
    with Remote(safe_tool="halt") as remote:
        bodies = [{"url": remote.url, "name": "cart", "remote": {"timeout": 30}}]
        (tmp_path / "yard.yaml").write_text(json.dumps({"brain": "python:brain.py:halt", "bodies": bodies}))
        with subprocess.Popen([sys.executable, "-c", program, "run", tmp_path / "yard.yaml"]) as run:
            try:
                until(lambda: "halt()" in plexa("bodies", "cart").out, 120)
                assert plexa("stop", "--json").json == {"confirmed": ["cart"], "unconfirmed": []}
                run.send_signal(signal.SIGINT)
                assert run.wait(60) == 0
            finally:
                run.kill()
    assert plexa("status").status == 3
    assert "stopped" in plexa("logs", "--kind", "stop", "--memory", "yard").out


def test_the_socket_is_private_also_under_a_long_path_and_goes_with_its_space(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / ("long" * 40)))
    with Space(goal="far") as space:
        path = space.serve_control()
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
        assert connect().call("goal")["goal"] == "far"
    assert not list(path.parent.iterdir())


def test_what_a_killed_system_left_behind_is_no_system(plexa):
    program = "import os; from plexa_space import Space; Space().serve_control(); os._exit(0)"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
    folder = f"{os.environ['ROS_HOME']}/plexa/run"
    assert os.listdir(folder)
    assert (plexa("status").status, os.listdir(folder)) == (3, [])


def test_a_lasting_client_follows_a_restart_but_never_moves_to_another_system(plexa):
    client = Reconnecting()
    for goal in ("before", "after"):
        with Space("yard", goal=goal) as space:
            space.serve_control()
            with ThreadPoolExecutor() as pool:
                assert set(pool.map(lambda _: client.call("goal")["goal"], range(20))) == {goal}
    with Space("other") as space, pytest.raises(OSError, match="named 'yard'"):
        space.serve_control()
        client.call("stop")


def test_a_stored_file_is_listed_taught_and_corrected(plexa, stored):
    file = ("--memory", stored(gaps=(1.0, 2.0, 3.0)))
    assert plexa("status", "--json", *file).json["lessons"] == 3
    assert plexa("bodies", *file).out.split() == ["body", "lessons", "rover", "3"]
    newest = plexa("memory", "list", "-n", 1, "--json", *file).json["lessons"][0]
    assert "gap=3" in plexa("memory", "why", newest["id"], *file).out
    assert plexa("memory", "forget", newest["id"], *file).status == 0
    wrong = plexa("memory", "teach", "--when", "gap < 1", "--then", "drive(speed=3)", *file)
    assert (wrong.status, "speed" in wrong.err) == (2, True)
    assert (
        plexa("memory", "teach", "--when", "gap>4 and gap < 6", "--then", "drive(speed=0.9)", *file).status
        == 0
    )
    assert [each["kind"] for each in plexa("logs", "--json", *file).json["entries"]] == ["correction"] * 2
    with Rover("rover", goal="explore", memory=file[1]) as rover:
        assert (rover.decide_locally({"gap": 5.0}).decision, len(rover.local_memory.lesson_ids())) == (
            FAST,
            2,
        )


def test_a_missing_or_foreign_file_is_refused_and_left_alone(plexa, tmp_path):
    (tmp_path / "notes.db").write_text("not a memory, " * 100)
    for name in ("missing.db", "notes.db"):
        ran = plexa("memory", "list", "--memory", tmp_path / name)
        assert (ran.status, name in ran.err) == (2, True)
    assert os.listdir(tmp_path) == ["notes.db"]


def test_a_database_that_does_not_answer_is_no_empty_memory(plexa):
    pytest.importorskip("psycopg")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = plexa(
            "memory", "list", "--memory", f"postgresql://me:secret@127.0.0.1:{closed.getsockname()[1]}/db"
        )
    assert (ran.status, ran.out, "secret" in ran.err) == (3, "", False)


def test_a_scenario_stands_for_its_memory(plexa, stored, tmp_path):
    stored(gaps=[1.0])
    (tmp_path / "scenario.yaml").write_text("memory: stored.db\nbodies: [{adapter: cartpole}]")
    assert plexa("status", "--json", "--memory", tmp_path).json["lessons"] == 1


def test_adopt_takes_the_most_alike_task_and_shows_what_differs(plexa, stored):
    stored("keep to the left of the road", (1.0, 2.0), simulated=True, prompt="Mind the wals of the yard.")
    stored("keep to the right of the road", (3.0, 4.0, 5.0), prompt="Mind the walls of the yard.")
    file = ("--memory", stored("keep to the left of the road", prompt="Mind the walls of the yard."))
    shown = plexa("memory", "adopt", "--dry-run", *file).out
    assert "simulated:\n  - true\n  + false" in shown
    assert "prompt:\n  - Mind the wals of the yard.\n  + Mind the walls of the yard." in shown
    assert [plexa("memory", "adopt", "--json", *file).json["adopted"] for _ in range(2)] == [2, 0]
    with Rover(
        goal="keep to the left of the road", prompt="Mind the walls of the yard.", memory=file[1]
    ) as rover:
        assert rover.local_memory.lookup({"gap": 2.0}).decision == SLOW


def test_adopt_goes_to_the_task_that_ran_last_even_if_it_is_the_older(plexa, stored):
    stored("first", [1.0]), stored("second", [2.0])
    adopted = plexa("memory", "adopt", "--json", "--memory", stored("first")).json
    assert adopted["differences"] == [{"part": "goal", "before": "second", "after": "first"}]


def test_adopt_does_not_guess_between_equals_or_across_kinds(plexa, stored):
    class Drone(Rover):
        pass

    stored("go up", [1.0], cls=Drone)
    file = ("--memory", stored("go north"))
    assert "nothing to adopt" in plexa("memory", "adopt", *file).err
    stored("go east", [1.0]), stored("go west", [2.0]), stored("go south")
    ran = plexa("memory", "adopt", *file)
    assert (ran.status, "--from" in ran.err) == (2, True)
    east = next(
        each for each in plexa("memory", "tasks", "--json", *file).json["tasks"] if "east" in each["goal"]
    )
    adopted = plexa("memory", "adopt", "--from", east["id"][:6], "--json", *file).json
    assert (adopted["adopted"], adopted["differences"]) == (
        1,
        [{"part": "goal", "before": "go east", "after": "go south"}],
    )


@pytest.mark.parametrize("memory", ["running.db", None])
def test_an_export_is_imported_into_a_running_system(plexa, stored, tmp_path, memory):
    assert plexa("memory", "export", tmp_path / "out.jsonl", "--memory", stored(gaps=(1.0, 2.0))).status == 0
    with Space(goal="explore", memory=memory and tmp_path / memory) as space:
        rover = space.add_body(Rover())
        space.serve_control()
        assert plexa("memory", "import", tmp_path / "out.jsonl").status == 0
        until(lambda: len(rover.local_memory.lesson_ids()) == 2)
        assert plexa("memory", "export", tmp_path / "again.jsonl", "--json").json["records"] > 2


@pytest.mark.slow
def test_a_postgres_address_is_a_stored_memory_too(plexa, stored, tmp_path, postgres_url):  # noqa: F811
    plexa("memory", "export", tmp_path / "out.jsonl", "--memory", stored(gaps=(1.0, 2.0)))
    with Space(goal="explore", memory=postgres_url) as space:
        rover = space.add_body(Rover())
        assert plexa("memory", "import", tmp_path / "out.jsonl", "--memory", postgres_url).status == 0
        assert (
            plexa("memory", "teach", "--when", "gap > 8", "--then", "stop", "--memory", postgres_url).status
            == 0
        )
        until(lambda: len(rover.local_memory.lesson_ids()) == 2 and rover.decide_locally({"gap": 9.0}))
    assert plexa("status", "--json", "--memory", postgres_url).json["rules"] == 1


def test_a_call_is_read_as_it_is_printed():
    assert parse_call(str(FAST)) == ("drive", {"speed": 0.9})
    assert parse_call("go-to(side=left, fast=true, at=[1, -2])") == (
        "go-to",
        {"side": "left", "fast": True, "at": [1, -2]},
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "drive(0.2)",
        "drive speed=1",
        "drive(speed=1",
        "f(a=1, a=2)",
        "f(a=abs(1))",
        "f()()",
        "f(a=" + "[" * 999,
    ],
)
def test_what_is_no_call_is_refused(text):
    with pytest.raises(InputError, match="is not a call"):
        parse_call(text)


def test_a_runs_summary_spells_out_escapes_in_a_bodys_fault(capsys):
    counts = dict.fromkeys(("decisions", "local", "guesses", "brain_calls", "failures"), 0)
    body = counts | {"presence": "present", "tick_hz": 60.0, "fault": "\x1b[2Jgone"}
    progress = Progress()
    progress.update(
        1.0, counts | {"bodies": {"cart": body}, "brain": {"scripted": True}, "storage_problem": ""}
    )
    progress.summarise()
    assert r"Problem: cart: \x1b[2Jgone" in capsys.readouterr().out


def test_a_tilde_before_an_unknown_user_is_part_of_the_name(plexa, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert plexa("new", "~nobody-here").status == 0
    assert plexa("memory", "export", "~nobody-here/out.jsonl", "--memory", stored(gaps=(1.0,))).status == 0
    assert (tmp_path / "~nobody-here" / "out.jsonl").exists()


def test_a_stop_and_a_release_take_the_body_as_an_argument(plexa, system):
    assert plexa("stop", "left").out == "Stopped: left.\n"
    assert (bool(system.left.stopped), bool(system.right.stopped)) == (True, False)
    assert plexa("release", "left", "--body", "right").status == 2
    assert plexa("release", "left").out == "Released: left.\n"


def test_a_call_to_a_body_in_shadow_is_not_reported_as_done(plexa, system):
    system.left.configure(shadow=True)
    assert plexa("invoke", "left", "drive(speed=0.5)").out.startswith("Not run")
    assert plexa("invoke", "right", "drive(speed=0.5)").out.startswith("Done")
    assert not system.left.moves


def test_an_export_to_a_dash_writes_no_file_of_that_name(plexa, system, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert plexa("memory", "export", "-").status == 2
    assert not (tmp_path / "-").exists()


def test_a_run_says_why_a_robot_may_stand_still(capsys):
    counts = dict.fromkeys(("decisions", "local", "guesses", "brain_calls", "failures"), 0)
    stats = counts | {"bodies": {}, "brain": {"scripted": True}, "storage_problem": ""}
    progress = Progress()
    for seconds in (1.0, 2.0):
        progress.update(seconds, stats | {"waiting_for_approval": 1, "refused": 3})
    progress.summarise()
    out = capsys.readouterr().out
    assert (out.count("A call waits for approval"), "The gate refused 3 calls" in out) == (1, True)
