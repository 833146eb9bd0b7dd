"""Settings without which a 1080p frame takes six times as long to arrive."""

import ctypes
import os
import platform
from importlib.metadata import version

from sono_ros.files import share_path

_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
"""Fast DDS's name from Kilted on, and before."""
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
    if not any(name in os.environ for name in _PROFILE_VARIABLES):
        before_kilted = int(version("rclpy").split(".")[0]) < 9
        settings[_PROFILE_VARIABLES[before_kilted]] = str(share_path("config", "fastdds.xml"))
    return settings
