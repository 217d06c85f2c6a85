"""A single-threaded executor that spends little on each wake.

rclpy's own builds a new wait set twice for each callback, at a cost that grows with every service
and topic of the node. For a body that is more than the tick itself. This one keeps its wait set,
runs plain timer and subscription callbacks directly, and leaves all else to rclpy's.
"""

from __future__ import annotations

import inspect
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node
from rclpy.waitable import NumberOfEntities

log = logging.getLogger(__name__)


def _plain(entities: Iterable[Any], arguments: int) -> dict[int, Any]:
    """By handle, the entities whose callback is no coroutine and needs just so many arguments."""
    plain = {}
    for entity in entities:
        try:
            inspect.signature(entity.callback).bind(*[None] * arguments)
        except TypeError:
            continue
        if not inspect.iscoroutinefunction(entity.callback):
            plain[entity.handle.pointer] = entity
    return plain


def _run_timer(timer: Any) -> None:
    with timer.handle:
        if not timer.handle.is_timer_ready():
            return
        timer.handle.call_timer()
    timer.callback()


def _run_subscription(subscription: Any) -> None:
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is not None:
        subscription.callback(taken[0])


def _run_task(task: Any) -> None:
    task()
    task.result()


class LeanExecutor(SingleThreadedExecutor):
    """Serves one node. A callback that raises is logged, and the node goes on."""

    def __init__(self, node: Node) -> None:
        self._changed = True
        super().__init__(context=node.context)
        self._node = node
        self._held = ExitStack()
        self._complained = float("-inf")
        self.add_node(node)

    def wake(self) -> None:
        """The node calls this whenever it gains or loses an entity."""
        self._changed = True
        super().wake()

    def create_task(self, *args: Any, **kwargs: Any) -> Any:
        task = super().create_task(*args, **kwargs)
        self.wake()
        return task

    def spin_once(self, timeout_sec: float | None = None) -> None:
        """Wait for work, and run all that is ready: messages first, so that a tick sees the newest."""
        if self._changed:
            self._gather()
            super().wake()  # A wake that came during a hand-over was used up there, with its work undone.
        wait_set = self._wait_set
        wait_set.clear_entities()
        for add, entity in self._additions:
            add(entity)
        started = time.monotonic()
        wait_set.wait(-1 if timeout_sec is None else int(timeout_sec * 1e9))

        ready = wait_set.get_ready_entities
        messages, timers, guards = ready("subscription"), ready("timer"), ready("guard_condition")
        others = bool(guards or ready("service") or ready("client"))
        if not (messages or timers or others):
            # Either the time is up, or it was an event, such as a QoS mismatch.
            others = timeout_sec is None or time.monotonic() - started < timeout_sec
        for pointers, plain, run in (
            (messages, self._subscriptions, _run_subscription),
            (timers, self._timers, _run_timer),
        ):
            for pointer in pointers:
                if pointer in plain:
                    self._attempt(run, plain[pointer])
                else:
                    others = True
        if others:
            self._hand_over(guards)

    def shutdown(self, *args: Any, **kwargs: Any) -> bool:
        self._held.close()
        return super().shutdown(*args, **kwargs)

    def _hand_over(self, fired: list[int]) -> None:
        """Let rclpy's executor run whatever is ready, once."""
        for guard in self._node.guards:
            if guard.handle.pointer in fired:
                guard.trigger()  # Waiting has reset it.
        try:
            while True:
                self._attempt(_run_task, self.wait_for_ready_callbacks(timeout_sec=0)[0])
        except TimeoutException:
            pass

    def _attempt(self, run: Callable[[Any], None], entity: Any) -> None:
        try:
            run(entity)
        except InvalidHandle:
            pass  # An earlier callback destroyed it.
        except Exception:
            if time.monotonic() - self._complained > 1:
                self._complained = time.monotonic()
                log.exception("a callback failed")

    def _gather(self) -> None:
        """Size a new wait set, and keep the node's entities alive for as long as it is used."""
        self._changed = False
        self._held.close()
        node = self._node

        def hold(entities: Iterable[Any]) -> list[Any]:
            held = []
            for entity in list(entities):
                try:
                    self._held.enter_context(getattr(entity, "handle", entity))
                except InvalidHandle:
                    continue
                held.append(entity)
            return held

        kinds = {
            "subscription": hold(node.subscriptions),
            "guard_condition": hold([*node.guards, self._guard]),
            "timer": hold(node.timers),
            "client": hold(node.clients),
            "service": hold(node.services),
        }
        waitables = hold(node.waitables)
        size = NumberOfEntities(*map(len, kinds.values()))
        for waitable in waitables:
            size += waitable.get_num_entities()
        self._wait_set = rcl.WaitSet(
            size.num_subscriptions,
            size.num_guard_conditions,
            size.num_timers,
            size.num_clients,
            size.num_services,
            size.num_events,
            self.context.handle,
        )
        self._additions = [
            (getattr(self._wait_set, f"add_{kind}"), entity.handle)
            for kind, entities in kinds.items()
            for entity in entities
        ] + [(waitable.add_to_wait_set, self._wait_set) for waitable in waitables]
        self._subscriptions = _plain(kinds["subscription"], 1)
        self._timers = _plain(kinds["timer"], 0)
