"""Carry out the plan that `sono plan` prints.

`ros2 launch` runs outside our virtual environment, so the deciding is done by our own command.
"""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import ExecuteProcess, GroupAction, IncludeLaunchDescription, LogInfo, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from sono_ros.ros.launch import with_arguments


def planned_launch(kind: str, arguments: Mapping[str, tuple[str | None, str]]) -> LaunchDescription:
    """`kind` is the launch file's name. `arguments` are as `with_arguments` takes them."""

    def start(context: LaunchContext) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in arguments}
        sono = Path(get_package_prefix("sono_ros"), "lib", "sono_ros", "sono")
        done = subprocess.run(
            [sono, "plan", kind, json.dumps(given)], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr.strip().removeprefix("Error: "))
        plan = json.loads(done.stdout)
        return [
            *(LogInfo(msg=note) for note in plan["notes"]),
            *(ExecuteProcess(**command, output="screen") for command in plan["commands"]),
            *(_include(**include) for include in plan["includes"]),
            *(_node(**node) for node in plan["nodes"]),
        ]

    return with_arguments(arguments, start)


def _include(package: str, file: str, arguments: dict[str, str]) -> GroupAction:
    """In a scope of its own, which none of our arguments reach."""
    source = PythonLaunchDescriptionSource(f"{get_package_share_directory(package)}/launch/{file}")
    return GroupAction(
        [IncludeLaunchDescription(source, launch_arguments=arguments.items())], forwarding=False
    )


def _node(parameters: Any = (), remappings: Any = (), last: bool = False, **options: Any) -> Node:
    # Unless told, launch reads text as YAML, and a path or a host can look like a number.
    typed = [
        {
            k: ParameterValue(v, value_type=str) if isinstance(v, str) else v
            for k, v in values.items()
        }
        for values in parameters
    ]
    return Node(
        parameters=typed,
        remappings=[tuple(pair) for pair in remappings],
        on_exit=Shutdown() if last else None,
        output="screen",
        **options,
    )
