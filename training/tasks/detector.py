"""SSD on several labelled sets, each of which may leave some classes unlabelled."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uw_perception.errors import InputError
from uw_perception.models.ssd import CONFIGS, SSD, Prediction
from uw_perception.schema import build, refuse_unknown
from uw_perception.stages.enhancer import Enhancer
from uw_perception.weights import Weights

from ..chain import Chain
from ..data.backgrounds import backgrounds
from ..data.files import read_folders
from ..data.labels import Labelled, read_labelled
from ..data.mosaic import Pool, mosaic
from ..defence import defended_losses
from ..detection_loss import detection_losses, maybe_background, pad_objects
from ..folding import fix_statistics
from ..precision import in_bfloat16
from ..recipe import Recipe
from .base import Batch, Sample, Task

BACKGROUNDS = 700


@dataclass(frozen=True)
class Options:
    classes: list[str]
    sets: dict[str, float]  # labelled folder or COCO file: how often it is drawn
    moving: list[str] = field(default_factory=list)  # classes that the tracker avoids
    absent: dict[str, list[str]] = field(default_factory=dict)  # for a set, classes known never to appear in it
    background_share: float = 0.0  # of samples that show ground or structures, and no moving class
    backgrounds: list[str] = field(default_factory=list)  # folders of such ground, beside the rendered
    enhanced_share: float = 0.75
    crop: int = 256
    pasted: int = 0  # most objects from other pictures in a sample
    pretrained: bool = True  # start from the backbone's ImageNet weights
    frozen: list[str] = field(default_factory=list)  # parts of the backbone that stay as they are
    fixed_statistics: bool = False  # of batch normalisation, for fine-tuning: quicker, and safe with small batches
    budgets: dict[str, float] = field(default_factory=dict)  # for a set, the grey levels by which it is attacked
    steady_weight: float = 0.0  # of the change that the attack makes: more is more robust, and less accurate
    teacher: bool = False  # on those sets, also learn the answers of the detector in the weights folder


class DetectorTask(Task):
    stage = "detector"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        refuse_unknown(self.options.moving, self.options.classes, "moving class")
        self.net = SSD(self.configuration(CONFIGS), len(self.options.classes))
        refuse_unknown(self.options.budgets, self.options.sets, "set")
        in_bfloat16(self.net.to(memory_format=torch.channels_last))
        if self.options.fixed_statistics:
            fix_statistics(self.net)
        for name in self.options.frozen:
            self.net.backbone.get_submodule(name).requires_grad_(False)

    def card(self) -> dict[str, Any]:
        return {"classes": self.options.classes, "moving": self.options.moving}

    def initialise(self) -> None:
        if self.options.pretrained:
            self.net.backbone.load_state_dict(SSD(self.net.config, 1, pretrained=True).backbone.state_dict())

    def start_from(self, state: dict[str, Tensor]) -> None:
        """With another number of classes, the layers that name them start afresh."""
        heads = {name: fresh for name, fresh in self.net.state_dict().items() if name.startswith("heads")}
        super().start_from(state | {name: x for name, x in heads.items() if state.get(name, x).shape != x.shape})

    def train(self, mode: bool = True) -> "DetectorTask":
        super().train(mode)
        for name in self.options.frozen:
            self.net.backbone.get_submodule(name).eval()
        return self

    def prepare(self, data: Path, weights: Path | None) -> None:
        options, enhance = self.options, Enhancer(weights=weights or "", threads=1)
        if options.teacher:
            self.teacher = self._teacher(Weights(weights))
        sets = [read_labelled(data / name) for name in options.sets]
        absent = [options.absent.get(name, []) for name in options.sets]
        shares = [
            share * (1 - options.background_share) / sum(options.sets.values()) for share in options.sets.values()
        ]
        if options.background_share:
            bare = [
                Labelled.of(image, []) for image in backgrounds(read_folders(data, options.backgrounds), BACKGROUNDS)
            ]
            sets, absent, shares = [*sets, bare], [*absent, options.moving], [*shares, options.background_share]
        self.sets, self.shares = [], shares
        self.budgets = [*(options.budgets.get(name, 0) for name in options.sets), 0]
        for raw, never in zip(sets, absent, strict=True):
            known = {name for item in raw for name in item.names}.union(never)
            enhanced = [dataclasses.replace(item, image=enhance(item.image)) for item in raw if options.enhanced_share]
            self.sets.append((Pool(raw), Pool(enhanced or raw), maybe_background(known, options.classes)))

    def _teacher(self, weights: Weights) -> Callable[[Tensor], Prediction]:
        teacher = Chain.of(weights, enhance=False).detector.to(self.net.mean.device)
        if (
            weights["detector"]["classes"] != self.options.classes
            or teacher.config.backbone != self.net.config.backbone
        ):
            raise InputError("the detector in --weights has other classes or another backbone: set teacher to false")
        return teacher.forward  # not the module, which would be saved and trained with this task

    def samples(self, rng: np.random.Generator, step: int) -> list[Sample]:
        """Each batch has every set in its share, as nearly as it can."""
        places = (np.arange(self.recipe.batch) + rng.random()) / self.recipe.batch
        return [self._sample(index, rng) for index in np.searchsorted(np.cumsum(self.shares)[:-1], places)]

    def _sample(self, index: int, rng: np.random.Generator) -> Sample:
        raw, enhanced, unlabelled = self.sets[index]
        pool = enhanced if rng.random() < self.options.enhanced_share else raw
        item = mosaic(pool, self.options.crop, self.net.config.size, rng, self.options.pasted)
        objects, budget = pad_objects(item, self.options.classes), np.float32(self.budgets[index])
        return {**objects, "image": item.image, "maybe_background": unlabelled, "budget": budget}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        images, budgets = batch["image"].permute(0, 3, 1, 2).contiguous().float(), batch["budget"].view(-1, 1, 1, 1)
        rows = batch["budget"] > 0
        if not rows.any():
            return detection_losses(self.net(images), batch)
        # One step of attack from a little noise, on the gradient of a pass that the loss needs anyway.
        images = torch.rand_like(images).sub_(0.5).mul_(2 * budgets * torch.rand_like(budgets)).add_(images)
        clean = self.net(images.requires_grad_())
        terms = detection_losses(clean, batch)
        harm = terms["classification"] + terms["localisation"] / 2
        (gradient,) = torch.autograd.grad(harm, images, retain_graph=True)
        images = images.requires_grad_(False)[rows]
        attacked = self.net(images.addcmul(gradient[rows].sign_(), budgets[rows]).clamp_(0, 255))
        taught = self.teacher(images) if self.options.teacher else None
        return terms | defended_losses(clean, attacked, batch, self.options.steady_weight, taught)
