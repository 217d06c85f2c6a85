"""The pip command that adds a missing part, from wherever this copy of Plexa was installed."""

from __future__ import annotations

import json
import shlex
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit


def pip_advice(extra: str = "", *, messages: bool = False) -> str:
    """Words that end in the command to install an `extra`, and scp_msgs if `messages`."""
    source = _source()
    clone = Path(unquote(urlsplit(source.get("url", "")).path))
    where = ""
    if git := source.get("vcs_info"):
        url = f"{git['vcs']}+{source['url']}@{git['commit_id']}"
        plexa, msgs = [f"plexa_space[{extra}] @ {url}"], [f"scp_msgs @ {url}#subdirectory=scp_msgs"]
    else:
        editable = ["-e"] if source.get("dir_info", {}).get("editable") else []
        if "dir_info" not in source or not clone.is_dir():
            clone, where = Path(), " in a clone of Plexa"
        plexa = [*editable, f"{clone}[{extra}]"]
        msgs = ["-c", f"{clone}/constraints-jazzy.txt", f"{clone}/scp_msgs"]
    wanted = [*(plexa if extra else ()), *(msgs if messages else ())]
    return f"run{where}: {shlex.join([sys.executable, '-m', 'pip', 'install', *wanted])}"


def _source() -> dict[str, Any]:
    """pip's record of the folder, wheel or repository (PEP 610). colcon's copy has none."""
    records = (each.read_text("direct_url.json") for each in distributions(name="plexa_space"))
    return json.loads(next(filter(None, records), "{}"))
