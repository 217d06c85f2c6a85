"""The executable `plexa_rqt [SPACE]`: rqt with Plexa's perspective, for the space node of that name."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from plexa_space.shipped import config_folder
from scp_body.errors import InputError
from scp_body.ros.process import own_arguments, request_exit, run_node

USUAL_SPACE = "/plexa"


def perspective_for(space: str) -> str:
    """The shipped perspective, with its plots on this space's topic."""
    if not re.fullmatch(r"(/\w+)+", space, re.ASCII):  # rqt evaluates the values in a perspective.
        raise InputError(
            f"{space!r:.60} is not the full name of a space node, such as /plexa or /robot/plexa"
        )
    shipped = (config_folder() / "plexa.perspective").read_text()
    return shipped.replace(f"'{USUAL_SPACE}/stats/", f"'{space}/stats/")


def _build() -> Any:
    space = next(iter(own_arguments()), USUAL_SPACE)
    perspective, program = perspective_for(space), shutil.which("rqt")
    if program is None:
        raise InputError(
            "rqt is not on the PATH. It comes with a ROS distribution: "
            "sudo apt install ros-$ROS_DISTRO-rqt-{gui,plot,topic,runtime-monitor}"
        )
    from rclpy.node import Node

    class Opener(Node):
        """rqt_plot drops a topic that does not exist when it starts, so this waits for the space's."""

        def __init__(self) -> None:
            super().__init__("_plexa_rqt", start_parameter_services=False)
            self._folder = tempfile.TemporaryDirectory(prefix="plexa-")
            self._rqt: subprocess.Popen[bytes] | None = None
            self.create_timer(0.5, self._tend)

        def _tend(self) -> None:
            if self._rqt is None and self.count_publishers(f"{space}/stats"):
                file = Path(self._folder.name, "plexa.perspective")
                file.write_text(perspective)
                self._rqt = subprocess.Popen(["nice", str(program), "--perspective-file", file])
            elif self._rqt and self._rqt.poll() is not None:
                if self._rqt.returncode:
                    self.get_logger().error(f"rqt ended with status {self._rqt.returncode}")
                request_exit()

        def close(self) -> None:
            if self._rqt:
                self._rqt.kill()  # It has nothing to save, and answers a gentler signal with a traceback.
                self._rqt.wait()
            self._folder.cleanup()

    return Opener()


def main() -> int:
    return run_node(_build)


if __name__ == "__main__":
    sys.exit(main())
