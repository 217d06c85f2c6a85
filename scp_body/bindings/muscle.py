"""Muscle: a body that reads named sensors and sets named actuators, wherever the embodiment puts them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from scp_body.bindings.actuators import Actuators
from scp_body.bindings.bound_tools import Binding
from scp_body.bindings.carrier import Carrier, DriverCommand
from scp_body.bindings.conditions import Conditions
from scp_body.bindings.embodiment import Embodiment
from scp_body.bindings.hooks import MuscleHooks
from scp_body.bindings.motor import Motor
from scp_body.bindings.sensors import Sensors
from scp_body.body import SCPBody
from scp_body.decision import ToolCall
from scp_body.declarations import as_features
from scp_body.errors import InputError
from scp_body.limits import Limit
from scp_body.situation import Situation
from scp_body.tools import tools_of


class Muscle(SCPBody):
    """Use it as it is for an embodiment with no code, or derive from it in muscle.py.

    The embodiment's checks for stale sensors and its reflexes come before any hook, so an override
    cannot lose them. `sense` runs only while every needed sensor is fresh.
    """

    sensors: Mapping[str, Any]
    """Each bound sensor's value, by name, as of this tick."""
    actuators: Mapping[str, Any]
    """Each actuator's value, by name, after its range and slew rate."""

    def __init__(self, name: str = "", *, embodiment: Embodiment, **options: Any) -> None:
        # The private names are mangled, since `_motor` and the like are what a subclass would choose.
        self.embodiment = embodiment
        sensors = self.__sensors = Sensors(embodiment.sensors)
        control = type(self).control
        controls = control is not Muscle.control and not hasattr(control, "__tool__")
        motor = self.__motor = Motor(Actuators(embodiment), sensors, self.control if controls else None)
        self.sensors, self.actuators = sensors.values, motor.actuators
        self.__conditions = Conditions(embodiment, sensors, open_ended=type(self) is not Muscle)
        self.__alarmed = False
        self.__unasked = [each.name for each in embodiment.sensors if each.use == "state"]
        self.__bindings = {each.name: Binding(each, sensors, motor.actuators) for each in embodiment.tools}
        tools = [*map(motor.declared, self.__bindings.values()), *options.pop("tools", ())]
        if (embodiment.actuators or embodiment.tools) and not any(
            each.safe for each in (*tools, *tools_of(self))
        ):
            raise InputError(
                "a body with actuators needs a safe tool; add `{name: stop, safe: true}` under `tools`, "
                "or mark a method of muscle.py with @tool(safe=True)"
            )
        self.defaults = {**self.defaults, **embodiment.settings.model_dump(exclude_unset=True)}
        super().__init__(name, tools=tools, **self.__declarations() | options)
        context = motor.context = self._context
        context.hooks = MuscleHooks(self, sensors, self.__conditions, motor)
        context.gate.fault = sensors.fault
        actor = self._engine.actor
        actor.tools = {name: motor.governed(each) for name, each in actor.tools.items()}
        try:
            for _, decision in self.__conditions.reflexes:
                context.gate.toolbox.check(decision)
        except InputError as error:
            self._release_owned()
            raise InputError(f"reflexes: {error}") from None

    def set_actuators(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        """From a tool or `control`. A value stands until the next tool runs; then it goes to its `rest`."""
        self.__motor.set({**values, **named} if values else named)

    def control(self) -> None:
        """Override for a gait or a controller. Ends each tick, but not under a stop, a fault or shadow."""

    def situation(self) -> Situation | None:
        situation = dict(self.state)
        for name in self.__unasked:
            situation.pop(name, None)
        return situation or None

    def evaluate_outcome(self, state: Situation) -> bool | None:
        return self.__conditions.outcome(state)

    def tick(self) -> None:
        with self._context.mailbox:
            try:
                self.__motor.tick(super().tick)
            except Exception as error:
                self._engine.fail(error)

    def attach(self, carrier: Carrier) -> None:
        """Have `carrier` take the commands from now on."""
        self.__motor.carrier = carrier

    def deliver(self, topic: str, message: Any) -> None:
        """Take a message from a topic, named as in the embodiment. Its fields are read as attributes."""
        self.__sensors.deliver(topic, message, self._context.clock.now())

    def reflex_begins(self) -> bool:
        """Whether a declared reflex has begun to hold since this was last asked. If so, tick at once."""
        sensors, conditions, before = self.__sensors, self.__conditions, self.__alarmed
        if conditions.reflexes:
            sensors.refresh(self._context.clock.now())
            self.__alarmed = not sensors.fault and conditions.reflex(self.state | sensors.values) is not None
        return self.__alarmed and not before

    def observe(self) -> tuple[Situation | None, str]:
        """Sense as a tick does, but decide nothing. Gives the situation, and the fault if there is one."""
        hooks = self._context.hooks
        with self._context.mailbox:
            hooks.sense()
            fault = self._context.gate.fault = hooks.fault()
            return None if fault else hooks.situation(), fault

    def commands_for(self, call: ToolCall) -> list[DriverCommand]:
        """What a call of one of the embodiment's tools would publish now. Nothing moves."""
        return self.__motor.commands_for(self.__bindings[call.tool], call.arguments)

    def stop_commands(self) -> list[DriverCommand]:
        """What a watchdog would have to publish now to stop the robot."""
        return self.__motor.commands_for(self.__bindings.get(self.manifest.safe_tool), {})

    def __declarations(self) -> dict[str, Any]:
        """The embodiment's, with those of the class added."""
        embodiment, feeds = self.embodiment, self.__sensors.feeds.values()
        sensed = [each for feed in feeds if feed.sensor.use == "situation" for each in feed.features()]
        return {
            "kind": embodiment.name,
            "description": embodiment.description or self.description,
            "constraints": (*embodiment.constraints, *self.constraints),
            "features": list({each.name: each for each in (*sensed, *as_features(self.features))}.values()),
            "limits": (*(Limit(**dict(each)) for each in embodiment.limits), *self.limits),
            "hears": (*embodiment.hears, *self.hears),
        }
