import itertools
from types import SimpleNamespace

import pytest
from support.muscles import Bench

from plexa_space.adapter import find_adapter
from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.lockstep import evaluate
from plexa_space.sim.messages import Message, odometry, vector
from scp_body.body import RefusedError
from scp_body.errors import InputError
from scp_body.rules import parse_rule

EMPTY_ROAD = {"cars": 0, "obstacles": 0, "pedestrians": 0, "ambulance_every": 0}
CAR, OBSTACLE, PEDESTRIAN, AMBULANCE = range(4)


def road(**settings):
    return build_world(load_scenario("car", {"world_settings": EMPTY_ROAD | settings}), seed=1)


def drive(world, speed, seconds, turn=0.0):
    (wheel,) = world.inputs
    wheel.take(Message(linear=vector((speed, 0, 0)), angular=vector((0, 0, turn))))
    for _ in range(round(seconds / world.dt)):
        world.step()
    return dict(world.failures["car"])


def car_among(*tracks, y=3.5):
    """At 15 m/s on three lanes. A track is kind, metres ahead, y, the y it is bound for, and speed."""
    bench = Bench(build=find_adapter("car").build)
    bench.feeds = {
        "~/odom": odometry((0, y, 0), (1, 0, 0, 0), (15, 0, 0), (0, 0, 0)),
        "~/lanes": Message(data=3.0),
        "~/bumper": Message(data=False),
        "~/tracks": Message(data=[float(number) for track in tracks for number in track]),
    }
    return bench.run().body


def test_driving_into_a_barrier_is_one_collision():
    world = road(obstacles=1)
    world.y[1] = world.to_y[1] = world.y[0]
    assert drive(world, 15, 15) == {"collision": 1}


def test_leaving_the_road_is_a_collision():
    assert drive(road(), 10, 8, turn=0.1)["collision"] >= 1


def test_holding_up_an_ambulance_is_a_failure():
    assert drive(road(ambulance_every=1), 5, 20) == {"not_yielding": 1}


def test_a_pedestrian_crosses_as_the_car_comes_near():
    world = road(pedestrians=1)
    kerb = world.y[1]
    drive(world, 0, 5)
    assert (world.y[1], world.progress["car"]) == (kerb, 0)
    drive(world, 10, 7)
    assert abs(world.y[1] - kerb) > 2


def test_more_cars_than_the_road_holds_are_refused():
    with pytest.raises(InputError, match="301 cars do not fit on 3 lanes"):
        road(cars=300)


@pytest.mark.parametrize(
    ("tracks", "expected"),
    [
        ([], {"headway": 4, "faster_there": False, "siren": "quiet", "danger": False}),
        ([(OBSTACLE, 60, 3.5, 3.5, 0)], {"free_side": "left", "faster_there": True, "danger": False}),
        ([(OBSTACLE, 20, 3.5, 3.5, 0)], {"headway": 0, "danger": True}),
        ([(CAR, 1, 7, 7, 15), (CAR, -25, 0, 0, 25)], {"free_side": "neither"}),
        ([(CAR, 12, 6.8, 3.5, 14)], {"headway": 0}),
        ([(PEDESTRIAN, 60, -2.8, 9.8, 0)], {"pedestrian": True}),
        ([(PEDESTRIAN, 60, 7, 9.8, 0)], {"pedestrian": False}),
        ([(AMBULANCE, -40, 3.5, 3.5, 25)], {"siren": "can_yield"}),
        ([(AMBULANCE, -40, 3.5, 3.5, 25), (CAR, 0, 0, 0, 15), (CAR, 0, 7, 7, 15)], {"siren": "boxed_in"}),
    ],
)
def test_tracks_become_features(tracks, expected):
    with car_among(*tracks) as car:
        assert {name: car.state[name] for name in expected} == expected


def test_the_gate_refuses_a_move_off_the_road():
    with car_among(y=0.0) as car:
        with pytest.raises(RefusedError, match="right_free"):
            car.invoke_tool("move_right")
        car.invoke_tool("move_left")
        assert car.lane == 1


def test_no_rule_of_the_teacher_contradicts_any_of_its_answers():
    teach, answers = find_adapter("car").teacher(), []
    lanes = [("neither", False), *itertools.product(("left", "right"), (False, True))]
    for headway, (side, faster), pedestrian, siren in itertools.product(
        (0, 0.7, 1, 1.5, 2, 2.5, 4), lanes, (False, True), (False, True)
    ):
        situation = {"headway": headway, "free_side": side, "faster_there": faster, "pedestrian": pedestrian}
        situation["siren"] = "quiet" if not siren else "boxed_in" if side == "neither" else "can_yield"
        answers.append((situation, teach(situation, SimpleNamespace(check_rule=True))))
    for rule in {str(thought.rule): parse_rule(thought.rule) for _, thought in answers}.values():
        assert all(rule.decide(situation) in (None, thought.decision) for situation, thought in answers)


def test_cars_on_the_highway_drive_with_what_they_learn():
    (run,) = evaluate(load_scenario("highway"), runs=1, seconds=15, seed=1)
    assert (run["failures"], run["problems"]) == (0, [])
    assert all(car["progress"] > 50 and car["local"] > car["guesses"] for car in run["bodies"].values())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["car", "highway"])
def test_the_third_run_needs_a_tenth_of_the_calls(name):
    *_, skilled = evaluate(load_scenario(name), runs=3, seed=1)
    (naive,) = evaluate(load_scenario(name), runs=1, first=3, seed=1, mode="no_memory")
    assert skilled["local"] >= 0.95 * skilled["decisions"]
    assert 10 * skilled["brain_calls"] <= naive["brain_calls"]
    assert skilled["failures"] <= naive["failures"]
    assert skilled["progress"] > naive["progress"]
