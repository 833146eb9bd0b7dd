import contextlib
from itertools import pairwise

import numpy as np
import pyigtl
import pytest
from plus_server import encode

from rig_ros.optical_tracker.igtl import Parser, StreamError, crc64
from rig_ros.optical_tracker.remote_clock import RemoteClock
from sono_ros.geometry.transforms import from_pose, is_rigid, rescaled

POSE = from_pose([10, -20, 900, 0.1, 0.7, 0.1, 0.7])
GOOD = encode("Probe", POSE, 12.25)


def test_the_crc_has_the_standards_check_value():
    assert crc64(b"123456789") == 0x6C40DF5F0B497347


def test_any_split_of_a_mixed_stream_reads_alike():
    image = pyigtl.ImageMessage(np.zeros((1, 90, 90), np.uint8), device_name="Image").pack()
    stream = (
        GOOD
        + image
        + pyigtl.StringMessage("hi").pack()
        + encode("Needle", POSE, 13, 2, TransformStatus="OK")
    )
    rng = np.random.default_rng(0)
    for pieces in (1, 2, 30, len(stream)):
        parser, cuts = Parser(), [0, *np.sort(rng.choice(len(stream), pieces - 1, False)), None]
        found = [t for a, b in pairwise(cuts) for t in parser.feed(stream[a:b])]
        assert [(t.name, round(t.stamp, 6)) for t in found] == [
            ("ProbeToTracker", 12.25),
            ("NeedleToTracker", 13),
        ]
        np.testing.assert_allclose(
            [t.matrix for t in found], [rescaled(POSE, 0.001)] * 2, atol=1e-6
        )


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (encode("Probe", np.eye(4), 1), "hidden"),
        (encode("Probe", POSE, 1, 2, TransformStatus="MISSING"), "hidden"),
        (encode("Probe", POSE, 1, 2, TransformValid="false"), "hidden"),
        (encode("Probe", POSE @ np.diag([1.1, 1, 1, 1]), 1), "not a rigid transform"),
        (encode("Probe", POSE @ np.diag([-1, 1, 1, 1]), 1), "not a rigid transform"),
        (encode("Probe", POSE * np.nan, 1), "not a rigid transform"),
        (GOOD[:-1] + b"\x01", "bad checksum"),
    ],
)
def test_a_bad_transform_is_no_pose_and_the_next_is_read(data, problem):
    bad, good = Parser().feed(data + GOOD)
    assert (bad.matrix, bad.problem, good.problem) == (None, problem, "")


@pytest.mark.parametrize("data", [b"HTTP/1.1 400 Bad Request" * 3, GOOD[:42] + b"\x7f" * 16])
def test_nonsense_and_huge_sizes_end_the_connection(data):
    with pytest.raises(StreamError):
        Parser().feed(data)


def test_fuzzed_streams_give_true_poses_or_none():
    rng, whole, poses = (
        np.random.default_rng(0),
        encode("Probe", POSE, 1, 2, TransformStatus="OK"),
        0,
    )
    for trial in range(3000):
        data = bytearray(whole)
        for place in rng.integers(len(data), size=rng.integers(1, 5)):
            data[place] = rng.integers(256)
        # Half get a checksum that fits, so that the damage reaches the code behind it.
        if resealed := trial % 2:
            data[50:58] = crc64(data[58:]).to_bytes(8, "big")
        parser = Parser()
        with contextlib.suppress(StreamError):
            for found in parser.feed(bytes(data) + GOOD):
                if found.matrix is not None:
                    poses += 1
                    assert is_rigid(found.matrix)
                    assert resealed or np.allclose(found.matrix, rescaled(POSE, 0.001), atol=1e-6)
            assert len(parser._buffer) < 5000
    assert poses > 1000


@pytest.mark.parametrize("step_s", [0, 3600, -3600, -0.5])
def test_the_other_clock_may_be_off_jittery_and_stepped(step_s):
    clock, rng, errors = RemoteClock(), np.random.default_rng(0), []
    for sent in np.arange(1000, 1030, 0.05):
        local = clock.to_local(sent - 777 + step_s * (sent > 1015), sent + rng.exponential(0.005))
        errors += [] if local is None else [local - sent]
    assert len(errors) > 550
    assert np.abs(errors).max() < 0.025
    assert np.median(np.abs(errors)) < 0.001
