"""The simulated world's view, for a program that is no node."""

from __future__ import annotations

import os
import posixpath
import threading
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage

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
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(
            f"_plexa_frames_{os.getpid()}",
            context=context,
            start_parameter_services=False,
            enable_rosout=False,
        )
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        while not self._closed and self._asked.wait():
            subscription = node.create_subscription(CompressedImage, self._topic, self._take, 1)
            while not self._closed and time.monotonic() < self._wanted_until:
                self._asked.clear()
                executor.spin_once(0.2)
            node.destroy_subscription(subscription)
            executor.spin_once(0)  # The executor holds on to it until it next looks.
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()
