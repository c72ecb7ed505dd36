"""How the scene moves between two images: affine fits to weighted correspondences, smooth over the image."""

import functools
from typing import NamedTuple

import numpy as np

from ..arrays import Array

CELLS = 36  # along the image's diagonal
# Spread in cells and weight of the Gaussians that make up the kernel. The wide ones carry a fit across empty areas.
KERNEL = ((1.15, 1.0), (3.0, 0.03), (9.0, 3e-5))
STIFFNESS = 0.15  # pull of a local fit's slope towards the whole image's, in cells squared
REFERENCE_DIAGONAL = 850


def pixel_unit(size: tuple[int, int]) -> float:
    """The length, in an image's pixels, of one pixel of the reduced image in which its keypoints were found."""
    return max(1.0, float(np.hypot(*size)) / REFERENCE_DIAGONAL)


class Prediction(NamedTuple):
    xy: Array  # (N, 2) where each point should be in the second image
    scatter: Array  # (3, N) xx, xy, yy covariance of the neighbours about their fit; parallax stretches it
    support: Array  # (N,) weight of the correspondences nearby


class Flow:
    def __init__(self, source: Array, target: Array, weights: Array, size: tuple[int, int]) -> None:
        self.cell = np.hypot(*size) / CELLS
        self.shape = (int(size[1] / self.cell) + 1, int(size[0] / self.cell) + 1)
        self.source, self.weights = source, weights + 1e-9
        design = self._design(source)
        weighted = design * self.weights
        self.affine = np.linalg.solve(weighted @ design.T + 1e-6 * np.eye(3), weighted @ target).T
        _, x, y = design
        u, v = target.T - self.affine @ design
        self.terms = self.weights * np.array(
            [design[0], x, y, u, v, x * x, x * y, y * y, x * u, y * u, x * v, y * v, u * u, u * v, v * v]
        )
        area = self.shape[0] * self.shape[1]
        index = self._cells(design) + area * np.arange(len(self.terms))[:, None]
        binned = np.bincount(index.ravel(), self.terms.ravel(), area * len(self.terms)).reshape(-1, *self.shape)
        blurs = [(weight, _gaussian(self.shape, spread)) for spread, weight in KERNEL]
        narrow, middle, wide = (weight * rows @ binned @ columns for weight, (rows, columns) in blurs)
        self.moments = (narrow + middle + wide).reshape(-1, area)

    def at(self, points: Array, own: Array | None = None) -> Prediction:
        """The prediction at points (N, 2). Points `own` are the fit's sources, and are predicted without themselves."""
        design = self._design(points)
        moments = self.moments.take(self._cells(design), 1)
        if own is not None:
            moments[:, own] -= self.terms * (0.9999 * sum(weight for _, weight in KERNEL))
        support = moments[0] + 1e-30
        mean = moments[1:] / support
        x, y, u, v = mean[:4]
        xx, xy, yy, xu, yu, xv, yv, uu, uv, vv = (
            mean[4:] - mean[[0, 0, 1, 0, 1, 0, 1, 2, 2, 3]] * mean[[0, 1, 1, 2, 2, 3, 3, 2, 3, 3]]
        )
        xx, yy = xx + STIFFNESS, yy + STIFFNESS
        scale = 1 / (xx * yy - xy * xy)
        ux, uy = (yy * xu - xy * yu) * scale, (xx * yu - xy * xu) * scale
        vx, vy = (yy * xv - xy * yv) * scale, (xx * yv - xy * xv) * scale
        dx, dy = design[1] - x, design[2] - y
        predicted = self.affine @ design + np.array([u + ux * dx + uy * dy, v + vx * dx + vy * dy])
        scatter = np.array([uu - ux * xu - uy * yu, uv - ux * xv - uy * yv, vv - vx * xv - vy * yv])
        return Prediction(predicted.T, scatter, support)

    def _design(self, points: Array) -> Array:
        design = np.ones((3, len(points)))
        design[1:] = points.T / self.cell
        return design

    def _cells(self, design: Array) -> Array:
        rows, columns = self.shape
        return design[2].astype(int).clip(0, rows - 1) * columns + design[1].astype(int).clip(0, columns - 1)


@functools.lru_cache(32)
def _gaussian(shape: tuple[int, int], spread: float) -> list[Array]:
    """Matrices that blur a grid when they multiply it from the left and from the right."""
    return [np.exp(-(np.subtract.outer(np.arange(side), np.arange(side)) ** 2) / (2 * spread**2)) for side in shape]
