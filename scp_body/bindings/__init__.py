"""Named sensors and actuators, bound to topics by an embodiment file. Nothing here imports ROS."""

from typing import TYPE_CHECKING

from scp_body.bindings.carrier import Carrier, DriverCommand, Port, Request
from scp_body.lazy import on_first_use

if TYPE_CHECKING:
    from scp_body.bindings.embodiment import Embodiment, load_embodiment
    from scp_body.bindings.muscle import Muscle

__all__ = ["Carrier", "DriverCommand", "Embodiment", "Muscle", "Port", "Request", "load_embodiment"]
__getattr__ = on_first_use(
    __name__, {"Embodiment": "embodiment", "load_embodiment": "embodiment", "Muscle": "muscle"}
)
