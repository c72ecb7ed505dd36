"""The keypoint paper's first step: the encoder and the cell head learn corners on synthetic shapes."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional as F

from uw_perception.arrays import Array
from uw_perception.models.superpoint import CELL, CONFIGS, SuperPoint
from uw_perception.schema import build

from ..data.shapes import draw_shapes
from ..recipe import Recipe
from .base import Batch, Sample, Task


@dataclass(frozen=True)
class Options:
    crop: int = 160


def cell_labels(points: Array, size: int, stride: int) -> Array:
    """For each cell of a square image, the position of its point among the head's channels; the last is no point."""
    side = CELL // stride
    labels = np.full((size // CELL, size // CELL), side * side)
    inside = points[((points > -0.5) & (points < size - 0.5)).all(1)]
    (column, row), (x, y) = np.divmod(((inside + 0.5) // stride).astype(int).T, side)
    labels[row, column] = y * side + x
    return labels


class MagicPointTask(Task):
    stage = "keypoints"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        self.net = SuperPoint(self.configuration(CONFIGS))

    def prepare(self, data: Path, weights: Path | None) -> None:
        """The shapes are drawn as they are needed."""

    def sample(self, rng: np.random.Generator) -> Sample:
        picture, corners = draw_shapes(rng, self.options.crop)
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.6))
        picture += rng.uniform(0.5, 6) * rng.standard_normal(picture.shape, np.float32)
        return {"image": picture[None], "labels": cell_labels(corners, self.options.crop, self.net.config.stride)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"points": F.cross_entropy(self.net(batch["image"]).logits, batch["labels"])}  # equations 12 and 13
