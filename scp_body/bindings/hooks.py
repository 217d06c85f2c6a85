"""A muscle's hooks as the tick calls them: the embodiment's part first, and then the muscle's own."""

from __future__ import annotations

from typing import Any

from scp_body.bindings.conditions import Conditions
from scp_body.bindings.motor import Motor
from scp_body.bindings.sensors import Sensors
from scp_body.body import SCPBody
from scp_body.decision import Decision
from scp_body.hooks import Hooks
from scp_body.messages import Event
from scp_body.situation import Situation


class MuscleHooks(Hooks):
    """No override in a muscle can lose the check for stale sensors, or a declared reflex."""

    def __init__(self, muscle: SCPBody, sensors: Sensors, conditions: Conditions, motor: Motor) -> None:
        self._muscle, self._sensors, self._conditions, self._motor = muscle, sensors, conditions, motor
        self._shown = [
            name for name, feed in sensors.feeds.items() if feed.sensor.topic and feed.sensor.use != "muscle"
        ]

    @property
    def state(self) -> dict[str, Any]:  # type: ignore[override]
        return self._muscle.state

    def sense(self) -> None:
        muscle, sensors = self._muscle, self._sensors
        sensors.refresh(muscle.clock.now())
        if self._shown:
            muscle.state = {**muscle.state, **{name: sensors.values.get(name) for name in self._shown}}
        if not sensors.fault:
            muscle.sense()
            for event in self._conditions.begun(muscle.state):
                muscle.emit(event.name, priority=event.priority)

    def fault(self) -> str:
        return self._sensors.fault or self._muscle.fault() or self._conditions.blind_reflex(self.state)

    def reflex(self, situation: Situation) -> Decision | None:
        return self._conditions.reflex(situation) or self._muscle.reflex(situation)

    def situation(self) -> Situation | None:
        return None if self._sensors.fault else self._muscle.situation()

    def situation_for(self, event: Event) -> Situation | None:
        return self._muscle.situation_for(event)

    def busy(self) -> bool:
        return self._muscle.clock.now() < self._motor.turn.busy_until or self._muscle.busy()

    def evaluate_outcome(self, state: Situation) -> bool | None:
        return None if self._sensors.fault else self._muscle.evaluate_outcome(state)

    def on_event(self, event: Event) -> None:
        self._muscle.on_event(event)
