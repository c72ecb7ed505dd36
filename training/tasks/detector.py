"""SSD on several labelled sets, each of which may leave some classes unlabelled."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_iou, generalized_box_iou_loss

from uw_perception.models.ssd import CONFIGS, SSD
from uw_perception.schema import build, refuse_unknown
from uw_perception.stages.enhancer import Enhancer

from ..data.backgrounds import backgrounds
from ..data.files import read_folders
from ..data.labels import Labelled, read_labelled
from ..data.mosaic import mosaic
from ..recipe import Recipe
from .base import Batch, Sample, Task

MAX_BOXES = 96
POSITIVES = 6  # most default boxes for one object
UNLABELLED_WEIGHT = 0.1  # how far "not labelled" is taken to mean "not there"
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


class DetectorTask(Task):
    stage = "detector"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        refuse_unknown(self.options.moving, self.options.classes, "moving class")
        self.net = SSD(self.configuration(CONFIGS), len(self.options.classes))
        self.net.to(memory_format=torch.channels_last)
        for name in self.options.frozen:
            self.net.backbone.get_submodule(name).requires_grad_(False)

    def card(self) -> dict[str, Any]:
        return {"classes": self.options.classes, "moving": self.options.moving}

    def initialise(self) -> None:
        if self.options.pretrained:
            self.net.backbone.load_state_dict(SSD(self.net.config, 1, pretrained=True).backbone.state_dict())

    def train(self, mode: bool = True) -> "DetectorTask":
        super().train(mode)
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
        for raw, never in zip(sets, absent, strict=True):
            known = {name for item in raw for name in item.names}.union(never)
            refuse_unknown(known, options.classes, "class")
            enhanced = [dataclasses.replace(item, image=enhance(item.image)) for item in raw]
            self.sets.append((raw, enhanced, np.array([True, *(name not in known for name in options.classes)])))

    def sample(self, rng: np.random.Generator) -> Sample:
        raw, enhanced, maybe_background = self.sets[rng.choice(len(self.sets), p=self.shares)]
        pool = enhanced if rng.random() < self.options.enhanced_share else raw
        item = mosaic(pool, self.options.crop, self.net.config.size, rng)
        return {**pad_objects(item, self.options.classes), "image": item.image, "maybe_background": maybe_background}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        boxes, logits, defaults = self.net(batch["image"].permute(0, 3, 1, 2).float())
        return detection_losses(boxes, logits, defaults, batch)


def pad_objects(item: Labelled, classes: list[str]) -> Sample:
    """Boxes and their labels at a fixed length; label 0 is padding."""
    boxes, labels = np.zeros((MAX_BOXES, 4), np.float32), np.zeros(MAX_BOXES, np.int64)
    count = min(len(item.names), MAX_BOXES)
    boxes[:count], labels[:count] = item.boxes[:count], [1 + classes.index(name) for name in item.names[:count]]
    return {"boxes": boxes, "labels": labels}


def detection_losses(boxes: Tensor, logits: Tensor, defaults: Tensor, batch: Batch) -> dict[str, Tensor]:
    labels, targets = assign(boxes.detach(), defaults, batch)
    positive, log_p = labels > 0, logits.log_softmax(2)
    count = positive.sum().clamp(min=1)
    # Where a set leaves a class unlabelled, calling an empty box that class is hardly an error.
    lenient = log_p.masked_fill(~batch["maybe_background"][:, None], -torch.inf).logsumexp(2)
    background = _focal(lenient) * (1 - UNLABELLED_WEIGHT) + _focal(log_p[..., 0]) * UNLABELLED_WEIGHT
    objects = F.nll_loss(log_p[positive], labels[positive], reduction="sum")
    return {
        "classification": (objects + 1.5 * background[~positive].sum()) / count,
        "localisation": 2 * generalized_box_iou_loss(boxes[positive], targets[positive], "sum") / count,
    }


def assign(boxes: Tensor, defaults: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Each default box's label (B, N) and object (B, N, 4). An object takes the few that suit and predict it best."""
    labels, targets = torch.zeros_like(boxes[..., 0], dtype=torch.long), torch.zeros_like(boxes)
    for index, (objects, names) in enumerate(zip(batch["boxes"], batch["labels"], strict=True)):
        objects = objects[names > 0]
        if len(objects):
            quality = box_iou(objects, defaults) + box_iou(objects, boxes[index])
            best = quality.topk(POSITIVES).values
            chosen = quality >= torch.maximum(best[:, -1:], 0.7 * best[:, :1])
            value, owner = (quality * chosen).max(0)
            labels[index], targets[index] = names[owner] * (value > 0), objects[owner]
    return labels, targets


def _focal(log_p: Tensor) -> Tensor:
    """Cross-entropy that ignores easy negatives: the smooth form of hard negative mining."""
    return -log_p * (1 - log_p.exp())
