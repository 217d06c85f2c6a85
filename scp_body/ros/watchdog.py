"""The executable `watchdog_node`: stops the robot when its body has been killed or is frozen."""

from __future__ import annotations

import sys

from scp_body.ros.process import run_node


def _build() -> object:
    from scp_body.ros.watchdog_node import Watchdog

    return Watchdog()


def main() -> int:
    return run_node(_build)


if __name__ == "__main__":
    sys.exit(main())
