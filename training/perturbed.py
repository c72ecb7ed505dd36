"""Held-out pictures under attack or ordinary damage, as the 8-bit frames that a camera could have sent."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from uw_perception.arrays import Image
from uw_perception.images import size_of

from .attacks import DETECTION_ATTACKS, Harm, contrastive, pgd
from .chain import Chain
from .data.labels import Labelled
from .data.murk import particles
from .detection_loss import maybe_background, pad_objects
from .tasks.base import Sample

BATCH = 4
NOISE, SNOW, JPEG_QUALITY = 5, 0.5, 30  # grey levels; specks to a thousand pixels


@dataclass(frozen=True)
class Attacker:
    """White-box PGD through a chain. Its frames can be scored on that chain, or carried over to another."""

    chain: Chain
    classes: list[str]
    budget: float  # grey levels
    steps: int

    def vision(self, pairs: list[tuple[Image, Image]]) -> list[Image]:
        def harm(rows: list[int]) -> Harm:
            raw, reference = (as_tensor([pairs[row][side] for row in rows]) for side in (0, 1))
            return lambda x: contrastive(self.chain.enhanced(x), raw, reference)

        return self._attacked([raw for raw, _ in pairs], harm)

    def detection(self, items: list[Labelled], attack: str) -> list[Image]:
        unlabelled = maybe_background({name for item in items for name in item.names}, self.classes)

        def objects(item: Labelled) -> Sample:
            padded = pad_objects(item, self.classes)
            padded["boxes"] *= np.tile(np.divide(self.chain.side, size_of(item.image)), 2)
            return {**padded, "maybe_background": unlabelled}

        def harm(rows: list[int]) -> Harm:
            truth = default_collate([objects(items[row]) for row in rows])
            return lambda x: DETECTION_ATTACKS[attack](self.chain(x), truth)

        return self._attacked([item.image for item in items], harm)

    def _attacked(self, images: list[Image], harm: Callable[[list[int]], Harm]) -> list[Image]:
        torch.manual_seed(0)
        found: dict[int, Image] = {}
        for shape in sorted({image.shape for image in images}):
            alike = [row for row, image in enumerate(images) if image.shape == shape]
            for rows in (alike[start : start + BATCH] for start in range(0, len(alike), BATCH)):
                attacked = pgd(harm(rows), as_tensor([images[row] for row in rows]), self.budget, self.steps)
                found.update(zip(rows, attacked.permute(0, 2, 3, 1).round().byte().contiguous().numpy(), strict=True))
        return [found[row] for row in range(len(images))]


def as_tensor(images: list[Image]) -> Tensor:
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).contiguous().float()


def noisy(image: Image, rng: np.random.Generator) -> Image:
    return np.rint(image + rng.normal(0, NOISE, image.shape)).clip(0, 255).astype(np.uint8)


def snowy(image: Image, rng: np.random.Generator) -> Image:
    return np.rint(image + particles(rng, image.shape[:2], SNOW)[..., None] * (230.0 - image)).astype(np.uint8)


def compressed(image: Image, _: np.random.Generator) -> Image:
    packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))


DAMAGE = {f"noise of {NOISE} levels": noisy, "marine snow": snowy, f"JPEG quality {JPEG_QUALITY}": compressed}
