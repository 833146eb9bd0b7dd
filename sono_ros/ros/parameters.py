"""ROS parameters, made from a node's settings class."""

from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from sono_ros.params import ROS_OWN
from sono_ros.settings import Settings

P = TypeVar("P", bound=Settings)


def declare_parameters(node: Node, settings: type[Settings], read_only: bool = False) -> None:
    for name, field in settings.model_fields.items():
        # Dynamic typing lets `1` stand for `1.0`. The settings class checks the values.
        descriptor = ParameterDescriptor(
            description=field.description, dynamic_typing=True, read_only=read_only
        )
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        node.declare_parameter(name, default, descriptor)


def read_parameters(node: Node, settings: type[P]) -> P:
    """The node's parameters, validated. An unknown name is refused, which ROS would ignore."""
    given = node._parameter_overrides | node.get_parameters_by_prefix("")
    values = {
        name: parameter.value
        for name, parameter in given.items()
        if name.split(".")[0] not in ROS_OWN and parameter.value is not None
    }
    return settings.parse(values, "Parameters")
