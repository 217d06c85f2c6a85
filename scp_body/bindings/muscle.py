"""Muscle: a body that reads named sensors and sets named actuators, wherever the embodiment puts them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from scp_body.bindings.actuators import Actuators
from scp_body.bindings.bound_tools import Binding
from scp_body.bindings.carrier import Carrier, DriverCommand
from scp_body.bindings.conditions import Conditions
from scp_body.bindings.embodiment import Embodiment
from scp_body.bindings.motor import Motor
from scp_body.bindings.sensors import Sensors
from scp_body.body import SCPBody
from scp_body.decision import Decision
from scp_body.declarations import as_features
from scp_body.errors import InputError
from scp_body.hooks import Hooks
from scp_body.limits import Limit
from scp_body.messages import Event
from scp_body.situation import Situation
from scp_body.tools import tools_of


class Muscle(SCPBody):
    """Use it as it is for an embodiment with no code, or derive from it in muscle.py.

    The embodiment's checks for stale sensors and its reflexes come before any hook, so an override
    cannot lose them. `sense` runs only while every needed sensor is fresh.
    """

    def __init__(self, name: str = "", *, embodiment: Embodiment, **options: Any) -> None:
        self.embodiment = embodiment
        self._sensors = Sensors(embodiment.sensors)
        self._motor = Motor(Actuators(embodiment), self._sensors)
        self._conditions = Conditions(embodiment, self._sensors, open_ended=type(self) is not Muscle)
        self._control = None if type(self).control is Muscle.control else self.control
        self._unasked = [each.name for each in embodiment.sensors if each.use == "state"]
        self.bindings = [
            Binding(each, list(self._sensors.feeds), self._motor.actuators) for each in embodiment.tools
        ]
        tools = [*map(self._motor.declared, self.bindings), *options.pop("tools", ())]
        if (embodiment.actuators or tools) and not any(each.safe for each in (*tools, *tools_of(self))):
            raise InputError(
                "a body with actuators needs a safe tool; add `{name: stop, safe: true}` under `tools`, "
                "or mark a method of muscle.py with @tool(safe=True)"
            )
        self.defaults = {**self.defaults, **embodiment.settings.model_dump(exclude_unset=True)}
        super().__init__(name, tools=tools, **self._declarations() | options)
        self._motor.context = self._context
        self._context.hooks = _Guarded(self)
        tools_by_name: Any = self._engine.actor._tools
        tools_by_name.update({name: self._motor.governed(each) for name, each in tools_by_name.items()})
        try:
            for _, decision in self._conditions.reflexes:
                self._context.gate.toolbox.check(decision)
        except InputError as error:
            self.close()
            raise InputError(f"reflexes: {error}") from None

    @property
    def sensors(self) -> Mapping[str, Any]:
        """Each bound sensor's value, by name, as of this tick."""
        return self._sensors.values

    @property
    def actuators(self) -> dict[str, Any]:
        """Each actuator's value, by name, after its range and slew rate."""
        return {name: drive.value for name, drive in self._motor.actuators.drives.items()}

    def set_actuators(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        """From a tool or `control`. A value stands until the next tool runs; then it goes to its `rest`."""
        self._motor.set({**values, **named} if values else named)

    def control(self) -> None:
        """Override for a gait or a controller. Ends each tick, but not under a stop, a fault or shadow."""

    def situation(self) -> Situation | None:
        situation = dict(self.state)
        for name in self._unasked:
            situation.pop(name, None)
        return situation or None

    def evaluate_outcome(self, state: Situation) -> bool | None:
        return self._conditions.outcome(state)

    def attach(self, carrier: Carrier) -> None:
        """Have `carrier` take the commands from now on."""
        self._motor.carrier = carrier

    def deliver(self, topic: str, message: Any) -> None:
        """Take a message from a topic, named as in the embodiment. Its fields are read as attributes."""
        self._sensors.deliver(topic, message, self._context.clock.now())

    def stop_commands(self) -> list[DriverCommand]:
        """What a watchdog would have to publish now to stop the robot."""
        return self._motor.stop_commands(next((each for each in self.bindings if each.tool.safe), None))

    def tick(self) -> None:
        with self._context.mailbox:
            self._engine.tick()
            if not self._context.closed:
                self._motor.step(self._control)

    def _declarations(self) -> dict[str, Any]:
        """The embodiment's, with those of the class added."""
        embodiment, feeds = self.embodiment, self._sensors.feeds.values()
        sensed = [each for feed in feeds if feed.sensor.use == "situation" for each in feed.features()]
        return {
            "kind": embodiment.name,
            "description": embodiment.description or self.description,
            "constraints": (*embodiment.constraints, *self.constraints),
            "features": list({each.name: each for each in (*sensed, *as_features(self.features))}.values()),
            "limits": (*(Limit(**dict(each)) for each in embodiment.limits), *self.limits),
            "hears": (*embodiment.hears, *self.hears),
        }


class _Guarded(Hooks):
    """The hooks as the tick calls them: the embodiment's part first, and then the muscle's own."""

    def __init__(self, muscle: Muscle) -> None:
        self._muscle, self._sensors, self._conditions = muscle, muscle._sensors, muscle._conditions
        self._motor = muscle._motor
        self._shown = [each.name for each in muscle.embodiment.sensors if each.topic and each.use != "muscle"]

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
