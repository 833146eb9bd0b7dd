import cv2
import numpy as np
import pytest
from ros_client import write_messages
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from rig_ros.calibrate import solvers
from rig_ros.calibrate.delay import video_delay
from sono_ros.calibration.file import CalibrationFile
from sono_ros.calibration.model import Calibration
from sono_ros.calibration.plus import read_plus
from sono_ros.errors import SonoError
from sono_ros.geometry.transforms import apply, rescaled, rigid, to_pose
from sono_ros.imaging.frames import Frame
from sono_ros.ros.messages import image_message, pose_message, to_stamp
from sono_ros.simulation.probe import Probe
from sono_ros.simulation.screen import Screen

TIP = np.array([3.0, -5, 150])


def poses(seed, count, turn=(0.4, 0.4, 0.4)):
    rng = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(rng.normal(0, 1, (count, 3)) * turn).as_matrix()
    return np.array([rigid(rotation, rng.normal(300, 80, 3)) for rotation in turns])


def pivoting(count, **options):
    swung = poses(0, count, **options)
    swung[:, :3, 3] = (10, 20, 900) - swung[:, :3, :3] @ TIP
    return swung


@pytest.fixture
def calibrate(command, tmp_path):
    def run(*arguments, **options):
        output = command("sono", "calibrate", *arguments, "--out", tmp_path / "c.yaml", **options)
        return output if options else CalibrationFile.read(tmp_path / "c.yaml")

    return run


def test_the_published_calibrations_go_into_one_file(calibrate, real_data):
    data = real_data / "calibration"
    (results,) = (data / "probe").glob("*.xml")
    calibrate("pivot", data / "pivot" / "poses.txt")
    calibrate("probe", results)
    file = calibrate("delay", *sorted((data / "temporal").glob("*.mha"), reverse=True))
    assert np.linalg.norm(np.subtract(file.needle_tip_mm, (-17.7799, 1.1113, -156.865))) < 0.01
    gap = np.subtract(*(f.depths["default"].image_to_marker for f in (file, read_plus(results))))
    corners = np.array([(u, v, 0, 1) for u in (0, 820) for v in (0, 616)])
    assert np.linalg.norm(corners @ gap.T, axis=1).max() < 0.1
    assert file.video_delay == pytest.approx(0.0648, abs=0.010)


def test_pivot_ignores_a_third_of_wild_poses():
    swung, rng = pivoting(150), np.random.default_rng(1)
    swung[:, :3, 3] += rng.normal(0, 0.2, (150, 3))
    swung[:50, :3, 3] += rng.normal(15, 20, (50, 3))
    assert solvers.pivot(swung).value == pytest.approx(TIP, abs=0.2)


def test_data_that_cannot_decide_are_refused():
    line, time = np.outer(np.arange(20), (20, 10)), np.arange(0, 10, 0.04)
    steady = np.outer(np.sin(2 * np.pi * time / 0.6), (0, 0, 10))
    for solve, reason in (
        (lambda: solvers.pivot(pivoting(50, turn=(0.5, 0, 0))), "cone"),
        (lambda: solvers.pivot(poses(0, 50)), "stay still"),
        (lambda: solvers.image_to_probe(line, np.pad(line / 10, ((0, 0), (0, 1)))), "one line"),
        (lambda: solvers.hand_eye(*[poses(0, 12, (0, 0, 0.5))] * 2), "two axes"),
        (lambda: solvers.hand_eye(poses(0, 12), poses(1, 12)), "does not follow"),
        (lambda: video_delay(time, 10 * steady[:, 2], time, steady), "two delays"),
        (lambda: video_delay(time, 10 * steady[:, 2], time, steady / 100), "10 mm"),
    ):
        with pytest.raises(SonoError, match=reason):
            solve()


