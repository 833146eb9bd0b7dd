from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from sono_ros.errors import SonoError
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import write_bag
from sono_ros.recordings.inputs import open_recording
from sono_ros.recordings.video import video_writer


def flat(level):
    return np.full((33, 47), level, np.uint8)


def read(path, **options):
    frames = [shot.frame() for shot in open_recording(path, **options).shots()]
    return [frame.stamp for frame in frames], [int(frame.image[9, 9].max()) for frame in frames]


def test_images_come_in_natural_order(tmp_path):
    for name, level in (("10.PNG", 3), ("2.png", 2), ("1.bmp", 1)):
        cv2.imwrite(str(tmp_path / name), flat(level))
    (tmp_path / "._1.png").write_text("a Mac's shadow file")
    assert read(tmp_path, fps=10) == ([0, 0.1, 0.2], [1, 2, 3])
    assert read(tmp_path / "2.png") == ([0], [2])


def test_a_video_of_odd_size_keeps_its_levels_and_rate(tmp_path):
    with video_writer(tmp_path / "a:b.mp4", 20) as append:
        for level in (5, 128, 250):
            append(flat(level))
    stamps, levels = read(tmp_path / "a:b.mp4")
    assert stamps == pytest.approx([0, 0.05, 0.1])
    assert levels == pytest.approx([5, 128, 250], abs=3)


def test_a_variable_frame_rate_is_kept(tmp_path):
    with av.open(str(tmp_path / "uneven.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 1000, width=47, height=33, pix_fmt="gray")
        for milliseconds in (0, 30, 200):
            picture = av.VideoFrame.from_ndarray(flat(9), "gray")
            picture.pts, picture.time_base = milliseconds, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    assert read(tmp_path)[0] == pytest.approx([0, 0.03, 0.2])


def test_a_bag_reads_as_a_folder_a_file_and_without_metadata(tmp_path):
    bag, expected = tmp_path / "bag", ([5.0, 5.5], [1, 2])
    write_bag(bag, "/us/image", [Frame(flat(1), 5.0), Frame(flat(2), 5.5)])
    assert read(bag) == read(bag / "bag.mcap", topic="us/image") == expected
    (bag / "metadata.yaml").unlink()
    assert read(bag) == expected
    write_bag(tmp_path / "other", "/webcam", [Frame(flat(7), 5.2)])
    (tmp_path / "other" / "other.mcap").rename(bag / "bag_1.mcap")
    with pytest.raises(SonoError, match="several recordings"):
        read(bag)
    (bag / "bag.mcap").rename(bag / "bag_0.mcap")
    with pytest.raises(SonoError, match="Choose with --topic: /us/image, /webcam"):
        read(bag)
    assert read(bag, topic="/webcam") == ([5.2], [7])


@pytest.mark.parametrize("name", ["talker_mcap", "talker_sqlite", "split_mcap", "no_metadata"])
def test_rosbag2s_own_bags_open_and_say_that_they_have_no_images(real_data, name):
    with pytest.raises(SonoError, match=r"has no topics of sensor_msgs/msg/Image.*Its topics: \S"):
        open_recording(real_data / "bags" / name)


@pytest.mark.parametrize("name", ["broken.mp4", "broken.mcap", "broken.db3", "notes.txt"])
def test_an_unreadable_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("nonsense")
    with pytest.raises(SonoError, match=name):
        read(tmp_path / name)
