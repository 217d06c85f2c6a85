"""The services and actions that tools call. Nothing here waits: each answer settles a future."""

from __future__ import annotations

import contextlib
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from rclpy.node import Node

from scp_body.ros.drivers.ros_types import ros_type, to_data, to_message

CANCEL_PATIENCE = 2.0
"""Seconds for which a cancelled goal, whose end has not been heard, counts as still moving the robot."""


class RequestError(RuntimeError):
    """A service or an action was not there, or did not succeed."""


def _settle(reply: Future[Any], value: Any = None, problem: str = "") -> None:
    with contextlib.suppress(InvalidStateError):
        if problem:
            reply.set_exception(RequestError(problem))
        else:
            reply.set_result(value)


def _ask(client: Any, request: Any, then: Callable[[Any], object]) -> Any:
    pending = client.call_async(request)
    pending.add_done_callback(lambda done: done.cancelled() or then(done.result()))
    return pending


class ServiceCaller:
    """A response with `success: false`, as the standard services give, is a failure."""

    def __init__(self, node: Node, name: str, type: str) -> None:
        self._node, self._kind = node, ros_type(type)
        self._client = node.create_client(self._kind, name)
        self.name: str = node.resolve_service_name(name)

    def ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def start(self, fields: Mapping[str, Any], reply: Future[Any]) -> None:
        def answered(response: Any) -> None:
            if getattr(response, "success", True) is False:
                _settle(reply, problem=f"{self.name} failed: {getattr(response, 'message', '')}")
            else:
                _settle(reply, to_data(response))

        pending = _ask(self._client, to_message(self._kind.Request, fields), answered)
        reply.add_done_callback(lambda _: self._client.remove_pending_request(pending))

    def close(self) -> None:
        self._node.destroy_client(self._client)


class Canceller:
    """Cancels an action's goals by their ids. `name` is the action's full name."""

    def __init__(self, node: Node, name: str) -> None:
        self._node = node
        self._client = node.create_client(CancelGoal, f"{name}/_action/cancel_goal")

    def cancel(self, goal: str) -> None:
        request = CancelGoal.Request()
        request.goal_info.goal_id.uuid = list(bytes.fromhex(goal))
        self._client.remove_pending_request(self._client.call_async(request))

    def close(self) -> None:
        self._node.destroy_client(self._client)


class ActionCaller:
    """Speaks to an action's three services itself, so that its feedback costs the tick nothing.

    `announce` is called before a goal is sent, for the watchdog to know its id first.
    """

    def __init__(self, node: Node, name: str, type: str, announce: Callable[[], object]) -> None:
        self._node, self._kind, self._announce = node, ros_type(type), announce
        self.name: str = node.resolve_service_name(name)
        self._goals = node.create_client(self._kind.Impl.SendGoalService, f"{self.name}/_action/send_goal")
        self._results = node.create_client(
            self._kind.Impl.GetResultService, f"{self.name}/_action/get_result"
        )
        self._canceller = Canceller(node, self.name)
        self._open: dict[str, float] = {}

    def ready(self) -> bool:
        return bool(self._goals.service_is_ready() and self._results.service_is_ready())

    def open_goals(self) -> list[str]:
        """The ids of the goals that may be moving the robot."""
        self._open = {goal: until for goal, until in self._open.items() if until > time.monotonic()}
        return list(self._open)

    def start(self, fields: Mapping[str, Any], reply: Future[Any]) -> None:
        identity = uuid.uuid4()
        request = self._kind.Impl.SendGoalService.Request(goal=to_message(self._kind.Goal, fields))
        request.goal_id.uuid = list(identity.bytes)

        def accepted(response: Any) -> None:
            if not response.accepted:
                ended(problem=f"{self.name} rejected the goal")
                return
            if reply.done():  # The first cancellation may have come before the goal did.
                self._canceller.cancel(identity.hex)
            _ask(self._results, self._kind.Impl.GetResultService.Request(goal_id=request.goal_id), finished)

        def finished(response: Any) -> None:
            if response.status == GoalStatus.STATUS_SUCCEEDED:
                ended(to_data(response.result))
            else:
                word = "cancelled" if response.status == GoalStatus.STATUS_CANCELED else "aborted"
                ended(problem=f"{self.name} {word} the goal")

        def ended(value: Any = None, problem: str = "") -> None:
            self._open.pop(identity.hex, None)
            _settle(reply, value, problem)

        def given_up(_: object) -> None:
            if identity.hex in self._open:
                self._open[identity.hex] = time.monotonic() + CANCEL_PATIENCE
                self._canceller.cancel(identity.hex)

        self._open[identity.hex] = float("inf")
        self._announce()
        _ask(self._goals, request, accepted)
        reply.add_done_callback(given_up)

    def close(self) -> None:
        self._node.destroy_client(self._goals)
        self._node.destroy_client(self._results)
        self._canceller.close()
