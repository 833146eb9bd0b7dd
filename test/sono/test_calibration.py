import numpy as np
import pytest

from sono_ros.calibration import Calibration, why_no_metres
from sono_ros.errors import SonoError
from sono_ros.params import PerceptionParams


def load(path, text=None):
    if text is not None:
        path.write_text(text)
    return Calibration.from_params(PerceptionParams(calibration=str(path)))


def test_there_is_no_default_scale():
    assert Calibration.from_params(PerceptionParams()) is None
    assert "no scale" in why_no_metres(None, (640, 480))


def test_the_origin_is_the_probes_face_when_that_is_known(tmp_path):
    text = "format: 1\nmm_per_px: [0.1, 0.2]\nprobe_face_px: [300, 10]\nimage_size: [640, 480]"
    calibration = load(tmp_path / "a.yaml", text)
    assert calibration.frame_id == "ultrasound_probe"
    assert calibration.to_metres(np.array([200, 110])) == pytest.approx([-0.01, 0.02])
    assert why_no_metres(calibration, (640, 480)) == ""
    assert "(1920, 1080)" in why_no_metres(calibration, (1920, 1080))


def test_a_plus_calibration_keeps_every_distance(real_data):
    calibration = load(real_data / "calibration" / "plus" / "clover60_a.xml")
    axes = np.array([[0.00598348, 0.101503], [-0.010249, 0.0583582], [-0.117822, 7.82973e-05]])
    for pixel in np.array([(900, 0), (0, 700), (900, 700), (-900, 700)]):
        metres = np.linalg.norm(calibration.to_metres(pixel))
        assert 1000 * metres == pytest.approx(np.linalg.norm(axes @ pixel))
    assert calibration.frame_id == "ultrasound_image"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "format: 2\nmm_per_px: 0.1", "format is 2"),
        ("a.yaml", "format: 1\nmm_per_px: 0", "greater than 0"),
        ("a.yaml", "format: 1\nmm_per_px: 0,2", "'0,2'"),
        ("a.yaml", "format: 1\nmm_per_px: 0.1\nmm_per_px: 0.2", "given twice"),
        ("a.yaml", "", "name: value"),
        ("a.yaml", None, "No such file"),
        ("a.xml", "<PlusConfiguration/>", 'From="Image" To="Probe"'),
        ("a.xml", "<Plus", "as XML"),
    ],
)
def test_a_bad_calibration_is_named(tmp_path, name, text, message):
    with pytest.raises(SonoError, match=message):
        load(tmp_path / name, text)
