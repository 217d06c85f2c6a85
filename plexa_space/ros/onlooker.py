"""A hidden node, for a program that looks into the ROS graph but is no part of the robot."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import rclpy
from rclpy.node import Node

from scp_body.ros.executor import LeanExecutor


@contextmanager
def onlooker(purpose: str) -> Iterator[tuple[Node, LeanExecutor]]:
    """The node and its executor, in a ROS context of their own. The program's signals are left alone."""
    with ExitStack() as undo:
        context = rclpy.Context()
        context.init(args=[])
        undo.callback(context.try_shutdown)
        name = f"_plexa_{purpose}_{os.getpid()}"
        node = Node(name, context=context, start_parameter_services=False, enable_rosout=False)
        undo.callback(node.destroy_node)
        executor = LeanExecutor(node)
        undo.callback(executor.shutdown)
        yield node, executor