def test_hand_eye_from_two_tables_moves_the_image_onto_the_arm(calibrate, tmp_path):
    (on_arm, to_base, image), arm, rng = (
        poses(5, 3, (1, 1, 1)),
        poses(6, 15),
        np.random.default_rng(0),
    )
    marker = np.linalg.inv(to_base) @ arm @ on_arm
    marker[:, :3, 3] += rng.normal(0, 0.1, (15, 3))
    marker[4, :3, 3] += 30
    for name, table in (("arm.txt", arm), ("marker.txt", marker)):
        np.savetxt(tmp_path / name, [to_pose(pose) for pose in table])
    pixels = rng.uniform(0, 600, (12, 2))
    np.savetxt(tmp_path / "pairs.csv", [[*p, *apply(image, p / 5)] for p in pixels], delimiter=",")
    calibrate("probe", tmp_path / "pairs.csv")
    file = calibrate("hand-eye", tmp_path / "arm.txt", tmp_path / "marker.txt")
    np.testing.assert_allclose(
        [file.marker_to_tcp, file.tracker_to_base], [on_arm, to_base], atol=0.5
    )
    assert file.carrier == "tcp"
    plane = Calibration(file).scales["default"].plane_to_carrier
    np.testing.assert_allclose(plane, rescaled(on_arm @ image, 0.001), atol=0.001)


def test_one_bag_gives_the_image_and_the_arm(calibrate, tmp_path):
    (on_arm, to_base, image), messages, rows = poses(5, 3), [], ["frame,x_px,y_px"]
    pixels = np.random.default_rng(0).uniform(0, 400, (14, 2))
    for number, (arm, pixel) in enumerate(zip(poses(6, 14), pixels, strict=True)):
        marker = np.linalg.inv(to_base) @ arm @ on_arm
        needle = rigid(np.eye(3), apply(marker @ image, pixel / 5) - TIP)
        for tick in range(-3, 4):
            stamp = to_stamp((100 + number) * 10**9 + tick * 40 * 10**6)
            for topic, pose, frame in (
                ("/arm", arm, "base"),
                ("/probe", marker, "tracker"),
                ("/needle", needle, "tracker"),
            ):
                messages.append((topic, pose_message(rescaled(pose, 0.001), stamp, frame)))
        header = Header(stamp=to_stamp((100 + number) * 10**9 + 3 * 10**8))
        messages.append(("/image", image_message(np.zeros((400, 400), np.uint8), header)))
        rows.append("{},{},{}".format(number, *pixel))
    write_messages(tmp_path / "bag", messages)
    (tmp_path / "tips.csv").write_text("\n".join(rows))
    probe = ["probe", tmp_path / "bag", "--tips", tmp_path / "tips.csv", "--ruler", "none"]
    probe += ["--pose-topic", "/probe", "--needle-topic", "/needle"]
    assert "calibrate pivot" in calibrate(*probe, fails=True)
    (tmp_path / "c.yaml").write_text(f"format: 1\nvideo_delay: 0.3\nneedle_tip_mm: {TIP.tolist()}")
    matrix = np.array(calibrate(*probe).depths["default"].image_to_marker)
    np.testing.assert_allclose(matrix, image @ np.diag([0.2, 0.2, 0.2, 1]), atol=1e-4)
    file = calibrate("hand-eye", tmp_path / "bag", "--arm-topic", "/arm", "--pose-topic", "/probe")
    np.testing.assert_allclose(file.marker_to_tcp, on_arm, atol=0.01)


def test_the_ruler_chooses_the_depth_or_withholds(calibrate, clip, tmp_path):
    def grab(depth_mm, number):
        screen = Screen(Probe(435, 300, depth_mm / 300))
        data = cv2.imencode(
            ".jpg", screen.show(clip.images[number]), [cv2.IMWRITE_JPEG_QUALITY, 70]
        )[1]
        return screen, cv2.imdecode(data, cv2.IMREAD_COLOR)

    for depth in (90, 100):
        screen, picture = grab(depth, 0)
        cv2.imwrite(str(tmp_path / "screen.png"), picture)
        ways = {90: ["--mm", 50, "--points", f"1640,108,1640,{108 + 50 / screen.mm_per_px}"]}
        way = ways.get(depth, ["--depth-mm", depth, "--roi", ",".join(map(str, screen.roi))])
        arguments = ["scale", tmp_path / "screen.png", *way, "--ruler", "1625,80,90,980"]
        file = calibrate(*arguments, "--name", f"{depth}mm")
    assert "--name 100mm" in calibrate(*arguments, "--name", "again", fails=True)
    assert CalibrationFile.read(tmp_path / "c.yaml").plain() == file.plain()
    for depth in (90, 100, 95, 102, 180):
        screen, picture = grab(depth, 50)
        scale, reason = Calibration(file).scale_of(Frame(picture, 0))
        if depth in (90, 100):
            assert scale.mm_per_px == pytest.approx(screen.mm_per_px, rel=0.002)
        else:
            assert (scale, "ruler fits no" in reason) == (None, True)
