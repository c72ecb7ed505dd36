"""CARNet on a thumbnail, and its correction applied to the whole frame."""

import cv2
import numpy as np

from ..arrays import Array, Image
from ..images import EightBit, as_bgr, as_grey, patch_lines, resize, size_of
from .base import Stage

# Memory traffic is what a full frame costs, so it is corrected in 16-bit fixed point.
STEPS, GAIN_STEPS = 16, 2048  # to a grey level, and to a gain of 1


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
        rows, columns = (patch_lines(length, side) for length in frames[0].shape[:2])
        patches = frames[0].take(rows, 0).take(columns, 1)
        gain, offset, saturation = self.graph({"views": np.stack([thumbnail, patches])})
        return [_correct(frame, gain, offset, saturation.item()) for frame in frames]


def _correct(frame: Image, gain: Array, offset: Array, saturation: float) -> Image:
    """gain * luma + offset + saturation * frame, with gain and offset enlarged to the frame."""
    size = size_of(frame)
    gain, offset = (
        cv2.resize(np.rint(x).clip(-32768, 32767).astype(np.int16), size) for x in (gain * GAIN_STEPS, offset * STEPS)
    )
    total = cv2.multiply(gain, as_bgr(as_grey(frame)), gain, STEPS / GAIN_STEPS, cv2.CV_16S)
    return cv2.addWeighted(cv2.add(total, offset, total), 1 / STEPS, frame, saturation, 0, dtype=cv2.CV_8U)
