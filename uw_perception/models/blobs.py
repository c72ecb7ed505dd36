"""The fixed filters around the keypoint network: contrast normalisation, Hessian response, sub-pixel peaks."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CONTRAST_FLOOR = 0.5  # grey levels: below this there is only quantisation to amplify
TRACE_SHARE = 0.2  # lets elongated blobs count, which survive murk better than the determinant alone credits


def enlarge(x: Tensor, factor: int) -> Tensor:
    """Bilinearly, as two matrix products: runtimes vectorise their resizing over channels, and here there is one."""

    def tent(side: int) -> Tensor:
        known = torch.arange(side, dtype=x.dtype, device=x.device)
        wanted = (torch.arange(side * factor, dtype=x.dtype, device=x.device) + 0.5) / factor - 0.5
        return (1 - (torch.minimum(wanted.relu(), known[-1:])[:, None] - known).abs()).relu()

    return tent(x.shape[2]) @ (x @ tent(x.shape[3]).T)


def local_contrast(grey: Tensor) -> tuple[Tensor, Tensor]:
    """The image less its local mean (B, 1, H, W), and the local spread of that (B, 1, H/8, W/8)."""

    def smooth(x: Tensor) -> Tensor:
        for _ in range(2):
            x = F.avg_pool2d(x, 5, 1, 2, count_include_pad=False)
        return x

    detail = grey - enlarge(smooth(F.avg_pool2d(grey, 8)), 8)
    return detail, smooth(F.avg_pool2d(detail.abs(), 8)) + CONTRAST_FLOOR


class BlobResponse(nn.Module):
    """Scale-normalised determinant of the Hessian at half resolution: (B, 1, H, W) to (B, 1, H/2, W/2)."""

    down: Tensor
    across: Tensor
    bank: Tensor
    RADIUS = 8
    LANES = 8  # runtimes vectorise a depthwise filter only over whole registers of channels

    def __init__(self, sigma: float) -> None:
        super().__init__()
        down, across = (F.pad(taps, (0, 0, 0, self.LANES - 3)) for taps in self._derivatives(sigma))
        self.register_buffer("down", down[:, None, :, None].contiguous(), persistent=False)
        self.register_buffer("across", across[:, None, None].contiguous(), persistent=False)
        kernels = torch.einsum("ky,kx->kyx", *self._derivatives(sigma))
        shifted = torch.stack([F.pad(kernels, (x, 2 - x, y, 2 - y)) for y in range(3) for x in range(3)], 1)
        self.register_buffer("bank", shifted.flatten(0, 1).flatten(1).T.contiguous(), persistent=False)

    def _derivatives(self, sigma: float) -> tuple[Tensor, Tensor]:
        """The vertical and horizontal taps (3, 2 RADIUS) of the Gaussian's xx, yy and xy derivatives."""
        t = (torch.arange(2 * self.RADIUS) - self.RADIUS + 0.5) / sigma
        bell = (-t * t / 2).softmax(0)
        slope, curve = t * bell, (t * t - (t * t * bell).sum()) * bell  # sums to zero, so brightness drops out
        return torch.stack([bell, curve, slope]), torch.stack([curve, bell, slope])

    def forward(self, grey: Tensor) -> Tensor:
        x = F.conv2d(grey, self.down, stride=(2, 1), padding=(self.RADIUS - 1, 0))
        x = F.conv2d(x, self.across, stride=(1, 2), padding=(0, self.RADIUS - 1), groups=self.LANES)
        return _blobness(x[:, :1], x[:, 1:2], x[:, 2:3])

    def refine(self, grey: Tensor, xy: Tensor) -> Tensor:
        """Peaks near xy (N, 2), placed by the full-resolution response, which is computed only around them."""
        corner = xy.floor()
        values = neighbourhoods(grey, corner.long(), self.RADIUS, 2 * self.RADIUS + 2) @ self.bank
        return corner + 0.5 + peak_offset(_blobness(*values.split(9, 1)))


def _blobness(xx: Tensor, yy: Tensor, xy: Tensor) -> Tensor:
    trace = xx + yy
    return xx * yy - xy * xy + TRACE_SHARE * trace * trace


def neighbourhoods(image: Tensor, xy: Tensor, before: int, side: int) -> Tensor:
    """Squares (N, side * side) of an image (1, 1, H, W), each starting `before` pixels above and left of xy (N, 2)."""
    padded = F.pad(image[0, 0], (before + 1, side, before + 1, side))
    steps, width = torch.arange(side, dtype=torch.int32, device=xy.device) + 1, padded.shape[1]
    index = (xy[:, 1:] * width + xy[:, :1]).int() + (steps[:, None] * width + steps).flatten().int()
    return padded.flatten().gather(0, index.flatten()).reshape(-1, side * side)


def peak_offset(values: Tensor) -> Tensor:
    """The peak's offset (N, 2) from the middle of 3x3 values (N, 9), by a quadratic through them."""
    # The square root of a blob's response is closer to a parabola than the response is.
    nw, n, ne, w, centre, e, sw, s, se = (values.relu() / (values[:, 4:5].abs() + 1e-12) + 0.05).sqrt().T.split(1)
    dx, dy = (e - w) / 2, (s - n) / 2
    xx, yy, xy = 2 * centre - e - w, 2 * centre - s - n, (ne + sw - nw - se) / 4
    xx, yy = xx.clamp(min=1e-3), yy.clamp(min=1e-3)
    determinant = torch.maximum(xx * yy - xy * xy, 0.25 * xx * yy)
    return (torch.cat([yy * dx - xy * dy, xx * dy - xy * dx]) / determinant).clamp(-0.7, 0.7).T
