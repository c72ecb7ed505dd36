"""CARNet: an invertible enhancer whose kernels are mixed by an attack pattern discriminator.

Table and equation numbers are those of the paper on the collaborative adversarial resilience network.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .colour import STATISTICS, Correction, detail, fit_correction, statistics, stretch
from .layers import conv_block

BLOCKS = 6
MAX_EXPONENT = 1.0  # an unbounded coupling overflows FP16
DETAIL_CAP = 4  # grey levels


@dataclass(frozen=True)
class CARNetConfig:
    size: int  # the invertible network sees the frame at size x size
    haar_levels: int
    width: int
    kernel_sizes: tuple[int, int, int]
    kernels: int  # parallel kernels: for clean, vision- and detection-attacked frames; 1 has no discriminator
    discriminator_width: int  # 64 is ResNet-18
    context: int  # features of the frame's colours, which shift the biases: our addition, to go with the stretch


CONFIGS = {
    "paper": CARNetConfig(256, 2, 32, (3, 3, 3), 3, 64, 16),
    "realtime": CARNetConfig(64, 1, 16, (3, 1, 1), 3, 8, 16),
}


class Restoration(NamedTuple):
    low: Tensor  # (B, 3, size / 2^levels, ...) the forward pass's small restored image
    image: Tensor  # (B, 3, size, size) the backward pass's reconstruction
    mix: Tensor  # (B, kernels) the discriminator's probabilities
    correction: Correction  # what carries the result to the frame's own size


class Guide(NamedTuple):
    """How much of each kernel, and of each bias, a frame gets."""

    kernels: Tensor  # (B, kernels), or (1, 1) where all frames share one
    biases: Tensor  # (B, kernels + context)


class Haar(nn.Module):
    """(B, C, H, W) to (B, 4C, H/2, W/2), the C local means first."""

    analysis: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        signs = torch.tensor([[1.0, 1.0], [1.0, -1.0]])
        analysis = torch.einsum("ay,bx,oi->aboiyx", signs, signs, torch.eye(channels)).flatten(0, 2)
        self.register_buffer("analysis", analysis.contiguous(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.analysis / 4, stride=2)

    def inverse(self, x: Tensor) -> Tensor:
        return F.conv_transpose2d(x, self.analysis, stride=2)


class DynamicConv(nn.Module):
    """A convolution whose kernel is the mix-weighted sum of several (figure 3)."""

    def __init__(self, inputs: int, outputs: int, size: int, gain: float, config: CARNetConfig) -> None:
        super().__init__()
        self.shape = (inputs, size, size)
        fan_in = inputs * size * size
        self.weight = nn.Parameter((torch.randn(outputs * fan_in) * gain * fan_in**-0.5).repeat(config.kernels, 1))
        self.bias = nn.Parameter(torch.zeros(config.kernels + config.context, outputs))

    def forward(self, x: Tensor, guide: Guide) -> Tensor:
        weight, bias = (guide.kernels @ self.weight).reshape(-1, *self.shape), guide.biases @ self.bias
        padding, groups = self.shape[1] // 2, int(guide.kernels.shape[0])
        if int(x.shape[0]) == 1:
            return F.conv2d(x, weight, bias.flatten(), padding=padding)
        # Images with kernels of their own are the groups of one convolution.
        y = F.conv2d(x.reshape(len(x) // groups, -1, *x.shape[2:]), weight, padding=padding, groups=groups)
        return y.reshape(len(x), -1, *x.shape[2:]) + bias[..., None, None]


class SubNetwork(nn.Module):
    """One D of table I: three dynamic convolution layers. It starts at zero, so a block starts as the identity."""

    def __init__(self, inputs: int, outputs: int, config: CARNetConfig) -> None:
        super().__init__()
        widths, gains = (inputs, config.width, config.width, outputs), (1.4, 1.4, 0.0)
        self.layers = nn.ModuleList(
            DynamicConv(widths[i], widths[i + 1], config.kernel_sizes[i], gains[i], config) for i in range(3)
        )

    def forward(self, x: Tensor, guide: Guide) -> Tensor:
        for layer in self.layers[:-1]:
            x = F.relu(layer(x, guide))
        return self.layers[-1](x, guide)


class InvertibleBlock(nn.Module):
    """Table I, on the three low-frequency channels u1 and the high-frequency rest u2."""

    def __init__(self, high: int, config: CARNetConfig) -> None:
        super().__init__()
        self.d1, self.d2 = SubNetwork(high, 3, config), SubNetwork(high, 3, config)
        self.d3, self.d4 = SubNetwork(3, high, config), SubNetwork(3, high, config)

    def forward(self, u1: Tensor, u2: Tensor, guide: Guide) -> tuple[Tensor, Tensor]:
        u1 = _scale(self.d1(u2, guide)) * u1 + self.d2(u2, guide)
        return u1, _scale(self.d3(u1, guide)) * u2 + self.d4(u1, guide)

    def inverse(self, u1: Tensor, u2: Tensor, guide: Guide) -> tuple[Tensor, Tensor]:
        u2 = (u2 - self.d4(u1, guide)) / _scale(self.d3(u1, guide))
        return (u1 - self.d2(u2, guide)) / _scale(self.d1(u2, guide)), u2


def _scale(exponent: Tensor) -> Tensor:
    return exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT).exp()


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv_block(inputs, outputs, 3, stride), conv_block(outputs, outputs)[:-1])
        self.skip = conv_block(inputs, outputs, 1, stride)[:-1] if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.body(x) + self.skip(x))


class AttackPatternDiscriminator(nn.Sequential):
    """ResNet-18's layout, from an image to the probabilities that mix the kernels."""

    def __init__(self, config: CARNetConfig) -> None:
        width, kernels = config.discriminator_width, config.kernels
        layers: list[nn.Module] = [conv_block(3, width, 7, 2), nn.MaxPool2d(3, 2, 1)]
        for stride in (1, 2, 2, 2):
            layers += [ResidualBlock(width, width * stride, stride), ResidualBlock(width * stride, width * stride, 1)]
            width *= stride
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, kernels), nn.Softmax(1))


