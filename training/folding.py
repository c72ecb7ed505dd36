"""Batch normalisation with fixed statistics, folded into the convolution before it: the same result in less time."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from uw_perception.models.ssd import SSD

from .precision import is_costly

FOLDABLE = "mobilenetv4_conv"  # backbones in which each norm follows a convolution that has no bias and no other reader


def fix_statistics(net: SSD) -> None:
    """The statistics stay as they are from now on, and so do the few folded kernels that are costly to learn."""
    if not net.config.backbone.startswith(FOLDABLE):
        for layer in net.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.register_forward_pre_hook(_hold)
        return
    for conv, norm in pairwise(layer for layer in net.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            _fold(conv, norm)
            if is_costly(conv):
                conv.requires_grad_(False)
                norm.requires_grad_(False)


def _hold(norm: nn.Module, _: object) -> None:
    norm.eval()


def _fold(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
    def forward(input: Tensor) -> Tensor:
        assert norm.running_mean is not None and norm.running_var is not None and conv.bias is None
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        return conv._conv_forward(input, conv.weight * scale.view(-1, 1, 1, 1), norm.bias - scale * norm.running_mean)

    conv.forward = forward  # type: ignore[method-assign]
    norm.forward = getattr(norm, "act", nn.Identity()).forward  # type: ignore[method-assign]  # timm's have one inside
