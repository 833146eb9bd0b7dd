"""Start and stop a ROS process: tuned for large images, and clean under any signal."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.signals import SignalHandlerOptions

from sono_ros.errors import SonoError
from sono_ros.ros.parameter_files import for_any_namespace
from sono_ros.system import process_tuning


def use_large_image_profile() -> None:
    os.environ.update(process_tuning.large_image_environment())


def keep_on_this_machine() -> None:
    """Loopback only, in a domain that no rig is likely to use. Child processes inherit it."""
    for name in ("ROS_STATIC_PEERS", *process_tuning.PROFILE_VARIABLES):
        os.environ.pop(name, None)
    os.environ["ROS_DOMAIN_ID"] = str(60 + os.getpid() % 40)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@contextmanager
def ros_process(
    arguments: Sequence[str] | None = None, node: str = ""
) -> Iterator[Callable[[], bool]]:
    """Yields `running()`, which turns false on SIGINT or SIGTERM.

    rclpy's own handlers shut the context down under a callback that is still publishing. A
    parameter file keyed by the name `node` applies in any namespace.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    process_tuning.reuse_large_buffers()
    use_large_image_profile()
    with TemporaryDirectory(prefix="sono_ros.") as scratch:
        try:
            given = for_any_namespace(sys.argv, node, Path(scratch)) if node else arguments
        except SonoError as error:
            sys.exit(f"Error: {error}")
        rclpy.init(args=given, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield lambda: not signals
    except NameValidationException as error:
        raise SonoError(str(error)) from error
    finally:
        # Python restores the default action as it exits, and launch sends a second signal.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        rclpy.shutdown()
