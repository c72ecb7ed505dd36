"""The calibration that the matcher node may use for a frame, or why there is none."""

from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from ..calibration import Calibration
from ..errors import InputError
from ..io.calibration import from_camera_info, from_settings
from ..io.topics import is_rectified
from ..settings import NodeSettings
from .inputs import Input

TOPICS = ("camera_info", "right/camera_info")


class Cameras:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self.node, self.topics = node, TOPICS[: 1 + settings.stereo]
        self.rectified = settings.rectified or is_rectified(node.resolve_topic_name("image_raw"))
        self.problem = ""
        self._files = from_settings(settings, self.rectified)
        self._infos: list[Any] = [None, None]

    def subscribe(self) -> list[Input]:
        return [
            Input(self.node, CameraInfo, topic, partial(self._infos.__setitem__, side), latched=True)
            for side, topic in enumerate(self.topics)
        ]

    def for_sizes(self, sizes: list[tuple[int, int]]) -> list[Calibration | None]:
        usable, problem = list[Calibration | None](), ""
        for size, file, info, topic in zip(sizes, self._files, self._infos, self.topics, strict=False):
            try:
                if not file and info is None:
                    raise InputError(f"nothing has come on {self.node.resolve_topic_name(topic)}")
                camera = file or from_camera_info(info, self.rectified)
                camera.check(size)
                usable.append(camera)
            except InputError as error:
                usable.append(None)
                problem = problem or str(error)
        self.problem = problem
        return usable

    @property
    def offered(self) -> bool:
        return any(self._files) or any(info is not None for info in self._infos)
