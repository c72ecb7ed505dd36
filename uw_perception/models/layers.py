"""Pieces that more than one network uses."""

from torch import Tensor, nn


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def attention(query: Tensor, key: Tensor, bias: Tensor | None = None) -> Tensor:
    """softmax(QKᵀ + bias), spelt out because every ONNX runtime parses that. The caller divides by √d."""
    logits = query @ key.transpose(-1, -2)
    return (logits if bias is None else logits + bias).softmax(-1)
