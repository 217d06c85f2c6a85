"""The scenario file: which bodies run, under what goal and brain. Each key is declared here once."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, field_validator, model_validator

from plexa_space.shipped import scenario_files
from scp_body.brains import split_spec
from scp_body.brains.settings import BrainSettings
from scp_body.errors import InputError, unknown
from scp_body.json_text import MAX_DEPTH
from scp_body.loading import parse_data, path_in, read_data, validate
from scp_body.settings import BodySettings
from scp_body.transports.settings import RemoteSettings

SCRIPTED = "scripted"
NONE = "none"
MAX_BODIES = 10_000


class BodyEntry(BodySettings):
    """One item under `bodies`. A body setting given here wins over the scenario's."""

    adapter: str = Field("", description="A shipped or installed adapter's name, or a folder.")
    url: str = Field("", description="In place of an adapter: the address of a body in another process.")
    name: str = Field("", description="The body's name. The default is the adapter's.")
    count: int = Field(
        1, ge=1, le=1000, description="How many such bodies. Several are named NAME_1, NAME_2 and so on."
    )
    guardrails: tuple[str, ...] = Field((), description="FILE:FUNCTION for each guardrail of this body.")
    remote: RemoteSettings = Field(default_factory=RemoteSettings, description="For a body at a `url`.")

    @model_validator(mode="after")
    def _has_one_source(self) -> BodyEntry:
        if bool(self.adapter) == bool(self.url):
            raise ValueError("a body needs either `adapter` or `url`")
        return self


class Scenario(BodySettings):
    """A scenario file. Body settings given at its top hold for all of its bodies."""

    name: str = Field(
        pattern=r"^[\w][\w .-]*$", max_length=200, description="Names the run and the default memory file."
    )
    goal: str = Field("", description="What the brain is to achieve.")
    bodies: tuple[BodyEntry, ...] = Field(min_length=1, description="The bodies.")
    count: int | None = Field(None, ge=1, le=1000, description="In place of each body's own `count`.")
    brain: str = Field(SCRIPTED, description="scripted, PROVIDER:MODEL or python:FILE:FUNCTION.")
    brain_settings: BrainSettings = Field(
        default_factory=BrainSettings, description="Deadline, caps and prices."
    )
    brain_delay: float = Field(
        0.5, ge=0, le=60, description="Seconds that the scripted teacher takes, and any function in lockstep."
    )
    max_calls: int = Field(4, ge=1, le=256, description="Questions that may be with the brain at once.")
    memory: str = Field(
        "",
        description="A file, a postgresql:// address, or none. The default is a file under $ROS_HOME/plexa/.",
    )
    guardrails: tuple[str, ...] = Field((), description="FILE:FUNCTION for each guardrail of every body.")
    approver: str = Field("", description="FILE:FUNCTION that gives approvals. Without it, a person does.")
    world: str = Field(
        "",
        description="The adapter whose world is simulated, or none. The default is the first that has one.",
    )
    world_settings: dict[str, Any] = Field(default_factory=dict, description="Passed to the world.")
    simulated: bool | None = Field(
        None, description="Whether lessons are a simulation's. The default: if a world runs."
    )
    seed: int | None = Field(None, ge=0, description="Seeds the world. The default is a new seed each run.")
    viewer: bool | None = Field(
        None, description="Open MuJoCo's viewer. The default: where there is a display."
    )
    record: str = Field("", description="Save the world's view to this .gif or .mp4 file.")
    dashboard: int = Field(0, ge=0, le=65535, description="The dashboard's port, or 0 for no dashboard.")
    rqt: bool = Field(False, description="Open rqt with plots, topics and diagnostics.")
    watchdog: bool = Field(
        True, description="Start the process that zeroes commands when a body dies or freezes."
    )

    _path: Path = PrivateAttr(default=Path("scenario.yaml"))
    _overridden: frozenset[str] = PrivateAttr(default=frozenset())

    @field_validator("brain")
    @classmethod
    def _names_a_brain(cls, brain: str) -> str:
        if brain.strip().lower() == SCRIPTED:
            return SCRIPTED
        split_spec(brain)
        return brain

    @field_validator("memory", "world")
    @classmethod
    def _says_none_plainly(cls, place: str) -> str:
        """Else `memory: off` would make a file of that name."""
        if place.lower() in ("no", "off", "false", "null", "yes", "on", "true"):
            raise ValueError(f"write {NONE} to go without, or leave the key out for the default")
        return NONE if place.lower() == NONE else place

    @model_validator(mode="after")
    def _is_within_limit(self) -> Scenario:
        if sum(self.count or entry.count for entry in self.bodies) > MAX_BODIES:
            raise ValueError(f"more than the limit of {MAX_BODIES:,} bodies")
        return self

    @property
    def path(self) -> Path:
        return self._path

    def folder(self, key: str = "") -> Path:
        """What a path under `key` is relative to: the file, or the working folder if it was overridden."""
        return Path.cwd() if key in self._overridden else self._path.parent

    def settings_for(self, entry: BodyEntry) -> dict[str, Any]:
        """The body settings that were given. An override wins over the entry, and that over the top."""
        layers = ((self, self.model_fields_set), (entry, entry.model_fields_set), (self, self._overridden))
        return {
            key: getattr(source, key)
            for source, keys in layers
            for key in keys
            if key in BodySettings.model_fields
        }


