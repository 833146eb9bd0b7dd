"""The needle tracker, on an image topic that something else publishes."""

from sono_ros.ros.launch import node_launch


def generate_launch_description():
    own = {"initial_tip": "The tip in the first frame, as [x,y]. Else click it in the viewer."}
    return node_launch("mrtrack", own)
