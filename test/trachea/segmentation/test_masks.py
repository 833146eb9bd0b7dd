import threading
from functools import partial

import cv2
import numpy as np
import pytest

from sono_ros.calibration.model import Calibration
from sono_ros.errors import SonoError
from sono_ros.evaluation.clip import Clip
from sono_ros.imaging.frames import Frame
from sono_ros.simulation.stills import split_rng
from trachea_ros.evaluation.clips import Labelled
from trachea_ros.evaluation.scores import dice, measure_all, score
from trachea_ros.params import Params
from trachea_ros.segmentation.masks import FILLED_BOX, KeyFrames, paint
from trachea_ros.segmentation.sam2 import Sam2
from trachea_ros.simulation.sweep import Sweep
from trachea_ros.tracker import Tracker

BOX, GRAY = {7: np.array([0.2, 0.1, 0.4, 0.9])}, np.zeros((10, 10), np.uint8)


def test_a_filled_box_paints_its_box():
    mask, expected = np.zeros((2, 100, 200), np.uint8)
    paint(mask, 5, BOX[7], FILLED_BOX)
    expected[10:90, 40:80] = 5
    assert dice(mask, expected) > 0.99
    assert set(np.unique(mask)) == {0, 5}


def test_an_outline_stands_and_a_shadow_hangs_from_it():
    y, x = (np.indices(FILLED_BOX.shape) + 0.5) / np.reshape(FILLED_BOX.shape, (2, 1, 1)) - 0.5
    lens, box = (np.hypot(x, y) < 0.35).astype("f4"), np.array([0.2, 0.1, 0.6, 0.3])
    alone, shadowed, expected = np.zeros((3, 100, 200), np.uint8)
    paint(alone, 1, box, lens)
    cv2.ellipse(expected, ((79.5, 19.5), (79, 19), 0), 1, -1)
    assert dice(alone, expected) > 0.96
    paint(shadowed, 1, box, lens, np.array([0.2, 0.6, 0.8]))
    expected[20:80, 40:120] = 1
    assert dice(shadowed, expected) > 0.98


def test_sam2_outlines_cartilages_better_than_boxes_do():
    def stills():
        for seed in range(16):
            sweep = Sweep(split_rng("validation", seed), "controlled", 400)
            view = sweep.view(0.25 * sweep.duration)
            frame = Frame(sweep.render_view(view, 0), 0)
            truth = Labelled(frame, view.mask(), bodies=view.mask(with_shadows=False))
            yield Clip("stills", Calibration(), partial(list, [truth]))

    methods = {name: Params(segmenter=name, key_frame_lag=0) for name in ("box", "sam2", "unet")}
    box, sam2, unet = (row["dice_cartilage"] for row in score(measure_all(stills(), methods)))
    assert min(sam2, unet) >= box + 0.05


def test_key_frames_are_used_exactly_one_lag_later():
    keys, used = KeyFrames(lambda _, boxes: dict.fromkeys(boxes, FILLED_BOX), 0.5, live=False), []
    for number in range(46):
        keys.shapes(GRAY, number / 30, BOX)
        used.append(keys.key_stamp)
    assert used == [None] * 15 + [0] * 15 + [0.5] * 15 + [1]


def test_a_live_frame_never_waits_for_the_segmenter():
    done = threading.Event()
    keys = KeyFrames(lambda *_: done.wait(30) and {}, 0.1, live=True)
    shapes = [keys.shapes(GRAY, float(second), BOX) for second in range(3)]
    done.set()
    assert keys.key_stamp is None
    assert shapes[-1] == {}


def test_sam2_outlines_the_same_way_every_time(trachea_engine, neck):
    tracker, runs = Tracker(Params(), trachea_engine), []
    for _ in range(2):
        tracker.reset()
        runs.append([tracker.update(Frame(neck.images[n], n / 30)).mask for n in range(35)])
    assert np.array_equal(*runs)
    assert tracker.key_frames._shapes
    assert dice(runs[0][-1], neck.masks[34]) > 0.85


def test_streaming_memory_is_bounded_and_follows_entries_and_exits(trachea_engine, neck):
    sam2, image = Sam2(Params(sam2_memory=True, sam2_size=128)), neck.images[0]
    found = trachea_engine.detect(trachea_engine.architecture.shrink(image)).detections
    first, second = (d.box for d in sorted(found, key=lambda d: -d.score)[:2])
    sam2.outline(image, {1: first, 2: second})
    session = sam2._sessions[2]
    for _ in range(22):
        shapes = sam2.outline(image, {2: second})
    assert sam2._sessions == {2: session}
    assert len(session.output_dict_per_obj[0]["non_cond_frame_outputs"]) == 15
    assert len(session.processed_frames) == 1
    assert (shapes[2] > 0.5).sum() > 0.6 * FILLED_BOX.sum()
    sam2.outline(image, {2: first})
    assert sam2._sessions[2] is not session


def test_missing_sam2_weights_say_how_to_get_them(tmp_path):
    with pytest.raises(SonoError, match="hf download facebook/sam2"):
        Sam2(Params(sam2_model=str(tmp_path)))
