import threading
from itertools import count, islice

import pytest

from sono_ros.imaging.frames import Frame
from sono_ros.recordings.bag import write_bag
from sono_ros.recordings.video import video_writer
from sono_ros.system.background import background_writer, prefetch


@pytest.fixture
def day(tmp_path, clip, engine, trachea_engine):
    """A bag, a bag's loose file, a video, and a video that is broken."""
    day = tmp_path / "day"
    for name in ("first", "second"):
        write_bag(day / name, "/us", (Frame(i, 1 + n / 30) for n, i in enumerate(clip.images[:20])))
    (day / "second" / "second.mcap").rename(day / "loose.mcap")
    (day / "second").rename(tmp_path / "emptied")
    with video_writer(day / "third.mp4", 30) as append:
        for image in clip.images[:9]:
            append(image)
    (day / "broken.mp4").write_text("nonsense")
    return day


def test_each_recording_gets_what_it_would_alone_and_one_failure_spares_the_rest(command, day):
    out = day / "results"
    said = command("mrtrack", "track", day, "--out", out, "--video", out, fails=True)
    assert "broken.mp4" in said
    assert "1 of 4 recordings failed" in said
    names = [f"{n}.{end}" for n in ("first", "loose", "third") for end in ("csv", "overlay.mp4")]
    assert sorted(path.name for path in out.iterdir()) == names
    command("mrtrack", "track", day / "first", "--out", day / "alone.csv")
    assert (out / "first.csv").read_text() == (day / "alone.csv").read_text()
    assert "tracking" in (out / "loose.csv").read_text()
    assert "one recording" in command(
        "mrtrack", "track", day, "--out", out, "--tip", "1,1", fails=True
    )


def test_a_folder_of_necks(command, day, tmp_path):
    (day / "broken.mp4").unlink()
    command("trachea", "segment", day, "--out", tmp_path / "out", "--segmenter", "box")
    masks = {path.name: len(list(path.glob("masks/*"))) for path in (tmp_path / "out").iterdir()}
    assert masks == {"first": 20, "loose": 20, "third": 9}


def test_reading_ahead_keeps_the_order_and_stays_near():
    numbers, threads = count(), threading.active_count()
    assert list(islice(prefetch(numbers), 100)) == list(range(100))
    assert next(numbers) < 110
    assert threading.active_count() == threads
    with pytest.raises(ZeroDivisionError):
        list(prefetch(1 / n for n in (1, 0)))


def test_a_failure_to_write_is_not_lost():
    with pytest.raises(ZeroDivisionError), background_writer() as later:
        later(divmod, 1, 0)
