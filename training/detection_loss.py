"""Equation 7: which default boxes answer for which object, and how wrong they are."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_iou, generalized_box_iou_loss

from uw_perception.arrays import Array
from uw_perception.models.ssd import Prediction
from uw_perception.schema import refuse_unknown

from .data.labels import Labelled
from .tasks.base import Batch, Sample

MAX_BOXES = 96
POSITIVES = 6  # most default boxes for one object
UNLABELLED_WEIGHT = 0.1  # how far "not labelled" is taken to mean "not there"


def pad_objects(item: Labelled, classes: list[str]) -> Sample:
    """Boxes and their labels at a fixed length; label 0 is padding."""
    boxes, labels = np.zeros((MAX_BOXES, 4), np.float32), np.zeros(MAX_BOXES, np.int64)
    count = min(len(item.names), MAX_BOXES)
    boxes[:count], labels[:count] = item.boxes[:count], [1 + classes.index(name) for name in item.names[:count]]
    return {"boxes": boxes, "labels": labels}


def maybe_background(known: set[str], classes: list[str]) -> Array:
    """For the background and each class, whether an unlabelled box may be that, in a set that labels `known`."""
    refuse_unknown(known, classes, "class")
    return np.array([True, *(name not in known for name in classes)])


def detection_losses(found: Prediction, batch: Batch) -> dict[str, Tensor]:
    labels, targets = assign(found, batch)
    positive, log_p = labels > 0, log_probabilities(found)
    count = positive.sum().clamp(min=1)
    # Where a set leaves a class unlabelled, calling an empty box that class is hardly an error.
    lenient = (log_p + batch["maybe_background"][..., None].float().log().clamp(min=-50)).logsumexp(1)
    background = _focal(lenient) * (1 - UNLABELLED_WEIGHT) + _focal(log_p[:, 0]) * UNLABELLED_WEIGHT
    objects = F.nll_loss(log_p, labels, ignore_index=0, reduction="sum")
    return {
        "classification": (objects + 1.5 * (background * ~positive).sum()) / count,
        "localisation": 2 * generalized_box_iou_loss(found.boxes[positive], targets[positive], "sum") / count,
    }


def log_probabilities(found: Prediction) -> Tensor:
    """(B, 1 + classes, N), since a softmax along a short last axis is several times slower."""
    return found.logits.transpose(1, 2).contiguous().log_softmax(1)


def assign(found: Prediction, batch: Batch) -> tuple[Tensor, Tensor]:
    """Each default box's label (B, N) and object (B, N, 4). An object takes the few that suit and predict it best."""
    boxes, defaults = found.boxes.detach(), found.defaults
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
