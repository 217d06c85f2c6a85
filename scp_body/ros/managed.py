"""What the body node and the space node share: a lifecycle that starts by itself, and /diagnostics."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.task import Future

from scp_body.ros.parameters import declare
from scp_body.ros.qos import NEWS
from scp_body.ros.topics import stamp
from scp_body.situation import flatten

T = TypeVar("T")


class Health(NamedTuple):
    """What /diagnostics shows of a node. Empty texts are left out."""

    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    values: Mapping[str, Any] = {}


class ManagedNode(LifecycleNode):
    """A subclass opens things in `configure` and `activate`, and puts their undoing on the stack given."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.configured = self.active = False
        self._while_configured, self._while_active = ExitStack(), ExitStack()
        self._failure: Exception | None = None
        self._waiting_allowed = ReentrantCallbackGroup()
        self._autostart = declare(self, "autostart", True, "Configure and activate at once.", read_only=True)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", NEWS)
        self.create_timer(1.0, self._diagnose, clock=self.steady_clock)

    def configure(self, undo: ExitStack) -> None:
        raise NotImplementedError

    def activate(self, undo: ExitStack) -> None:
        raise NotImplementedError

    def health(self) -> Health:
        """Asked once a second while the node is configured, if anyone listens."""
        raise NotImplementedError

    def start(self) -> ManagedNode:
        """Become active, unless `autostart` is off. Raises what kept it from that."""
        for transition in (self.trigger_configure, self.trigger_activate) if self._autostart else ():
            transition()
            if self._failure:
                self.close()
                raise self._failure
        self._autostart = False
        return self

    def close(self) -> None:
        """Undo all, whatever the state."""
        with self._while_configured, self._while_active:
            self.active = self.configured = False

    def every(self, undo: ExitStack, seconds: float, action: Callable[[], object]) -> None:
        """Repeat an action on the steady clock, which a paused simulation does not stop."""
        undo.callback(self.destroy_timer, self.create_timer(seconds, action, clock=self.steady_clock))

    def serve(self, undo: ExitStack, kind: Any, name: str, handler: Callable[[Any, Any], Any]) -> None:
        """Offer a service. A handler that awaits holds up no other."""
        service = self.create_service(kind, name, handler, callback_group=self._waiting_allowed)
        undo.callback(self.destroy_service, service)

    async def outcome_of(self, pending: concurrent.futures.Future[T]) -> T:
        """For a service's handler: await what another thread will settle."""
        if not pending.done():
            executor: Any = self.executor
            settled = Future(executor=executor)
            pending.add_done_callback(lambda _: (settled.set_result(None), executor.wake()))
            await settled
        return pending.result()

    def on_configure(self, state: object) -> Any:
        result = self._enter(self.configure, self._while_configured)
        self.configured = self._failure is None
        return result

    def on_activate(self, state: object) -> Any:
        result = self._enter(self.activate, self._while_active)
        self.active = self._failure is None
        return result

    def on_deactivate(self, state: object) -> Any:
        self.active = False
        self._while_active.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: object) -> Any:
        self.close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _enter(self, step: Callable[[ExitStack], None], undo: ExitStack) -> Any:
        """rclpy drops a transition's exception in silence, so it is kept here."""
        self._failure = None
        try:
            step(undo)
        except Exception as error:
            self._failure = error
            undo.close()
            if not self._autostart:
                self.get_logger().error(f"cannot {step.__name__}: {error}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _diagnose(self) -> None:
        if not self._diagnostics.get_subscription_count():
            return
        errors, warnings, values = self.health() if self.configured else Health()
        errors, warnings = list(filter(None, errors)), list(filter(None, warnings))
        if self._failure:
            errors = [str(self._failure), *errors]
        if not self.active:
            warnings = ["inactive" if self.configured else "unconfigured", *warnings]
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if errors else level,
            name=f"plexa: {self.get_fully_qualified_name()}",
            hardware_id=self.get_name(),
            message="; ".join([*errors, *warnings]) or "OK",
            values=[
                KeyValue(key=name, value=f"{value:.4g}" if isinstance(value, float) else str(value))
                for name, value in flatten(values).items()
            ],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = stamp(self)
        self._diagnostics.publish(report)
