"""SuperPoint with self-attention in the second and fourth encoder stages.

Equation numbers are those of "A Feature Extraction Network Based on Self-Attention Mechanism for Underwater Image".
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blobs import BlobResponse, enlarge, local_contrast, neighbourhoods, peak_offset
from .layers import attention, conv_block

CELL = 8
MIN_HEAT = 0.015
MIN_BELIEF = 0.45
CONTRAST_SHARE = 0.3  # 0 ranks by raw response, which repeats best; 2 ignores contrast, which spreads points evenly


@dataclass(frozen=True)
class SuperPointConfig:
    widths: tuple[int, int, int, int]
    depths: tuple[int, int, int, int]
    head_width: int
    descriptor_dim: int
    stride: int  # of the first stage and of the heat map: 1 gives the 65-way cell head, 2 a 17-way one
    key_pooling: tuple[int, int]  # of keys and values in stages 2 and 4; 1 is full attention, 0 none
    attention_dropout: float
    blob_sigma: float | None  # scale of the Hessian response that the cell head builds on; None learns from nothing


CONFIGS = {
    # Even here the second stage's keys are pooled: at 640x480 its full attention matrix would fill 24 GB.
    "paper": SuperPointConfig((64, 64, 128, 128), (2, 2, 2, 2), 256, 256, 1, (4, 1), 0.4, None),
    "realtime": SuperPointConfig((16, 32, 48, 80), (1, 1, 2, 2), 64, 64, 2, (16, 2), 0.0, 2.5),
}


class DenseFeatures(NamedTuple):
    logits: Tensor  # (B, positions in a cell + 1, H/8, W/8), dustbin last
    descriptors: Tensor  # (B, D, H/8, W/8), not normalised
    blobs: Tensor | None  # (B, 1, H/stride, W/stride) Hessian response
    contrast: Tensor  # (B, 1, H/8, W/8) local standard deviation, grey levels


class SelfAttention(nn.Module):
    """Equations 8-10. Pooled keys and values keep the global context at a cost linear in the pixels."""

    def __init__(self, width: int, pooling: int, dropout: float) -> None:
        super().__init__()
        self.pooling, self.dropout, self.key_dim = pooling, dropout, width // 4
        self.query = nn.Conv2d(width, self.key_dim, 1)
        self.key = nn.Conv2d(width, self.key_dim, 1)
        self.value = nn.Conv2d(width, width, 1)
        self.gamma = nn.Parameter(torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        pooled = F.avg_pool2d(x, self.pooling)
        query, key = (t.flatten(2).transpose(1, 2) for t in (self.query(x), self.key(pooled) * self.key_dim**-0.5))
        weights = F.dropout(attention(query, key), self.dropout, self.training)
        return self.gamma * x + (self.value(pooled).flatten(2) @ weights.transpose(1, 2)).reshape(x.shape)


class SuperPoint(nn.Module):
    def __init__(self, config: SuperPointConfig) -> None:
        super().__init__()
        self.config = config
        self.stages = nn.ModuleList()
        for index, (width, depth) in enumerate(zip(config.widths, config.depths, strict=True)):
            if index == 0:  # an even kernel keeps a strided output centred on its pixels
                layers = [conv_block(1, width, 2 + config.stride, config.stride)]
            else:
                pool = nn.MaxPool2d(2) if config.stride == 1 else nn.AvgPool2d(2)
                layers = [nn.Sequential(pool, *conv_block(config.widths[index - 1], width))]
            layers += [conv_block(width, width) for _ in range(depth - 1)]
            stage = nn.Sequential(*layers)
            if index % 2 and config.key_pooling[index // 2]:
                stage.append(SelfAttention(width, config.key_pooling[index // 2], config.attention_dropout))
            self.stages.append(stage)
        # With a strided first stage the fourth is at 1/16, and rejoins the third at cell size.
        self.rejoin = nn.Conv2d(config.widths[3], config.widths[2], 1) if config.stride == 2 else None
        width = config.widths[2 if self.rejoin else 3]
        self.descriptor_head = nn.Sequential(
            conv_block(width, config.head_width), nn.Conv2d(config.head_width, config.descriptor_dim, 1)
        )
        self.cell_head = nn.Sequential(
            conv_block(width, config.head_width, 1 if self.rejoin else 3),
            nn.Conv2d(config.head_width, (CELL // config.stride) ** 2 + 1, 1),
        )
        self.blobs = BlobResponse(config.blob_sigma) if config.blob_sigma else None
        self.blob_weight = nn.Parameter(torch.tensor(0.5))

    def forward(self, grey: Tensor) -> DenseFeatures:
        """grey: (B, 1, H, W) in 0..255, H and W multiples of 32, and at least 64."""
        detail, contrast = local_contrast(grey)
        third = self.stages[2](self.stages[1](self.stages[0](detail * enlarge(1 / contrast, CELL))))
        x = self.stages[3](third)
        if self.rejoin:
            x = third + F.interpolate(self.rejoin(x), scale_factor=2, mode="bilinear")
        blobs = self.blobs(grey) if self.blobs else None
        return DenseFeatures(self.cell_head(x).float(), self.descriptor_head(x), blobs, contrast)

    def heat(self, logits: Tensor) -> Tensor:
        """The softmax of each cell, (B, 1, H/stride, W/stride), as the paper's loss trains it."""
        return F.pixel_shuffle(logits.softmax(1)[:, :-1], CELL // self.config.stride)

    def log_odds(self, dense: DenseFeatures) -> Tensor:
        """Each position against its cell's dustbin, (B, 1, H/stride, W/stride). Neighbours do not compete."""
        assert dense.blobs is not None
        side = CELL // self.config.stride
        prior = dense.blobs.relu() * F.interpolate(100 / dense.contrast**2, scale_factor=side) + 0.01
        return F.pixel_shuffle(dense.logits[:, :-1] - dense.logits[:, -1:], side) + self.blob_weight * prior.log()

    def detect(self, grey: Tensor, mask: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The best `count` points of one image: xy (count, 2), scores (count,), descriptors (count, D).

        mask is (1, 1, H/stride, W/stride), 1 where points may lie. Rows past the last point found have score 0.
        """
        dense, stride = self(grey), self.config.stride
        if dense.blobs is None:
            surface = self.heat(dense.logits)
            rank = surface * (surface > MIN_HEAT)
        else:
            # The response places a point, since it moves exactly with the scene; the network says whether it is scene.
            surface, belief = dense.blobs, self.log_odds(dense).sigmoid()
            evenness = enlarge(dense.contrast**-CONTRAST_SHARE, CELL // stride)
            rank = surface.relu() * belief.sqrt() * evenness * (belief > MIN_BELIEF)
        window = 1 + 4 // stride
        peaks = (surface >= F.max_pool2d(surface, window, 1, window // 2)) * mask
        best, index = (rank * peaks).flatten().topk(count)
        row = index // surface.shape[3]
        cell = torch.stack([index - row * surface.shape[3], row], 1)
        xy = (cell + 0.5 + peak_offset(neighbourhoods(surface, cell, 1, 3))) * stride - 0.5
        if self.blobs:
            xy = self.blobs.refine(grey, xy)
        strength = best.sqrt()
        return xy, strength / (1 + strength), sample_descriptors(dense.descriptors, xy[None])[0]


def sample_descriptors(dense: Tensor, xy: Tensor) -> Tensor:
    """Unit descriptors (B, N, D) at pixel positions xy (B, N, 2) of a cell map (B, D, H/8, W/8), bilinearly.

    Gathering whole rows is several times faster than grid_sample, which visits one channel at a time.
    """
    _, depth, height, width = dense.shape
    x, y = ((xy + 0.5) / CELL - 0.5).relu().split(1, 2)
    left, top = x.floor(), y.floor()
    dx, dy, steps = x - left, y - top, torch.arange(2.0, device=xy.device)
    columns, rows = (left + steps).clamp(max=width - 1.0).long(), (top + steps).clamp(max=height - 1.0).long()
    rows = rows + torch.arange(len(dense), device=xy.device)[:, None, None] * height
    corners = dense.permute(0, 2, 3, 1).reshape(-1, depth)[(rows[..., None] * width + columns[..., None, :]).flatten(2)]
    weights = torch.cat([(1 - dy) * (1 - dx), (1 - dy) * dx, dy * (1 - dx), dy * dx], 2)
    sampled = (weights[:, :, None] @ corners)[:, :, 0]
    return sampled / ((sampled * sampled).sum(2, keepdim=True) + 1e-12).sqrt()
