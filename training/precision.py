"""bfloat16 for training, where the processor has it."""

import torch
from torch import Tensor, nn


def in_bfloat16(net: nn.Module) -> None:
    """Have the network's forward pass use bfloat16 on a CPU that has it. Weights and results stay as they are."""
    if not torch.cpu._is_avx512_bf16_supported():
        return
    net.forward = torch.autocast("cpu")(net.forward)  # type: ignore[method-assign]
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d) and is_costly(layer):
            layer.__class__ = _ExactConv


def is_costly(conv: nn.Conv2d) -> bool:
    """Wide or strided depthwise kernels, whose gradients are slow on a CPU."""
    return conv.groups > 1 and (conv.stride[0] > 1 or conv.kernel_size[0] > 3)


class _ExactConv(nn.Conv2d):
    """In bfloat16 a costly kernel's gradients take five to fifteen times as long, unless it is fixed and unstrided."""

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.stride[0] == 1 and not weight.requires_grad:
            return super()._conv_forward(input, weight, bias)
        with torch.autocast("cpu", enabled=False):
            return super()._conv_forward(input.float(), weight, bias).to(input.dtype)
