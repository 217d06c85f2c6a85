"""Processes that behave as real drivers do: `python mock_drivers.py turtlebot3|arm|dock [NAME=VALUE ...]`.

Names, types, rates and QoS are those of turtlebot3_node with the LDS-01, and of ros2_control's
joint_state_broadcaster and joint_trajectory_controller. What a test may see or change is under mock/.
"""

import math
import sys
import time

from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data, qos_profile_system_default
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Float64, String
from trajectory_msgs.msg import JointTrajectory

from scp_body.ros.process import own_arguments, run_node


class TurtleBot3(Node):
    """It keeps its last command for ever, and shows it in its odometry. mock/wall < 0 stops the scanner."""

    def __init__(self, twist="TwistStamped", scan_hz="5"):
        super().__init__("turtlebot3_node")
        self.wall, self.twist, self.x = math.inf, geometry.Twist(), 0.0
        self.scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.create_subscription(getattr(geometry, twist), "cmd_vel", self.command, 10)
        self.create_subscription(Float64, "mock/wall", lambda wall: setattr(self, "wall", wall.data), 10)
        self.create_timer(1 / float(scan_hz), self.scan)
        self.create_timer(0.05, self.roll)

    def command(self, message):
        self.twist = getattr(message, "twist", message)

    def scan(self):
        ranges = [0.0 if index % 7 == 0 else min(self.wall, 3.0) for index in range(360)]
        scan = LaserScan(angle_increment=math.tau / 360, range_min=0.12, range_max=3.5, ranges=ranges)
        scan.header.stamp = self.get_clock().now().to_msg()
        if self.wall >= 0:
            self.scans.publish(scan)

    def roll(self):
        self.x += 0.05 * self.twist.linear.x
        odometry = Odometry()
        odometry.header.stamp = self.get_clock().now().to_msg()
        odometry.pose.pose.position.x, odometry.twist.twist = self.x, self.twist
        self.odometry.publish(odometry)


class Arm(Node):
    """It ignores what the controller refuses, and says so on mock/log. Its joints come in another order."""

    def __init__(self):
        super().__init__("joint_trajectory_position_controller")
        self.angles = self.start = self.end = {"joint2": 0.0, "joint1": 0.0}
        self.began, self.takes = 0.0, 1.0
        self.states = self.create_publisher(JointState, "joint_states", qos_profile_system_default)
        self.log = self.create_publisher(String, "mock/log", 10)
        self.create_subscription(
            JointTrajectory, "~/joint_trajectory", self.follow, qos_profile_system_default
        )
        self.create_timer(0.02, self.move)

    def follow(self, trajectory):
        names, points = trajectory.joint_names, trajectory.points
        if sorted(names) != sorted(self.angles) or not points or len(points[-1].positions) != len(names):
            self.log.publish(String(data="refused"))
            return
        self.start, self.end = self.angles, dict(zip(names, points[-1].positions, strict=True))
        self.began = time.monotonic()
        self.takes = points[-1].time_from_start.sec + points[-1].time_from_start.nanosec * 1e-9

    def move(self):
        share = min(1.0, (time.monotonic() - self.began) / self.takes)
        self.angles = {name: start + share * (self.end[name] - start) for name, start in self.start.items()}
        state = JointState(name=list(self.angles), position=list(self.angles.values()))
        state.header.stamp = self.get_clock().now().to_msg()
        self.states.publish(state)


class Dock(Node):
    """The action `dock` rejects order 0, aborts 1, finishes 2, and else runs until it is cancelled."""

    def __init__(self):
        from rclpy.action import ActionServer, CancelResponse, GoalResponse
        from std_srvs.srv import SetBool
        from test_msgs.action import Fibonacci

        super().__init__("dock")
        self.result, self.log = (
            Fibonacci.Result(sequence=[1, 2]),
            self.create_publisher(String, "mock/log", 10),
        )
        self.create_service(
            SetBool, "lamp", lambda ask, _: SetBool.Response(success=ask.data, message="lamp")
        )
        self.server = ActionServer(
            self,
            Fibonacci,
            "dock",
            self.execute,
            goal_callback=lambda goal: GoalResponse.ACCEPT if goal.order else GoalResponse.REJECT,
            handle_accepted_callback=self.accept,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.goals = []
        self.create_timer(0.02, self.look)

    def accept(self, goal):
        self.log.publish(String(data="started"))
        self.goals.append(goal)

    def look(self):
        for goal in [each for each in self.goals if each.is_cancel_requested or each.request.order <= 2]:
            self.goals.remove(goal)
            goal.execute()

    def execute(self, goal):
        if goal.is_cancel_requested:
            self.log.publish(String(data="cancelled"))
            goal.canceled()
        else:
            goal.succeed() if goal.request.order == 2 else goal.abort()
        return self.result


if __name__ == "__main__":
    name, *settings = own_arguments()
    kind = {"turtlebot3": TurtleBot3, "arm": Arm, "dock": Dock}[name]
    sys.exit(run_node(lambda: kind(**dict(each.split("=") for each in settings))))
