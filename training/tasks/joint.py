"""CARNet and SSD together: the bilevel problem of equation 3, with the loss of equation 9.

The lower level finds the attacks on the networks as they stand; the upper level takes a step against them.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from uw_perception.errors import InputError
from uw_perception.schema import build, refuse_unknown
from uw_perception.weights import Weights

from ..attacks import DETECTION_ATTACKS, pgd
from ..chain import Chain, enhance, patches
from ..defence import budgeted, defended_losses
from ..detection_loss import detection_losses
from ..recipe import Recipe
from ..triplet import triplet_loss
from .base import Batch, Task
from .detector import DetectorTask
from .enhancer import EnhancerTask

CLEAN, VISION, DETECTION = range(3)


@dataclass(frozen=True)
class Options:
    enhancer: dict[str, Any]  # a recipe, for its network, data, batch, budget and the weights λ1 and λ2
    detector: dict[str, Any]  # a recipe, for its network, data and budgets
    attack: str = "cwa"
    attack_steps: int = 1
    detection_weight: float = 1.0  # λ3
    discriminator_weight: float = 5.0  # λ4
    discriminator_pace: float = 1.0  # its learning rate over the rest's: it alone starts from nothing


class JointTask(Task):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        refuse_unknown([self.options.attack], DETECTION_ATTACKS, "attack")
        self.enhancer = EnhancerTask(build(Recipe, self.options.enhancer, "enhancer"))
        self.detector = DetectorTask(build(Recipe, self.options.detector | {"batch": recipe.batch}, "detector"))
        if self.detector.options.enhanced_share or self.detector.options.crop != self.detector.net.config.size:
            raise InputError("the joint stage takes whole raw frames: set enhanced_share to 0 and crop to the size")

    def parts(self) -> list[Task]:
        return [self.enhancer, self.detector]

    def pace(self, parameter: str) -> float:
        return self.options.discriminator_pace if ".discriminator." in parameter else 1.0

    def start_from(self, state: dict[str, Tensor]) -> None:
        raise InputError("the joint stage starts from two networks: name their folder with --weights, not --init")

    def initialise(self) -> None:
        for part in self.parts():
            part.start_from(safetensors.torch.load(self.pretrained.read(part.stage, "safetensors")))

    def prepare(self, data: Path, weights: Path | None) -> None:
        self.pretrained = Weights(weights)
        for part in self.parts():
            part.prepare(data, weights)

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        return self.enhancer.batch(rng, step) | self.detector.batch(rng, step)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        carnet, frames = self.enhancer.net, batch["image"].permute(0, 3, 1, 2).contiguous().float()
        chain, raw, half = Chain(carnet, self.detector.net), batch["raw"], (len(batch["raw"]) + 1) // 2
        rows, truth = budgeted(batch)

        self.eval()
        enhanced = enhance(carnet, frames)
        seen = self.enhancer.attacked(raw[:half], batch["reference"][:half])
        attacked = frames[rows]
        if rows.any():
            harm, budgets = DETECTION_ATTACKS[self.options.attack], truth["budget"].view(-1, 1, 1, 1)
            attacked = pgd(lambda x: harm(chain(x), truth), attacked, budgets, self.options.attack_steps)
        # The same frames take both attacks, or the discriminator would tell the data sets apart instead.
        misled = self.enhancer.attacked(frames, enhanced.detach()) if carnet.discriminator else frames
        self.detector.train()

        clean, options = self.detector.net(enhanced), self.detector.options
        found = detection_losses(clean, batch)
        if rows.any():
            taught = self.detector.teacher(enhanced[rows].detach()) if options.teacher else None
            found |= defended_losses(clean, chain(attacked), batch, options.steady_weight, taught)
        terms = self.enhancer.losses(raw, seen, batch["reference"])
        terms |= {name: self.options.detection_weight * loss for name, loss in found.items()}
        if carnet.discriminator:
            carnet.train()  # only now, so that batch normalisation learns from a batch that holds every kind
            groups = [(CLEAN, raw), (CLEAN, frames), (VISION, seen), (VISION, misled), (DETECTION, attacked)]
            mixes = carnet.discriminate(torch.cat([patches(carnet, images.round()) for _, images in groups]))
            kinds = torch.tensor([kind for kind, images in groups for _ in images], device=mixes.device)
            terms["discriminator"] = self.options.discriminator_weight * triplet_loss(mixes, kinds)
        return terms
