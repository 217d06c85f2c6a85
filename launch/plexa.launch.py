"""Starts any scenario. Include it with your own:

    ros2 launch plexa_space plexa.launch.py scenario:=my_robot/scenario.yaml shadow:=true

`ros2 launch` runs on the ROS distribution's Python, which need not have Plexa's dependencies. So this
file imports nothing of Plexa, and has the installed `plexa_plan` say which processes to start.
"""

import json
import os
import shutil
import subprocess
import sys

from ament_index_python import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

SETTINGS = {
    "brain": "scripted, ollama:MODEL, openai:MODEL, anthropic:MODEL, bedrock:MODEL or together:MODEL",
    "memory": "a SQLite file or a postgresql:// URL",
    "goal": "what the bodies are to achieve",
    "error_budget": "the share of local answers that may be wrong",
    "bypass_cache": "true asks the brain for every decision",
    "shadow": "true decides and learns, but moves nothing",
    "count": "how many of each body to start",
    "viewer": "whether to open MuJoCo's viewer",
    "dashboard": "the dashboard's port",
    "rqt": "whether to open rqt",
    "namespace": "the namespace of all nodes",
    "use_sim_time": "true follows /clock",
}


def locate(executable: str) -> str:
    """colcon puts an executable under its package, and pip beside Python."""
    try:
        folder = os.path.join(get_package_prefix("plexa_space"), "lib", "plexa_space")
    except (LookupError, OSError):
        folder = ""
    folders = filter(None, [folder, os.path.dirname(sys.executable), *os.get_exec_path()])
    return shutil.which(executable, path=os.pathsep.join(folders)) or executable


def start(context: LaunchContext) -> list[object]:
    given = {
        name: value
        for name, value in context.launch_configurations.items()
        if isinstance(value, str) and value
    }
    command = [locate("plexa_plan"), given.pop("scenario"), *map(":=".join, given.items())]
    planned = subprocess.run(command, capture_output=True, text=True)
    if planned.returncode:
        raise RuntimeError(planned.stderr.strip())
    plan = json.loads(planned.stdout)
    return [
        Node(
            executable=locate(process["executable"]),
            exec_name=process["name"],
            arguments=process["arguments"],
            namespace=plan["namespace"] or None,
            parameters=[plan["parameters"]] if plan["parameters"] else None,
            additional_env=plan["environment"] | {"PLEXA_PARENT": str(os.getpid())},
            output="screen",
            sigterm_timeout="30",
            on_exit=Shutdown(reason="the simulation ended") if process["role"] == "world" else None,
        )
        for process in plan["processes"]
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("scenario", description="a shipped scenario's name, or a file"),
            *(
                DeclareLaunchArgument(
                    name, default_value="", description=f"{text}; empty leaves it to the scenario"
                )
                for name, text in SETTINGS.items()
            ),
            OpaqueFunction(function=start),
        ]
    )
