"""The executable `space_node SCENARIO [name:=value ...]`."""

from __future__ import annotations

import sys

from scp_body.ros.process import run_node


def _build() -> object:
    from plexa_space.assembly import build_space
    from plexa_space.ros.arguments import read_arguments
    from plexa_space.ros.space_node import SpaceNode

    scenario, _ = read_arguments()
    return SpaceNode(lambda: build_space(scenario)).start()


def main() -> int:
    return run_node(_build)


if __name__ == "__main__":
    sys.exit(main())
