"""Settings without which a 1080p frame takes six times as long to arrive."""

import ctypes
import os
import platform
from importlib.metadata import version
from pathlib import Path

from sono_ros.system.files import share_path

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
"""Fast DDS's name from Kilted on, and before."""
LOST_FRAMES_ADVICE = (
    "A best-effort publisher loses large frames with DDS's defaults: start it with "
    "config/fastdds.xml as its profile, or make it reliable"
)
_MMAP_ABOVE, _TRIM_ABOVE = 32 << 20, 256 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_large_buffers() -> None:
    """Stop glibc from returning each image to the kernel and faulting it in again, page by page."""
    if platform.system() == "Linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _MMAP_ABOVE)
        libc.mallopt(_M_TRIM_THRESHOLD, _TRIM_ABOVE)


def large_image_environment() -> dict[str, str]:
    """For any process that publishes images. A profile that the user has chosen is left alone."""
    settings = {
        "MALLOC_MMAP_THRESHOLD_": str(_MMAP_ABOVE),
        "MALLOC_TRIM_THRESHOLD_": str(_TRIM_ABOVE),
    }
    profile = share_path("config", "fastdds.xml")
    chosen = {name: Path(os.environ[name]) for name in PROFILE_VARIABLES if os.environ.get(name)}
    if all(
        path.is_file() and path.read_bytes() == profile.read_bytes() for path in chosen.values()
    ):
        if os.environ.get("ROS_LOCALHOST_ONLY") == "1":
            profile = share_path("config", "fastdds_localhost.xml")
        before_kilted = int(version("rclpy").split(".")[0]) < 9
        settings |= dict.fromkeys([*chosen, PROFILE_VARIABLES[before_kilted]], str(profile))
    return settings
