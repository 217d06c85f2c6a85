"""A TurtleBot3, through its own driver. See config/turtlebot3.yaml."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription


def generate_launch_description() -> LaunchDescription:
    plexa = str(Path(__file__).with_name("plexa.launch.py"))
    return LaunchDescription([IncludeLaunchDescription(plexa, launch_arguments=[("scenario", "turtlebot3")])])
