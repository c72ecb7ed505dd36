"""Settings as ROS parameters."""

import dataclasses
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ..errors import InputError
from ..schema import refuse_unknown
from ..settings import NodeSettings

FIELDS = {field.name: field for field in dataclasses.fields(NodeSettings)}
RCLPY_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def declare_one(node: Node, name: str, default: Any, about: str = "") -> Any:
    # Values are checked by `schema.convert`, which unlike rclpy takes 1 for 1.0.
    descriptor = ParameterDescriptor(description=about, dynamic_typing=True)
    return node.declare_parameter(name, ",".join(default) if isinstance(default, tuple) else default, descriptor).value


def declare(node: Node, names: list[str]) -> None:
    for name in names:
        declare_one(node, name, FIELDS[name].default, FIELDS[name].metadata["about"])


def read(node: Node, names: list[str]) -> NodeSettings:
    # rclpy ignores a parameter that nobody declares, and has no public way to list those.
    refuse_unknown((name for name in node._parameter_overrides if not name.startswith(RCLPY_OWN)), FIELDS, "parameter")
    return NodeSettings(**{name: node.get_parameter(name).value for name in names})


def apply(settings: NodeSettings, parameters: list[Any], configured: bool) -> NodeSettings:
    changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in FIELDS}
    for name in changes:
        if configured and not FIELDS[name].metadata["live"]:
            raise InputError(f"{name} is read when the node is configured; clean it up first")
    return settings.changed(**changes)
