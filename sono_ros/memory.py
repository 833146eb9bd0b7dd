"""Keep large buffers in the process between frames."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def reuse_large_buffers() -> None:
    """Stop glibc from returning each image to the kernel and faulting it in again, page by page."""
    if platform.system() == "Linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 256 << 20)
