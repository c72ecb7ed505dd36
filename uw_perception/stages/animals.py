"""Which keypoints lie on animals that move."""

import numpy as np

from ..arrays import Array
from ..results import Detections, Features, Matches
from .rigid import MIN_INLIERS, verified

SURE_SCORE = 0.7
LARGE_SHARE = 0.04  # of the keypoints
AGREEMENT = 0.8


def off_animals(previous: Features, features: Features, matches: Matches, found: Detections) -> Array:
    """A mask over the keypoints of `features`.

    The detector can take a wreck or a tower for a large fish, and that would cost most of the tracks. So an uncertain
    large box is let off if what it holds moves as one rigid scene with enough of what lies around it.
    """
    xy, boxes = features.keypoints, found.boxes[found.moving, None]
    inside: Array = np.all((xy >= boxes[..., :2]) & (xy <= boxes[..., 2:]), 2)
    doubtful = (found.scores[found.moving] < SURE_SCORE) & (inside.sum(1) > LARGE_SHARE * len(xy))
    clear, lenient = ~np.any(inside, 0), ~np.any(inside[~doubtful], 0)
    if not doubtful.any():
        return clear
    matched, rigid = matches.indices[:, 1], verified(previous, features, matches, lenient)[:, 1]
    parts = (clear, lenient & ~clear)
    agree = all(part[rigid].sum() >= max(AGREEMENT * part[matched].sum(), MIN_INLIERS) for part in parts)
    return lenient if agree else clear
