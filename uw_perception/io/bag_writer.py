"""Writes a ROS 2 bag without ROS."""

from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from .messages import Messages

VERSION = 8  # with sqlite3, the newest that Humble plays
VISION_MSGS = {
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "vision_msgs/Point2D position\nfloat64 theta",
    "BoundingBox2D": "vision_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id",
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
}


class BagWriter:
    def __init__(self, path: Path) -> None:
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        for name, definition in VISION_MSGS.items():
            self._types.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))
        self.messages = Messages(lambda kind, **fields: self._types.types[kind.replace("/", "/msg/")](**fields))
        self._writer, self._connections = Writer(path, version=VERSION), dict[str, Any]()  # type: ignore[arg-type]

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()  # after an error too: what was written is worth keeping

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, message.__msgtype__, typestore=self._types)
        self._writer.write(self._connections[topic], time_ns, self._types.serialize_cdr(message, message.__msgtype__))
