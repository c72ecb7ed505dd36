"""Which of the network's matches can be trusted to say how the scene moves."""

import numpy as np

from ..arrays import Array, Floats
from .flow import Flow, pixel_unit

MIN_SEEDS = 8
MIN_EVIDENCE = 5.0  # summed confidence of the seeds that move very like their neighbours
TIGHT_PX = 4.0
TOLERANCES_PX = (30.0, 16.0)  # for each round of reweighting: wide, since near and far things move differently
STILL_PX = 3.0
MIN_STILL, MIN_STILL_SHARE = 12, 0.12  # away from the edge
MIN_STILL_CELLS = 4  # of the 6 x 4 inside an 8 x 6 grid


def weigh_seeds(source: Array, target: Array, confidence: Floats, size: tuple[int, int], considered: int) -> Array:
    """Weights for seeds from source (M, 2) in pixels to target in working pixels; all 0 if the views share nothing."""
    weights = np.zeros(len(source))
    still = np.hypot(*(source / pixel_unit(size) - target).T) <= STILL_PX
    rows = np.flatnonzero(~still | _hovering(source[still], size, considered))
    if len(rows) < MIN_SEEDS:
        return weights
    source, target, trust = source[rows], target[rows], confidence[rows]
    for tolerance in TOLERANCES_PX:
        miss = np.hypot(*(Flow(source, target, trust, size).at(source, np.arange(len(rows))).xy - target).T)
        trust = confidence[rows] / (1 + (miss / tolerance) ** 2) ** 2
    if confidence[rows][miss < TIGHT_PX].sum() >= MIN_EVIDENCE:
        weights[rows] = trust * (miss < tolerance)
    return weights


def _hovering(still: Array, size: tuple[int, int], considered: int) -> bool:
    """Whether the matches that stand still (N, 2) are the scene.

    Marks on the port, the sensor's pattern and a burnt-in clock stand still too, but are few or lie along the edge.
    """
    cells = (still / size * (8, 6)).astype(int)
    inner = cells[((cells > 0) & (cells < (7, 5))).all(1)]
    enough = len(inner) >= max(MIN_STILL, MIN_STILL_SHARE * considered)
    return enough and len(np.unique(inner @ (1, 8))) >= MIN_STILL_CELLS
