import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mrtrack_ros.network.engine import Engine
from mrtrack_ros.params import Params
from mrtrack_ros.simulation.scene import Scene
from sono_ros.models.graphs import has_cuda
from sono_ros.params import PerceptionParams
from sono_ros.simulation.stills import split_rng
from trachea_ros.labels import GAPS
from trachea_ros.network import engine as trachea
from trachea_ros.simulation.sweep import Sweep

# Threads that spin against a node under test make everything many times slower.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "ros" in item.fixturenames:
            item.add_marker("ros")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_cuda("auto"):
        pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SONO_DATA"):
        pytest.skip("SONO_DATA does not name the real data")
    return Path(os.environ["SONO_DATA"])


@pytest.fixture(scope="session")
def engine():
    return Engine(Params())


@pytest.fixture(scope="session")
def clip():
    """Three seconds of a plainly visible needle."""
    scene = Scene(split_rng("validation", 3), "ips", 300, depth_mm=90)
    times = np.arange(90) / 30
    return SimpleNamespace(
        scene=scene,
        mm_per_px=scene.probe.mm_per_px,
        images=[scene.render(time) for time in times],
        tips=[scene.truth(time).tip for time in times],
    )


@pytest.fixture(scope="session")
def trachea_engine():
    return trachea.Engine(PerceptionParams())


@pytest.fixture(scope="session")
def neck():
    """A clean sweep from the TC down an ordinary neck and back."""
    sweep = Sweep(split_rng("validation", 15), "controlled", 256)
    times = np.arange(0, sweep.duration, 1 / 30)
    return SimpleNamespace(
        sweep=sweep,
        mm_per_px=sweep.neck.mm_per_px,
        images=[sweep.render(time) for time in times],
        masks=[sweep.mask(time) for time in times],
        site=lambda n, gap: sweep.view(times[n]).to_pixel(sweep.neck.airway.site(GAPS[gap])),
    )


@pytest.fixture(scope="session")
def ros():
    """Real rclpy, on loopback."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from sono_ros.ros.process import keep_on_this_machine, use_large_image_profile

    keep_on_this_machine()
    use_large_image_profile()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture(scope="session")
def command():
    """Runs a command in its own process, as a user does."""

    def run(name, *arguments, fails=False, cwd=None):
        module = {"sono": "rig"}.get(name, name) + "_ros.cli"
        done = subprocess.run(
            [sys.executable, "-m", module, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=600,
            cwd=cwd,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run
