"""bfloat16 for training, where the processor has it."""

import torch
from torch import Tensor, nn


def in_bfloat16(net: nn.Module) -> None:
    """Have the network's forward pass use bfloat16 on a CPU that has it. Weights and results stay as they are."""
    if not torch.cpu._is_avx512_bf16_supported():
        return
    net.forward = torch.autocast("cpu")(net.forward)  # type: ignore[method-assign]
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] > 3):
            layer.__class__ = _ExactConv


class _ExactConv(nn.Conv2d):
    """For wide or strided depthwise kernels, whose gradients take five to fifteen times as long in bfloat16."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)
