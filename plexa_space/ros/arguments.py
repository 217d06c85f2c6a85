"""The command line that every node of a scenario has."""

from __future__ import annotations

import argparse

from plexa_space.scenario import Scenario, load_scenario, parse_overrides
from scp_body.ros.process import own_arguments


def read_arguments() -> tuple[Scenario, str]:
    """The scenario with its overrides, and the name given with `--body`, if any."""
    parser = argparse.ArgumentParser(epilog="ROS's own arguments follow --ros-args.")
    parser.add_argument("scenario", help="a shipped scenario's name, or a file")
    parser.add_argument("overrides", nargs="*", default=[], metavar="name:=value", help="settings to change")
    parser.add_argument("--body", default="", help="which of the scenario's bodies, where it has several")
    given = parser.parse_intermixed_args(own_arguments())
    return load_scenario(given.scenario, parse_overrides(given.overrides)), given.body
