"""The detector's losses on frames that it sees twice: as they are, and under attack."""

import torch
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from uw_perception.models.ssd import Prediction

from .detection_loss import detection_losses, log_probabilities
from .tasks.base import Batch

ATTACKED_WEIGHT, TEACHER_WEIGHT = 0.6, 0.6  # beside the detection loss on the clean frames
BOXES_AN_OBJECT = 4  # about as many answer for one, which puts a divergence on the detection loss's scale
MIN_SCORE = 0.1  # below it, nobody looks at where a box is


def budgeted(batch: Batch) -> tuple[Tensor, Batch]:
    """Which frames of a labelled batch are to be attacked, and their labels."""
    rows = batch["budget"] > 0
    return rows, {name: batch[name][rows] for name in ("boxes", "labels", "maybe_background", "budget")}


def defended_losses(
    clean: Prediction, attacked: Prediction, batch: Batch, steady_weight: float, teacher: Prediction | None = None
) -> dict[str, Tensor]:
    """The detection loss under attack, and how far the attack moves the answer (TRADES, Zhang et al., ICML 2019).

    A teacher's answer on the clean frames is a target for both, which wins back some accuracy.
    `clean` is for the whole batch, and the other two for those of its frames that have a budget.
    """
    rows, truth = budgeted(batch)
    clean = Prediction(clean.boxes[rows], clean.logits[rows], clean.defaults)
    count = BOXES_AN_OBJECT * (truth["labels"] > 0).sum().clamp(min=1)
    before, after = log_probabilities(clean), log_probabilities(attacked)
    score = 1 - before[:, 0].detach().exp()
    seen = score > MIN_SCORE
    moved = score[seen] @ generalized_box_iou_loss(attacked.boxes[seen], clean.boxes[seen])
    terms = {
        "attacked": ATTACKED_WEIGHT * torch.stack(list(detection_losses(attacked, truth).values())).sum(),
        "steady": steady_weight * (_divergence(before, after) + moved / 2) / count,
    }
    if teacher:
        taught = log_probabilities(teacher)
        terms["teacher"] = TEACHER_WEIGHT * (_divergence(taught, before) + _divergence(taught, after)) / count
    return terms


def _divergence(log_p: Tensor, log_q: Tensor) -> Tensor:
    return (log_p.exp() * (log_p - log_q)).sum()
