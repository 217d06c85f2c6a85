"""Named sensors and actuators, bound to topics by an embodiment file. Nothing here imports ROS."""

from scp_body.bindings.carrier import Carrier, DriverCommand, Port, Request
from scp_body.bindings.embodiment import Embodiment, load_embodiment
from scp_body.bindings.muscle import Muscle

__all__ = ["Carrier", "DriverCommand", "Embodiment", "Muscle", "Port", "Request", "load_embodiment"]
