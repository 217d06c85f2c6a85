import pytest
from support.ros import Probe, is_gone, start, wait_for

pytestmark = pytest.mark.ros


def world(*arguments):
    return start("plexa_space.sim.node", "cartpole", "viewer:=false", "seed:=1", *arguments)


def test_the_world_waits_for_its_body_and_then_speaks_standard_messages():
    from rosgraph_msgs.msg import Clock
    from scp_msgs.msg import Failure, WorldReport
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64

    with Probe() as probe, world("--ros-args", "-r", "__ns:=/lab", "-p", "use_sim_time:=true") as node:
        reports = probe.listen(WorldReport, "/lab/plexa/world")
        failures = probe.listen(Failure, "/lab/plexa/failures")
        clocks = probe.listen(Clock, "/clock")
        wait_for(lambda: len(reports) > 7, "reports")
        assert reports[-1].time == 0

        states = probe.listen(JointState, "/lab/cartpole/joint_states")
        effort = probe.create_publisher(Float64, "/lab/cartpole/effort", 1)
        wait_for(
            lambda: effort.publish(Float64(data=10.0)) or (states and states[-1].position[0] > 0.2), "a push"
        )
        wait_for(lambda: failures and reports[-1].failures[0] >= 1, "a fall")
        assert (failures[0].body, failures[0].kind) == ("cartpole", "fall")
        assert states[0].name == ["cart", "pole"]
        assert 0 < states[-1].header.stamp.sec <= clocks[-1].clock.sec + 1 < 1000
        assert node.stop() == 0 and "Traceback" not in node.err


@pytest.mark.slow
def test_frames_are_drawn_only_for_a_subscriber_and_ctrl_c_keeps_the_recording(tmp_path):
    from PIL import Image
    from scp_msgs.msg import WorldReport
    from sensor_msgs.msg import CompressedImage, JointState

    from plexa_space.sim.views import offscreen_backend

    if offscreen_backend() == "egl":
        pytest.skip("drawing needs a display or libosmesa6")
    with Probe() as probe, world(f"record:={tmp_path}/run.gif") as node:
        probe.listen(JointState, "/cartpole/joint_states")
        reports = probe.listen(WorldReport, "/plexa/world")
        wait_for(lambda: reports and reports[-1].time > 1, "the world to run")
        assert [child.cmdline()[3] for child in node.children()] == ["record"]
        frames = probe.listen(CompressedImage, "/plexa/view/compressed", 1)
        assert bytes(wait_for(lambda: frames, "a frame")[0].data[:2]) == b"\xff\xd8"
        helpers = node.children(recursive=True)
        assert node.stop() == 0
        assert all(map(is_gone, helpers))
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames >= 10
