"""SSD on several labelled sets, each of which may leave some classes unlabelled."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uw_perception.models.ssd import CONFIGS, SSD
from uw_perception.schema import build, refuse_unknown
from uw_perception.stages.enhancer import Enhancer

from ..attacks import attack_budgeted, both
from ..data.backgrounds import backgrounds
from ..data.files import read_folders
from ..data.labels import Labelled, read_labelled
from ..data.mosaic import Pool, mosaic
from ..detection_loss import detection_losses, maybe_background, pad_objects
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
    pretrained: bool = True  # start from the backbone's ImageNet weights
    frozen: list[str] = field(default_factory=list)  # parts of the backbone that stay as they are
    fixed_statistics: bool = False  # of batch normalisation, which batches of a few frames would spoil
    budgets: dict[str, float] = field(default_factory=dict)  # for a set, the grey levels by which it is attacked
    attacked_share: float = 1.0  # of that set's samples
    all_attacked_until: int = 0  # the step before which that share is 1


class DetectorTask(Task):
    stage = "detector"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        refuse_unknown(self.options.moving, self.options.classes, "moving class")
        self.net = SSD(self.configuration(CONFIGS), len(self.options.classes))
        refuse_unknown(self.options.budgets, self.options.sets, "set")
        in_bfloat16(self.net.to(memory_format=torch.channels_last))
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
        self.net.train(mode and not self.options.fixed_statistics)
        for name in self.options.frozen:
            self.net.backbone.get_submodule(name).eval()
        return self

    def prepare(self, data: Path, weights: Path | None) -> None:
        options, enhance = self.options, Enhancer(weights=weights or "", threads=1)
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

    def sample(self, rng: np.random.Generator) -> Sample:
        index = rng.choice(len(self.sets), p=self.shares)
        raw, enhanced, unlabelled = self.sets[index]
        pool = enhanced if rng.random() < self.options.enhanced_share else raw
        item = mosaic(pool, self.options.crop, self.net.config.size, rng)
        objects = pad_objects(item, self.options.classes)
        return {**objects, "image": item.image, "maybe_background": unlabelled, "budget": self.budgets[index]}

    def samples(self, rng: np.random.Generator, step: int) -> list[Sample]:
        share = 1 if step < self.options.all_attacked_until else self.options.attacked_share
        return [
            sample | {"budget": np.float32(sample["budget"] * (rng.random() < share))}
            for sample in super().samples(rng, step)
        ]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        images = batch["image"].permute(0, 3, 1, 2).float()
        self.eval()
        images = attack_budgeted(self.net, both, images, batch, 1)
        self.train()
        return detection_losses(self.net(images), batch)
