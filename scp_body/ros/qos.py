"""The qualities of service of Plexa's own topics."""

from rclpy.qos import DurabilityPolicy, QoSProfile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""A late subscriber gets the last message."""

NEWS = QoSProfile(depth=10)
"""Reliable, but only the latest few matter."""

QUEUE = QoSProfile(depth=1000)
"""Reliable, and each message matters. A reader that falls this far behind loses the oldest."""
