"""The keypoint paper's second and third steps: labels by homographic adaptation, then the loss of equations 11-16."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from uw_perception.arrays import Array, Image
from uw_perception.images import as_grey, size_of
from uw_perception.models.graphs import restore_graph
from uw_perception.models.superpoint import CELL, CONFIGS, MIN_HEAT, SuperPoint
from uw_perception.schema import build
from uw_perception.simulation.water import LEVELS, turbid
from uw_perception.weights import Weights

from ..data.files import read_pairs
from ..data.views import random_homography, view_homographies
from ..recipe import Recipe
from .base import Batch, Sample, Task
from .keypoints import transfer
from .magicpoint import cell_labels

MAX_TURN = np.radians(30)
SUPPRESSION_PX = 4
POSITIVE_MARGIN, NEGATIVE_MARGIN = 1.0, 0.2  # the paper leaves these to SuperPoint's


@dataclass(frozen=True)
class Options:
    pairs: list[str]
    adaptations: int = 50
    crop: int = 160
    simulated_share: float = 0.5  # of samples that are the clear side under the five-level blur, not the raw side
    descriptor_weight: float = 1.0  # lambda of equation 11
    positive_weight: float = 250.0  # lambda_d of equation 16


def homographic_adaptation(net: SuperPoint, grey: Image, count: int, rng: np.random.Generator) -> Array:
    """The peaks (N, 2) of the network's heat map, averaged over `count` warps of the picture."""
    size = np.array(size_of(grey))
    view = tuple((-(-size // 32) * 32).clip(64).tolist())
    total, seen = np.zeros(grey.shape, np.float32), np.zeros(grey.shape, np.float32)
    device, back = next(net.parameters()).device, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for _ in range(count):
        angle, scale = rng.uniform(-np.pi, np.pi), np.exp(rng.normal(0, 0.15))
        warp = random_homography(rng, size / 2 + rng.normal(0, size / 10), np.array(view), angle, scale)
        warped = torch.tensor(cv2.warpPerspective(grey, warp, view, borderMode=cv2.BORDER_REFLECT), device=device)
        with torch.no_grad():
            heat = cv2.resize(net.heat(net(warped.float()[None, None]).logits)[0, 0].cpu().numpy(), view)
        total += cv2.warpPerspective(heat, warp, size_of(grey), flags=back)
        seen += cv2.warpPerspective(np.ones_like(heat), warp, size_of(grey), flags=back)
    mean = total / np.maximum(seen, 1)
    peaks = (mean >= cv2.dilate(mean, np.ones((2 * SUPPRESSION_PX + 1,) * 2))) & (mean > MIN_HEAT)
    return np.argwhere(peaks)[:, ::-1].astype(float)


class SuperPointTask(Task):
    """`--weights` names the folder into which MagicPoint was exported, and `--init` its safetensors file."""

    stage = "keypoints"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        self.net = SuperPoint(self.configuration(CONFIGS)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepare(self, data: Path, weights: Path | None) -> None:
        teacher = restore_graph("keypoints", Weights(weights)).net.to(next(self.parameters()).device)
        rng = np.random.default_rng(self.recipe.seed)
        self.pairs = [
            (raw, clear, homographic_adaptation(teacher, as_grey(clear), self.options.adaptations, rng))
            for folder in self.options.pairs
            for raw, clear in read_pairs(data / folder)
        ]

    def sample(self, rng: np.random.Generator) -> Sample:
        (raw, clear, points), size = self.pairs[rng.integers(len(self.pairs))], self.options.crop
        warps, _ = view_homographies(rng, size_of(raw), size, MAX_TURN)
        simulated, level = rng.random() < self.options.simulated_share, int(rng.choice(list(LEVELS)))
        views, labels = [], []
        for warp in warps:
            view = cv2.warpPerspective(clear if simulated else raw, warp, (size, size), borderMode=cv2.BORDER_REPLICATE)
            ranges = np.full((size, size), rng.uniform(1, 2.5), np.float32)
            views.append(as_grey(turbid(view, ranges, level, rng) if simulated else view))
            moved = cv2.perspectiveTransform(points[None], warp)[0] if len(points) else points
            labels.append(cell_labels(moved, size, self.net.config.stride))
        homography = (warps[1] @ np.linalg.inv(warps[0])).astype(np.float32)
        return {"views": np.stack(views), "labels": np.stack(labels), "homography": homography}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        dense = self.net(batch["views"].flatten(0, 1)[:, None].float())
        axis = torch.arange(dense.logits.shape[2], device=dense.logits.device) * CELL + (CELL - 1) / 2
        centres = torch.cartesian_prod(axis, axis).flip(1).expand(len(batch["views"]), -1, -1)
        same = torch.cdist(transfer(centres, batch["homography"]), centres) < CELL  # (14)
        descriptors = F.normalize(dense.descriptors.flatten(2), dim=1)
        products = descriptors[::2].transpose(1, 2) @ descriptors[1::2]
        pull, push = (
            self.options.positive_weight * (POSITIVE_MARGIN - products).relu(),
            (products - NEGATIVE_MARGIN).relu(),
        )
        return {
            "points": 2 * F.cross_entropy(dense.logits, batch["labels"].flatten(0, 1)),  # (12) for both views
            "descriptors": self.options.descriptor_weight * torch.where(same, pull, push).mean(),  # (15) and (16)
        }
