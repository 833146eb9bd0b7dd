"""The rig file: what is plugged in where, and each node's parameters."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from mrtrack_ros.params import Params as NeedleParams
from rig_ros.optical_tracker.params import OpticalTrackerParams
from sono_ros.errors import SonoError
from sono_ros.params import PerceptionParams
from sono_ros.settings import Settings, read_yaml
from trachea_ros.params import Params as TracheaParams

NODES: dict[str, type[PerceptionParams]] = {"mrtrack": NeedleParams, "trachea": TracheaParams}

# In YAML, a heading with nothing under it is null. Here it means "with the defaults".
_Section = Annotated[dict[str, Any], BeforeValidator(lambda section: section or {})]


class Scanner(Settings):
    device: str = ""
    size: tuple[int, int] = (1920, 1080)
    topic: str = ""
    transport: Literal["raw", "compressed"] = "raw"
    roi: tuple[int, ...] = ()

    @model_validator(mode="after")
    def _check_one_source(self) -> "Scanner":
        if bool(self.device) == bool(self.topic):
            raise ValueError("give either the grabber's device or an existing topic")
        return self


class Arm(Settings):
    mode: Literal["real", "mock", "running"]
    ur_type: str = "ur5e"
    kinematics_params_file: str = ""
    tcp_offset: tuple[float, float, float, float, float, float] = (0, 0, 0, 0, 0, 0)


class Rig(Settings):
    format: Literal[1]
    scanner: Scanner
    calibration: str = ""
    arm: Arm | None = None
    tracker: _Section | None = None
    nodes: dict[Literal["mrtrack", "trachea"], _Section] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> "Rig":
        """Read a rig file. Paths in it are relative to its folder."""
        values = read_yaml(path)
        if "tracker" in values:
            values["tracker"] = values["tracker"] or {}
        values = cls.parse(values, path).model_dump()
        for section in (values, values["arm"] or {}, *values["nodes"].values()):
            for key in ("calibration", "kinematics_params_file", "model"):
                if section.get(key):
                    section[key] = str(
                        (path.parent / Path(str(section[key])).expanduser()).resolve()
                    )
        return cls.parse(values, path)

    def node_params(self, node: Any) -> PerceptionParams:
        shared = {"roi": self.scanner.roi, "image_transport": self.scanner.transport}
        if "calibration" in self.nodes[node]:
            raise SonoError(
                f"The rig file's {node} names a calibration. Give it at the top, for all."
            )
        return NODES[node].parse(
            shared | {"calibration": self.calibration} | self.nodes[node], f"The rig file's {node}"
        )

    def tracker_params(self) -> OpticalTrackerParams:
        own = {"calibration": self.calibration, "publish_tf": True}
        return OpticalTrackerParams.parse(own | (self.tracker or {}), "The rig file's tracker")
