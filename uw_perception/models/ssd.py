"""SSD (Liu et al., ECCV 2016): class scores and offsets for default boxes on several feature maps."""

from dataclasses import dataclass
from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import conv_block

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CENTRE_VARIANCE, SIZE_VARIANCE = 0.1, 0.2


@dataclass(frozen=True)
class SSDConfig:
    size: int  # frames are resized to size x size
    backbone: str  # a timm name
    taps: tuple[int, ...]  # which of the backbone's feature maps get a head
    extra_widths: tuple[int, ...]  # further maps, each half the size of the last
    fused_width: int | None  # passes context down to the finer maps at this width; None is the original SSD
    box_sizes: tuple[float, ...]  # side of each map's smallest default box, in pixels
    aspect_ratios: tuple[float, ...]


CONFIGS = {
    "paper": SSDConfig(
        300, "vgg16.tv_in1k", (3, 4), (512, 256, 256, 256), None, (30, 60, 111, 162, 213, 264), (2, 1 / 2, 3, 1 / 3)
    ),
    "realtime": SSDConfig(
        384, "mobilenetv4_conv_small.e2400_r224_in1k", (2, 3, 4), (64,), 64, (16, 40, 96, 210), (2, 1 / 2)
    ),
}


class Prediction(NamedTuple):
    boxes: Tensor  # (B, N, 4) xyxy in input pixels
    logits: Tensor  # (B, N, 1 + classes); class 0 is the background
    defaults: Tensor  # (N, 4) the default boxes


class SSD(nn.Module):
    rgb: Tensor
    mean: Tensor
    std: Tensor
    shapes: Tensor

    def __init__(self, config: SSDConfig, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config, self.classes = config, classes
        self.register_buffer("rgb", torch.tensor([2, 1, 0]), persistent=False)
        for name, values in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD)):
            self.register_buffer(name, torch.tensor(values)[:, None, None] * 255, persistent=False)
        shapes = [(1, 1), (1.5, 1.5), *((1.2 * ratio**0.5, 1.2 / ratio**0.5) for ratio in config.aspect_ratios)]
        self.register_buffer("shapes", torch.tensor(shapes), persistent=False)
        self.backbone = timm.create_model(config.backbone, pretrained, features_only=True, out_indices=config.taps)
        widths = list(self.backbone.feature_info.channels())  # type: ignore[union-attr, operator]
        self.laterals = nn.ModuleList()
        if config.fused_width:
            self.laterals.extend(conv_block(width, config.fused_width, 1) for width in widths)
            widths = [config.fused_width] * len(widths)
        self.extras = nn.ModuleList()
        for width in config.extra_widths:
            self.extras.append(
                nn.Sequential(conv_block(widths[-1], width // 2, 1), conv_block(width // 2, width, 3, 2))
            )
            widths.append(width)
        self.heads = nn.ModuleList(self._head(width) for width in widths)

    def _head(self, width: int) -> nn.Module:
        boxes, values = 2 + len(self.config.aspect_ratios), 4 + 1 + self.classes
        last = nn.Conv2d(width, boxes * values, 1 if self.laterals else 3, padding="same")
        assert last.bias is not None
        nn.init.normal_(last.weight, std=0.01)
        last.bias.detach().zero_().view(boxes, values)[:, 4] = 6.0  # nearly every box is background
        if not self.laterals:
            return last
        return nn.Sequential(conv_block(width, width, 5, groups=width), conv_block(width, width, 1), last)

    def forward(self, bgr: Tensor) -> Prediction:
        """bgr: (B, 3, H, W) in 0..255."""
        maps = self.backbone((bgr.index_select(1, self.rgb) - self.mean) / self.std)
        if self.laterals:
            maps = [lateral(x) for lateral, x in zip(self.laterals, maps, strict=True)]
            for level in reversed(range(len(maps) - 1)):
                maps[level] = maps[level] + F.interpolate(maps[level + 1], scale_factor=2)
        for extra in self.extras:
            maps.append(extra(maps[-1]))
        rows = [
            head(x).permute(0, 2, 3, 1).reshape(len(x), -1, 5 + self.classes)
            for head, x in zip(self.heads, maps, strict=True)
        ]
        offsets, logits = torch.cat(rows, 1).float().split([4, 1 + self.classes], 2)
        centres, sizes = self._default_boxes(maps, bgr).split(2, 1)
        boxes = _corners(
            centres + offsets[..., :2] * (CENTRE_VARIANCE * sizes),
            (offsets[..., 2:] * SIZE_VARIANCE).clamp(max=4).exp() * sizes,
        )
        return Prediction(boxes, logits, _corners(centres, sizes))

    def _default_boxes(self, maps: list[Tensor], image: Tensor) -> Tensor:
        """(N, 4) centre and size, in the heads' order: map, row, column, shape."""
        boxes = []
        for x, side in zip(maps, self.config.box_sizes, strict=True):
            ys, xs = (
                (torch.arange(int(x.shape[i]), device=x.device) + 0.5) * (int(image.shape[i]) / int(x.shape[i]))
                for i in (2, 3)
            )
            centres = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), 2).reshape(-1, 1, 2)
            boxes.append(torch.cat(torch.broadcast_tensors(centres, side * self.shapes), 2).flatten(0, 1))
        return torch.cat(boxes)


def _corners(centres: Tensor, sizes: Tensor) -> Tensor:
    return torch.cat([centres - sizes / 2, centres + sizes / 2], -1)
