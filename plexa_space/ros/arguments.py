"""The command line that every node of a scenario has."""

from __future__ import annotations

import argparse
import json
import os

from plexa_space.scenario import Scenario, load_scenario, parse_overrides
from scp_body.ros.process import own_arguments

SECRETS_VARIABLE = "PLEXA_OVERRIDES"
"""A JSON object of the overrides that may hold a password, since `ps` and launch logs show arguments."""


def read_arguments() -> tuple[Scenario, str]:
    """The scenario with its overrides, and the name given with `--body`, if any."""
    parser = argparse.ArgumentParser(epilog="ROS's own arguments follow --ros-args.")
    parser.add_argument("scenario", help="a shipped scenario's name, or a file")
    parser.add_argument("overrides", nargs="*", default=[], metavar="name:=value", help="settings to change")
    parser.add_argument("--body", default="", help="which of the scenario's bodies, where it has several")
    given = parser.parse_intermixed_args(own_arguments())
    overrides = json.loads(os.environ.get(SECRETS_VARIABLE, "{}")) | parse_overrides(given.overrides)
    return load_scenario(given.scenario, overrides), given.body
