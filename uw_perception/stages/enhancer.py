"""CARNet on a thumbnail, and its correction applied to the whole frame."""

import cv2
import numpy as np

from ..arrays import Array, Image
from ..images import EightBit, as_bgr, as_grey, resize, size_of
from .base import Stage


class Enhancer(Stage):
    network = "enhancer"

    def __call__(self, image: Image) -> Image:
        """The enhanced frame: uint8 BGR, the same size."""
        return self.alike(image)[0]

    def alike(self, *images: Image) -> list[Image]:
        """Views of one scene, such as a stereo pair, all given the first one's correction."""
        frames = [as_bgr(EightBit()(image)) for image in images]
        side = self.card["config"]["size"]
        # Averaging the last halving in floats keeps 8-bit rounding from passing for structure.
        thumbnail = resize(resize(frames[0], (2 * side, 2 * side)).astype(np.float32), (side, side))
        gain, offset, saturation = self.graph({"thumbnail": thumbnail})
        return [_correct(frame, gain, offset, saturation.item()) for frame in frames]


def _correct(frame: Image, gain: Array, offset: Array, saturation: float) -> Image:
    """gain * luma + offset + saturation * frame, with gain and offset enlarged to the frame."""
    size = size_of(frame)
    total = cv2.resize(offset, size)
    cv2.accumulateProduct(cv2.resize(gain, size), as_bgr(as_grey(frame)).astype(np.float32), total)
    return cv2.addWeighted(total, 1, frame, saturation, 0, dtype=cv2.CV_8U)
