"""Batch normalisation with fixed statistics, folded into the convolution before it: the same result in less time."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .precision import is_costly


def fix_statistics(net: nn.Module) -> None:
    """The statistics stay as they are from now on, and so do the few kernels that are costly to learn."""
    for conv, norm in pairwise(layer for layer in net.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            _fold(conv, norm)
            if is_costly(conv):
                conv.requires_grad_(False)
                norm.requires_grad_(False)


def _fold(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
    def forward(input: Tensor) -> Tensor:
        assert norm.running_mean is not None and norm.running_var is not None and conv.bias is None
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        return conv._conv_forward(input, conv.weight * scale.view(-1, 1, 1, 1), norm.bias - scale * norm.running_mean)

    conv.forward = forward  # type: ignore[method-assign]
    norm.forward = getattr(norm, "act", nn.Identity()).forward  # type: ignore[method-assign]  # timm's have one inside
