"""The executable `body_node SCENARIO [name:=value ...] [--body NAME]`."""

from __future__ import annotations

import sys
from dataclasses import replace

from scp_body.errors import InputError
from scp_body.ros.process import run_node


def _build() -> object:
    from plexa_space.assembly import build_body, find_body, place_bodies
    from plexa_space.ros.arguments import read_arguments
    from scp_body.ros.node import BodyNode

    scenario, name = read_arguments()
    names = [each.name for each in place_bodies(scenario)]
    if not name and len(names) > 1:
        raise InputError(f"{scenario.path} has several bodies; name one with --body: {', '.join(names)}")
    placed = find_body(scenario, name or names[0])
    embodiment = placed.adapter.embodiment if placed.adapter else None
    topics = [port.topic for port in (*embodiment.inputs, *embodiment.outputs)] if embodiment else []
    return BodyNode(
        placed.name, lambda node: build_body(scenario, replace(placed, name=node.body_name)), topics
    ).start()


def main() -> int:
    return run_node(_build)


if __name__ == "__main__":
    sys.exit(main())
