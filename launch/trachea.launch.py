"""The tracheal landmarks, on an image topic that something else publishes."""

from sono_ros.ros.launch import node_launch


def generate_launch_description():
    own = {
        "site": "The gap to publish, such as T2-T3.",
        "cranial_side": "auto, left or right.",
        "initial_cricoid": "A pixel of the CC in the first frame, as [x,y].",
        "segmenter": "sam2, unet or box.",
    }
    return node_launch("trachea", own)
