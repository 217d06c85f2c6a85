"""A publisher to a driver, as both a body and its watchdog use it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from scp_body.bindings.carrier import Port
from scp_body.ros.drivers.ros_types import is_stamped, ros_type, to_message

HEARTBEATS = "plexa/heartbeats"


def qos_of(port: Port, *, reading: bool) -> QoSProfile:
    """Only a sensor's newest message matters, except where several publishers share the joints."""
    newest_only = port.qos == "latched" or (reading and not port.type.endswith("/JointState"))
    return QoSProfile(
        depth=1 if newest_only else 10,
        reliability=ReliabilityPolicy.BEST_EFFORT
        if port.qos == "best_effort"
        else ReliabilityPolicy.RELIABLE,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if port.qos == "latched" else DurabilityPolicy.VOLATILE,
    )


class Outlet:
    """Stamps each header with the node's time, unless the fields give a stamp."""

    def __init__(self, node: Node, port: Port) -> None:
        self._node = node
        self._kind = ros_type(port.type)
        self._stamped = is_stamped(self._kind)
        self._publisher = node.create_publisher(self._kind, port.topic, qos_of(port, reading=False))
        self._fields: Mapping[str, Any] | None = None
        self._message: Any = None

    def publish(self, fields: Mapping[str, Any]) -> None:
        if fields is not self._fields:
            self._message, self._fields = to_message(self._kind, fields), fields
        if self._stamped and "stamp" not in fields.get("header", ()):
            self._message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(self._message)

    def close(self) -> None:
        """Give a reliable subscriber a moment to acknowledge the last command, which is the stop."""
        self._publisher.wait_for_all_acked(Duration(seconds=0.2))
        self._node.destroy_publisher(self._publisher)
