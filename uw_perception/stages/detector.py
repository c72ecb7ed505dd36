"""SSD, and the suppression of overlapping boxes."""

import cv2
import numpy as np

from ..arrays import Image
from ..images import EightBit, as_bgr, resize, size_of
from ..results import Detections
from ..schema import refuse_unknown
from .base import Stage

MAX_OVERLAP = 0.45


class Detector(Stage):
    network = "detector"

    def _set_up(self) -> None:
        self.classes = np.array(self.card["classes"])
        refuse_unknown(self.settings.classes, self.card["classes"], "class")
        self._moving = np.isin(self.classes, self.card["moving"])

    def __call__(self, image: Image) -> Detections:
        return self.reported(self.all_classes(image))

    def all_classes(self, image: Image) -> Detections:
        """The boxes whatever `classes` says: the tracker must avoid a fish that the user does not want reported."""
        frame, side = EightBit()(image), self.card["config"]["size"]
        boxes, scores, labels = self.graph({"image": as_bgr(resize(frame, (side, side)))})
        boxes = boxes.clip(0, side)
        sizes = boxes[:, 2:] - boxes[:, :2]
        rows = np.flatnonzero((scores >= self.settings.min_score) & (sizes.min(1) > 0))
        apart = np.c_[boxes[:, :2] + 2.0 * side * labels[:, None], sizes]  # so that classes do not suppress each other
        rows = rows[
            np.array(cv2.dnn.NMSBoxes(apart[rows].tolist(), scores[rows].tolist(), 0, MAX_OVERLAP), int).ravel()
        ]
        size = np.tile(size_of(frame), 2)
        pixels = (boxes[rows] * size / side - 0.5).clip(0, size - 1).astype(np.float32)
        return Detections(pixels, scores[rows], self.classes[labels[rows]], self._moving[labels[rows]])

    def reported(self, found: Detections) -> Detections:
        if not self.settings.classes:
            return found
        wanted = np.isin(found.labels, self.settings.classes)
        return Detections(**{name: column[wanted] for name, column in vars(found).items()})
