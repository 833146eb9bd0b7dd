import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, PoseStamped
from ros_client import write_messages
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rig_ros.ros.harness import Harness
from sono_ros.geometry.poses import stamp_seconds
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import write_bag
from sono_ros.recordings.video import video_writer
from sono_ros.ros.messages import image_message, to_stamp

pytestmark = pytest.mark.usefixtures("ros", "engine", "trachea_engine")


@pytest.fixture
def node(clip):
    with Harness("mrtrack", {"initial_tip": clip.tips[0].tolist()}) as node:
        node.wait_until(lambda: node.statuses, 120)
        yield node


def play(command, node, *arguments, **options):
    # The player then waits until it has discovered this process as well as the node's.
    node.create_subscription(Image, "image", lambda _: None, 1)
    with ThreadPoolExecutor() as thread:
        namespace = ("--namespace", node.get_namespace(), "--subscribers", 2)
        job = thread.submit(command, "sono", "play", *arguments, *namespace, **options)
        node.wait_until(job.done, 120)
    node.spin_for(0.3)
    return job.result()


@pytest.fixture
def video(tmp_path, clip):
    with video_writer(tmp_path / "clip.mp4", 30, crf=10) as append:
        for image in clip.images[:30]:
            append(image)
    return tmp_path / "clip.mp4"


def test_a_video_drives_the_node_with_present_stamps(command, node, clip, video):
    pixels = node.listen(PointStamped, "tip_pixel")
    assert "30 messages" in play(command, node, video, "--rate", 0.5)
    last = pixels[-1][1]
    assert math.dist((last.point.x, last.point.y), clip.tips[29]) * clip.mm_per_px < 2
    assert last.header.stamp.sec == pytest.approx(time.time(), abs=60)


def test_of_a_bag_only_the_inputs_are_played(command, node, clip, tmp_path):
    messages, heard = [], {}
    for number in range(5):
        header = Header(stamp=to_stamp(7 * 10**9 + number * 10**8))
        image, pose = image_message(clip.images[number], header), PoseStamped(header=header)
        messages += [
            ("/us/raw", image),
            ("/mrtrack/overlay", image),
            ("/arm", pose),
            ("/mrtrack/tip", pose),
        ]
    write_messages(tmp_path / "bag", messages)
    for topic, kind in {
        "probe_pose": PoseStamped,
        "/clock": Clock,
        "/mrtrack/tip": PoseStamped,
    }.items():
        node.create_subscription(kind, topic, heard.setdefault(topic, []).append, 20)
    assert "10 messages" in play(command, node, tmp_path / "bag", "--clock", "--pose-topic", "/arm")
    assert {topic: len(messages) for topic, messages in heard.items()} == {
        "probe_pose": 5,
        "/clock": 10,
        "/mrtrack/tip": 0,
    }
    assert "7.400000000" in [status["image_stamp"] for status in node.statuses]


def test_it_will_not_play_over_a_live_scanner(command, node, video):
    node.connect()
    assert "already has a publisher" in play(command, node, video, fails=True)


@pytest.mark.parametrize(("name", "topic"), [("mrtrack", "tip"), ("trachea", "site")])
def test_each_pass_of_a_looping_bag_gives_the_same_results(clip, neck, tmp_path, name, topic):
    scene = clip if name == "mrtrack" else neck
    own = {"segmenter": "unet", "site": "TC-CC"} if scene is neck else {}
    write_bag(tmp_path / "bag", "/us", (Frame(scene.images[n], 7 + n / 30) for n in range(25)))
    with Harness(name, own | {"mm_per_px": scene.mm_per_px, "use_sim_time": True}) as node:
        poses = node.listen(PoseStamped, topic)
        node.wait_until(lambda: node.statuses, 120)
        options = ["--loop", "--clock", "--rate", "0.4", "--namespace", node.get_namespace()]
        command = [sys.executable, "-m", "rig_ros.cli", "play", tmp_path / "bag", *options]
        player = subprocess.Popen(command)

        def whole_passes():
            """The numbers of those in which a busy machine has skipped no frame."""
            seen = [status["image_stamp"] for status in node.statuses if status["image_stamp"]]
            starts = [n for n, stamp in enumerate(seen) if stamp == "7.000000000"]
            return [number for number, (a, b) in enumerate(pairwise(starts)) if b - a == 25]

        try:
            node.wait_until(lambda: len(whole_passes()) == 3, 120)
        finally:
            player.terminate()
            assert player.wait(20) == 0
    stamps = [stamp_seconds(pose.header.stamp) for _, pose in poses]
    passes = np.split(np.array(poses, object)[:, 1], np.flatnonzero(np.diff(stamps) < 0) + 1)
    first, second, third = (list(passes[number]) for number in whole_passes())
    assert first == second == third
    assert len(first) > 10
