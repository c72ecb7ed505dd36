"""image_enhanced to keypoints."""

from sensor_msgs.msg import PointCloud2

from ..io.tables import keypoint_rows
from ..stages.keypoints import KeypointExtractor
from .convert import messages
from .stage_node import DEPTH, Packet, StageNode


class KeypointNode(StageNode):
    groups = ("keypoints",)
    stage: KeypointExtractor

    def __init__(self, chained: bool = False) -> None:
        super().__init__("keypoints", chained)
        self._keypoints = self.create_publisher(PointCloud2, "keypoints", DEPTH)

    def load(self) -> None:
        self.stage = KeypointExtractor(self.settings)

    def connect(self) -> None:
        if not self.chained:
            self.subscribe_to_images("image_enhanced", stereo=self.settings.stereo)

    def process(self, packet: Packet) -> None:
        packet.features = [self.stage(image) for image in self.images_of(packet)]
        if self._keypoints.get_subscription_count():
            self._keypoints.publish(messages.table(packet.header, keypoint_rows(packet.features)))