class CARNet(nn.Module):
    def __init__(self, config: CARNetConfig) -> None:
        super().__init__()
        self.config = config
        self.discriminator = AttackPatternDiscriminator(config) if config.kernels > 1 else None
        self.context = nn.Sequential(nn.Linear(STATISTICS, 64), nn.ReLU(), nn.Linear(64, config.context), nn.Tanh())
        self.haar = nn.ModuleList(Haar(3 * 4**level) for level in range(config.haar_levels))
        self.blocks = nn.ModuleList(InvertibleBlock(3 * 4**config.haar_levels - 3, config) for _ in range(BLOCKS))

    def encode(self, image: Tensor, guide: Guide) -> tuple[Tensor, Tensor]:
        """The forward process: (B, 3, H, W) to a small restored image and the high frequencies."""
        for haar in self.haar:
            image = haar(image)
        u1, u2 = image[:, :3] - 0.5, image[:, 3:]
        for block in self.blocks:
            u1, u2 = block(u1, u2, guide)
        return u1 + 0.5, u2

    def decode(self, low: Tensor, high: Tensor, guide: Guide) -> Tensor:
        """The backward process, the exact inverse of `encode`."""
        u1, u2 = low - 0.5, high
        for block in reversed(self.blocks):
            u1, u2 = block.inverse(u1, u2, guide)  # type: ignore[operator]
        image = torch.cat([u1 + 0.5, u2], 1)
        for haar in reversed(self.haar):
            image = haar.inverse(image)  # type: ignore[operator]
        return image

    def discriminate(self, patches: Tensor) -> Tensor:
        if not self.discriminator:
            return torch.ones_like(patches[:, 0, 0, :1])
        # An attack is a few grey levels: it shows in the finest detail, once the scene's own edges are capped.
        return self.discriminator((detail(patches) * (255 / DETAIL_CAP)).tanh())

    def forward(self, thumbnail: Tensor, patches: Tensor) -> Restoration:
        """Both are (B, 3, size, size), BGR in 0..1: the whole frame, and some of it at its own resolution."""
        mix = self.discriminate(patches)
        stretched, gain = stretch(thumbnail)
        context = self.context(statistics(thumbnail, stretched, gain))
        guide = Guide(mix if self.discriminator else mix[:1], torch.cat([mix, context], 1))
        low, high = self.encode(stretched, guide)
        # The paper draws the latent from N(0, I), which flickers on video; its mean does not.
        image = self.decode(low, torch.zeros_like(high), guide)
        return Restoration(low, image, mix, fit_correction(thumbnail, image, gain, 2**self.config.haar_levels))
