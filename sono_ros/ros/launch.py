"""The launch description of one perception node."""

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from sono_ros.ros.launch_arguments import PARAMETER_ARGUMENTS, existing_file, parameter_overrides
from sono_ros.system.files import share_path


def with_arguments(
    arguments: Mapping[str, tuple[str | None, str]], start: Callable[[LaunchContext], list[Any]]
) -> LaunchDescription:
    """Each argument has a default, or None if it must be given, and a description."""
    declared = []
    for name, (default, text) in arguments.items():
        choices = ["true", "false"] if default in ("true", "false") else None
        declared.append(
            DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        )
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def node_launch(name: str, own_arguments: Mapping[str, str]) -> LaunchDescription:
    """The launch description of the node `name`. `own_arguments` are further parameters."""
    parameters = {**PARAMETER_ARGUMENTS, **own_arguments}

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        overrides = parameter_overrides({key: given[key] for key in parameters})
        node = Node(
            package="sono_ros",
            executable=f"{name}_node",
            namespace=given["namespace"] or None,
            parameters=[existing_file("params_file", given["params_file"]), overrides],
            remappings=[("image", given["image_topic"])],
            output="screen",
        )
        viewer = Node(
            package="rqt_image_view",
            executable="rqt_image_view",
            namespace=given["namespace"] or None,
            # Its plugin gets neither the namespace nor any remapping.
            arguments=[str(PurePosixPath("/", given["namespace"].strip("/"), name, "overlay"))],
        )
        return [node, viewer] if given["view"] == "true" else [node]

    deployment = {
        "namespace": ("", "The node's namespace."),
        "image_topic": ("image", "The scanner's topic, without /compressed."),
        "params_file": (str(share_path("config", f"{name}.yaml")), "All other parameters."),
        "view": ("false", "Show the overlay in rqt_image_view."),
    }
    arguments = deployment | {key: ("", text) for key, text in parameters.items()}
    return with_arguments(arguments, start)
