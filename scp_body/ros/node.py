"""One body as a ROS 2 lifecycle node, named after it.

Publishes   ~/state, ~/events, ~/decisions, ~/manifest, SPACE/escalations, SPACE/inbox, /diagnostics
Subscribes  ~/tool_calls, ~/inbox, and its sensors' topics
Services    ~/invoke_tool, ~/estop
Parameters  each field of BodySettings, `space` and `autostart`

Configured, it has its memory and its drivers. Active, it ticks and belongs to its space.
"""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from scp_msgs.srv import EmergencyStop, InvokeTool

from scp_body.bindings import Muscle
from scp_body.body import SCPBody
from scp_body.errors import InputError
from scp_body.messages import Refusal, Result
from scp_body.ros.codec import to_json, typed_call
from scp_body.ros.drivers.carrier import Drivers
from scp_body.ros.link import BodyLink
from scp_body.ros.managed import Health, ManagedNode
from scp_body.ros.parameters import declare, declare_settings, on_set
from scp_body.settings import BodySettings

SPACE_NAME = "plexa"
_NAMESAKE = f"{SPACE_NAME}_body"
_UNCONTESTED = ("state", "events", "decisions", "manifest", "tool_calls", "invoke_tool")
SPACE_PATIENCE = 4.0
"""Seconds for which a real robot holds for its space's word. Fast DDS sends a lost message again after 3."""
SLOWEST_TICK = 0.1
"""Seconds. Under use_sim_time the body ticks this often even while /clock stands still."""


class BodyNode(ManagedNode):
    """`build` gives the body, named `node.body_name`. The node connects its drivers, and closes it."""

    body: SCPBody

    def __init__(self, name: str, build: Callable[[BodyNode], SCPBody], topics: Iterable[str] = ()) -> None:
        """`topics` are those of its drivers, as its embodiment spells them."""
        if name == SPACE_NAME:
            # Its node must not be taken for the space's, nor its inbox and estop. The rest keeps its name.
            kept = [f"~/{each}" for each in _UNCONTESTED] + [each for each in topics if each.startswith("~/")]
            remaps = [part for each in kept for part in ("-r", f"{each}:={name}{each[1:]}")]
            super().__init__(_NAMESAKE, cli_args=["--ros-args", *remaps])
        else:
            super().__init__(name)
        self._build = build
        self._drivers: Drivers | None = None
        self._ticking = ExitStack()
        self._ticked = 0.0
        self._changes: dict[str, Any] | None = None
        space = declare(
            self, "space", SPACE_NAME, "The space node that this body belongs to.", read_only=True
        )
        self._space = posixpath.join(self.get_namespace(), space)

    @property
    def body_name(self) -> str:
        """Its node's name as seen from the space: /left/arm is `left_arm` to /plexa."""
        home = posixpath.dirname(self._space).rstrip("/") + "/"
        name = SPACE_NAME if self.get_name() == _NAMESAKE else self.get_name()
        return posixpath.join(self.get_namespace(), name).removeprefix(home).strip("/").replace("/", "_")

    def configure(self, undo: ExitStack) -> None:
        after_body = undo.enter_context(ExitStack())  # The body's last command needs its drivers.
        self.body = undo.enter_context(self._build(self))
        if self._changes is None:
            self._changes = declare_settings(self, self.body.settings)
            on_set(self, {*BodySettings.model_fields, "use_sim_time"}, self._change)
        self.body.configure(**self._changes)
        if isinstance(self.body, Muscle):  # Only now: a parameter may have put it in shadow.
            self._drivers = Drivers(self, self.body)
            after_body.callback(self._drivers.close)
        self.serve(undo, InvokeTool, "~/invoke_tool", self._invoke_tool)
        self.serve(undo, EmergencyStop, "~/estop", self._estop)

    def activate(self, undo: ExitStack) -> None:
        body, link = self.body, BodyLink(self, self._space, self.body.receive)
        undo.callback(link.close)
        undo.callback(body.disconnect)
        undo.callback(lambda: link.send(replace(body.status(), leaving=True)))
        undo.callback(body.end_ticking)
        undo.callback(self._ticking.close)
        body.connect(link.send, 0.0 if body.manifest.simulated else SPACE_PATIENCE)
        self._start_ticking(self.get_parameter("use_sim_time").value)

    def health(self) -> Health:
        stats, wanted = self.body.stats(), self.body.settings.tick_hz
        errors = [stats["stopped"] and f"emergency stop: {stats['stopped']}", stats["fault"]]
        warnings = [
            stats["brain_problem"],
            stats["storage_problem"],
            *(self._drivers.problems() if self._drivers else ()),
        ]
        if self.active and not self.count_subscribers(f"{self._space}/inbox"):
            warnings.append(f"no space at {self._space}; going on with what is known")
        if self.active and stats["tick_hz"] < 0.9 * wanted:
            warnings.append(f"ticking at {stats['tick_hz']:.1f} Hz, not {wanted:g}")
        return Health(errors, warnings, stats)

    def _change(self, changes: dict[str, Any]) -> None:
        retime = changes.keys() & {"tick_hz", "use_sim_time"}
        simulated = changes.pop("use_sim_time", self.get_parameter("use_sim_time").value)
        self.body.configure(**changes)
        self._changes = (self._changes or {}) | changes
        if retime and self.active:
            self._ticking.close()
            self._start_ticking(simulated)

    def _start_ticking(self, simulated: bool) -> None:
        period = 1 / self.body.settings.tick_hz
        if simulated:
            self._ticking.callback(self.destroy_timer, self.create_timer(period, self._tick))
            self.every(self._ticking, max(period, SLOWEST_TICK), self._tick_if_paused)
        else:
            self.every(self._ticking, period, self.body.guarded_tick)

    def _tick(self) -> None:
        self._ticked = time.monotonic()
        self.body.guarded_tick()

    def _tick_if_paused(self) -> None:
        """Sensors must go stale, and commands lapse, whether or not /clock moves."""
        if time.monotonic() - self._ticked > max(1 / self.body.settings.tick_hz, SLOWEST_TICK):
            self.body.guarded_tick()

    async def _invoke_tool(self, request: Any, response: Any) -> Any:
        try:
            call = typed_call(request.tool, request.arguments)
        except InputError as error:
            result = Result("", "", refusal=Refusal("bad_arguments", str(error)))
        else:
            inactive = Result("", "", refusal=Refusal("stopped", "the node is not active"))
            result = await self.outcome_of(self.body.submit(call)) if self.active else inactive
        if result.refusal:
            return InvokeTool.Response(code=result.refusal.code, message=result.refusal.reason)
        return InvokeTool.Response(success=True, result=to_json(result.value))

    def _estop(self, request: Any, response: Any) -> Any:
        if request.release:
            SCPBody.release(self.body)  # It may have a tool of this name.
        else:
            self.body.estop(request.reason)
        return EmergencyStop.Response(success=True, message="released" if request.release else "stopped")
