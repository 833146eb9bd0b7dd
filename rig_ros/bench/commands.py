"""Run our own commands as a user does, and see what they take."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress

import psutil

from rig_ros.bench.figures import Meter, Row
from sono_ros.errors import SonoError

_LOOK_EVERY_S = 0.05


def run_command(name: str, arguments: Sequence[object], frames: int, **environment: str) -> Row:
    """Run and time a command, start included. The memory is its and its children's peak."""
    command, most = [sys.executable, "-m", f"{name}_ros.cli", *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as said:
        meter = Meter()
        process = psutil.Popen(command, stdout=said, stderr=said, env=os.environ | environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                most = max(most, sum(member.memory_info().rss for member in family))
                process.wait(_LOOK_EVERY_S)
        figures = meter.read(frames) | {"memory_mb": most / 1e6}
        if process.returncode:
            said.seek(0)
            raise SonoError(f"`{name} {arguments[0]}` failed: {said.read()[-500:]}")
    return figures
