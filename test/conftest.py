"""Keeps the tests to this machine and away from the user's own robots and memory."""

import os

import pytest

from scp_body.ros import missing_ros

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ.pop("ROS_STATIC_PEERS", None)
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros") and (mend := missing_ros()):
        pytest.skip(mend)


@pytest.fixture(autouse=True)
def _own_ros_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path_factory.mktemp("ros_home")))
