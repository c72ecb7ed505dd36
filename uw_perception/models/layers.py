"""Pieces that more than one network uses."""

from torch import Tensor, nn


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None, dropout: float = 0.0) -> Tensor:
    """softmax(QKᵀ + bias)V as MatMul-Softmax-MatMul, which every ONNX runtime parses. The caller divides by √d."""
    logits = query @ key.transpose(-1, -2)
    weights = (logits if bias is None else logits + bias).softmax(-1)
    return (nn.functional.dropout(weights, dropout) if dropout else weights) @ value
