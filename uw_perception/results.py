"""What the stages return. Positions are in the caller's pixels, with (0, 0) the centre of the first pixel."""

from dataclasses import dataclass, field

import numpy as np

from .arrays import Array, Floats, Ints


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
