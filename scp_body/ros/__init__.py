"""A body on ROS 2. Importing this package imports no ROS; its modules do."""

from __future__ import annotations

from importlib.util import find_spec

from scp_body.errors import InputError

_MENDS = {
    "rclpy": (
        "ROS 2 is not installed here. Source your ROS distribution or, to do without one, run in the clone: "
        'pip install -c constraints-jazzy.txt ".[ros]" ./scp_msgs'
    ),
    "scp_msgs": (
        "scp_msgs is not built. In the clone, run: pip install -c constraints-jazzy.txt ./scp_msgs\n"
        "Or, in a colcon workspace: colcon build --base-paths src src/*/scp_msgs && . install/setup.bash"
    ),
}


def missing_ros() -> str:
    """What keeps this Python from running nodes, with the command that mends it; empty if nothing."""
    for package, mend in _MENDS.items():
        spec = find_spec(package)
        # From the clone's root, the folder of message sources is found too, but has no origin.
        if spec is None or spec.origin is None:
            return mend
    return ""


def require_ros() -> None:
    """Raise InputError, with the command that mends it, unless rclpy and scp_msgs are installed."""
    if mend := missing_ros():
        raise InputError(mend)
