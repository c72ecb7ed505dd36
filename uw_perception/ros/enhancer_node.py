"""image_raw to image_enhanced. With the enhancer off it only decodes, so that the nodes after it need not care."""

from ..images import as_bgr
from ..rate import RateLimit
from ..stages.enhancer import Enhancer
from .pictures import PicturePublisher
from .stage_node import Packet, StageNode


class EnhancerNode(StageNode):
    groups = ()
    stage: Enhancer | None

    def __init__(self) -> None:
        super().__init__("enhancer")
        self._rate, self._outputs = RateLimit(), [PicturePublisher(self, "image_enhanced")]

    def load(self) -> None:
        self.stage = Enhancer(self.settings) if self.settings.enhance else None
        if self.settings.stereo and len(self._outputs) == 1:
            self._outputs.append(PicturePublisher(self, "right/image_enhanced"))

    def connect(self) -> None:
        self.subscribe_to_images("image_raw", self.settings.compressed, self.settings.stereo)

    def offer(self, packet: Packet) -> None:
        if self._rate.due(packet.arrived, self.settings.max_rate_hz):
            super().offer(packet)

    def process(self, packet: Packet) -> None:
        frames = self.images_of(packet)
        packet.images = self.stage.alike(*frames) if self.stage else [as_bgr(frame) for frame in frames]
        if any(output.wanted for output in self._outputs):
            self.presenter.offer(lambda: self._publish(packet))

    def _publish(self, packet: Packet) -> None:
        for output, message, image in zip(self._outputs, packet.messages, packet.images, strict=False):
            output.publish(message.header, image)
