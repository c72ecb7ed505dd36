"""A matcher in the manner of SuperGlue (Sarlin et al., CVPR 2020).

Position encoding, self- and cross-attention, then a partial assignment with a dustbin. Tensors hold both images on
their second axis: (B, 2, N, ...).
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .consensus import EVIDENCE, Consensus, squared_distances
from .layers import attention

ABSENT = -1e3  # the logit of a padding row; it stays finite in FP16
TEMPERATURE = 1 / 16


@dataclass(frozen=True)
class SuperGlueConfig:
    width: int  # that of the descriptors
    key_width: int  # of each head
    heads: int
    layers: int  # each a self- and a cross-attention
    sinkhorn_iterations: int  # 0 takes a softmax along each axis instead
    consensus: bool  # whether attention is told how neighbouring points move
    points: int  # the strongest of each image, which attention sees


CONFIGS = {
    "paper": SuperGlueConfig(256, 64, 4, 9, 100, False, 1024),
    "realtime": SuperGlueConfig(64, 24, 1, 2, 0, True, 320),
}


class Propagation(nn.Module):
    """x + MLP([x, message]), the message gathered by attention. It starts as the identity."""

    def __init__(self, config: SuperGlueConfig) -> None:
        super().__init__()
        width, inner = config.width, config.heads * config.key_width
        self.heads, self.key_width = config.heads, config.key_width
        self.project = nn.Linear(width, 3 * inner)
        last = nn.Linear(width, width)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.update = nn.Sequential(nn.Linear(width + inner, width), nn.LayerNorm(width), nn.ReLU(), last)

    def forward(self, x: Tensor, bias: Tensor, cross: bool) -> Tensor:
        batch, _, count, _ = (int(side) for side in x.shape)
        projected = self.project(x).reshape(batch, 2, count, 3 * self.heads, self.key_width).transpose(2, 3)
        query, key, value = projected.split(self.heads, 2)
        if cross:
            key, value = key.flip(1), value.flip(1)
        message = attention(query * self.key_width**-0.5, key, bias[:, :, None]) @ value
        return x + self.update(torch.cat([x, message.transpose(2, 3).flatten(3)], 3))


class SuperGlue(nn.Module):
    def __init__(self, config: SuperGlueConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.consensus = Consensus(width) if config.consensus else None
        self.encoder = nn.Sequential(
            nn.Linear(3 + EVIDENCE * config.consensus, width // 2), nn.ReLU(), nn.Linear(width // 2, width)
        )
        self.layers = nn.ModuleList(Propagation(config) for _ in range(2 * config.layers))
        self.final = nn.Linear(width, width)
        self.dustbin = nn.Linear(width, 1)
        nn.init.eye_(self.final.weight)

    def forward(self, xy: Tensor, scores: Tensor, descriptors: Tensor) -> Tensor:
        """The log assignment (B, N + 1, N + 1), dustbins last.

        xy (B, 2, N, 2) is centred and in units of half the image's diagonal. scores (B, 2, N) are 0 on padding rows.
        """
        absent = (scores <= 0).to(xy.dtype) * ABSENT
        own, across = absent[:, :, None], absent[:, 0, :, None] + absent[:, 1, None]
        inputs = [xy, scores[..., None]]
        if self.consensus:
            apart = squared_distances(xy, xy)
            similarity = (descriptors[:, 0] / TEMPERATURE) @ descriptors[:, 1].transpose(1, 2) + across
            evidence, motion = self.consensus.vote(xy, apart[:, 0], similarity)
            inputs.append(evidence)
        x = descriptors * TEMPERATURE**-0.5 + self.encoder(torch.cat(inputs, 3))
        if self.consensus:
            across = across + self.consensus.expect(x[:, 0], xy, apart[:, 0], motion, absent[:, 0])
            own = own - apart * self.consensus.locality.exp()
        both_ways = torch.stack([across, across.transpose(1, 2)], 1)
        for index, layer in enumerate(self.layers):
            x = layer(x, both_ways, True) if index % 2 else layer(x, own, False)
        first, second = self.final(x).unbind(1)
        bins = self.dustbin(x)[..., 0] + 0.5 / TEMPERATURE
        logits = torch.cat([first @ second.transpose(1, 2) + across, bins[:, 0, :, None]], 2)
        logits = torch.cat([logits, F.pad(bins[:, 1:], (0, 1))], 1)
        return sinkhorn(logits, self.config.sinkhorn_iterations) if self.config.sinkhorn_iterations else dual(logits)


def sinkhorn(logits: Tensor, iterations: int) -> Tensor:
    """Optimal transport in the log domain: each point has mass 1, and each dustbin can take them all."""
    count = int(logits.shape[1]) - 1
    mass = _is_dustbin(logits) * math.log(count)
    columns = torch.zeros_like(logits[:, :1])
    for _ in range(iterations):
        rows = mass[:, None] - (logits + columns).logsumexp(2, keepdim=True)
        columns = mass - (logits + rows).logsumexp(1, keepdim=True)
    return logits + rows + columns


def dual(logits: Tensor) -> Tensor:
    """Each point's softmax over the other image's points and the dustbin; a pair gets the mean of its two logs."""
    dustbin = _is_dustbin(logits)
    by_row = (1 - dustbin[:, None]) * (1 + dustbin) / 2
    return logits.log_softmax(1) * (1 - by_row) + logits.log_softmax(2) * by_row


def _is_dustbin(logits: Tensor) -> Tensor:
    return F.pad(logits.new_zeros(int(logits.shape[1]) - 1), (0, 1), value=1.0)
