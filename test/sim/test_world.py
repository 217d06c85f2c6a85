import math

import pytest

from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.messages import Message
from scp_body.errors import InputError


def world_of(name, seed=1, run=1, **overrides):
    return build_world(load_scenario(name, overrides), seed, run)


def send(world, topic, message):
    next(each for each in world.inputs if each.topic == topic).take(message)


def read(world, topic):
    return next(each for each in world.outputs if each.topic == topic).read()


def play(world, seconds):
    for _ in range(round(seconds * world.rate_hz)):
        world.step()


def twist(forward, turn=0.0):
    return Message(linear=Message(x=forward), angular=Message(z=turn))


def test_the_pushes_alone_topple_a_pole_that_starts_in_perfect_balance():
    calm, pushed = world_of("cartpole", world_settings={"push": 0}), world_of("cartpole")
    for world in (calm, pushed):
        world.data.qpos[:] = 0
        play(world, 8)
    assert not calm.failures["cartpole"]
    assert pushed.failures["cartpole"]["fall"] >= 1


def test_a_fall_is_announced_once_while_the_pole_is_down_and_before_the_reset():
    world, seen = world_of("cartpole"), []
    world.on_failure = lambda failure: seen.append((failure.kind, read(world, "cartpole/joint_states")))
    while not seen:
        world.step()
    play(world, 0.4)
    assert abs(world.data.qpos[1]) > 0.7
    play(world, 0.15)
    ((kind, state),) = seen
    assert kind == "fall" and abs(state.position[1]) > 0.7
    assert abs(world.data.qpos[1]) < 0.1


def test_a_reset_that_the_body_asks_for_is_a_failure():
    world = world_of("cartpole")
    send(world, "cartpole/reset", Message())
    assert world.failures["cartpole"] == {"reset": 1}


def test_each_cart_takes_its_own_force_up_to_the_limit_and_nan_is_no_force():
    world = world_of("cartpole", count=3)
    for number, force in ((1, 15.0), (2, 1e9), (3, math.nan)):
        send(world, f"cartpole_{number}/effort", Message(data=force))
    play(world, 0.1)
    speeds = [read(world, f"cartpole_{number}/joint_states").velocity[0] for number in (1, 2, 3)]
    assert speeds == pytest.approx([1.46, 1.46, 0], abs=0.03)


def test_a_seed_repeats_a_course_and_each_run_has_a_new_one():
    assert world_of("race").course == world_of("race").course
    assert world_of("race").course != world_of("race", run=2).course


def test_both_robots_see_the_same_course():
    world = world_of("race")
    for name in world.bodies:
        send(world, f"{name}/cmd_vel", twist(1.0, 0.05))
    play(world, 2)
    plexa, naive = (read(world, f"{name}/scan").ranges for name in world.bodies)
    assert plexa == pytest.approx(naive)
    assert min(plexa[70:110]) == pytest.approx(world.course[0].x - world.robots[0].pose[0], abs=0.25)


def test_pressing_on_against_a_wall_is_one_collision():
    world = world_of("race")
    world.robots[0].pose[2] = math.pi / 2
    send(world, "plexa/cmd_vel", twist(1.0))
    play(world, 5)
    assert world.failures == {"plexa": {"collision": 1}, "naive": {}}
    assert read(world, "plexa/bumper").data and not read(world, "naive/bumper").data
    assert world.extras["naive"]["waiting_s"] == pytest.approx(5)


def test_a_wrong_world_setting_gets_the_valid_ones():
    with pytest.raises(InputError, match=r"world_settings.*'psh'.*push, push_every"):
        world_of("cartpole", world_settings={"psh": 1})


def test_an_ant_on_its_back_is_one_flip_and_is_stood_up():
    world = world_of("ant")
    world.data.qpos[3:7] = 0, 1, 0, 0
    play(world, 2)
    assert world.failures["ant"] == {"flip": 1}
    assert world.data.body("ant").xmat[8] > 0.99


def test_an_ant_collides_with_a_pillar_but_not_with_the_floor():
    world = world_of("ant", count=2)
    play(world, 0.5)
    world.data.qpos[:2] = world.pillars[0] - (0.55, 0)
    play(world, 0.2)
    assert world.failures == {"ant_1": {"collision": 1}, "ant_2": {}}


def test_a_reset_by_mujoco_itself_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to the working folder.
    world = world_of("cartpole")
    play(world, 0.1)
    world.data.qvel[0] = math.nan
    play(world, 0.2)
    assert world.failures["cartpole"] == {"unstable": 1}
