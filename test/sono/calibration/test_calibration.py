import numpy as np
import pytest

from sono_ros.calibration.file import CalibrationFile
from sono_ros.calibration.model import Calibration, read_calibration
from sono_ros.errors import SonoError
from sono_ros.geometry.transforms import apply
from sono_ros.imaging.frames import Frame
from sono_ros.params import PerceptionParams


def blank(width, height):
    return Frame(np.zeros((height, width), np.uint8), 0)


def load(path, text=None):
    if text is not None:
        path.write_text(text)
    return Calibration.from_params(PerceptionParams(calibration=str(path)))


def test_there_is_no_default_scale():
    scale, reason = Calibration.from_params(PerceptionParams()).scale_of(blank(640, 480))
    assert (scale, reason[:8]) == (None, "no scale")


def test_the_origin_is_the_probes_face_when_that_is_known(tmp_path):
    text = "format: 1\nmm_per_px: [0.1, 0.2]\nprobe_face_px: [300, 10]\nimage_size: [640, 480]"
    calibration = load(tmp_path / "a.yaml", text)
    scale, _ = calibration.scale_of(blank(640, 480))
    assert scale.frame_id == "ultrasound_probe"
    assert scale.to_metres(np.array([200, 110])) == pytest.approx([-0.01, 0.02])
    assert "(1920, 1080)" in calibration.scale_of(blank(1920, 1080))[1]


def test_a_plus_matrix_is_applied_whole(real_data):
    calibration = load(real_data / "calibration" / "plus" / "clover60_a.xml")
    scale, _ = calibration.scale_of(blank(1920, 1080))
    axes = np.array([[0.00598348, 0.101503], [-0.010249, 0.0583582], [-0.117822, 7.82973e-05]])
    for pixel in np.array([(0, 0), (900, 0), (0, 700), (900, 700)]):
        on_marker = 1000 * apply(scale.plane_to_carrier, scale.to_metres(pixel))
        assert on_marker == pytest.approx(axes @ pixel + np.array([107.547, 53.5467, 45.7982]))
    assert calibration.why_no_world(scale) == "video_delay is not known"
    assert "marker" in calibration.why_wrong_frame("base")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "format: 2\nmm_per_px: 0.1", "format is 2"),
        ("a.yaml", "format: 1\nmm_per_px: 0", "greater than 0"),
        ("a.yaml", "format: 1\nmm_per_px: 0,2", "'0,2'"),
        ("a.yaml", "format: 1\nmm_per_px: 0.1\nmm_per_px: 0.2", "given twice"),
        ("a.yaml", "format: 1\ndepths: {8: {mm_per_px: 0.1}, 9: {mm_per_px: 0.2}}", "rulers"),
        ("a.yaml", "", "name: value"),
        ("a.yaml", None, "No such file"),
        ("a.xml", "<PlusConfiguration/>", 'From="Image" To="Probe"'),
        ("a.xml", "<Plus", "as XML"),
    ],
)
def test_a_bad_calibration_is_named(tmp_path, name, text, message):
    with pytest.raises(SonoError, match=message):
        load(tmp_path / name, text)


@pytest.mark.parametrize(
    ("values", "named", "taken"),
    [
        ({"carrier": "marker"}, "", "tracker"),
        ({"carrier": "tcp"}, "", "base"),
        ({"carrier": "tcp", "pose_frame": "base_link"}, "", "base_link"),
        ({"carrier": "marker"}, "camera", "camera"),
    ],
)
def test_a_pose_is_taken_in_one_frame_only(values, named, taken):
    calibration = Calibration(CalibrationFile.parse({"format": 1} | values, "test"), 0, named)
    frames = ("tracker", "base", "base_link", "world", "camera", "")
    assert [frame for frame in frames if not calibration.why_wrong_frame(frame)] == [taken]


def test_a_plus_crop_moves_the_origin_and_a_segmentations_does_not(tmp_path):
    def first_pixel_mm(element):
        (tmp_path / "p.xml").write_text(
            f'<P><{element} ClipRectangleOrigin="240 120" ClipRectangleSize="9 9"/><Transform '
            'From="Image" To="Probe" Matrix="0.5 0 0 7 0 0.25 0 0 0 0 0.5 0 0 0 0 1"/></P>'
        )
        (scale,) = Calibration(read_calibration(str(tmp_path / "p.xml"))).scales.values()
        return 1000 * apply(scale.plane_to_carrier, scale.to_metres(np.array([240, 120])))

    for element, expected in (
        ("DataSource", (7, 0)),
        ("Device", (7, 0)),
        ("Segmentation", (127, 30)),
    ):
        np.testing.assert_allclose(first_pixel_mm(element), (*expected, 0), atol=1e-9)
