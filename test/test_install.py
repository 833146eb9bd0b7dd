"""Each way to install, outside the checkout. The libraries are borrowed from this environment."""

import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import cv2
import pytest
from geometry_msgs.msg import PoseStamped
from ros_client import send

from rig_ros.ros.harness import Harness

ROOT = Path(__file__).parent.parent
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


def install(way, source, python):
    """The folder with the commands, and what a shell must source first."""
    if way == "wheel":
        run(python, *PIP, "wheel", *ALONE, source, "--wheel-dir", source.parent)
        run(python, *PIP, "install", *ALONE, "--ignore-installed", *source.parent.glob("*.whl"))
    elif way == "git":
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *step)
        run(python, *PIP, "install", *ALONE, "--ignore-installed", f"git+file://{source}")
    else:
        workspace = source.parent.parent
        run(python, "-m", *way.split(), cwd=workspace)
        chosen = [
            "--return-code-on-test-failure",
            "--pytest-args",
            "test/sono/models/test_weights.py",
        ]
        run(python, "-m", "colcon", "test", *chosen, cwd=workspace)
        assert "0 failures" in run(python, "-m", "colcon", "test-result", "--all", cwd=workspace)
        return workspace / "install/sono_ros/lib/sono_ros", workspace / "install/setup.sh"
    shutil.rmtree(source)
    return python.parent, python.parent / "activate"


@pytest.mark.usefixtures("ros", "engine", "trachea_engine")
@pytest.mark.parametrize("way", ["wheel", "git", "colcon build", "colcon build --symlink-install"])
def test_both_nodes_and_both_commands_run(way, tmp_path, clip, neck, monkeypatch):
    source, python = tmp_path / "workspace/src/sono_ros", tmp_path / "venv/bin/python"
    made = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "install", "log", "out"
    )
    shutil.copytree(ROOT, source, ignore=made)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (libraries,) = tmp_path.glob("venv/lib/*/site-packages")
    (libraries / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    monkeypatch.chdir(tmp_path)
    folder, setup = install(way, source, python)
    sourced = ["bash", "-c", '. "$0" && exec "$@"', setup]
    where = "from sono_ros.system.files import share_path; print(share_path())"
    assert Path(run(*sourced, python, "-c", where).strip()).is_relative_to(tmp_path)

    cv2.imwrite("needle.png", clip.images[0]), cv2.imwrite("neck.png", neck.images[0])
    tip = "{},{}".format(*clip.tips[0])
    said = run(*sourced, folder / "mrtrack", "track", "needle.png", "--tip", tip, "--out", "a.csv")
    assert "1 tracking" in said
    said = run(*sourced, folder / "trachea", "segment", "neck.png", "--segmenter=unet", "--out=b")
    assert "1 anchored" in said
    for name, scene, own, topic in (
        ("mrtrack", clip, {"initial_tip": clip.tips[0].tolist()}, "tip"),
        ("trachea", neck, {"segmenter": "unet", "site": "TC-CC"}, "site"),
    ):
        program = [*map(str, sourced), str(folder / f"{name}_node")]
        with Harness(name, own | {"mm_per_px": scene.mm_per_px}, program=program) as node:
            poses = node.listen(PoseStamped, topic)
            node.connect()
            send(node, scene.images[:5])
            node.wait_until(poses.copy)


def test_package_xml_names_each_ros_package_that_is_imported_or_launched():
    code = "\n".join(file.read_text() for file in ROOT.glob("*_ros/**/*.py"))
    imported = re.findall(r"^ *from (\w+)\.(?:msg|srv) import", code, re.MULTILINE)
    launched = re.findall(r'plan\.(?:packages\.)?add\(\s*"(\w+)"', code)
    named = {entry.text for entry in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    assert {"rclpy", "launch_ros", *imported, *launched} - {"sono_ros"} <= named


GUARD = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "pickle.find_class"):
        print("FORBIDDEN", event, arguments, file=sys.stderr)
        raise PermissionError(event)

sys.addaudithook(refuse)
"""


def test_a_first_start_reaches_no_network_and_unpickles_nothing(
    command, neck, tmp_path, monkeypatch
):
    from huggingface_hub.constants import HF_HOME

    from trachea_ros.tracker import Tracker

    Tracker()  # The one download.
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("ORT_DISABLE_TELEMETRY", "YOLO_OFFLINE"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", HF_HOME)
    cv2.imwrite(str(tmp_path / "neck.png"), neck.images[0])
    said = command("trachea", "segment", tmp_path / "neck.png", "--out", tmp_path / "out")
    assert "1 anchored" in said
    assert "FORBIDDEN" not in said
    # ONNX Runtime reports from native code, which no hook sees. It first makes this identity.
    assert not list(tmp_path.rglob("deviceid"))
