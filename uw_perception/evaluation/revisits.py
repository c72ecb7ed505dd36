"""Which keyframes are worth matching: neighbours in time, and those that seem to show the same place."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Floats

NEIGHBOURS = 4
REVISITS = 12  # for each keyframe
VOTES = 10  # of each descriptor
KD_FOREST = 1


def candidate_pairs(signatures: Sequence[Floats]) -> list[tuple[int, int]]:
    """`signatures` holds each keyframe's roll-invariant descriptors. The cost grows as N log N."""
    count = len(signatures)
    pairs = {(first, second) for second in range(count) for first in range(max(second - NEIGHBOURS, 0), second)}
    if count > NEIGHBOURS + 1:
        owners = np.repeat(np.arange(count), [len(rows) for rows in signatures])
        index = cv2.flann.Index(np.concatenate(signatures), {"algorithm": KD_FOREST, "trees": 4})
        for frame, rows in enumerate(signatures):
            nearest = index.knnSearch(rows, VOTES, params={"checks": 128})[0]
            votes = np.bincount(owners[nearest].ravel(), np.resize(1 / np.arange(1, VOTES + 1), nearest.size), count)
            votes[max(frame - NEIGHBOURS, 0) : frame + NEIGHBOURS + 1] = 0
            best = np.argsort(-votes)[:REVISITS]
            pairs.update((min(frame, other), max(frame, other)) for other in best[votes[best] > 0].tolist())
    return sorted(pairs)
