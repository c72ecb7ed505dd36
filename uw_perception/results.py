"""What the stages return. Positions are in the caller's pixels, with (0, 0) the centre of the first pixel."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .arrays import Array, Floats, Image, Ints

Status = Literal["tracking", "degraded", "lost"]


def _empty(*shape: int, dtype: type = np.float32) -> Array:
    return field(default_factory=lambda: np.zeros((0, *shape), dtype))


@dataclass(frozen=True)
class Detections:
    boxes: Floats = _empty(4)  # (N, 4) xyxy
    scores: Floats = _empty()  # (N,) falling
    labels: Array = _empty(dtype=str)  # (N,) class names
    moving: Array = _empty(dtype=bool)  # (N,) whether the class is an animal that moves

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Features:
    keypoints: Floats  # (N, 2) xy
    scores: Floats  # (N,) in 0..1, falling
    descriptors: Floats  # (N, D) of unit length
    size: tuple[int, int]  # the image's width and height

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Matches:
    indices: Ints = _empty(2, dtype=np.int64)  # (M, 2) rows of the first and of the second features, one-to-one
    scores: Floats = _empty()  # (M,) in 0..1

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Tracks:
    """The tracks seen in this frame. What is unknown is NaN: without calibration, a right view or an earlier frame."""

    ids: Ints = _empty(dtype=np.int64)  # (N,) below 2^24
    ages: Ints = _empty(dtype=np.int64)  # (N,) frames in which the track has been reported
    xy: Floats = _empty(2)
    normalised: Floats = _empty(2)  # undistorted, on the plane z = 1
    velocity: Floats = _empty(2)  # of `normalised`, per second
    right_xy: Floats = _empty(2)
    right_normalised: Floats = _empty(2)
    right_velocity: Floats = _empty(2)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Tracking:
    """How one frame follows from those before it."""

    stamp_ns: int
    features: Features
    previous: Features  # the frame before; empty at the start and after a break
    previous_stamp_ns: int
    matches: Matches  # from `previous` to `features`
    inliers: int  # matches that fit one rigid scene and lie on no animal
    tracks: Tracks
    status: Status

    def matched_points(self) -> tuple[Floats, Floats]:
        """Each match's position (M, 2) in the frame before, and in this one."""
        return self.previous.keypoints[self.matches.indices[:, 0]], self.features.keypoints[self.matches.indices[:, 1]]


@dataclass(frozen=True)
class Result(Tracking):
    enhanced: Image
    detections: Detections
    milliseconds: dict[str, float]  # by stage, and in `total`; the detector runs beside the matcher
