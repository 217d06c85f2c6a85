"""`plexa new`: an adapter and a scenario to start from."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from scp_body.errors import InputError

STARTER = Path(__file__).resolve().parents[1] / "adapters" / "starter"
FILES = {
    "scenario.yaml": "the goal, the brain and the memory",
    "embodiment.yaml": "sensors and tools, and their topics",
    "system-prompt.md": "what an LLM is told",
    "teacher.py": "a scripted teacher, until there is an LLM",
    "world.py": "a simulated room, until there is a robot",
}
TAKEN = ("plexa", "plexa_watchdog", "world", "true", "false", "null")
"""The names of other nodes, and words that YAML would not read as text."""


def new(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Made if it is missing.")]) -> None:
    """Write an adapter and a scenario that run at once, to change into your own robot's."""
    folder = Path(os.path.expanduser(folder))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    for name in (*FILES, "embodiment.json", "embodiment.yml", "muscle.py"):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists, and nothing was written; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    name = body_name(folder.resolve().name)
    for file, purpose in FILES.items():
        text = (STARTER / file).read_text(encoding="utf-8").replace("name: starter", f"name: {name}")
        (folder / file).write_text(text, encoding="utf-8")
        print(f"{folder / file}: {purpose}")
    scenario = shlex.quote(str(folder / "scenario.yaml"))
    print(f"\nNext:\n  plexa check {scenario}\n  plexa run {scenario}")


def body_name(folder: str) -> str:
    """The nearest name that a ROS node can have."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", folder))
    if not name[:1].isalpha() or name.lower() in TAKEN:
        name = f"robot_{name}"
    return name[:48].rstrip("_")
