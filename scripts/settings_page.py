"""Print docs/settings.md from the declarations of the settings."""

from __future__ import annotations

import json
from collections.abc import Iterator

from pydantic import BaseModel

from plexa_space.scenario import BodyEntry, Scenario
from scp_body.settings import BodySettings

INTRODUCTION = """\
# Scenarios and settings

<!-- Written by scripts/settings_page.py from the declarations in the code. -->

A scenario is a YAML file. Paths in it are relative to the file.

```yaml
name: cartpole
goal: Keep the pole upright and the cart near the centre.
brain: scripted
error_budget: 0.02
bodies:
  - adapter: cartpole
    while_waiting: best_guess
```

`name:=value` overrides any key at the top, in the same way for `ros2 launch` and for `plexa`. A dot reaches
inside, as in `brain_settings.timeout:=5`. The keys under `brain_settings` are in
[Brains](brains.md#settings), and those under `remote` in [Beyond ROS](beyond-ros.md).

How files are read, and how large they may be, is in [Input and its limits](limits.md).
"""
BODY_SETTINGS = """\
They may stand at the top of a scenario, in an item of `bodies`, or under `settings` in an embodiment.
An override wins, then the item, then the top, then the embodiment. They are also keyword arguments of
`SCPBody`, and ROS parameters of the body node.
"""
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def table(model: type[BaseModel]) -> Iterator[str]:
    yield "| Key | Default | Range | Meaning |\n|---|---|---|---|"
    for key, field in model.model_fields.items():
        if model is BodySettings or key not in BodySettings.model_fields:
            shown = not field.default_factory and field.default not in (None, "", ())
            default = "required" if field.is_required() else f"`{json.dumps(field.default)}`" if shown else ""
            bounds = [
                f"{sign} {getattr(each, name):g}"
                for each in field.metadata
                for name, sign in BOUNDS.items()
                if hasattr(each, name)
            ]
            yield f"| `{key}` | {default.replace(chr(34), '')} | {', '.join(bounds)} | {field.description} |"


if __name__ == "__main__":
    print(
        INTRODUCTION,
        "## At the top\n",
        *table(Scenario),
        "\n## In an item of `bodies`\n",
        *table(BodyEntry),
        sep="\n",
    )
    print("\n## Body settings\n", BODY_SETTINGS, *table(BodySettings), sep="\n")
