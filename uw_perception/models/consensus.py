"""Geometry for a small matcher: which first guesses move like their neighbours, and where that puts the rest."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

EVIDENCE = 5


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """(..., N, 2) and (..., M, 2) to (..., N, M), as one matrix product."""
    left = torch.cat([-2 * a, a * a, torch.ones_like(a)], -1)
    right = torch.cat([b, torch.ones_like(b), b * b], -1)
    return (left @ right.transpose(-1, -2)).relu()


class Consensus(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.strain = nn.Parameter(torch.tensor(0.03).log())  # squared share by which a distance may change
        self.slack = nn.Parameter(torch.tensor(1e-4).log())
        self.reach = nn.Parameter(torch.tensor(3.0).log())
        self.locality = nn.Parameter(torch.tensor(10.0).log())
        self.judge = nn.Sequential(nn.Linear(width, 16), nn.ReLU(), nn.Linear(16, 1))
        self.tolerance = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 2))

    def vote(self, xy: Tensor, apart: Tensor, similarity: Tensor) -> tuple[Tensor, Tensor]:
        """Evidence (B, 2, N, EVIDENCE) on each first-image point's nearest descriptor, and its motion there (B, N, 2).

        apart (B, N, N) holds the squared distances within the first image.
        """
        best, nearest = similarity.max(2)
        forward = similarity.softmax(2).amax(2)
        mutual = (best - similarity.amax(1).gather(1, nearest)).exp()
        motion = xy[:, 1].gather(1, nearest[..., None].expand(-1, -1, 2)) - xy[:, 0]
        allowed = apart * self.strain.exp() + self.slack.exp()
        agree = (-(squared_distances(motion, motion) / allowed + apart * 4).clamp(max=20)).exp()
        confidence = (forward * mutual)[..., None]
        support = (agree @ confidence - confidence).relu()
        trusted = confidence * support / (support + 1)
        again = (agree @ trusted - trusted).relu()
        parts = [best[..., None].relu() / 8, confidence * 2, mutual[..., None], (support + 1).log(), (again + 1).log()]
        evidence = torch.cat(parts, 2)
        return torch.stack([evidence, torch.zeros_like(evidence)], 1), motion

    def expect(self, x: Tensor, xy: Tensor, apart: Tensor, motion: Tensor, absent: Tensor) -> Tensor:
        """A logit (B, N, N) for each pair: how well it fits the motion of the trusted points nearby."""
        trust = F.logsigmoid(4 * self.judge(x))
        weights = (trust.transpose(1, 2) * 2 + absent[:, None] - (apart + 0.01).log() * self.reach.exp()).softmax(2)
        mean, square, belief = (weights @ torch.cat([motion, motion * motion, trust.exp()], 2)).split([2, 2, 1], 2)
        spread = (square - mean * mean).sum(2, keepdim=True).relu() + 1e-3
        tolerance = self.tolerance(torch.cat([spread.log() / 3 + 1, belief, trust.exp()], 2))
        width, weight = tolerance.split(1, 2)
        miss = squared_distances(xy[:, 0] + mean, xy[:, 1]) * (7 + width.clamp(-4, 2)).exp()
        return (2 - (miss + 1).log()) * F.softplus(weight + 1)
