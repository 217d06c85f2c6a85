"""Publishers and subscriptions that speak the core's messages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import QoSProfile
from rclpy.subscription import SubscriptionEventCallbacks

from scp_body.ros.codec import decode


class Topics:
    """The endpoints that one part of a node has made, to be closed together.

    They have none of rclpy's handlers for QoS events, each of which would add to every wake.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: list[Any] = []
        self._subscriptions: list[Any] = []

    def __len__(self) -> int:
        return len(self._publishers) + len(self._subscriptions)

    def publisher(self, kind: Any, topic: str, qos: QoSProfile) -> Any:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers.append(self._node.create_publisher(kind, topic, qos, event_callbacks=quiet))
        return self._publishers[-1]

    def subscribe(self, kind: Any, topic: str, qos: QoSProfile, callback: Callable[[Any], None]) -> Any:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscriptions.append(
            self._node.create_subscription(kind, topic, callback, qos, event_callbacks=quiet)
        )
        return self._subscriptions[-1]

    def hear(self, kind: Any, topic: str, qos: QoSProfile, receive: Callable[[Any], object]) -> Any:
        """Subscribe, and hand `receive` each message decoded. A malformed one is logged and dropped."""

        def heard(ros: Any) -> None:
            try:
                message = decode(ros)
            except (ValueError, RecursionError) as error:
                self._node.get_logger().warning(
                    f"dropped a message on {topic}: {error}", throttle_duration_sec=1
                )
            else:
                receive(message)

        return self.subscribe(kind, topic, qos, heard)

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())
        while self._publishers:
            self._node.destroy_publisher(self._publishers.pop())


def stamp(node: Node) -> Any:
    """The node's time, which is /clock's under use_sim_time, for a message."""
    return node.get_clock().now().to_msg()
