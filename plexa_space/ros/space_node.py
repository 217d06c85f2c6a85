"""The space as a ROS 2 lifecycle node, named `plexa`.

Publishes   ~/stats, ~/approvals, BODY/tool_calls, BODY/inbox, /diagnostics
Subscribes  ~/escalations, ~/inbox, ~/world, BODY/manifest, BODY/state, BODY/events, BODY/decisions
Services    ~/estop, ~/set_goal, ~/approve, ~/control
Parameters  goal, brain, autostart

Configured, it has its memory and its brain. Active, it serves bodies.
"""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from rclpy.parameter import Parameter
from scp_msgs import msg, srv

from plexa_space.control.live import Live
from plexa_space.control.local import offer
from plexa_space.control.verbs import FILE_VERBS, Control
from plexa_space.ros.remotes import Remotes
from plexa_space.space import Space
from scp_body.errors import InputError
from scp_body.loading import parse_data
from scp_body.messages import ApprovalRequest
from scp_body.ros.codec import encode, from_values, to_counters, to_json, typed_call
from scp_body.ros.managed import Health, ManagedNode
from scp_body.ros.parameters import declare, on_set
from scp_body.ros.qos import LATCHED, NEWS, QUEUE
from scp_body.ros.topics import Topics, stamp

LOOK_EVERY = 0.2
STATS_EVERY = 0.25
CHECK_EVERY = 10.0
"""Seconds between checks of a brain that has a problem."""


