"""ROS messages from arrays, written once for the live nodes and for bags: each passes its own way to make a message."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from ..arrays import Array, Image
from ..calibration import Calibration
from ..results import Detections

POINT_TYPES = (None, "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # by PointField.datatype
JPEG_QUALITY = 85


def stamp_ns(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def read_table(cloud: Any) -> Array:
    """A PointCloud2's rows as a structured array."""
    order = ">" if cloud.is_bigendian else "<"
    layout = {
        "names": [field.name for field in cloud.fields],
        "formats": [(f"{order}{POINT_TYPES[f.datatype]}", (f.count,) if f.count > 1 else ()) for f in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    return np.frombuffer(cloud.data, np.dtype(layout), cloud.width * cloud.height)  # type: ignore[call-overload]


def encode_jpeg(image: Image) -> Array:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].ravel()


class Messages:
    def __init__(self, make: Callable[..., Any]) -> None:
        """make("package/Type", **fields) is given every field, arrays of numbers as NumPy arrays."""
        self.make = make

    def header(self, nanoseconds: int, frame_id: str) -> Any:
        stamp = self.make("builtin_interfaces/Time", sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)
        return self.make("std_msgs/Header", stamp=stamp, frame_id=frame_id)

    def text(self, data: str) -> Any:
        return self.make("std_msgs/String", data=data)

    def table(self, header: Any, rows: Array) -> Any:
        fields = [
            self.make(
                "sensor_msgs/PointField",
                name=name,
                offset=offset,
                datatype=POINT_TYPES.index(kind.base.str[1:]),
                count=kind.itemsize // kind.base.itemsize,
            )
            for name, (kind, offset, *_) in (rows.dtype.fields or {}).items()
        ]
        return self.make(
            "sensor_msgs/PointCloud2",
            header=header,
            height=1,
            width=len(rows),
            fields=fields,
            is_bigendian=False,
            point_step=rows.itemsize,
            row_step=rows.nbytes,
            data=np.frombuffer(rows.tobytes(), np.uint8),
            is_dense=True,  # or readers would drop every row in which something is unknown
        )

    def image(self, header: Any, bgr: Image) -> Any:
        height, width = bgr.shape[:2]
        layout = {"height": height, "width": width, "encoding": "bgr8", "is_bigendian": 0, "step": 3 * width}
        return self.make("sensor_msgs/Image", header=header, **layout, data=bgr.ravel())

    def jpeg(self, header: Any, bgr: Image) -> Any:
        name = "bgr8; jpeg compressed bgr8"
        return self.make("sensor_msgs/CompressedImage", header=header, format=name, data=encode_jpeg(bgr))

    def camera_info(self, header: Any, camera: Calibration) -> Any:
        return self.make(
            "sensor_msgs/CameraInfo",
            header=header,
            height=camera.size[1],
            width=camera.size[0],
            distortion_model=camera.model,
            d=np.array(camera.distortion, float),
            k=camera.matrix.ravel(),
            r=np.eye(3).ravel(),
            p=np.c_[camera.matrix, np.zeros(3)].ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.make("sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False),
        )

    def pose(self, position: Any = (0, 0, 0), quaternion: Any = (0, 0, 0, 1)) -> Any:
        return self.make(
            "geometry_msgs/Pose",
            position=self._named("geometry_msgs/Point", "xyz", position),
            orientation=self._named("geometry_msgs/Quaternion", "xyzw", quaternion),
        )

    def detections(self, header: Any, found: Detections) -> Any:
        make, items = self.make, []
        for box, score, label in zip(found.boxes, found.scores.tolist(), found.labels.tolist(), strict=True):
            position = self._named("vision_msgs/Point2D", "xy", (box[:2] + box[2:]) / 2)
            width, height = (box[2:] - box[:2]).tolist()
            centre = make("vision_msgs/Pose2D", position=position, theta=0.0)
            result = make(
                "vision_msgs/ObjectHypothesisWithPose",
                hypothesis=make("vision_msgs/ObjectHypothesis", class_id=label, score=score),
                pose=make("geometry_msgs/PoseWithCovariance", pose=self.pose(), covariance=np.zeros(36)),
            )
            bbox = make("vision_msgs/BoundingBox2D", center=centre, size_x=width, size_y=height)
            items.append(make("vision_msgs/Detection2D", header=header, results=[result], bbox=bbox, id=""))
        return make("vision_msgs/Detection2DArray", header=header, detections=items)

    def point_cloud(self, header: Any, points: Array, channels: dict[str, Array]) -> Any:
        return self.make(
            "sensor_msgs/PointCloud",
            header=header,
            points=[self._named("geometry_msgs/Point32", "xyz", point) for point in points.tolist()],
            channels=[
                self.make("sensor_msgs/ChannelFloat32", name=name, values=values.astype(np.float32))
                for name, values in channels.items()
            ],
        )

    def _named(self, kind: str, names: str, values: Any) -> Any:
        return self.make(kind, **dict(zip(names, map(float, values), strict=True)))
