"""The MuJoCo node: a scenario's world, in real time, behind standard ROS messages."""

from __future__ import annotations

import sys
from typing import Any

from scp_body.ros.process import run_node


def main() -> int:
    def build() -> Any:
        from plexa_space.ros.arguments import read_arguments
        from plexa_space.ros.world_node import WorldNode

        return WorldNode(read_arguments()[0])

    return run_node(build)


if __name__ == "__main__":
    sys.exit(main())
