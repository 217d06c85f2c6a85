"""The processes that a scenario runs as. `plexa run` and the launch files both start exactly these."""

from __future__ import annotations

import dataclasses
import difflib
import json
import os
import posixpath
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from plexa_space.assembly import place_bodies, world_adapter
from plexa_space.ros.arguments import SECRETS_VARIABLE
from plexa_space.scenario import Scenario, load_scenario, parse_overrides
from scp_body.errors import InputError, unknown
from scp_body.loading import validate
from scp_body.ros import require_ros
from scp_body.ros.process import BAD_INPUT

_ROS_NAME = "[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*"


class Placement(BaseModel):
    """The overrides that say where a scenario's nodes run, rather than what they do."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    namespace: str = Field("", pattern=f"^/?({_ROS_NAME})?$", description="The namespace of all nodes.")
    space: str = Field(
        "plexa", pattern=f"^/?{_ROS_NAME}$", description="The space node that the bodies join."
    )
    only: Literal["all", "bodies", "space"] = Field("all", description="Which side to start on this machine.")
    use_sim_time: bool = Field(False, description="Follow /clock.")


_KEYS = [*Scenario.model_fields, *Placement.model_fields]


@dataclass(frozen=True, slots=True)
class Process:
    """`executable` is what an install calls it, and `module` what `python -m` does."""

    name: str
    role: Literal["space", "world", "body", "watchdog", "view"]
    executable: str
    module: str
    arguments: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    """`space` is the space node's full name."""

    scenario: Scenario
    processes: tuple[Process, ...]
    namespace: str
    space: str
    parameters: Mapping[str, Any]
    environment: Mapping[str, str]

    @property
    def ros_arguments(self) -> list[str]:
        """The namespace and the parameters, as a node's command line takes them."""
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}"]
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
        return arguments

    def named(self, role: str) -> list[str]:
        return [process.name for process in self.processes if process.role == role]


def make_plan(reference: str, overrides: Mapping[str, str]) -> Plan:
    """Read a scenario, and say what to start for it. Raises InputError on a bad one."""
    for name in overrides:
        if not _meant_for_plexa(name):
            raise _unknown(name)
    settings = {key: value for key, value in overrides.items() if key not in Placement.model_fields}
    placement = validate(Placement, {key: overrides[key] for key in overrides.keys() - settings}, "override")
    scenario = load_scenario(reference, settings)
    secrets = {key: value for key, value in settings.items() if "://" in value}
    common = (
        str(scenario.path),
        *(f"{key}:={value}" for key, value in settings.items() if key not in secrets),
    )
    simulated = world_adapter(scenario) is not None

    processes: list[Process] = []
    if placement.only != "bodies":
        processes.append(Process("plexa", "space", "space_node", "plexa_space.ros.space_main", common))
    if placement.only != "space":
        if simulated:
            processes.append(Process("world", "world", "mujoco_node", "plexa_space.sim.node", common))
        bodies = place_bodies(scenario)
        embodiments = [body.adapter.embodiment for body in bodies if body.adapter]
        if scenario.watchdog and any(each.outputs or each.tools for each in embodiments):
            processes.append(
                Process("plexa_watchdog", "watchdog", "watchdog_node", "scp_body.ros.watchdog", ())
            )
        for body in bodies:
            arguments = (*common, "--body", body.name)
            processes.append(Process(body.name, "body", "body_node", "plexa_space.ros.body_main", arguments))

    names = [process.name for process in processes if process.role != "space"]  # A body may be its namesake.
    if taken := next((name for name in names if names.count(name) > 1), ""):
        raise InputError(
            f"{scenario.path}: bodies: {taken!r} is one of Plexa's own nodes; give it another `name`"
        )

    environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if simulated and placement.only == "all":
        if os.environ.get("ROS_DISTRO") == "humble":
            environment["ROS_LOCALHOST_ONLY"] = "1"
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    environment = {name: value for name, value in environment.items() if name not in os.environ}
    environment[SECRETS_VARIABLE] = json.dumps(secrets)

    namespace = posixpath.join("/", placement.namespace)
    parameters = placement.model_dump(include={"space", "use_sim_time"}, exclude_defaults=True)
    space = posixpath.join(namespace, placement.space)
    if placement.only != "bodies" and space != posixpath.join(namespace, "plexa"):
        raise InputError(f"space:={placement.space} names a space that runs elsewhere; add only:=bodies")
    if scenario.dashboard:
        address = (space, str(scenario.dashboard))
        processes.append(
            Process("plexa_dashboard", "view", "plexa_dashboard", "plexa_space.dashboard.main", address)
        )
    if scenario.rqt:
        processes.append(Process("rqt", "view", "plexa_rqt", "plexa_space.ros.rqt", (space,)))
    return Plan(scenario, tuple(processes), namespace, space, parameters, environment)


def _meant_for_plexa(name: str) -> bool:
    """A launch also holds the arguments of whatever included it. Only a likely typo is an error."""
    if name.partition(".")[0] in _KEYS:
        return True
    if difflib.get_close_matches(name, _KEYS, cutoff=0.8):
        raise _unknown(name)
    return False


def _unknown(name: str) -> InputError:
    return InputError(f"override: {unknown('key', name, _KEYS)}")


def main() -> int:
    """The executable `plexa_plan SCENARIO [name:=value ...]` prints the plan as JSON, for a launch file."""
    try:
        if len(sys.argv) < 2:
            raise InputError("usage: plexa_plan SCENARIO [name:=value ...]")
        require_ros()
        given = parse_overrides(sys.argv[2:])
        plan = make_plan(
            sys.argv[1], {name: value for name, value in given.items() if _meant_for_plexa(name)}
        )
    except InputError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    shown = {name: getattr(plan, name) for name in ("processes", "namespace", "parameters", "environment")}
    print(json.dumps(shown, default=dataclasses.asdict))
    return 0
