import math
import signal

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped, PoseStamped, PoseWithCovarianceStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from ros_client import call, change, now, send, status_of
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from mrtrack_ros.params import Params
from mrtrack_ros.tracker import Tracker
from rig_ros.ros.harness import Harness
from sono_ros.imaging.frames import Frame
from sono_ros.ros.messages import image_message, to_nanoseconds
from sono_ros.ros.status import stamp_text

pytestmark = pytest.mark.usefixtures("ros", "engine")


@pytest.fixture
def params(clip):
    return {"initial_tip": clip.tips[0].tolist(), "mm_per_px": clip.mm_per_px}


def test_results_follow_the_contract_and_equal_the_offline_ones(params, clip, engine):
    with Harness("mrtrack", params | {"video_delay": 0.2}) as node:
        poses, pixels = node.listen(PoseStamped, "tip"), node.listen(PointStamped, "tip_pixel")
        uncertain = node.listen(PoseWithCovarianceStamped, "tip_with_covariance")
        node.connect()
        statuses = send(node, [*clip.images[:20], clip.images[19]])
        node.spin_for(0.2)
    offline = Tracker(Params(**params), engine)
    for image, status in zip(clip.images[:20], statuses, strict=False):
        expected = offline.update(Frame(image, float(status["image_stamp"])))
    measured = [status for status in statuses if status["measurement_stamp"]]
    assert len(poses) == len(pixels) == len(uncertain) == len(measured) >= 18
    assert (statuses[-1]["reason"], statuses[-1]["measurement_stamp"]) == (
        "the image is a repeat",
        "",
    )

    pose, pixel, full = poses[-1][1], pixels[-1][1], uncertain[-1][1]
    assert (pose.header.frame_id, pixel.header.frame_id) == ("ultrasound_image", "scanner")
    assert to_nanoseconds(pixel.header.stamp) - to_nanoseconds(pose.header.stamp) == 200_000_000
    assert stamp_text(to_nanoseconds(pose.header.stamp)) == measured[-1]["measurement_stamp"]
    assert (pixel.point.x, pixel.point.y) == pytest.approx(expected.pixel.position, abs=0.01)
    assert pose.pose.position.y == pytest.approx(pixel.point.y * clip.mm_per_px / 1000)
    heading = 2 * math.atan2(pose.pose.orientation.z, pose.pose.orientation.w)
    assert math.cos(heading - clip.scene.truth(0.6).heading) > 0.97
    covariance = full.pose.covariance.reshape(6, 6)
    assert full.pose.pose == pose.pose
    assert np.linalg.eigvalsh(covariance).min() > 0
    assert covariance[2, 2] > 4 * covariance[0, 0]


def test_click_overlay_and_reset_without_a_scale(clip):
    with Harness("mrtrack", {}) as node:
        poses, pixels = node.listen(PoseStamped, "tip"), node.listen(PointStamped, "tip_pixel")
        overlays = node.listen(Image, "overlay")
        clicks = node.create_publisher(Point, "mrtrack/select_tip", 1)
        node.connect()
        assert send(node, clip.images[:1])[0]["state"] == "searching"
        node.wait_until(lambda: overlays)
        assert (overlays[0][1].height, overlays[0][1].width) == clip.images[0].shape
        clicks.publish(Point(x=clip.tips[1][0], y=clip.tips[1][1]))
        node.spin_for(0.3)
        last = send(node, clip.images[1:10])[-1]
        assert (last["state"], last["track_id"], last["reason"][:8]) == (
            "tracking",
            "1",
            "no scale",
        )
        assert call(node, Trigger, "reset").success
        assert send(node, clip.images[10:11])[0]["state"] == "searching"
    assert pixels
    assert not poses


def test_a_zero_stamp_and_silence_are_faults_that_pass(params, clip):
    with Harness("mrtrack", params) as node:
        markers = node.listen(MarkerArray, "markers")
        node.wait_until(lambda: node.statuses, 120)
        assert "no publisher" in node.statuses[0]["reason"]
        node.connect()
        send(node, clip.images[:8])
        node.scanner.publish(image_message(clip.images[8], Header()))
        assert "stamp is zero" in status_of(node, Header())["reason"]
        node.wait_until(lambda: "no image is arriving" in node.statuses[-1]["reason"])
        assert send(node, clip.images[9:10])[0]["state"] == "tracking"
        node.wait_until(lambda: markers and markers[-1][1].markers[1:])
        assert markers[-1][1].markers[1].type == Marker.ARROW


def test_it_matches_each_publisher_of_compressed_images_in_turn(params, clip):
    with Harness("mrtrack", params | {"image_transport": "compressed"}) as node:
        node.wait_until(lambda: node.statuses, 120)
        for number, qos in enumerate([qos_profile_sensor_data, 1, qos_profile_sensor_data]):
            scanner = node.create_publisher(CompressedImage, "image/compressed", qos)
            reliability = scanner.qos_profile.reliability
            node.wait_until(
                lambda topic=scanner.topic_name, wanted=reliability: (
                    [wanted]
                    == [
                        s.qos_profile.reliability
                        for s in node.get_subscriptions_info_by_topic(topic)
                    ]
                )
            )
            node.spin_for(0.5)
            # Each change of publisher is a gap, after which the needle has to be found again.
            for image in clip.images[30 * number : 30 * number + 30]:
                node.spin_for(0.025)
                data = cv2.imencode(".jpg", image)[1].tobytes()
                message = CompressedImage(header=now(node), format="jpeg", data=data)
                scanner.publish(message)
                status = status_of(node, message.header)
            assert status["state"] == "tracking"
            node.destroy_publisher(scanner)


def test_only_the_newest_frame_waits(params, clip):
    with Harness("mrtrack", params) as node:
        scanner = node.create_publisher(Image, "image", 20)
        node.connect()
        node.process.send_signal(signal.SIGSTOP)
        for image in clip.images[:10]:
            scanner.publish(message := image_message(cv2.resize(image, (3000, 2000)), now(node)))
        node.process.send_signal(signal.SIGCONT)
        status_of(node, message.header)
        assert sum(bool(status["image_stamp"]) for status in node.statuses) < 10


def test_the_lifecycle_by_hand(params, clip):
    def set_scale(value):
        parameter = Parameter("mm_per_px", value=value).to_parameter_msg()
        return call(node, SetParameters, "set_parameters", parameters=[parameter]).results[0]

    with Harness("mrtrack", params | {"autostart": False}) as node:
        poses = node.listen(PoseStamped, "tip")
        assert set_scale(-1.0).successful
        assert not change(node, "CONFIGURE")
        assert set_scale(clip.mm_per_px).successful
        for _ in range(2):
            assert change(node, "CONFIGURE")
            assert "clean up" in set_scale(0.1).reason
            node.statuses.clear()
            assert change(node, "ACTIVATE")
            node.connect()
            assert send(node, clip.images[:5])[-1]["state"] == "tracking"
            assert change(node, "DEACTIVATE")
            poses.clear()
            node.show(clip.images[5])
            node.spin_for(0.3)
            assert not poses
            assert change(node, "CLEANUP")
        assert node.stop() == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "/nowhere"}, "mrtrack train"),
        ({"min_confidence": 7}, "less than 1"),
        ({"mm_per_pix": 0.2}, "did you mean mm_per_px"),
    ],
)
def test_a_bad_configuration_says_what_to_do(given, message):
    with Harness("mrtrack", given) as node:
        node.wait_until(lambda: node.statuses, 60)
        assert node.statuses[0]["state"] == "fault"
        assert message in node.statuses[0]["reason"]
