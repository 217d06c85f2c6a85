"""A model of settings as declared ROS parameters, which can be set while the node runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from scp_body.errors import InputError


def declare(node: Node, name: str, default: Any, description: str, **descriptor: Any) -> Any:
    """Declare one parameter, and give its value. A bad one from the command line is an InputError."""
    try:
        return node.declare_parameter(
            name, default, ParameterDescriptor(description=description, **descriptor)
        ).value
    except ParameterException as error:
        raise InputError(f"parameter {name}: {error}") from None


def on_set(node: Node, names: set[str], apply: Callable[[dict[str, Any]], object]) -> None:
    """Hand `apply` the new values of these parameters. It refuses them by raising ValueError."""

    def consider(parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in names}
        try:
            if changes:
                apply(changes)
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(consider)


def declare_settings(node: Node, settings: BaseModel) -> dict[str, Any]:
    """Declare each field with its description and range. Gives the values that the user has changed."""
    changes = {}
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        default = list(value) if isinstance(value, tuple) else value
        bounds = {
            key: float(getattr(rule, key))
            for rule in field.metadata
            for key in ("ge", "gt", "le", "lt")
            if hasattr(rule, key)
        }
        low, high = bounds.get("ge", bounds.get("gt")), bounds.get("le", bounds.get("lt"))
        given = declare(
            node,
            name,
            default,
            field.description or "",
            floating_point_range=[]
            if None in (low, high)
            else [FloatingPointRange(from_value=low, to_value=high)],
            # So that `30` will do for `30.0`, and a list may be empty. The model checks the types.
            dynamic_typing=isinstance(default, (float, list)),
        )
        if given != default:
            changes[name] = given
    return changes
