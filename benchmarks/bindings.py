"""What a body bound to a laser scanner costs, and how soon it stops.

    python benchmarks/bindings.py [--seed K] [--seconds S] [--trials N]

This process is the driver: it publishes a noisy scan at 40 Hz and takes /cmd_vel. The body is the
shipped TurtleBot3 under `plexa run`, less its odometry. Beside it run two bare 60 Hz nodes with the
same subscription, on rclpy's executor and on Plexa's. The originals have no ROS side to compare.
"""

from __future__ import annotations

import argparse
import array
import json
import math
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psutil
import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from scp_body.ros.executor import LeanExecutor

SCAN_HZ, TICK_HZ = 40, 60


def bare(executor: str) -> None:
    rclpy.init()
    node = Node(f"bare_{executor}")
    node.create_subscription(LaserScan, "scan", lambda _: None, qos_profile_sensor_data)
    node.create_timer(1 / TICK_HZ, lambda: None)
    spinner = LeanExecutor(node) if executor == "lean" else SingleThreadedExecutor()
    spinner.add_node(node)
    while True:
        spinner.spin_once()


class Driver(Node):
    """`wall` is the distance ahead in metres, or None for a scanner that has died."""

    def __init__(self, beams: int, rng: random.Random) -> None:
        super().__init__("driver")
        self.wall: float | None = 2.5
        self.speed, self.scanned, self.changed, self.commanded = 0.0, 0.0, 0.0, 0.0
        self._shown, self._rng = self.wall, rng
        self._scans = {
            wall: [array.array("f", (wall + rng.gauss(0, 0.01) for _ in range(beams))) for _ in range(20)]
            for wall in (2.5, 0.17)
        }
        self._scan = LaserScan(angle_increment=math.tau / beams, range_min=0.1, range_max=10.0)
        self._publisher = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.create_subscription(TwistStamped, "cmd_vel", self._command, 10)
        self.create_timer(1 / SCAN_HZ, self._publish)
        self._spinner = LeanExecutor(self)

    def _publish(self) -> None:
        if self.wall is not None:
            self._scan.ranges = self._rng.choice(self._scans[self.wall])
            self._scan.header.stamp = self.get_clock().now().to_msg()
            self.scanned = time.monotonic()
            if self.wall != self._shown:
                self._shown, self.changed = self.wall, self.scanned
            self._publisher.publish(self._scan)

    def _command(self, command: Any) -> None:
        if command.twist.linear.x != self.speed:
            self.speed, self.commanded = command.twist.linear.x, time.monotonic()

    def wait(self, seconds: float, until: Callable[[], object] | None = None) -> None:
        deadline = time.monotonic() + seconds
        while not (until and until()):
            if time.monotonic() > deadline:
                if until:
                    raise TimeoutError("the body did not respond")
                return
            self._spinner.spin_once(0.01)

    def stop_time(self, cause: Callable[[], object]) -> float:
        """When the command became zero, after `cause` struck a robot at full speed."""
        self.wall = 2.5
        while True:
            self.wait(60, lambda: self.speed == 0.2)
            self.wait(self._rng.uniform(0.05, 0.2))
            if self.speed == 0.2:
                break
        cause()
        self.wait(10, lambda: self.speed == 0)
        return self.commanded

    def close(self) -> None:
        self._spinner.shutdown()
        self.destroy_node()


@contextmanager
def started(*arguments: object, ending: int = signal.SIGINT) -> Iterator[psutil.Popen]:
    command = [sys.executable, *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.send_signal(ending)
        process.wait(60)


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


def cpu_seconds(process: psutil.Process) -> float:
    """From the scheduler's own count, which is finer than the 10 ms of /proc/PID/stat."""
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) * 1e-9


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1e3:.1f} / {max(seconds) * 1e3:.1f}"


def measure(beams: int, options: argparse.Namespace) -> dict[str, str]:
    with ExitStack() as undo:
        driver = Driver(beams, random.Random(options.seed))
        undo.callback(driver.close)
        scenario = write_scenario(Path(undo.enter_context(tempfile.TemporaryDirectory())))
        run = undo.enter_context(started("-m", "plexa_space.cli", "run", scenario))
        floors = [
            undo.enter_context(started(__file__, "--bare", kind, ending=signal.SIGKILL))
            for kind in ("rclpy", "lean")
        ]
        driver.wait(60, lambda: driver.speed == 0.2)
        driver.wait(4)
        body, watchdog = (
            next(each for each in run.children() if any(word in part for part in each.cmdline()))
            for word in ("body_main", "ros.watchdog")
        )
        before = [cpu_seconds(each) for each in (body, watchdog, *floors)]
        driver.wait(options.seconds)
        used = [
            cpu_seconds(each) - start for each, start in zip((body, watchdog, *floors), before, strict=True)
        ]
        names = ("body", "watchdog", "bare node, rclpy's executor", "bare node, Plexa's executor")
        row = {
            f"CPU, {name} (% of a core)": f"{100 * each / options.seconds:.2f}"
            for name, each in zip(names, used, strict=True)
        }
        row["Body over the bare node on rclpy's executor (target: 4)"] = f"{used[0] / used[2]:.2f}"

        reflex = [
            driver.stop_time(lambda: setattr(driver, "wall", 0.17)) - driver.changed
            for _ in range(5 * options.trials)
        ]
        row["Scan published to reflex's command received, median / worst (ms; a tick is 16.7)"] = spread(
            reflex
        )
        stale = [
            driver.stop_time(lambda: setattr(driver, "wall", None)) - driver.scanned
            for _ in range(options.trials)
        ]
        row["Last scan to zero command, median / worst (ms; target: 500)"] = spread(stale)
        struck: list[float] = []

        def strike(number: int) -> float:
            stopped = driver.stop_time(lambda: (struck.append(time.monotonic()), body.send_signal(number)))
            if number == signal.SIGSTOP:
                body.send_signal(signal.SIGCONT)
            return stopped - struck[-1]

        row["SIGSTOP to zero command, median / worst (ms)"] = spread(
            [strike(signal.SIGSTOP) for _ in range(options.trials)]
        )
        row["SIGKILL to zero command, once (ms)"] = f"{strike(signal.SIGKILL) * 1e3:.1f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=random.SystemRandom().randrange(10**6))
    parser.add_argument("--seconds", type=float, default=10.0, help="over which CPU time is measured")
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--bare", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if options.bare:
        bare(options.bare)
    # A domain of its own, whatever the shell's is: this publishes /cmd_vel.
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 17)
    rclpy.init()
    columns = {beams: measure(beams, options) for beams in (1080, 10_800)}
    rclpy.shutdown()
    print(
        f"Seed {options.seed}.\n\n| At {SCAN_HZ} Hz | "
        + " | ".join(f"{beams:,} beams" for beams in columns)
        + " |"
    )
    print("|---|---:|---:|")
    for name in columns[1080]:
        print(f"| {name} | " + " | ".join(column[name] for column in columns.values()) + " |")


if __name__ == "__main__":
    main()
