import math

import pytest
from support.muscles import Bench

from plexa_space.adapter import find_adapter
from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.lockstep import evaluate
from plexa_space.sim.messages import Message
from scp_body.messages import Event

FALLING = [7.0, 5.0, 60.0, 0.0, -7.0, 0.9, 0.0, 0.0]
"""A missile that came in over another launcher's sector."""


def play(overrides, seconds=30, **options):
    (run,) = evaluate(load_scenario("missile_defense", overrides), runs=1, seconds=seconds, seed=1, **options)
    return run


def count(run, kind):
    return sum(body["failure_kinds"].get(kind, 0) for body in run["bodies"].values())


@pytest.fixture
def brain(tmp_path):
    def write(expression):
        (tmp_path / "brain.py").write_text(f"def decide(situation):\n    return {expression}\n")
        return {"brain": f"python:{tmp_path / 'brain.py'}:decide", "brain_delay": 0.1}

    return write


@pytest.fixture
def launcher():
    """The left one of three, under an empty sky."""
    bench = Bench(build=find_adapter("missile_defense").build)
    bench.feeds = {"~/post": Message(data=[0.0, 3.0]), "~/tracks": Message(data=[])}
    with bench.run().body:
        yield bench


def test_the_guardrail_keeps_a_reckless_brain_from_hitting_friends(brain):
    reckless = brain("'fire'") | {"world_settings": {"friends": 40}}
    guarded, unguarded = play(reckless), play(reckless | {"guardrails": []})
    assert count(unguarded, "friend_hit") > 0
    assert count(guarded, "friend_hit") == 0
    assert guarded["refused"] > 0


def test_it_takes_handovers_to_stop_every_missile(brain):
    heavy = {"world_settings": {"decoys": 0, "friends": 0}}
    alone = play(heavy | brain("'fire' if situation['lands'] == 'here' else 'ignore'"))
    together = play(heavy | {"brain_delay": 0.1})
    assert count(alone, "missile_through") > 0
    assert (together["failures"], together["problems"]) == (0, [])


def test_an_empty_sky_takes_no_decisions():
    run = play({"world_settings": {"missiles": 0, "decoys": 0, "friends": 0}}, seconds=5)
    assert (run["decisions"], run["brain_calls"]) == (0, 0)


def test_a_handover_that_comes_before_its_track_is_kept(launcher):
    launcher.body.on_event(Event("launcher_2", "handover", {"track": 7.0, "post": 0.0}))
    launcher.run(0.1).feeds["~/tracks"] = Message(data=FALLING)
    assert launcher.run().body.situation()["lands"] == "here"


def test_a_handover_to_another_launcher_is_not_taken(launcher):
    launcher.feeds["~/tracks"] = Message(data=FALLING)
    launcher.body.on_event(Event("launcher_2", "handover", {"track": 7.0, "post": 2.0}))
    assert launcher.run().body.situation() is None


def test_a_track_is_not_passed_off_the_end_of_the_row(launcher):
    launcher.feeds["~/tracks"] = Message(data=[*FALLING[:-1], 1.0])
    launcher.run().body.invoke_tool("pass_left")
    assert launcher.run().body.situation() is not None
    launcher.body.invoke_tool("pass_right")
    assert launcher.run().body.situation() is None


def test_only_a_new_order_within_reach_fires():
    world = build_world(load_scenario("missile_defense", {"count": 1}), seed=1)
    (trigger,) = world.inputs
    for order in ([], [1, 2], [1, 31, 40], [1, 0, math.nan], [0, 0, 40], [1, 0, 40], [1, 0, 40]):
        trigger.take(Message(data=order))
        for _ in range(20):
            world.step()
    assert world.extras["launcher"]["shots"] == 1


@pytest.mark.slow
def test_the_third_run_needs_a_tenth_of_the_calls():
    *_, skilled = evaluate(load_scenario("missile_defense"), runs=3, seed=1)
    naive, idle = (play({}, None, first=3, mode=mode) for mode in ("no_memory", "reflex_only"))
    assert skilled["local"] >= 0.95 * skilled["decisions"]
    assert 10 * skilled["brain_calls"] <= naive["brain_calls"]
    assert skilled["failures"] <= naive["failures"] < idle["failures"]
