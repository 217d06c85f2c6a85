"""A body or a space of a benchmark's own, as the ROS node of this process."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from scp_body.ros.process import run_node

if TYPE_CHECKING:
    from plexa_space import Space
    from scp_body import SCPBody


def host_body(name: str, make: Callable[[], SCPBody]) -> None:
    from scp_body.ros.node import BodyNode

    run_node(lambda: BodyNode(name, lambda _: make()).start())


def host_space(make: Callable[[], Space]) -> None:
    from plexa_space.ros.space_node import SpaceNode

    run_node(lambda: SpaceNode(make).start())
