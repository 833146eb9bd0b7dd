import json

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.mask import encode

from sono_ros.errors import SonoError
from trachea_ros.evaluation.scores import dice
from trachea_ros.labelling.annotations import read_annotations
from trachea_ros.labelling.clip import key_frames

BOXES = {"TC": (10, 20, 40, 80), "CR": (60, 20, 80, 80)}
SHAPE = (100, 200)


def polygon(name):
    left, top, right, bottom = BOXES[name]
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def expected():
    mask = np.zeros(SHAPE, np.uint8)
    mask[20:80, 10:40], mask[20:80, 60:80] = 1, 102
    return mask


def labelme(folder, names=("thyroid cartilage", "Ring"), height=100):
    shapes = [
        {"label": names[0], "points": polygon("TC"), "shape_type": "polygon"},
        {"label": names[1], "points": polygon("CR")[2::-2], "shape_type": "rectangle"},
    ]
    content = {"shapes": shapes, "imageHeight": height, "imageWidth": 200}
    (folder / "000012.json").write_text(json.dumps(content), "utf-8-sig")
    cv2.imwrite(str(folder / "000012.png"), np.zeros(SHAPE, np.uint8))


def coco(folder):
    runs = encode(np.asfortranarray(expected() > 1, np.uint8))
    outlines = [[np.ravel(polygon("TC")).tolist()], runs | {"counts": runs["counts"].decode()}]
    content = {
        "categories": [{"id": 5, "name": "TC"}, {"id": 6, "name": "CR"}],
        "images": [
            {"id": n, "file_name": f"v2\\{n:06d}_png.rf.9f3.jpg", "height": 100, "width": 200}
            for n in (12, 13)
        ],
        "annotations": [
            {"image_id": 12, "category_id": 5 + n, "segmentation": s}
            for n, s in enumerate(outlines)
        ],
    }
    (folder / "instances.json").write_text(json.dumps(content))


def yolo(folder):
    (folder / "labels").mkdir()
    (folder / "data.yaml").write_text("names: [CR, TC]")
    outline = " ".join(map(str, (np.array(polygon("TC")) / (200, 100)).ravel()))
    (folder / "labels/frame_12.txt").write_text(f"1 {outline}\r\n0 0.35 0.5 0.1 0.6\r\n\r\n")


def palette(folder):
    picture = Image.fromarray(expected())
    picture.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    picture.save(folder / "12.PNG")


@pytest.mark.parametrize("save", [labelme, coco, yolo, palette])
def test_every_format_gives_the_same_mask(tmp_path, save):
    save(tmp_path)
    np.testing.assert_equal(read_annotations(tmp_path, SHAPE), {12: expected()})


@pytest.mark.parametrize(
    ("options", "message"),
    [({"names": ("TC", "vessel")}, "'vessel' is not TC"), ({"height": 50}, "200x50 picture")],
)
def test_bad_annotations_name_their_file_and_cause(tmp_path, options, message):
    labelme(tmp_path, **options)
    with pytest.raises(SonoError, match=f"000012.json: .*{message}"):
        read_annotations(tmp_path, SHAPE)


def test_frames_that_nobody_annotated_are_not_taken_for_masks(tmp_path, neck):
    cv2.imwrite(str(tmp_path / "0.png"), neck.images[0])
    with pytest.raises(SonoError, match="a picture, not a mask"):
        read_annotations(tmp_path, neck.images[0].shape)


def test_key_frames_are_steady_and_spread_out():
    unrest = np.ones(40)
    unrest[[0, 1, 8, 9, 31, 32]] = 0.1
    assert key_frames(unrest, 0.05) == [8, 31]
    assert len(key_frames(unrest[:3], 0.05)) == 1


def test_from_key_frames_to_a_scored_model(command, neck, tmp_path):
    for name in ("sweep", "drawn"):
        (tmp_path / name).mkdir()
    for number, image in enumerate(neck.images[:8]):
        cv2.imwrite(str(tmp_path / f"sweep/{number}.png"), image)
    label = ["trachea", "label", "sweep", "--out", "necks"]
    assert "Annotate the 1 key frames" in command(*label, cwd=tmp_path)
    (key,) = (tmp_path / "necks/sweep/annotate").iterdir()
    cv2.imwrite(str(tmp_path / "drawn" / key.name), neck.masks[int(key.stem)])
    assert "Of 8 frames, 1 are annotated" in command(*label, "--annotations", "drawn", cwd=tmp_path)
    spread = list((tmp_path / "necks/sweep/model_labelled").iterdir())
    assert len(spread) >= 3
    for file in spread:
        assert dice(cv2.imread(str(file), 0), neck.masks[int(file.stem)]) > 0.8

    (tmp_path / "necks/dataset.yaml").write_text(
        "format: 1\nkind: trachea\nclips: {sweep: train, ./sweep: validation}"
    )
    command("trachea", "train", "--data", "necks", "--steps", 2, "--out", "model", cwd=tmp_path)
    card = yaml.safe_load((tmp_path / "model/model.yaml").read_text())
    assert (card["training"]["clips"][0]["model_labelled"], card["scores"]["frames"]) == (
        len(spread),
        1,
    )
    options = [
        "--model",
        "model",
        "--against",
        "shipped",
        "--segmenter",
        "unet",
        "--html",
        "r.html",
    ]
    said = command("trachea", "evaluate", "necks", "--split", "train", *options, cwd=tmp_path)
    assert "model was trained on sweep" in said
    assert "Dice by class" in (tmp_path / "r.html").read_text()
