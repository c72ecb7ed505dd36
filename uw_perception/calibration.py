"""A camera's intrinsics, for the frames as they arrive."""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Array
from .errors import InputError
from .schema import refuse_unknown

COEFFICIENTS = {"plumb_bob": (0, 4, 5, 8), "rational_polynomial": (8,), "equidistant": (4,)}
ROUND_TRIP_PX = 0.1
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-3)


@dataclass(frozen=True)
class Calibration:
    size: tuple[int, int]  # width, height
    focal: tuple[float, float]
    centre: tuple[float, float]
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        refuse_unknown([self.model], COEFFICIENTS, "distortion model")
        if len(self.distortion) not in COEFFICIENTS[self.model]:
            raise InputError(f"the {self.model} model cannot have {len(self.distortion)} coefficients")
        if not (np.isfinite([*self.focal, *self.centre, *self.distortion]).all() and min(self.focal) > 0):
            raise InputError(f"the camera is not calibrated: its focal length is {self.focal}, centre {self.centre}")

    @property
    def matrix(self) -> Array:
        return np.array([[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1.0]])

    def check(self, size: tuple[int, int]) -> None:
        if size != self.size:
            raise InputError(
                f"the calibration is for {self.size[0]}x{self.size[1]} but the frames are {size[0]}x{size[1]}, "
                "and no binning or region of interest explains that"
            )

    def normalise(self, xy: Array) -> Array:
        """Pixels (N, 2) undistorted onto the plane z = 1. NaN where the lens model has no inverse."""
        if len(xy) == 0 or not any(self.distortion):
            return (xy - self.centre) / self.focal
        points, lens, rest = xy[:, None].astype(np.float64), (self.matrix, np.array(self.distortion)), np.zeros(3)
        if self.model == "equidistant":
            plane = cv2.fisheye.undistortPoints(points, *lens)
            back = cv2.fisheye.distortPoints(plane, *lens)
        else:
            # The default of five iterations leaves pixels of error in a wide lens's corners. OpenCV 5 renamed the call.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            plane = undistort(points, *lens, R=None, P=None, criteria=_CRITERIA)
            back = cv2.projectPoints(cv2.convertPointsToHomogeneous(plane), rest, rest, *lens)[0]
        fits = np.abs(back.reshape(-1, 2) - xy).max(1, keepdims=True) < ROUND_TRIP_PX
        return np.where(fits, plane.reshape(-1, 2), np.nan)
