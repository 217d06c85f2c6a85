import json
import sys
from typing import NamedTuple

import pytest
from support.bench import FAST, SLOW, Rover
from support.remote import until

from plexa_space import Space
from plexa_space.cli import main
from plexa_space.control import connect
from scp_body.brains.base import Thought


def teacher(situation):
    decision = FAST if situation["gap"] > 2 else SLOW
    return Thought(
        decision, reason="by the gap", prompt=f"gap is {situation['gap']}\nwhat now?", reply="drive on"
    )


class System:
    """A running space with two rovers, which stand still until they are given a gap."""

    def __init__(self, memory):
        self.memory = memory
        self.space = Space("yard", goal="explore", brain=teacher, memory=memory)
        self.left, self.right = (
            self.space.add_body(Rover(name, decision_hz=0, max_age=60)) for name in ("left", "right")
        )
        self.space.serve_control()
        self.space.start()
        self.client = connect("yard")
        self.call = self.client.call
        until(lambda: all(body.get("task") for body in self.call("status")["bodies"].values()))

    def decide(self, gap):
        """Have the left rover decide, and give that decision as the control interface lists it."""
        cursor = self.call("decisions")["cursor"]
        self.left.set_state(gap=gap)
        self.left.emit("look", {"gap": gap})
        return until(lambda: self.call("decisions", body="left", after=cursor)["decisions"])[-1]


@pytest.fixture
def system(tmp_path):
    running = System(tmp_path / "yard.db")
    with running.space:
        yield running


@pytest.fixture
def stored(tmp_path):
    """Gives a function that runs rovers on one file, teaches them, and returns the file."""

    def run(goal="explore", gaps=(), cls=Rover, **options):
        with Space(goal=goal, memory=tmp_path / "stored.db") as space:
            rover = space.add_body(cls("rover", **options))
            for gap in gaps:
                rover.learn_from_brain({"gap": gap}, SLOW)
        return tmp_path / "stored.db"

    return run


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def plexa(monkeypatch, capsys):
    """The command line, in this process. It does not search the ROS graph."""
    monkeypatch.setattr("scp_body.ros.missing_ros", lambda: "no ROS")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["plexa", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        return Ran(ending.value.code or 0, *capsys.readouterr())

    return run
