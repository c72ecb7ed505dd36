"""Our keypoint recipe: learn which Hessian peaks come back in another murky view, and steerable descriptors."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from uw_perception.models.superpoint import CONFIGS, SuperPoint, sample_descriptors
from uw_perception.schema import build
from uw_perception.steering import steer

from ..data.murk import Murk
from ..data.views import read_scenes, view_pair
from ..recipe import Recipe
from .base import Batch, Sample, Task

AREA_PER_PEAK = 178  # pixels; the strongest peaks are taken at about twice the density of a running camera's
DESCRIBED_SHARE = 0.78
SCENE_RESPONSE = 0.25  # weaker peaks of a clear picture are its own noise
SAME_POINT_PX = 3.0
DISTURBED_SHARE = 0.2  # of a peak's response, from snow or caustics, above which it is theirs
TEMPERATURE = 1 / 16
TURN_ERROR = np.radians(7)  # the matcher knows the roll only roughly


@dataclass(frozen=True)
class Options:
    images: list[str]
    seabeds: int = 0
    crop: int = 160
    wide_from: int = 10**9  # step from which crops are twice as wide, so that attention meets something like a frame
    empty_share: float = 0.06  # of pairs that show nothing but water


def transfer(xy: Tensor, homography: Tensor) -> Tensor:
    """Points (B, N, 2) through homographies (B, 3, 3)."""
    mapped = F.pad(xy, (0, 1), value=1.0) @ homography.transpose(1, 2)
    return mapped[..., :2] / mapped[..., 2:]


class KeypointTask(Task):
    stage = "keypoints"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        self.net = SuperPoint(self.configuration(CONFIGS)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepare(self, data: Path, weights: Path | None) -> None:
        self.scenes = read_scenes(data, self.options.images, self.options.seabeds)

    def samples(self, rng: np.random.Generator, step: int) -> list[Sample]:
        if step < self.options.wide_from:
            return super().samples(rng, step)
        return [self.sample(rng, 2) for _ in range(-(-self.recipe.batch // 3))]

    def sample(self, rng: np.random.Generator, widening: int = 1) -> Sample:
        size = self.options.crop * widening
        clear, homography, turn = view_pair(rng, self.scenes[rng.integers(len(self.scenes))], size, np.pi)
        if rng.random() < self.options.empty_share:
            clear[:] = clear.mean()
        murk = Murk.draw(rng, (size, size))
        murky, added = zip(*(murk.degrade(view, rng) for view in clear), strict=True)
        return {
            "clear": clear,
            "murky": np.stack(murky),
            "added": np.stack(added),
            "homographies": np.stack([homography, np.linalg.inv(homography)]).astype(np.float32),
            "steerer": steer(np.eye(self.net.config.descriptor_dim, dtype=np.float32), rng.normal(turn, TURN_ERROR)),
        }

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        dense = self.net(batch["murky"].flatten(0, 1)[:, None].float())
        size = batch["murky"].shape[3]
        candidates = size**2 // AREA_PER_PEAK
        described = round(DESCRIBED_SHARE * candidates)
        with torch.no_grad():
            xy, index, response = _peaks(dense.blobs, candidates)
            clear_xy, _, clear_response = _peaks(self.net.blobs(batch["clear"].flatten(0, 1)[:, None]), 2 * candidates)
            gaps = torch.cdist(xy, clear_xy).masked_fill(clear_response[:, None] < SCENE_RESPONSE, torch.inf)
            disturbance = self.net.blobs(batch["added"].flatten(0, 1)[:, None]).flatten(1).gather(1, index)
            is_scene = (gaps.amin(2) < SAME_POINT_PX) & (disturbance < DISTURBED_SHARE * response)
            there = transfer(xy, batch["homographies"].flatten(0, 1))
            visible = ((there > 4) & (there < size - 5)).all(2)
            other_xy = _peaks(dense.blobs, 2 * candidates)[0].unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
            repeated = is_scene & (torch.cdist(there, other_xy).amin(2) < SAME_POINT_PX)
        odds = self.net.log_odds(dense).flatten(1).gather(1, index)
        detection = F.binary_cross_entropy_with_logits(odds[visible], repeated[visible].float())

        # Dual softmax over the whole batch, between each peak of the first view and its true place in the second.
        keep = (visible & is_scene)[::2, :described]
        here, there = xy[::2, :described], there[::2, :described]
        first = (sample_descriptors(dense.descriptors[::2], here) @ batch["steerer"])[keep]
        second = sample_descriptors(dense.descriptors[1::2], there + 0.6 * torch.randn_like(there))[keep]
        logits = first @ second.T / TEMPERATURE
        count = max(len(logits), 1)
        description = -(logits.log_softmax(0).trace() + logits.log_softmax(1).trace()) / (2 * count)
        nearest = (logits.diag()[:, None] >= logits).all(1).sum() / count
        return {"detection": 2 * detection, "description": description, "_nearest": nearest}


def _peaks(response: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The strongest peaks of half-resolution maps (B, 1, h, w): pixel xy, flat index and response."""
    peaks = response * (response >= F.max_pool2d(response, 3, 1, 1))
    values, index = F.pad(peaks[..., 2:-2, 2:-2], (2, 2, 2, 2)).flatten(1).topk(count)
    width = response.shape[3]
    return torch.stack([index % width, index // width], -1) * 2 + 0.5, index, values
