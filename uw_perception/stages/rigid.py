"""Which correspondences can belong to one rigid scene."""

import contextlib
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from ..arrays import Array, Ints
from ..results import Features, Matches
from .flow import pixel_unit

MIN_INLIERS = 12
PLANE_PX, EPIPOLAR_PX = 2.5, 1.5
FLAT_SHARE = 0.85


def verified(first: Features, second: Features, matches: Matches, usable: Array) -> Ints:
    """The matches (M, 2) that end on a `usable` keypoint and fit one rigid scene."""
    links, unit = matches.indices[usable[matches.indices[:, 1]]], pixel_unit(second.size)
    return links[rigid_inliers(first.keypoints[links[:, 0]] / unit, second.keypoints[links[:, 1]] / unit)]


def rigid_inliers(first: Array, second: Array) -> Array:
    """A mask over correspondences (N, 2), given in working pixels.

    A flat seabed, a pure rotation and a vehicle at rest all leave the epipole free, and a fundamental matrix would
    spend that freedom on whatever drifts by. So it is consulted only when a homography leaves much unexplained.
    """
    inliers = _consensus(cv2.findHomography, first, second, PLANE_PX)
    if np.count_nonzero(inliers) < FLAT_SHARE * len(first):
        inliers = max(inliers, _consensus(cv2.findFundamentalMat, first, second, EPIPOLAR_PX), key=np.count_nonzero)
    return inliers & (np.count_nonzero(inliers) >= MIN_INLIERS)


def _consensus(fit: Callable[..., Any], first: Array, second: Array, tolerance: float) -> Array:
    with contextlib.suppress(cv2.error):  # USAC asserts when every sample is degenerate
        if len(first) >= MIN_INLIERS:
            model, mask = fit(first, second, cv2.USAC_FAST, tolerance, confidence=0.99, maxIters=300)
            if model is not None:
                return mask.ravel() > 0
    return np.zeros(len(first), bool)
