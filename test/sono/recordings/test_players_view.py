"""Each file gives the pictures that a player shows, or says what was left out."""

import csv
import shutil
import sqlite3

import av
import cv2
import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps
from rosbags.rosbag2 import Writer

from sono_ros.errors import SonoError
from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import IMAGE, Bag, _types, write_bag
from sono_ros.recordings.images import read_image
from sono_ros.recordings.inputs import list_recordings, open_recording
from sono_ros.recordings.video import video_writer

PICTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 8), np.uint8), (64, 48))


def pictures(path):
    return [shot.decode() for shot in open_recording(path).shots()]


def table(path, *columns):
    with path.open() as file:
        return np.array([[float(row[c] or "nan") for c in columns] for row in csv.DictReader(file)])


@pytest.fixture(scope="module")
def plain_tips(command, engine, real_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("plain") / "tips.csv"
    command("mrtrack", "track", real_data / "files/plain", "--mm-per-px", 0.5, "--out", out)
    return table(out, "x_px", "y_px")


@pytest.mark.parametrize("name", ["rotated.mp4", "exif", "anamorphic.mp4", "stack.tif", "cut.mkv"])
def test_each_way_of_saving_gives_the_same_tips(command, real_data, plain_tips, tmp_path, name):
    options = ["--mm-per-px", 0.5, "--out", tmp_path / "tips.csv"]
    said = command("mrtrack", "track", real_data / "files" / name, *options)
    found = table(tmp_path / "tips.csv", "frame", "x_px", "y_px")
    assert ("cut short" in said) == (name == "cut.mkv") == (len(found) < 30)
    assert found[0, 0] == (name == "exif")
    assert np.nanmedian(np.hypot(*(found[:, 1:] - plain_tips[: len(found)]).T)) < 2


def test_a_plus_calibration_of_a_crop_gives_the_crops_metres(
    command, real_data, plain_tips, tmp_path
):
    files, out = real_data / "files", tmp_path / "tips.csv"
    options = ["--calibration", files / "plus_cropped.xml", "--out", out]
    command("mrtrack", "track", files / "screen.mp4", *options)
    assert np.nanmedian(np.hypot(*(1000 * table(out, "x_m", "y_m") - 0.5 * plain_tips).T)) < 1.5


def test_a_dicom_cine_is_not_taken_for_a_video(real_data):
    with pytest.raises(SonoError, match="is a DICOM file"):
        open_recording(real_data / "files/IM0001")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_agrees_with_pillow(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[274] = orientation
    Image.fromarray(PICTURE).save(path, exif=exif)
    with Image.open(path) as file:
        shown = np.array(ImageOps.exif_transpose(file).convert("L"))
    np.testing.assert_allclose(read_image(path), shown, atol=3)


@pytest.mark.parametrize(("turns", "mirrored"), [(1, False), (2, False), (3, False), (0, True)])
def test_a_videos_display_matrix_is_applied(tmp_path, turns, mirrored):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "0"}, width=64, height=48)
        stream.set_display_rotation(90 * turns, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURE, "gray")))
        container.mux(stream.encode())
    expected = np.rot90(PICTURE, turns)[:, :: -1 if mirrored else 1]
    np.testing.assert_allclose(pictures(tmp_path / "a.mp4")[0], expected, atol=25)


def test_a_screenshot_does_not_hide_a_folders_videos(tmp_path, capsys):
    for name in ("a.mp4", "b.mkv"):
        with video_writer(tmp_path / name, 30) as append:
            append(PICTURE)
    cv2.imwrite(str(tmp_path / "Screenshot.png"), PICTURE)
    assert [path.name for path in list_recordings(tmp_path)] == ["a.mp4", "b.mkv"]
    assert len(pictures(tmp_path / "b.mkv")) == 1
    (said,) = capsys.readouterr().err.splitlines()
    assert "Screenshot.png" in said


def test_a_stack_among_frames_says_what_is_left_out(tmp_path, capsys):
    assert cv2.imwritemulti(str(tmp_path / "1.tif"), [PICTURE] * 3)
    assert len(pictures(tmp_path)) == 1
    assert "only the first of the 3 pages" in capsys.readouterr().err


def test_a_bag_whose_metadata_disagrees_on_qos_reads_whole(real_data, tmp_path):
    for name in ("talker_mcap", "talker_sqlite"):
        bag = shutil.copytree(
            real_data / "bags" / name, tmp_path / name, copy_function=shutil.copyfile
        )
        metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
        for topic in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]:
            topic["topic_metadata"]["offered_qos_profiles"] = ""
        (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
        assert len(list(Bag(bag).messages(["/topic"]))) == 10


def test_a_bag_with_service_events_reads_whole(tmp_path):
    write_bag(tmp_path / "images", "/image", [Frame(PICTURE, 5.0), Frame(PICTURE, 6.0)])
    with Writer(tmp_path / "bag", version=8) as bag:
        images = bag.add_connection("/image", IMAGE, typestore=_types())
        for _, received_ns, raw in Bag(tmp_path / "images").messages(["/image"]):
            bag.write(images, received_ns, raw)
        events = bag.add_connection(
            "/mrtrack/reset/_service_event", "std_srvs/srv/Trigger_Event", msgdef="x", rihs01="y"
        )
        bag.write(events, 5 * 10**9, b"\0\1\0\0")
    with sqlite3.connect(next((tmp_path / "bag").glob("*.db3"))) as database:
        database.execute(
            "UPDATE message_definitions SET encoded_message_definition = ? WHERE topic_type LIKE ?",
            ("---\nbool success\nstring message\n", "%Event"),
        )
    database.close()
    assert len(pictures(tmp_path / "bag")) == 2
