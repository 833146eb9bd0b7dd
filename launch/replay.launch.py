"""The nodes on a bag, with simulated time, apart from any live controller."""

from sono_ros.ros.launch_rig import planned_launch


def generate_launch_description():
    arguments = {
        "bag": (None, "The bag to play."),
        "rig": ("", "A rig file for the nodes' settings. Else they are as the bag recorded them."),
        "namespace": ("replay", "It cannot be empty."),
        "topic": ("", "The image topic, if the bag has several."),
        "pose_topic": ("", "The topic for probe_pose, if the bag does not say."),
        "rate": ("1.0", "Speed, as a multiple of real time."),
        "loop": ("false", "Play until stopped."),
        "view": ("false", "Show each overlay in rqt_image_view."),
    }
    return planned_launch("replay", arguments)
