"""Talk to the node of a Harness, one step at a time."""

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from std_msgs.msg import Header

from sono_ros.ros.messages import to_nanoseconds
from sono_ros.ros.status import stamp_text


def status_of(node, header):
    stamp = stamp_text(to_nanoseconds(header.stamp))
    node.wait_until(lambda: any(status["image_stamp"] == stamp for status in node.statuses))
    return next(status for status in node.statuses if status["image_stamp"] == stamp)


def send(node, images):
    return [status_of(node, node.show(image)) for image in images]


def now(node):
    return Header(stamp=node.get_clock().now().to_msg(), frame_id="scanner")


def call(node, kind, name, answered=True, **request):
    client = node.create_client(kind, f"{node.target}/{name}")
    assert client.wait_for_service(60)
    node.spin_for(0.2)
    future = client.call_async(kind.Request(**request))
    node.wait_until(lambda: future.done() or not answered)
    return future.result()


def change(node, transition, answered=True):
    """rclpy does not answer a request for a transition that is not open."""
    wanted = Transition(id=getattr(Transition, f"TRANSITION_{transition}"))
    response = call(node, ChangeState, "change_state", answered, transition=wanted)
    return response and response.success


def write_messages(path, messages):
    """A bag of (topic, message), received in that order."""
    types, connections = get_typestore(Stores.ROS2_JAZZY), {}
    with Writer(path, version=8) as bag:
        received = 1
        for topic, message in messages:
            if topic not in connections:
                kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
                connections[topic] = bag.add_connection(topic, kind, typestore=types)
            stamp = to_nanoseconds(message.header.stamp) if hasattr(message, "header") else 0
            received = max(received + 1, stamp)
            bag.write(connections[topic], received, serialize_message(message))
