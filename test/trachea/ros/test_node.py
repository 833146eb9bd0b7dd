import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped
from ros_client import call, send
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from rig_ros.ros.harness import Harness
from sono_ros.imaging.encodings import decode_message
from sono_ros.ros.messages import to_nanoseconds
from trachea_ros.evaluation.scores import dice

pytestmark = pytest.mark.usefixtures("ros", "trachea_engine")


def points(cloud):
    fields = {f.name: ({6: "<u4", 7: "<f4"}[f.datatype], f.offset) for f in cloud.fields}
    assert list(fields) == ["x", "y", "z", "u", "v", "label", "track_id", "confidence", "width"]
    return np.frombuffer(cloud.data, np.dtype(fields), cloud.width)


def rotate(q, vector):
    axis = np.array([q.x, q.y, q.z])
    return vector + 2 * np.cross(axis, np.cross(axis, vector) + q.w * np.array(vector))


@pytest.mark.parametrize(("step", "segmenter"), [(1, "sam2"), (-1, "unet")])
def test_results_follow_the_contract(neck, step, segmenter):
    params = {
        "mm_per_px": neck.mm_per_px,
        "site": "TC-CC",
        "video_delay": 0.1,
        "segmenter": segmenter,
    }
    with Harness("trachea", params) as node:
        masks, clouds = node.listen(Image, "mask"), node.listen(PointCloud2, "landmarks")
        sites, overlays = node.listen(PoseStamped, "site"), node.listen(Image, "overlay")
        markers = node.listen(MarkerArray, "markers")
        node.connect()
        status = send(node, [neck.images[n][:, ::step] for n in (0, 1, 2, 2)])[2]
        node.wait_until(lambda: overlays and markers and len(masks) == 3)
        node.spin_for(0.2)
        assert node.stop() == 0
    assert len(masks) == len(clouds) == len(sites) == 3
    assert (status["state"], status["order"][:5]) == ("anchored", "TC CC")
    assert len(status["gaps_mm"].split()) == len(status["order"].split()) - 1
    mask, cloud, site = (heard[-1][1] for heard in (masks, clouds, sites))
    assert (mask.encoding, mask.header.frame_id) == ("mono8", "scanner")
    assert dice(decode_message(mask), neck.masks[2][:, ::step].copy()) > 0.85
    assert cloud.header == site.header
    assert to_nanoseconds(mask.header.stamp) - to_nanoseconds(site.header.stamp) == 10**8
    found = points(cloud)
    assert found["label"][:2].tolist() == [1, 2]
    np.testing.assert_allclose(found["x"], found["u"] * neck.mm_per_px / 1000, rtol=1e-5)
    caudal = np.sign(found["x"][1] - found["x"][0])
    assert caudal * rotate(site.pose.orientation, (1, 0, 0))[0] > 0.9
    assert rotate(site.pose.orientation, (0, 1, 0))[1] > 0.9
    assert "CC" in [marker.text for marker in markers[0][1].markers]


def test_without_a_scale_or_a_trachea(neck):
    with Harness("trachea", {"segmenter": "unet", "site": "TC-CC"}) as node:
        clouds, sites = node.listen(PointCloud2, "landmarks"), node.listen(PoseStamped, "site")
        node.connect()
        seen, blank = send(node, [neck.images[0], np.zeros_like(neck.images[0])])
        assert call(node, Trigger, "reset").success
    assert "no scale" in seen["reason"]
    assert np.isnan(points(clouds[0][1])["x"]).all()
    assert (blank["state"], len(clouds), sites) == ("fault", 1, [])


def test_a_click_on_the_cricoid_gives_a_site_and_enters_the_journal(neck):
    first = next(n for n, mask in enumerate(neck.masks) if not (mask == 1).any())
    step = -1 if neck.sweep.view(0).mirrored else 1
    images = [image[:, ::step] for image in neck.images[first : first + 3]]
    rows, columns = np.nonzero(neck.sweep.mask(first / 30, with_shadows=False)[:, ::step] == 2)
    with Harness("trachea", {"segmenter": "unet", "mm_per_px": neck.mm_per_px}) as node:
        sites, lines = node.listen(PoseStamped, "site"), node.listen(PointCloud2, "airway")
        journal = node.listen(String, "journal")
        clicks = node.create_publisher(Point, f"{node.target}/select_cricoid", 1)
        node.connect()
        node.wait_until(clicks.get_subscription_count)
        (before,) = send(node, images[:1])
        clicks.publish(Point(x=columns.mean(), y=rows.mean()))
        node.wait_until(lambda: any("select_cricoid" in entry.data for _, entry in journal))
        (after,) = send(node, images[1:2])
        node.wait_until(lambda: sites and len(lines) == 2)
    assert (before["state"], before["site_confidence"]) == ("unanchored", "")
    assert after["order"].startswith("CC T1 T2 T3")
    assert 0.98 <= float(after["site_confidence"]) <= 1
    (site,), cloud = (pose for _, pose in sites), lines[1][1]
    assert cloud.header == site.header
    assert [field.name for field in cloud.fields] == ["x", "y", "z", "u", "v"]
    x, y, z, u, _ = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, 5).T
    np.testing.assert_allclose([x, z], [u * neck.mm_per_px / 1000, 0 * u], rtol=1e-5)
    depth_m = np.interp(site.pose.position.x, x, y)
    assert float(after["airway_depth_mm"]) == pytest.approx(1000 * depth_m, abs=0.5)
    assert site.pose.position.y < depth_m
