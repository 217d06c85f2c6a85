"""A world as a ROS node."""

from __future__ import annotations

import logging
import time
from typing import TYPE_CHECKING, Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock as ClockMessage
from scp_msgs import msg
from sensor_msgs.msg import CompressedImage

from plexa_space.scenario import Scenario
from plexa_space.sim.loading import build_world, recording_file
from plexa_space.sim.messages import fill
from plexa_space.sim.views import Recording, View, has_display
from scp_body.ros.codec import to_values
from scp_body.ros.drivers.ros_types import ros_type
from scp_body.ros.qos import LATCHED, NEWS, QUEUE

if TYPE_CHECKING:
    from plexa_space.sim.world import Failure

log = logging.getLogger(__name__)

REPORT_HZ, WINDOW_HZ, FRAME_HZ = 5, 30, 10
SETTLE, PATIENCE = 1.0, 30.0
"""Seconds that the world stands still after the last body has come, and at most after the first."""
LINGER = 10.0
"""Seconds for which the process that draws frames outlives its last subscriber."""


class WorldNode(Node):
    """Steps a world. It stands still until its bodies listen, so that none fails before it has started.

    Publishes: the world's sensors; plexa/failures (Failure); plexa/world (WorldReport, latched);
    plexa/view/compressed (CompressedImage, while subscribed); /clock, with `use_sim_time`.
    Subscribes: the world's commands.
    """

    def __init__(self, scenario: Scenario) -> None:
        world = self._world = build_world(scenario, scenario.seed)
        super().__init__("world")
        self._sensors: dict[str, Any] = {
            output.topic: self.create_publisher(ros_type(output.type), output.topic, NEWS)
            for output in world.outputs
        }
        for each in world.inputs:
            self.create_subscription(ros_type(each.type), each.topic, each.take, NEWS)
        self._failures = self.create_publisher(msg.Failure, "plexa/failures", QUEUE)
        self._reports = self.create_publisher(msg.WorldReport, "plexa/world", LATCHED)
        self._frames = self.create_publisher(CompressedImage, "plexa/view/compressed", 1)
        simulated_time = self.get_parameter("use_sim_time").value
        self._time = self.create_publisher(ClockMessage, "/clock", NEWS) if simulated_time else None
        self._beats = 0
        self._start_at = self._watched_at = float("inf")
        self._running = self._watched = False
        self._views: dict[str, View] = {}
        if file := recording_file(scenario):
            self._views["recording"] = Recording(file, patient=False)
        if has_display() and scenario.viewer is not False:
            self._views["viewer"] = View("window", WINDOW_HZ)
        elif scenario.viewer:
            self.get_logger().warning("there is no display, so the viewer stays shut; try record:=run.gif")
        world.on_failure = self._announce
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(world.dt, self._beat, clock=steady)
        self.create_timer(1 / REPORT_HZ, self._look_around, clock=steady)

    def close(self) -> None:
        self._report()
        for name, view in self._views.items():
            view.close()
            if view.problem:
                log.warning("the %s failed: %s", name, view.problem)

    def _beat(self) -> None:
        world = self._world
        self._beats += 1
        moves = self._running and not world.finished
        if moves:
            world.step()
        stamp = self._stamp()
        if self._time is not None:
            self._time.publish(ClockMessage(clock=stamp))
        for output in world.due(self._beats):
            if (reading := output.read()) is not None:
                publisher = self._sensors[output.topic]
                message = fill(publisher.msg_type(), reading)
                if hasattr(message, "header"):
                    message.header.stamp = stamp
                publisher.publish(message)
        for name, view in self._views.items():
            if (moves or name != "recording") and (self._watched or name != "view"):
                view.show(world)

    def _look_around(self) -> None:
        now = time.monotonic()
        if not self._running:
            self._wait_for_bodies(now)
        self._serve_frames(now)
        self._report()
        for name, view in self._views.items():
            if view.problem:
                log.warning("the %s has stopped, and the world goes on: %s", name, view.problem)
                view.problem = ""

    def _wait_for_bodies(self, now: float) -> None:
        heard: dict[str, bool] = {}
        for topic, publisher in self._sensors.items():
            body = topic.partition("/")[0]
            heard[body] = heard.get(body, False) or publisher.get_subscription_count() > 0
        there = [heard[body] for body in self._world.bodies if body in heard]
        if all(there) or any(there):
            self._start_at = min(self._start_at, now + (SETTLE if all(there) else PATIENCE))
        self._running = now >= self._start_at

    def _serve_frames(self, now: float) -> None:
        self._watched = self._frames.get_subscription_count() > 0
        if self._watched:
            self._watched_at = now
            if "view" not in self._views:
                self._views["view"] = View("frames", FRAME_HZ, on_frame=self._send_frame)
        elif "view" in self._views and now - self._watched_at > LINGER:
            self._views.pop("view").close()

    def _send_frame(self, jpeg: bytes) -> None:
        frame = CompressedImage(format="jpeg")
        frame.header.stamp = self._stamp()
        frame.data.frombytes(jpeg)
        self._frames.publish(frame)

    def _announce(self, failure: Failure) -> None:
        self._failures.publish(
            msg.Failure(stamp=self._stamp(), body=failure.body, kind=failure.kind, time=failure.time)
        )
        self._report()

    def _report(self) -> None:
        world = self._world
        report = msg.WorldReport(
            stamp=self._stamp(),
            time=world.time,
            finished=world.finished,
            bodies=list(world.bodies),
            failures=[world.failures[body].total() for body in world.bodies],
            extras=[to_values(world.measures(body)) for body in world.bodies],
        )
        self._reports.publish(report)

    def _stamp(self) -> Any:
        now = self.get_clock().now() if self._time is None else Time(seconds=self._beats * self._world.dt)
        return now.to_msg()
