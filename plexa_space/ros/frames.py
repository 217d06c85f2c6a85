"""The simulated world's view, for a program that is no node."""

from __future__ import annotations

import posixpath
import threading
import time

from sensor_msgs.msg import CompressedImage

from plexa_space.ros.onlooker import onlooker

LINGER = 3.0
"""Seconds that the subscription outlasts the last request."""


class Frames:
    """Subscribes only while frames are asked for, since the world draws only for a subscriber."""

    def __init__(self, space: str) -> None:
        self._topic = posixpath.join(posixpath.dirname(space), "plexa/view/compressed")
        self._asked = threading.Event()
        self._wanted_until = 0.0
        self._closed = False
        self._jpeg = b""
        self._arrived = threading.Condition()
        self._thread = threading.Thread(target=self._spin, name="plexa-frames", daemon=True)
        self._thread.start()

    def next(self, timeout: float) -> bytes:
        """The next frame as a JPEG, or nothing if none comes within `timeout` seconds."""
        self._wanted_until = time.monotonic() + timeout + LINGER
        self._asked.set()
        with self._arrived:
            return self._jpeg if self._arrived.wait(timeout) else b""

    def close(self) -> None:
        self._closed = True
        self._asked.set()
        self._thread.join(LINGER)

    def _take(self, frame: CompressedImage) -> None:
        with self._arrived:
            self._jpeg = bytes(frame.data)
            self._arrived.notify_all()

    def _spin(self) -> None:
        with onlooker("frames") as (node, executor):
            while not self._closed and self._asked.wait():
                self._asked.clear()
                subscription = node.create_subscription(CompressedImage, self._topic, self._take, 1)
                while not self._closed and time.monotonic() < self._wanted_until:
                    executor.spin_once(0.2)
                node.destroy_subscription(subscription)
                executor.spin_once(0)  # The executor holds on to it until it next looks.
