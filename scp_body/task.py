"""The task that lessons belong to: change any part of it, and they rest."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from scp_body.messages import Manifest
from scp_body.records import Flag, Task
from scp_body.storage import Storage

USED = "used/"
"""Begins the id of the flag whose time says when a task was last taken up."""


def note_task(task: Task, storage: Storage, time: float) -> None:
    storage.put(task)
    storage.put(Flag(USED + task.id, time, ""))


def task_of(manifest: Manifest, goal: str, scripted: bool) -> Task:
    """The task of a body under a goal. Spacing and line ends in the texts make no difference."""
    parts: dict[str, Any] = {
        "kind": manifest.kind,
        "goal": " ".join(goal.split()),
        "prompt": " ".join(" ".join([manifest.prompt, *manifest.constraints]).split()),
        "tools": {
            spec.name: {
                "description": " ".join(spec.description.split()),
                "parameters": _outline(spec.parameters),
            }
            for spec in manifest.tools
        },
        "features": {feature.name: feature.unit for feature in manifest.features},
        "simulated": manifest.simulated,
        "scripted": scripted,
    }
    return Task(id=hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12], **parts)


def _outline(schema: Any) -> Any:
    """A schema without what depends on the library that wrote it, so that upgrades keep the task."""
    if isinstance(schema, (list, tuple)):
        return [_outline(item) for item in schema]
    if isinstance(schema, dict):
        kept = {key: _outline(value) for key, value in schema.items() if key != "additionalProperties"}
        if "const" in kept:
            kept["enum"] = [kept.pop("const")]
        return kept
    return float(schema) if type(schema) is int else schema