class SpaceNode(ManagedNode):
    """`open_space` builds the space, which the node closes."""

    space: Space

    def __init__(self, open_space: Callable[[], Space]) -> None:
        super().__init__("plexa")
        self._began = time.monotonic()
        self._open_space = open_space
        self._remotes: Remotes | None = None
        self._world: Any = None
        self._brain_problems: list[str] = []

    def configure(self, undo: ExitStack) -> None:
        space = self.space = undo.enter_context(self._open_space())
        if not self.has_parameter("goal"):
            declare(self, "brain", space.brain.name if space.brain else "", "Who teaches.", read_only=True)
            declare(self, "goal", space.goal, "What the brain is to achieve.")
            on_set(self, {"goal"}, lambda changes: self.space.set_goal(changes["goal"]))
        space.set_goal(self.get_parameter("goal").value)

        topics = Topics(self)
        undo.callback(topics.close)
        self._stats = topics.publisher(msg.Stats, "~/stats", NEWS)
        approvals = topics.publisher(msg.ApprovalRequest, "~/approvals", QUEUE)
        space.listen(lambda item: isinstance(item, ApprovalRequest) and approvals.publish(encode(item)))
        topics.subscribe(msg.WorldReport, "~/world", LATCHED, self._note_world)
        self.every(undo, STATS_EVERY, self._report)

        self.serve(undo, srv.SetGoal, "~/set_goal", _answering(self._set_goal))
        self.serve(undo, srv.Approve, "~/approve", _answering(self._approve))
        self.serve(undo, srv.EmergencyStop, "~/estop", _answering(self._estop))
        self._verbs = undo.enter_context(Control(space.storage, Live(space, self.stats, self._follow)))
        undo.enter_context(offer(self._verbs, space, self.get_fully_qualified_name()))
        self.serve(undo, srv.Control, "~/control", self._control)
        ended = threading.Event()
        undo.callback(ended.set)
        threading.Thread(target=self._check_brain, args=(ended,), name="plexa-check", daemon=True).start()

    def activate(self, undo: ExitStack) -> None:
        self._remotes = Remotes(self, self.space)
        undo.callback(self._remotes.close)
        self.every(undo, LOOK_EVERY, self._remotes.look)

    def stats(self) -> dict[str, Any]:
        """The space's figures, with what a simulated world has counted for each body."""
        stats, world = self.space.stats(), self._world
        for figures in stats["bodies"].values():
            figures["failures"] = 0
        if world is None:
            return stats | {"failures": 0}
        measures = dict(zip(world.bodies, map(from_values, world.extras), strict=False))
        for name, failures in zip(world.bodies, world.failures, strict=True):
            if name in stats["bodies"]:
                extras = measures.get(name, {})
                stats["bodies"][name] |= {**extras, "extras": extras, "failures": failures}
        facts = {"time": world.time, "finished": world.finished}
        return stats | {"failures": sum(world.failures), "world": facts}

    def control(self, verb: str, arguments: Mapping[str, Any]) -> Any:
        """Carry out one verb of the control interface. This runs on a worker thread."""
        if verb in FILE_VERBS:
            raise InputError(
                f"`{verb}` is not offered over ROS; run it on the space's machine, or give --memory"
            )
        return self._verbs.send(verb, arguments)

    def health(self) -> Health:
        stats = self.stats()
        bodies = stats.pop("bodies")
        errors = [stats["stopped"] and f"emergency stop: {stats['stopped']}", *self._brain_problems]
        warnings = [
            stats["storage_problem"],
            *sorted({figures.get("brain_problem", "") for figures in bodies.values()}),
            *(f"{name} is silent" for name, figures in bodies.items() if figures["presence"] == "lost"),
            stats["waiting_for_approval"] and f"{stats['waiting_for_approval']} calls wait for approval",
        ]
        return Health(errors, warnings, stats | {"bodies": len(self.space.manifests())})

    def _check_brain(self, ended: threading.Event) -> None:
        """Check until nothing is wrong, since its server may well come up after this node."""
        brain = self.space.brain
        if brain and brain.scripted:
            self.get_logger().info("the brain is the scripted teacher, not an LLM")
        while brain and not ended.is_set():
            told, self._brain_problems = self._brain_problems, brain.check()
            for problem in self._brain_problems:
                if problem not in told:
                    self.get_logger().error(f"brain: {problem}")
            if not self._brain_problems:
                return
            ended.wait(CHECK_EVERY)

    def _follow(self) -> bool:
        remotes = self._remotes
        return remotes.watch_decisions() if remotes else True

    def _note_world(self, report: Any) -> None:
        self._world = report

    def _report(self) -> None:
        if self.space.goal != self.get_parameter("goal").value:
            self.set_parameters([Parameter("goal", value=self.space.goal)])
        if not self._stats.get_subscription_count():
            return
        stats = self.stats()
        bodies, brain = stats["bodies"], stats["brain"]
        slowest = min(
            (each["tick_hz"] for each in bodies.values() if each["presence"] == "present"), default=0
        )
        report = msg.Stats(
            stamp=stamp(self),
            goal=stats["goal"],
            brain=brain.get("name", ""),
            scripted=bool(brain.get("scripted")),
            total=to_counters(stats | {"tick_hz": slowest}),
            cost=math.nan if brain.get("cost") is None else float(brain["cost"]),
            bodies=list(bodies),
            per_body=list(map(to_counters, bodies.values())),
            json=to_json(stats | {"pid": os.getpid(), "uptime": time.monotonic() - self._began}),
        )
        self._stats.publish(report)

    def _set_goal(self, request: Any) -> str:
        if not request.goal.strip():
            raise InputError("the goal is empty; say what the brain is to achieve")
        self.space.set_goal(request.goal)
        return "the goal is set"

    def _approve(self, request: Any) -> str:
        call = typed_call(request.tool, request.arguments) if request.tool or request.arguments else None
        self.space.approve(request.id, request.word, call, request.reason)
        return "passed on to the body's gate"

    def _estop(self, request: Any) -> str:
        if request.release:
            self.space.release()
        else:
            self.space.estop(request.reason)
        if not self.active:
            raise InputError("the space is not active, so no body has heard; call each body's own estop")
        bodies = self.space.stats()["bodies"]
        if silent := [name for name, figures in bodies.items() if figures["presence"] == "lost"]:
            raise InputError(
                f"sent to every body, but these are silent and may not have heard: {', '.join(silent)}"
            )
        return "released" if request.release else "stopped"

    async def _control(self, request: Any, response: Any) -> Any:
        def work() -> str:
            arguments = parse_data(request.arguments or "{}", "arguments", is_json=True)
            if not isinstance(arguments, dict):
                raise InputError(f"arguments is {request.arguments!r:.60}; it must be a JSON object")
            return to_json(self.control(request.verb, arguments))

        pending: Future[Future[str]] = Future()
        self.space.clock.spawn(work, pending.set_result)
        try:
            return srv.Control.Response(success=True, result=(await self.outcome_of(pending)).result())
        except Exception as error:
            kind = to_json({"bad_input": isinstance(error, InputError)})
            return srv.Control.Response(message=str(error) or repr(error), result=kind)


def _answering(act: Callable[[Any], str]) -> Callable[[Any, Any], Any]:
    """A service's handler, from a function that gives a message or raises InputError."""

    def handle(request: Any, response: Any) -> Any:
        try:
            response.message, response.success = act(request), True
        except InputError as error:
            response.message = str(error)
        return response

    return handle
