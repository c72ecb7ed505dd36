"""The enhancer and the detector as they ship, resizing and upsampling included, in a form that has gradients."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uw_perception.images import doublings, patch_lines
from uw_perception.models.carnet import CARNet, Restoration
from uw_perception.models.graphs import restore_graph
from uw_perception.models.ssd import SSD, Prediction
from uw_perception.weights import Weights

from .folding import fix_statistics
from .precision import in_bfloat16


class Chain(nn.Module):
    """Frames are (B, 3, H, W), BGR in 0..255. Without an enhancer, the detector sees them raw."""

    def __init__(self, enhancer: CARNet | None, detector: SSD) -> None:
        super().__init__()
        self.enhancer, self.detector, self.side = enhancer, detector, detector.config.size

    @staticmethod
    def of(weights: Weights, enhance: bool = True) -> "Chain":
        enhancer, detector = (restore_graph(network, weights).net for network in ("enhancer", "detector"))
        in_bfloat16(detector.to(memory_format=torch.channels_last))
        fix_statistics(detector)
        return Chain(enhancer if enhance else None, detector).eval().requires_grad_(False)

    def forward(self, frames: Tensor) -> Prediction:
        return self.detector(resize(self.enhanced(frames), self.side))

    def enhanced(self, frames: Tensor) -> Tensor:
        return enhance(self.enhancer, frames) if self.enhancer else frames


def enhance(net: CARNet, frames: Tensor) -> Tensor:
    correction = restoration(net, frames).correction
    return F.hardtanh(correction._replace(offset=255 * correction.offset).apply(frames), 0, 255)


def restoration(net: CARNet, frames: Tensor) -> Restoration:
    return net(F.avg_pool2d(resize(frames, 2 * net.config.size), 2) / 255, patches(net, frames))


def patches(net: CARNet, frames: Tensor) -> Tensor:
    for axis in (2, 3):
        lines = patch_lines(frames.shape[axis], net.config.size)
        frames = frames.index_select(axis, torch.as_tensor(lines, device=frames.device))
    return frames / 255


def resize(frames: Tensor, side: int) -> Tensor:
    """What `images.resize` does, to side x side."""
    factor = doublings((frames.shape[3], frames.shape[2]), (side, side))
    if frames.shape[2:] != (side * factor, side * factor):
        frames = F.interpolate(frames, side * factor, mode="bilinear")
    return F.avg_pool2d(frames, factor) if factor > 1 else frames
