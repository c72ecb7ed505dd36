"""For RTAB-Map's PyDetector/Path."""

import numpy as np

from uw_perception import KeypointExtractor
from uw_perception.arrays import Floats, Image

_extract: KeypointExtractor


def init(cuda: int) -> None:
    global _extract
    _extract = KeypointExtractor(backend="auto" if cuda else "cpu")


def detect(grey: Image) -> tuple[Floats, Floats]:
    """x, y and score (N, 3), and descriptors (N, D). RTAB-Map reads their memory as it lies."""
    found = _extract(grey)
    return np.ascontiguousarray(np.c_[found.keypoints, found.scores]), np.ascontiguousarray(found.descriptors)
