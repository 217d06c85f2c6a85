"""What a body bound to a laser scanner costs, and how soon it stops.

This process is the driver: it publishes a noisy scan at 40 Hz and takes /cmd_vel. The body is the
shipped TurtleBot3 under `plexa run`, less its odometry. Beside it run two bare 60 Hz nodes with the
same subscription, on rclpy's executor and on Plexa's. The originals have no ROS side to compare.
"""

from __future__ import annotations

import array
import json
import math
import random
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.bare import listen_to_scans
from harness.processes import PLEXA, Child, cpu_seconds, python
from harness.ros_client import own_node
from harness.script import Run, main, need_ros
from harness.tables import median_and, ms, side_by_side
from harness.timing import TICK_HZ, until

SCAN_HZ = 40
FULL_SPEED = 0.2
FAR, NEAR = 2.5, 0.17
"""Metres to the wall. At the second, the reflex stops the robot."""


def serve_lean_listener() -> None:
    import rclpy

    from scp_body.ros.executor import LeanExecutor

    rclpy.init()
    node = rclpy.create_node("lean_listener")
    listen_to_scans(node, TICK_HZ)
    executor = LeanExecutor(node)
    while rclpy.ok():
        executor.spin_once(1.0)


class Driver:
    """`wall` is the distance ahead in metres, or None for a scanner that has died."""

    def __init__(self, node: Any, beams: int, rng: random.Random) -> None:
        from geometry_msgs.msg import TwistStamped
        from rclpy.qos import qos_profile_sensor_data
        from sensor_msgs.msg import LaserScan

        from scp_body.ros.executor import LeanExecutor

        self.wall: float | None = FAR
        self.speed, self.scanned, self.changed, self.commanded = 0.0, 0.0, 0.0, 0.0
        self._node, self._shown, self._rng = node, self.wall, rng
        self._scans = {
            wall: [array.array("f", (wall + rng.gauss(0, 0.01) for _ in range(beams))) for _ in range(20)]
            for wall in (FAR, NEAR)
        }
        self._scan = LaserScan(angle_increment=math.tau / beams, range_min=0.1, range_max=10.0)
        self._publisher = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        node.create_subscription(TwistStamped, "cmd_vel", self._command, 10)
        node.create_timer(1 / SCAN_HZ, self._publish)
        self.executor = LeanExecutor(node)

    def _publish(self) -> None:
        if self.wall is not None:
            self._scan.ranges = self._rng.choice(self._scans[self.wall])
            self._scan.header.stamp = self._node.get_clock().now().to_msg()
            self.scanned = time.monotonic()
            if self.wall != self._shown:
                self._shown, self.changed = self.wall, self.scanned
            self._publisher.publish(self._scan)

    def _command(self, command: Any) -> None:
        if command.twist.linear.x != self.speed:
            self.speed, self.commanded = command.twist.linear.x, time.monotonic()

    def _spin(self) -> None:
        self.executor.spin_once(0.01)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._spin()

    def wait_for(self, speed: float) -> None:
        until(lambda: self.speed == speed, f"a speed of {speed}", pause=self._spin)

    def stop_time(self, cause: Callable[[], object]) -> float:
        """When the command became zero, after `cause` struck a robot at full speed."""
        self.wall = FAR
        while True:
            self.wait_for(FULL_SPEED)
            self.wait(self._rng.uniform(0.05, 0.2))
            if self.speed == FULL_SPEED:
                break
        cause()
        self.wait_for(0)
        return self.commanded


def write_scenario(folder: Path) -> Path:
    from plexa_space.adapter import SHIPPED
    from scp_body.loading import read_data

    embodiment = read_data(SHIPPED / "turtlebot3" / "embodiment.yaml")
    embodiment["sensors"] = embodiment["sensors"][:1]
    del embodiment["outcomes"]  # The wall jumps at the robot, which is no lesson's fault.
    (folder / "embodiment.json").write_text(json.dumps(embodiment))
    shutil.copy(SHIPPED / "turtlebot3" / "teacher.py", folder)
    (folder / "scenario.yaml").write_text("{memory: memory.db, brain_delay: 0.05, bodies: [{adapter: .}]}")
    return folder / "scenario.yaml"


def costs(driver: Driver, processes: dict[str, Any], seconds: float) -> dict[str, str]:
    before = {name: cpu_seconds(each) for name, each in processes.items()}
    driver.wait(seconds)
    used = {name: (cpu_seconds(each) - before[name]) / seconds for name, each in processes.items()}
    ratio = used["body"] / used["bare node, rclpy's executor"]
    cells = {f"CPU, {name} (% of a core)": f"{100 * share:.2f}" for name, share in used.items()}
    return cells | {"Body over the bare node on rclpy's executor (target: 4)": f"{ratio:.2f}"}


def stops(driver: Driver, body: Any, trials: int) -> dict[str, str]:
    def wall_at(distance: float | None) -> float:
        return driver.stop_time(lambda: setattr(driver, "wall", distance))

    def strike(number: int) -> float:
        struck = []
        stopped = driver.stop_time(lambda: (struck.append(time.monotonic()), body.send_signal(number)))
        if number == signal.SIGSTOP:
            body.send_signal(signal.SIGCONT)
        return stopped - struck[0]

    reflex = [wall_at(NEAR) - driver.changed for _ in range(5 * trials)]
    stale = [wall_at(None) - driver.scanned for _ in range(trials)]
    frozen = [strike(signal.SIGSTOP) for _ in range(trials)]
    return {
        "Scan published to reflex's command received, median / worst (ms)": median_and(100, reflex),
        "Last scan to zero command, median / worst (ms; target: 500)": median_and(100, stale),
        "SIGSTOP to zero command, median / worst (ms)": median_and(100, frozen),
        "SIGKILL to zero command, once (ms)": ms(strike(signal.SIGKILL)),
    }


def column(run: Run, beams: int) -> dict[str, str]:
    folder = run.folder / str(beams)
    folder.mkdir()
    with ExitStack() as stack:
        node, executor = stack.enter_context(own_node("driver"))
        executor.remove_node(node)
        driver = Driver(node, beams, run.rng)
        stack.callback(driver.executor.shutdown)
        plexa = stack.enter_context(Child(*PLEXA, "run", write_scenario(folder)))
        floors = {
            "bare node, rclpy's executor": stack.enter_context(python("harness.bare.scan_listener", TICK_HZ)),
            "bare node, Plexa's executor": stack.enter_context(python("bindings.serve_lean_listener")),
        }
        for floor in floors.values():
            floor.ask()
        driver.wait_for(FULL_SPEED)
        driver.wait(run.pick(3, 0))
        nodes = {
            name: next(each for each in plexa.children() if any(word in part for part in each.cmdline()))
            for name, word in (("body", "body_main"), ("watchdog", "ros.watchdog"))
        }
        return costs(driver, nodes | floors, run.pick(8, 0.5)) | stops(driver, nodes["body"], run.pick(5, 1))


def scanner(run: Run) -> None:
    need_ros()
    columns = {f"{beams:,} beams": column(run, beams) for beams in run.sizes(1080, quick=360)}
    side_by_side(f"A scan at {SCAN_HZ} Hz. A tick is {ms(1 / TICK_HZ)} ms.", "Measure", columns)


if __name__ == "__main__":
    main(__doc__, scanner)
