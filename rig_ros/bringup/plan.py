"""Everything that a rig's launch file decides, as plain data for `sono_ros.ros.launch_rig`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sono_ros.errors import SonoError
from sono_ros.settings import Settings


@dataclass
class Plan:
    namespace: str
    nodes: list[dict[str, Any]] = field(default_factory=list)
    """Arguments of launch_ros's Node. With `last`, the launch ends when that one does."""
    includes: list[dict[str, Any]] = field(default_factory=list)
    commands: list[dict[str, Any]] = field(default_factory=list)
    """Arguments of ExecuteProcess."""
    packages: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def root(self) -> str | None:
        """The namespace with its leading slash, or None for the global one."""
        return f"/{name}" if (name := self.namespace.strip("/")) else None

    def topic(self, name: str) -> str:
        return name if name.startswith("/") else f"{self.root or ''}/{name}"

    def add(self, package: str, executable: str, **options: Any) -> None:
        self.packages.add(package)
        own = {"package": package, "executable": executable, "namespace": self.root}
        self.nodes.append(own | options)

    def add_ours(
        self, name: str, params: Settings, remappings: dict[str, str], **extra: Any
    ) -> None:
        # ROS has no null and no empty list, and those are the defaults anyway.
        values = {k: v for k, v in params.model_dump(mode="json").items() if v not in (None, [])}
        self.add(
            "sono_ros",
            f"{name}_node",
            parameters=[values | extra],
            remappings=list(remappings.items()),
        )

    def add_viewer(self, node: str) -> None:
        overlay = self.topic(f"{node}/overlay")
        self.add("rqt_image_view", "rqt_image_view", name=f"{node}_view", arguments=[overlay])

    def missing_packages(self) -> list[str]:
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        index = Path("share/ament_index/resource_index/packages")
        wanted = sorted(self.packages - {"sono_ros"})
        return [name for name in wanted if not any((p / index / name).exists() for p in prefixes)]

    def check_packages(self) -> None:
        if missing := self.missing_packages():
            distro = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
            debs = " ".join(f"ros-{distro}-{name.replace('_', '-')}" for name in missing)
            raise SonoError(f"This needs {', '.join(missing)}. Run: sudo apt install {debs}")
