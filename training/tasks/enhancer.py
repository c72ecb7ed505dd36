"""CARNet on raw and reference pairs: the losses of equation 6, and the error of the frame as it ships."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from uw_perception.arrays import Array
from uw_perception.models.carnet import CONFIGS, CARNet
from uw_perception.schema import build
from uw_perception.simulation.seabed import smooth_noise

from ..attacks import contrastive, pgd
from ..chain import enhance, restoration
from ..data.files import read_pairs
from ..recipe import Recipe
from .base import Batch, Sample, Task


@dataclass(frozen=True)
class Options:
    pairs: dict[str, float]  # folder: how often it is drawn
    synthetic_share: float = 0.0  # of samples whose raw side is made from the reference
    forward_weight: float = 2.0
    backward_weight: float = 0.1
    frame_weight: float = 1.0
    budget: float = 0.0  # grey levels by which half of each batch is attacked
    attack_steps: int = 1
    steady_weight: float = 0.0  # of the change that the attack makes to the correction


class EnhancerTask(Task):
    stage = "enhancer"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        self.net = CARNet(self.configuration(CONFIGS))

    def start_from(self, state: dict[str, Tensor]) -> None:
        """With another number of kernels, each starts as the mean of those there were."""
        had, has = len(state.get("blocks.0.d1.layers.0.weight", [])), self.net.config.kernels
        if had not in (0, has):
            state = self.net.state_dict() | {
                name: torch.cat([rows[:had].mean(0).expand(has, -1), rows[had:]]) if name.startswith("blocks") else rows
                for name, rows in state.items()
                if not name.startswith("discriminator")
            }
        super().start_from(state)

    def prepare(self, data: Path, weights: Path | None) -> None:
        self.sets = [read_pairs(data / folder) for folder in self.options.pairs]
        self.shares = np.array(list(self.options.pairs.values())) / sum(self.options.pairs.values())

    def sample(self, rng: np.random.Generator) -> Sample:
        pairs = self.sets[rng.choice(len(self.sets), p=self.shares)]
        pair = pairs[rng.integers(len(pairs))]
        height, width = (np.array(pair[0].shape[:2]) * rng.uniform(0.7, 1, 2)).astype(int)
        top, left = rng.integers(0, np.array(pair[0].shape[:2]) - (height, width) + 1)
        size, mirror = 2 * self.net.config.size, rng.choice([1, -1])
        raw, reference = (
            cv2.resize(image[top : top + height, left : left + width], (size, size), interpolation=cv2.INTER_AREA)[
                :, ::mirror
            ].astype(np.float32)
            / 255
            for image in pair
        )
        if rng.random() < self.options.synthetic_share:
            low, high = np.percentile(reference, [0.5, 99.5], (0, 1)).astype(np.float32)
            reference = ((reference - low) / np.maximum(high - low, 0.5)).clip(0, 1)
            raw = _submerge(reference, rng)
        else:
            raw = (raw * rng.uniform(0.93, 1.07, 3).astype(np.float32)).clip(0, 1)
        return {"raw": 255 * raw.transpose(2, 0, 1).copy(), "reference": 255 * reference.transpose(2, 0, 1).copy()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        raw, reference = batch["raw"], batch["reference"]
        half = len(raw) // 2 if self.options.budget else 0
        return self.losses(raw, self.attacked(raw[:half], reference[:half]) if half else raw[:0], reference)

    def attacked(self, raw: Tensor, reference: Tensor) -> Tensor:
        budget, steps = self.options.budget, self.options.attack_steps
        return pgd(lambda x: contrastive(enhance(self.net, x), raw, reference), raw, budget, steps)

    def losses(self, clean: Tensor, attacked: Tensor, reference: Tensor) -> dict[str, Tensor]:
        """`attacked` is the first few of the clean frames, under attack."""
        count, raw = len(attacked), torch.cat([clean, attacked])
        result = restoration(self.net, raw)
        raw, reference = raw / 255, torch.cat([reference, reference[:count]]) / 255
        low = F.interpolate(reference, result.low.shape[2:], mode="bicubic", antialias=True)
        frame = result.correction.apply(raw)
        frame = frame + 0.9 * (frame.clamp(0, 1) - frame)  # clipped as it ships, but still with a gradient
        error = (frame - reference).square().mean((1, 2, 3))
        moved = (frame - raw)[len(clean) :] - (frame - raw)[:count]
        return {
            "drift": self.options.steady_weight * moved.abs().mean((1, 2, 3)).sum() / max(count, 1),
            "forward": self.options.forward_weight * F.l1_loss(result.low, low),
            "backward": self.options.backward_weight * F.l1_loss(result.image, F.avg_pool2d(reference, 2)),
            "frame": self.options.frame_weight * (error.sqrt().mean() + 0.3 * (1 - _ssim(frame, reference))),
            "_psnr": -10 * error.log10().mean(),
        }


def _submerge(clear: Array, rng: np.random.Generator) -> Array:
    """A clear picture seen through green, blue or grey haze of uneven depth."""
    depth = rng.uniform(0.1, 1.2) * np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, clear.shape, 2 * len(clear)))
    attenuation = rng.uniform((0.6, 0.6, 0.8), (1.3, 1.0, 2.2))
    veil = rng.uniform(0.25, 0.8) * (attenuation.min() / attenuation) ** rng.uniform(0.3, 2.5)
    transmission = np.exp(-depth[..., None] * attenuation)
    return ((clear * transmission + veil * (1 - transmission)) * rng.uniform(0.7, 1.05)).clip(0, 1).astype(np.float32)


def _ssim(a: Tensor, b: Tensor) -> Tensor:
    """Structural similarity over 4x4 tiles, a cheap stand-in for sliding windows."""
    mean_a, mean_b, squares, product = (F.avg_pool2d(x, 4) for x in (a, b, a * a + b * b, a * b))
    means, cross = mean_a**2 + mean_b**2, mean_a * mean_b
    return ((2 * cross + 1e-4) * (2 * (product - cross) + 9e-4) / ((means + 1e-4) * (squares - means + 9e-4))).mean()
