"""Both nodes on simulated clips. It needs no hardware."""

from sono_ros.ros.launch_rig import planned_launch


def generate_launch_description():
    arguments = {
        "namespace": ("demo", "It cannot be empty."),
        "view": ("true", "Show each overlay in rqt_image_view."),
    }
    return planned_launch("demo", arguments)