def parse_overrides(arguments: Iterable[str]) -> dict[str, str]:
    """Read `name:=value` arguments."""
    overrides = {}
    for argument in arguments:
        key, mark, value = argument.partition(":=")
        if not mark or not key.strip():
            raise InputError(f"{argument!r} must have the form name:=value, such as error_budget:=0.02")
        overrides[key.strip()] = value
    return overrides


def load_scenario(reference: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read a shipped scenario, a file, or a folder's scenario.yaml. Dots in an override reach inside."""
    path, overrides = _find(reference), overrides or {}
    data = read_data(path)
    if isinstance(data, dict):
        name = re.sub(r"^\W|[^\w .-]", "_", path.stem)[:200]
        data = {"name": name, **{key: value for key, value in data.items() if value is not None}}
    scenario = validate(Scenario, data, path)
    if overrides:
        for key, value in overrides.items():
            _override(data, key, value)
        scenario = validate(Scenario, data, "override")
    scenario._path = path.resolve()
    scenario._overridden = frozenset(overrides)
    return scenario


def _find(reference: str | Path) -> Path:
    path, shipped = path_in(Path(), str(reference)), scenario_files()
    if str(reference) in shipped and not path.is_file():
        return shipped[str(reference)]
    if path.is_dir():
        return path / "scenario.yaml"
    if not path.exists():
        raise InputError(f"{reference} is no file, and an {unknown('scenario', str(reference), shipped)}")
    return path


def _override(data: dict[str, Any], key: str, value: Any) -> None:
    """Text stays text where the key takes text; elsewhere it is read as it would be in the file."""
    outer, _, inner = key.partition(".")
    field = Scenario.model_fields.get(outer)
    if field is None:
        raise InputError(f"override: {unknown('key', outer, Scenario.model_fields)}")
    if (inner and field.default_factory is None) or key.count(".") > MAX_DEPTH:
        nested = [name for name, each in Scenario.model_fields.items() if each.default_factory]
        raise InputError(f"override: {key:.60}: a dot reaches only inside {' and '.join(nested)}")
    if isinstance(value, str) and field.annotation is not str:
        value = parse_data(value, f"override: {key:.60}")
        if typing.get_origin(field.annotation) is tuple and isinstance(value, str | None):
            value = [item.strip() for item in value.split(",")] if value else []
    data[outer] = _with(data.get(outer), inner, value)


def _with(settings: Any, key: str, value: Any) -> Any:
    """A copy of `settings` with `value` under the dotted `key`."""
    if not key:
        return value
    outer, _, inner = key.partition(".")
    settings = settings if isinstance(settings, dict) else {}
    return {**settings, outer: _with(settings.get(outer), inner, value)}
