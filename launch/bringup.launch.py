"""The whole rig, from one rig file."""

from sono_ros.ros.launch_rig import planned_launch


def generate_launch_description():
    arguments = {
        "rig": (None, "The rig file. config/rig.yaml is an example."),
        "robot_ip": ("", "The real arm's address. Without it, nothing connects to an arm."),
        "namespace": ("", "For the grabber and our nodes. The arm's driver stays at the root."),
        "rviz": ("true", "Start RViz."),
        "view": ("false", "Show each overlay in rqt_image_view, where a click selects."),
        "record": ("", "A new folder for a bag of all that reproduces the run."),
    }
    return planned_launch("bringup", arguments)
