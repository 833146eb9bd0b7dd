import shutil

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from sono_ros.errors import SonoError
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import IMAGE, Bag, write_bag
from sono_ros.recordings.inputs import open_recording

PICTURES = np.random.default_rng(0).integers(0, 256, (12, 500, 600), np.uint8)


def count_intact(path):
    frames = [shot.frame() for shot in open_recording(path).shots()]
    np.testing.assert_array_equal([frame.image for frame in frames], PICTURES[: len(frames)])
    assert [frame.stamp for frame in frames] == list(range(1, len(frames) + 1))
    return len(frames)


@pytest.fixture
def record(tmp_path):
    def write(storage, mode):
        write_bag(tmp_path / "plain", "/us", (Frame(p, n) for n, p in enumerate(PICTURES, 1)))
        writer = Writer(tmp_path / "run", version=8, storage_plugin=StoragePlugin[storage])
        if mode:
            writer.set_compression(CompressionMode[mode], CompressionFormat.ZSTD)
        with Reader(tmp_path / "plain") as reader, writer:
            topic = writer.add_connection("/us", IMAGE, typestore=get_typestore(Stores.ROS2_JAZZY))
            for _, received, raw in reader.messages():
                writer.write(topic, received, raw)
        (part,) = (tmp_path / "run").glob("run*")
        return part

    return write


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_reads_with_and_without_its_metadata(record, storage, mode):
    part = record(storage, mode)
    assert count_intact(part.parent) == count_intact(part) == 12
    (part.parent / "metadata.yaml").write_text("")
    assert count_intact(part.parent) == 12


@pytest.mark.parametrize("mode", [None, "STORAGE", "MESSAGE"])
def test_an_mcap_is_read_up_to_a_crash_and_left_as_it_is(record, capsys, mode):
    part = record("MCAP", mode)
    part = part.rename(part.with_stem("run_0"))
    (part.parent / "metadata.yaml").unlink()
    remains = part.read_bytes()[:3_000_000]
    part.write_bytes(remains)
    (part.parent / "run_1.mcap").touch()
    assert count_intact(part.parent) == 8
    assert "cut short" in capsys.readouterr().err
    assert part.read_bytes() == remains


@pytest.mark.parametrize(("storage", "mode"), [("SQLITE3", None), ("MCAP", "FILE")])
def test_what_cannot_be_mended_is_named(record, storage, mode):
    part = record(storage, mode)
    part.write_bytes(part.read_bytes()[:3_000_000])
    with pytest.raises(SonoError, match=r"Cannot read the bag .*run: .*(malformed|ended before)"):
        count_intact(part.parent)


def test_rosbag2s_own_split_bag_without_its_end(real_data, tmp_path):
    def messages(path):
        bag = Bag(path)
        return [(topic, at, bytes(raw)) for topic, at, raw in bag.messages(bag.topics)]

    bag = shutil.copytree(real_data / "bags" / "split_mcap", tmp_path / "bag")
    whole, last = messages(bag), bag / "wbag_4.mcap"
    last.chmod(0o644)
    last.write_bytes(last.read_bytes()[:-200])
    assert messages(bag) == whole != []
