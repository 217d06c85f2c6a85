"""A node in the benchmark's own process, on rclpy's own executor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from harness.timing import succeeds, until


@contextmanager
def own_node(name: str) -> Iterator[tuple[Any, Any]]:
    """The node, and an executor that holds it."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node, executor = rclpy.create_node(name), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        yield node, executor
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()


def caller(node: Any, executor: Any, kind: Any, name: str, **harmless: Any) -> Callable[..., Any]:
    """A function that calls a service, which must succeed.

    DDS drops responses until the server has found this node, so a `harmless` request is first sent
    until one is answered.
    """
    client = node.create_client(kind, name)

    def send(seconds: float, fields: dict[str, Any]) -> Any:
        future = client.call_async(kind.Request(**fields))
        executor.spin_until_future_complete(future, seconds)
        return future.result()

    def call(**fields: Any) -> Any:
        response = send(60, fields)
        succeeds(response and response.success, (name, response))
        return response

    until(lambda: client.wait_for_service(1) and send(1, harmless), name)
    return call
