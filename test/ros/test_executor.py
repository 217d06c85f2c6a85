"""The lean executor serves all that rclpy's does."""

import pytest
import support.ros as ros
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Float64

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def probe():
    with ros.Probe() as probe:
        yield probe


def test_plain_async_and_two_argument_callbacks_all_hear(probe):
    heard = set()

    async def awaiting(message):
        heard.add("async")

    for callback in (lambda message: heard.add("plain"), awaiting, lambda message, info: heard.add("info")):
        probe.create_subscription(Float64, "kinds", callback, 10)
    publisher = probe.create_publisher(Float64, "kinds", 10)
    ros.wait_for(lambda: publisher.publish(Float64()) or len(heard) == 3)


def test_a_guard_condition_and_a_task_run(probe):
    ran = []
    probe.create_guard_condition(lambda: ran.append("guard")).trigger()
    probe.executor.create_task(lambda: ran.append("task"))
    ros.wait_for(lambda: sorted(ran) == ["guard", "task"])


def test_a_qos_mismatch_is_reported(probe):
    events = []
    callbacks = SubscriptionEventCallbacks(incompatible_qos=events.append)
    probe.create_subscription(Float64, "mismatch", print, 10, event_callbacks=callbacks)
    probe.create_publisher(Float64, "mismatch", qos_profile_sensor_data)
    ros.wait_for(lambda: events)


def test_a_callback_that_raises_is_logged_and_runs_again(probe, caplog):
    calls = []

    def fail():
        calls.append(1)
        raise RuntimeError("broken")

    timer = probe.create_timer(0.01, fail)
    ros.wait_for(lambda: len(calls) > 3)
    probe.destroy_timer(timer)
    assert "broken" in caplog.text


def test_a_timer_that_destroys_itself_runs_once(probe):
    calls, later = [], []
    timer = probe.create_timer(0.05, lambda: (calls.append(1), probe.destroy_timer(timer)))
    probe.create_timer(0.05, lambda: later.append(1))
    ros.wait_for(lambda: len(later) > 3)
    assert calls == [1]
