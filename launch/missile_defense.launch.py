"""Launchers that hand targets to each other. See config/missile_defense.yaml."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription


def generate_launch_description() -> LaunchDescription:
    plexa = str(Path(__file__).with_name("plexa.launch.py"))
    return LaunchDescription(
        [IncludeLaunchDescription(plexa, launch_arguments=[("scenario", "missile_defense")])]
    )
