"""An image topic with a rate-limited JPEG beside it, for the far end of a tether."""

import time
from typing import Any

from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage

from ..arrays import Image
from ..rate import RateLimit
from .convert import messages
from .stage_node import StageNode

DEPTH = 2


class PicturePublisher:
    def __init__(self, node: StageNode, topic: str) -> None:
        self.node, self._rate = node, RateLimit()
        self._raw = node.create_publisher(ImageMessage, topic, DEPTH)
        self._jpeg = node.create_publisher(CompressedImage, f"{node.resolve_topic_name(topic)}/compressed", DEPTH)

    @property
    def wanted(self) -> bool:
        return bool(self._raw.get_subscription_count() or self._jpeg.get_subscription_count())

    def publish(self, header: Any, image: Image) -> None:
        if self._raw.get_subscription_count():
            self._raw.publish(messages.image(header, image))
        if self._jpeg.get_subscription_count() and self._rate.due(time.monotonic(), self.node.settings.preview_rate_hz):
            self._jpeg.publish(messages.jpeg(header, image))
