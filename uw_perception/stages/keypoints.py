"""Keypoints and descriptors, found at a bounded working size and reported in the caller's pixels."""

import functools
import math
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array, Image
from ..images import EightBit, as_grey, rescale, resize, size_of
from ..io.decode import read_image
from ..results import Features
from .base import Stage

MULTIPLE = 32  # of which the network's input sides must be
MIN_SIDE = 128  # room for the most keypoints that can be asked for
BORDER = 3  # pixels; nearer the edge than this, a peak is shaped by the padding


class KeypointExtractor(Stage):
    network = "keypoints"

    def _set_up(self) -> None:
        self._user_mask = as_grey(EightBit()(read_image(Path(self.settings.mask)))) if self.settings.mask else None
        self._allowed = functools.lru_cache(4)(self._make_mask)

    def __call__(self, image: Image) -> Features:
        frame = EightBit()(image)
        size = size_of(frame)
        shrink = min(1.0, math.sqrt(self.settings.working_pixels / (size[0] * size[1])))
        working = max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))
        # In murk the scene is a grey level or two deep, so grey is only rounded where reducing averages that out.
        grey = as_grey(frame.astype(np.float32)) if shrink == 1 else resize(as_grey(frame), working).astype(np.float32)
        xy, scores, descriptors = self.graph(
            {
                "grey": _pad(grey, cv2.BORDER_REFLECT),
                "mask": self._allowed(working),
                "slots": np.ones(self.settings.max_keypoints, np.float32),
            }
        )
        count = np.count_nonzero(scores > self.settings.min_keypoint_score)
        return Features(rescale(xy[:count], working, size), scores[:count], descriptors[:count], size)

    def _make_mask(self, size: tuple[int, int]) -> Array:
        """1 where a peak may lie, at the resolution of the network's heat map."""
        allowed = np.ones(size[::-1], np.uint8)
        if self._user_mask is not None:
            allowed &= cv2.resize(self._user_mask, size, interpolation=cv2.INTER_AREA) > 127
        allowed = cv2.erode(allowed, np.ones((2 * BORDER + 1,) * 2, np.uint8), borderValue=(0,))
        stride = self.card["config"]["stride"]
        padded = _pad(allowed, cv2.BORDER_CONSTANT)
        return padded.reshape(len(padded) // stride, stride, -1, stride).min((1, 3)).astype(np.float32)


def _pad(image: Image, border: int) -> Image:
    below, right = (max(MIN_SIDE - side, -side % MULTIPLE) for side in image.shape)
    return cv2.copyMakeBorder(image, 0, below, 0, right, border)
