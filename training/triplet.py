"""Equation 8: frames under one kind of attack get like kernels, and frames under different kinds unlike ones."""

import torch
from torch import Tensor

MARGIN = 0.3  # the paper gives none; the divergence is at most ln 2


def jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """(A, B) divergences between distributions (A, K) and (B, K)."""
    p, q = first[:, None] + 1e-9, second[None] + 1e-9
    middle = (p + q) / 2
    return (p * (p / middle).log() + q * (q / middle).log()).sum(2) / 2


def triplet_loss(mixes: Tensor, kinds: Tensor) -> Tensor:
    """The mean over every anchor, positive and negative in the batch."""
    apart, same = jensen_shannon(mixes, mixes), kinds[:, None] == kinds
    positive = same & ~torch.eye(len(kinds), dtype=torch.bool, device=kinds.device)
    triplets = positive[:, :, None] & ~same[:, None]
    return ((apart[:, :, None] - apart[:, None] + MARGIN).relu() * triplets).sum() / triplets.sum().clamp(min=1)
