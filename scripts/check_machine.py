"""Says what this machine lacks for the ROS 2 wheels and for building scp_msgs. Runs on any Python 3."""

import os
import platform
import shutil
import sys
import sysconfig
from importlib.util import find_spec

WITHOUT_WHEELS = """Install a ROS 2 distribution and follow "In a colcon workspace" in docs/install.md.
Or try the cart-pole with no ROS: pip install ".[sim]" && plexa eval cartpole"""


def problems() -> "list[str]":
    here = f"{platform.system()} {platform.machine()}"
    if here != "Linux x86_64" or platform.libc_ver()[0] != "glibc":
        return [f"The ROS 2 wheels are for Linux x86_64 with glibc, and this is {here}.\n{WITHOUT_WHEELS}"]
    if not (3, 10) <= sys.version_info[:2] <= (3, 14):
        return [
            f"This is Python {platform.python_version()}, and the ROS 2 wheels need 3.10 to 3.14. "
            "Name another, as in: make run PYTHON=python3.12"
        ]
    needs = (
        ("a C compiler", "build-essential", shutil.which(os.environ.get("CC", "cc").split()[0])),
        ("a C++ compiler", "build-essential", shutil.which(os.environ.get("CXX", "c++").split()[0])),
        ("Python's headers", "python3-dev", os.path.exists(sysconfig.get_path("include") + "/Python.h")),
        ("Python's venv module", "python3-venv", find_spec("ensurepip")),
    )
    return [
        f"Setting up needs {what}. On Debian or Ubuntu: sudo apt install {package}"
        for what, package, found in needs
        if not found
    ]


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
