import cv2
import numpy as np
import pytest

from sono_ros.errors import SonoError
from trachea_ros.estimate import AirLine, Estimate, Landmark
from trachea_ros.evaluation.points import Still, measure_still, read_stills
from trachea_ros.labels import CC, UNKNOWN


def estimate_of(*points, line=()):
    landmarks = [Landmark(label, 0, 1, np.array([x, y]), 30) for label, x, y in points]
    return Estimate(
        "unanchored", None, landmarks=landmarks, airway=AirLine(np.reshape(line, (-1, 2)))
    )


def test_each_landmark_matches_one_cartilage_and_a_wrong_number_counts():
    labelled = [(CC, 50), (CC + 1, 100), (UNKNOWN, 130), (UNKNOWN, 200)]
    still = Still(None, [(label, np.array([x, 80])) for label, x in labelled], complete=True)
    still.air_line = [np.array([x, 100]) for x in (100, 120, 250)]
    points = (CC, 15, 70), (CC + 2, 116, 80), (UNKNOWN + 1, 148, 80), (UNKNOWN + 2, 200, 110)
    found = measure_still(still, estimate_of(*points, line=[(90, 102), (130, 106)]), 20)
    assert (found["found"], found["extra"], found["wrong_numbers"]) == (3, 1, 1)
    assert found["air_errors"] == [3, 5]


@pytest.fixture
def folder(tmp_path):
    for name in ("a/one.png", "a/two.png", "b/two.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), np.zeros((40, 40), np.uint8))
    return tmp_path


def test_a_spreadsheets_tables_read_like_clean_ones(folder):
    rows = "Image;Label;X px;Y px\r\nONE.png;cricoid;1,5;2\r\n;;;\r\nb\\two;T2;3;4\r\n"
    (folder / "cartilages.csv").write_text(rows, "utf-8-sig")
    (folder / "images.csv").write_text("image,mm_per_px,every_cartilage_labelled\none,,TRUE\n")
    one, unlabelled, two = read_stills(folder)
    np.testing.assert_equal(
        [one.cartilages, two.cartilages], [[(CC, (1.5, 2))], [(CC + 2, (3, 4))]]
    )
    assert (one.complete, two.complete, unlabelled.points()) == (True, False, [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("three,CR,1,2", "line 2: .* has 0 pictures called 'three'"),
        ("two,CR,1,2", "line 2: .* has 2 pictures called 'two'"),
        ("one,vein,1,2", "line 2: 'vein' is not TC"),
        ("one,CR,left,2", "line 2: x_px, y_px are .* not numbers"),
        ("", "labels no picture"),
    ],
)
def test_a_bad_label_names_its_line(folder, row, message):
    (folder / "cartilages.csv").write_text(f"image,label,x_px,y_px\n{row}\n")
    with pytest.raises(SonoError, match=message):
        read_stills(folder)
