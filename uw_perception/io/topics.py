"""What ROS's naming conventions say about an image topic."""

import re


def camera_info_topic(image_topic: str) -> str:
    return re.sub(r"[^/]+(/compressed)?$", "camera_info", image_topic, count=1)


def is_rectified(image_topic: str) -> bool:
    return "image_rect" in image_topic
