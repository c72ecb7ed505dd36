"""The fixed steps around CARNet: a capped stretch before it, and guided upsampling after it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

MAX_STRETCH = 4.0
MAX_SLOPE = 6.0
MIN_LUMA_SLOPE = 0.8  # flatter than this, 8-bit rounding erases faint texture
STRUCTURE = (0.0014, 0.004)  # RMS luma curvature between which the correction fades in: below it, there is only water


class Correction(NamedTuple):
    """enhanced = slope * luma + offset + saturation * (frame - luma), with slope and offset enlarged to the frame.

    The result's luma depends on the frame's luma alone, so colour noise never reaches the keypoints.
    """

    slope: Tensor  # (B, 3, h, w)
    offset: Tensor  # (B, 3, h, w)
    saturation: Tensor  # (B, 1, 1, 1)

    def apply(self, frame: Tensor) -> Tensor:
        """The differentiable form of what `stages.Enhancer` does in 8 bits; frame is (B, 3, H, W) in 0..1."""
        slope, offset = (F.interpolate(x, frame.shape[2:], mode="bilinear") for x in (self.slope, self.offset))
        grey = luma(frame)
        return slope * grey + offset + self.saturation * (frame - grey)


def luma(image: Tensor) -> Tensor:
    blue, green, red = image.split(1, 1)
    return 0.114 * blue + 0.587 * green + 0.299 * red


def stretch(image: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's range spread over 0..1 with a capped gain: the image, and the gains (B, 3, 1, 1)."""
    pixels = image.flatten(2)
    tail = int(pixels.shape[2]) // 100
    high = pixels.topk(tail).values.mean(2)[..., None, None]
    low = -(-pixels).topk(tail).values.mean(2)[..., None, None]
    gain = 0.9 / (high - low).clamp(0.9 / MAX_STRETCH, 0.9)
    return (image - (high + low) / 2) * gain + 0.5, gain


def fit_correction(thumbnail: Tensor, restored: Tensor, gain: Tensor, pooling: int) -> Correction:
    """The smooth correction that takes the thumbnail to its restoration: a guided filter with luma as the guide."""
    source, restored = F.avg_pool2d(thumbnail, pooling), F.avg_pool2d(restored, pooling)
    grey = luma(source)
    chroma = source - grey

    # Grey cameras stay grey.
    colourful = (chroma.abs().mean((1, 2, 3), keepdim=True) * 200).clamp(max=1)
    restored = torch.lerp(luma(restored), restored, colourful)
    saturation = gain.mean(1, keepdim=True).sqrt()
    target = restored - saturation * chroma

    # Where the thumbnail is flat it says nothing of the slope, which then leans on the whole picture's.
    axes, ridge = (2, 3), 2e-3
    centred = grey - grey.mean(axes, keepdim=True)
    overall = ((centred * target).mean(axes, keepdim=True) + 1e-4 * luma(gain)) / (
        (centred**2).mean(axes, keepdim=True) + 1e-4
    )
    mean = _box(grey, 5)
    slope = (_box(grey * target, 5) - mean * _box(target, 5) + ridge * overall) / (_box(grey**2, 5) - mean**2 + ridge)
    slope = _box(slope, 5).clamp(0, MAX_SLOPE)
    slope = slope + (MIN_LUMA_SLOPE - luma(slope)).relu()
    offset = _box(target - slope * grey, 3)

    # Empty water stays as it is.
    fine = luma(thumbnail)
    curvature = (fine - _box(fine, 3))[..., 2:-2, 2:-2].square().mean(axes, keepdim=True).sqrt()
    strength = ((curvature - STRUCTURE[0]) / (STRUCTURE[1] - STRUCTURE[0])).clamp(0, 1)
    return Correction(1 + strength * (slope - 1), strength * offset, 1 + strength * (saturation - 1))


def _box(x: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(x, size, 1, size // 2, count_include_pad=False)
