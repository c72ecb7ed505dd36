"""Which correspondences can belong to one rigid scene."""

import cv2
import numpy as np

from ..arrays import Array

MIN_INLIERS = 12
PLANE_PX, EPIPOLAR_PX = 2.5, 1.5
FLAT_SHARE = 0.85


def rigid_inliers(first: Array, second: Array) -> Array:
    """A mask over correspondences (N, 2), given in working pixels.

    A flat seabed, a pure rotation and a vehicle at rest all leave the epipole free, and a fundamental matrix would
    spend that freedom on whatever drifts by. So it is consulted only when a homography leaves much unexplained.
    """
    inliers = np.zeros(len(first), bool)
    if len(first) < MIN_INLIERS:
        return inliers
    plane, mask = cv2.findHomography(first, second, cv2.USAC_FAST, PLANE_PX, maxIters=200)
    if plane is not None:
        inliers = mask.ravel() > 0
    if inliers.mean() < FLAT_SHARE:
        matrix, mask = cv2.findFundamentalMat(first, second, cv2.USAC_FAST, EPIPOLAR_PX, 0.99, 300)
        if matrix is not None and np.count_nonzero(mask) > np.count_nonzero(inliers):
            inliers = mask.ravel() > 0
    return inliers & (np.count_nonzero(inliers) >= MIN_INLIERS)
