"""Projected gradient descent (equations 1 and 2), and what each attack drives up."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_iou, generalized_box_iou_loss

from uw_perception.models.ssd import Prediction

from .detection_loss import assign, detection_losses
from .tasks.base import Batch

Harm = Callable[[Tensor], Tensor]
CWA_CLIP = 6.0  # a box whose loss is past this is lost already, and draws no more of the budget
DAG_FLOOR = 0.1  # overlap and score above which a box counts as finding an object
NEGATIVES = 3  # hardest background boxes for each box on an object


def pgd(harm: Harm, image: Tensor, budget: float | Tensor, steps: int) -> Tensor:
    """The image, in 0..255, changed by at most `budget` levels a value so as to raise `harm`. No steps gives noise."""
    stride = torch.as_tensor(budget * min(1.25, 2.5 / max(steps, 1))).to(image)  # enough to cross the whole range
    low, high = (image - budget).clamp(min=0), (image + budget).clamp(max=255)
    attacked = (image + budget * (2 * torch.rand_like(image) - 1)).clamp(low, high)
    for _ in range(steps):
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(harm(attacked.requires_grad_()), attacked)
        attacked = attacked.detach().addcmul_(gradient.sign_(), stride).clamp_(low, high)
    return attacked


def contrastive(enhanced: Tensor, raw: Tensor, reference: Tensor) -> Tensor:
    """Equation 4: away from the reference, and towards the raw frame."""
    return F.l1_loss(enhanced, reference) - F.l1_loss(enhanced, raw)


def classification(found: Prediction, truth: Batch) -> Tensor:
    return detection_losses(found, truth)["classification"]


def localisation(found: Prediction, truth: Batch) -> Tensor:
    return detection_losses(found, truth)["localisation"]


def both(found: Prediction, truth: Batch) -> Tensor:
    """Equation 7."""
    return torch.stack(list(detection_losses(found, truth).values())).sum()


def cwa(found: Prediction, truth: Batch) -> Tensor:
    """The class-wise attack (Chen et al., CVPR 2021): clipped losses, each class in a picture weighing the same."""
    labels, targets = assign(found, truth)
    wrong = F.cross_entropy(found.logits.transpose(1, 2), labels, reduction="none")
    misplaced = 2 * generalized_box_iou_loss(found.boxes, targets) * (labels > 0)
    rank = (wrong * (labels == 0)).argsort(dim=1, descending=True).argsort(1)
    counted = (labels > 0) | (rank < NEGATIVES * (labels > 0).sum(1, keepdim=True).clamp(min=1))
    members = F.one_hot(labels, found.logits.shape[2]) * counted[..., None]
    share = (members / members.sum(1, keepdim=True).clamp(min=1)).sum(2)
    return (share * (wrong.clamp(max=CWA_CLIP) + misplaced)).sum()


def dag(found: Prediction, truth: Batch) -> Tensor:
    """Dense adversary generation (Xie et al., ICCV 2017): each box that still finds an object gets a wrong class."""
    overlap, nearest = torch.stack(list(map(box_iou, found.boxes.detach(), truth["boxes"]))).max(2)
    labels, classes = truth["labels"].gather(1, nearest), found.logits.shape[2]
    shifts = torch.randint(1, classes, labels.shape[1:], generator=torch.Generator().manual_seed(0))
    pair = torch.stack([labels, (labels + shifts.to(labels.device)) % classes], 2)
    right, wrong = found.logits.log_softmax(2).gather(2, pair).unbind(2)
    return ((wrong - right) * ((overlap > DAG_FLOOR) & (right.exp() > DAG_FLOOR))).sum()


DETECTION_ATTACKS = {attack.__name__: attack for attack in (classification, localisation, cwa, dag, both)}
PAPER_ATTACKS = ["classification", "localisation", "cwa", "dag"]
