"""image_enhanced to boxes and detections."""

from collections.abc import Callable

from sensor_msgs.msg import PointCloud2

from ..io.messages import stamp_ns
from ..io.tables import box_rows
from ..rate import RateLimit
from ..results import Detections
from ..runtime.cpu import side_by_side
from ..stages.detector import Detector
from .convert import messages
from .stage_node import DEPTH, Packet, StageNode


class DetectorNode(StageNode):
    groups = ("detector",)
    stage: Detector | None

    def __init__(self, chained: bool = False) -> None:
        super().__init__("detector", chained)
        self.on_boxes: Callable[[int, Detections], None] | None = None
        self._rate, self._boxes = RateLimit(), self.create_publisher(PointCloud2, "boxes", DEPTH)
        # For a matcher in another process: `classes` limits `boxes`, but not what the tracker must avoid.
        self._all_boxes = None if chained else self.create_publisher(PointCloud2, "boxes/all", DEPTH)
        try:
            from vision_msgs.msg import Detection2DArray
        except ImportError:
            self._detections = None
            self.get_logger().warning("vision_msgs is not installed: `detections` is not published, but `boxes` is")
        else:
            self._detections = self.create_publisher(Detection2DArray, "detections", DEPTH)

    def load(self) -> None:
        self.stage = Detector(side_by_side(self.settings)) if self.settings.detect else None

    def connect(self) -> None:
        if self.stage and not self.chained:
            self.subscribe_to_images("image_enhanced")

    def offer(self, packet: Packet) -> None:
        if self.stage and self._rate.due(stamp_ns(packet.header) / 1e9, self.settings.detector_rate_hz):
            super().offer(packet)

    def process(self, packet: Packet) -> None:
        assert self.stage
        found, classes = self.stage.all_classes(self.images_of(packet)[0]), self.stage.card["classes"]
        if self.on_boxes:
            self.on_boxes(stamp_ns(packet.header), found)
        if self._all_boxes:
            self._all_boxes.publish(messages.table(packet.header, box_rows(found, classes)))
        found = self.stage.reported(found)
        if self._boxes.get_subscription_count():
            self._boxes.publish(messages.table(packet.header, box_rows(found, classes)))
        if self._detections and self._detections.get_subscription_count():
            self._detections.publish(messages.detections(packet.header, found))
