"""The fixed steps around CARNet: a capped stretch before it, and guided upsampling after it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

MAX_STRETCH = 4.0
MAX_SLOPE = 6.0
STATISTICS = 24
MAX_BRIGHTENING = 1.8  # of the whole frame
MAX_REDDENING = 0.03  # red above green, over an area that was not red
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
        """The differentiable form of what `stages.Enhancer` does in 8 bits; frame is (B, 3, H, W)."""
        # Enlarging by two matrices has a gradient many times cheaper than interpolate's.
        unit = torch.eye(self.slope.shape[2], device=frame.device)[None]
        down, across = (F.interpolate(unit, side, mode="linear")[0] for side in frame.shape[2:])
        gain, offset = (down.T @ x @ across for x in (self.slope - self.saturation, self.offset))
        return gain * luma(frame) + offset + self.saturation * frame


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


def statistics(image: Tensor, stretched: Tensor, gain: Tensor) -> Tensor:
    """(B, STATISTICS), each about 1 in size: the cast and contrast that the stretch hides, and what it leaves."""
    means, spread = image.mean((2, 3)), stretched - stretched.mean((2, 3), keepdim=True)
    slant = (spread * torch.linspace(-1, 1, int(image.shape[2]), device=image.device)[:, None]).mean((2, 3))
    return torch.cat(
        [
            5 * (means - 0.4),
            8 * (means - means.mean(1, keepdim=True)),
            2 * gain.flatten(1).log() - 1,
            10 * (stretched.mean((2, 3)) - 0.5),
            20 * (spread.abs().mean((2, 3)) - 0.15),
            20 * ((spread - spread.roll(1, 1)).abs().mean((2, 3)) - 0.07),
            60 * (detail(stretched).abs().mean((2, 3)) - 0.03),
            15 * slant,
        ],
        1,
    )


def fit_correction(thumbnail: Tensor, restored: Tensor, gain: Tensor, pooling: int) -> Correction:
    """The smooth correction that takes the thumbnail to its restoration: a guided filter with luma as the guide."""
    source, restored = F.avg_pool2d(thumbnail, pooling), F.avg_pool2d(restored, pooling)
    grey = luma(source)
    chroma = source - grey

    restored = _restrained(restored, source)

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
    curvature = detail(luma(thumbnail))[..., 2:-2, 2:-2].square().mean(axes, keepdim=True).sqrt()
    strength = ((curvature - STRUCTURE[0]) / (STRUCTURE[1] - STRUCTURE[0])).clamp(0, 1)
    return Correction(1 + strength * (slope - 1), strength * offset, 1 + strength * (saturation - 1))


def _restrained(restored: Tensor, source: Tensor) -> Tensor:
    """Without the two ways in which a stretch goes wrong: dark water lifted to grey, and green water turned red."""
    before, after = (luma(image).mean((2, 3), keepdim=True) for image in (source, restored))
    allowed = (MAX_BRIGHTENING - 1) * before + 1e-3
    restored = torch.lerp(source, restored, allowed / torch.maximum(after - before, allowed))
    was, now = (_box(image[:, 2:] - image[:, 1:2], 5) for image in (source, restored))
    blue, green, red = restored.split(1, 1)
    excess = (now - MAX_REDDENING - MAX_BRIGHTENING * was.relu()).relu()
    return torch.cat([blue, green + excess / 3, red - excess * (2 / 3)], 1)


def detail(image: Tensor) -> Tensor:
    return image - _box(image, 3)


def _box(x: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(x, size, 1, size // 2, count_include_pad=False)
