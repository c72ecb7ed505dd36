"""The fixed filters around the keypoint network: contrast normalisation, Hessian response, sub-pixel peaks."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CONTRAST_FLOOR = 0.5  # grey levels: below this there is only quantisation to amplify


def local_contrast(grey: Tensor) -> tuple[Tensor, Tensor]:
    """The image less its local mean (B, 1, H, W), and the local spread of that (B, 1, H/8, W/8)."""

    def smooth(x: Tensor) -> Tensor:
        for _ in range(2):
            x = F.avg_pool2d(x, 5, 1, 2, count_include_pad=False)
        return x

    detail = grey - F.interpolate(smooth(F.avg_pool2d(grey, 8)), scale_factor=8, mode="bilinear")
    return detail, smooth(F.avg_pool2d(detail.abs(), 8)) + CONTRAST_FLOOR


class BlobResponse(nn.Module):
    """Scale-normalised determinant of the Hessian at half resolution: (B, 1, H, W) to (B, 1, H/2, W/2)."""

    kernels: Tensor
    RADIUS = 6

    def __init__(self, sigma: float) -> None:
        super().__init__()
        t = (torch.arange(2 * self.RADIUS) - self.RADIUS + 0.5) / sigma
        bell = (-t * t / 2).softmax(0)
        slope, curve = t * bell, (t * t - (t * t * bell).sum()) * bell  # sums to zero, so brightness drops out
        kernels = torch.stack([bell.outer(curve), curve.outer(bell), slope.outer(slope)])
        self.register_buffer("kernels", kernels[:, None], persistent=False)

    def forward(self, grey: Tensor) -> Tensor:
        with torch.autocast(grey.device.type, enabled=False):
            xx, yy, xy = F.conv2d(grey, self.kernels, stride=2, padding=self.RADIUS - 1).split(1, 1)
        return xx * yy - xy * xy


def peak_offsets(surface: Tensor, index: Tensor) -> Tensor:
    """Sub-pixel xy (N, 2) of the peaks at flat `index` of surface (1, 1, H, W), from a quadratic through 3x3 values."""
    width, flat = surface.shape[3], surface.flatten()
    steps = torch.arange(-1, 2, device=index.device)
    around = (index[:, None] + (steps[:, None] * width + steps).flatten()).clamp(min=0) % flat.shape[0]
    values = flat[around]
    # The square root of a blob's response is closer to a parabola than the response is.
    nw, n, ne, w, centre, e, sw, s, se = (values.relu() / (values[:, 4:5].abs() + 1e-12) + 0.05).sqrt().unbind(1)
    dx, dy = (e - w) / 2, (s - n) / 2
    xx, yy, xy = 2 * centre - e - w, 2 * centre - s - n, (ne + sw - nw - se) / 4
    determinant = torch.maximum(xx * yy - xy * xy, 0.25 * xx * yy) + 1e-9
    offset = (torch.stack([yy * dx - xy * dy, xx * dy - xy * dx], 1) / determinant[:, None]).clamp(-0.7, 0.7)
    row = index // width
    return torch.stack([index - row * width, row], 1) + offset
