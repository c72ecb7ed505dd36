"""Synthetic shapes with known corners, on which MagicPoint learns what a corner is."""

from collections.abc import Callable

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.simulation.seabed import smooth_noise

from .views import random_homography

TILE = 80  # one shape a tile, so that none hides another's corner


def draw_shapes(rng: np.random.Generator, size: int) -> tuple[Image, Array]:
    """A float32 picture (size, size), and its corners (N, 2)."""
    picture = rng.uniform(60, 190) + 15 * smooth_noise(rng, (size, size), rng.uniform(30, 120))
    corners = [np.zeros((0, 2))]
    for top in range(0, size - TILE + 1, TILE):
        for left in range(0, size - TILE + 1, TILE):
            tile = picture[top : top + TILE, left : left + TILE].clip(0, 255).astype(np.uint8)
            shade = float(np.clip(tile.mean() + rng.choice([-1, 1]) * rng.uniform(35, 120), 0, 255))
            corners.append(SHAPES[rng.integers(len(SHAPES))](tile, shade, rng) + (left, top))
            picture[top : top + TILE, left : left + TILE] = tile
    return picture.astype(np.float32), np.concatenate(corners)


def _ring(rng: np.random.Generator, count: int) -> Array:
    """Points round the tile's middle, far enough apart to make real corners."""
    angles = (np.arange(count) + rng.uniform(-0.25, 0.25, count)) * 2 * np.pi / count + rng.uniform(0, 2 * np.pi)
    return np.rint(TILE / 2 + rng.uniform(15, 35, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]).astype(np.int32)


def _polygon(tile: Image, shade: float, rng: np.random.Generator) -> Array:
    points = _ring(rng, int(rng.integers(3, 6)))
    cv2.fillPoly(tile, [points], (shade,), cv2.LINE_AA)
    return points


def _star(tile: Image, shade: float, rng: np.random.Generator) -> Array:
    """Lines from one point: an L, a Y or a cross."""
    ends, hub = _ring(rng, 4)[: rng.integers(1, 5)], rng.integers(TILE // 2 - 5, TILE // 2 + 5, 2)
    for end in ends:
        cv2.line(tile, hub.tolist(), end.tolist(), (shade,), int(rng.integers(1, 4)), cv2.LINE_AA)
    return np.r_[ends, [hub]]


def _chequer(tile: Image, shade: float, rng: np.random.Generator) -> Array:
    grid = np.stack(np.meshgrid(np.arange(4.0), np.arange(4.0)), -1) * 13
    warp = random_homography(rng, np.full(2, 19.5), np.full(2, TILE), rng.uniform(0, np.pi), rng.uniform(0.7, 1.05))
    points = np.rint(cv2.perspectiveTransform(grid, warp)).astype(np.int32)
    for row, column in ((0, 0), (0, 2), (1, 1), (2, 0), (2, 2)):
        cv2.fillConvexPoly(
            tile, points[[row, row, row + 1, row + 1], [column, column + 1, column + 1, column]], (shade,)
        )
    return points.reshape(-1, 2)


def _ellipse(tile: Image, shade: float, rng: np.random.Generator) -> Array:
    axes = rng.integers(12, 34, 2).tolist()
    cv2.ellipse(tile, (TILE // 2, TILE // 2), axes, rng.uniform(0, 180), 0, 360, (shade,), -1, cv2.LINE_AA)
    return np.zeros((0, 2))


SHAPES: tuple[Callable[[Image, float, np.random.Generator], Array], ...] = (
    _polygon,
    _polygon,
    _star,
    _chequer,
    _ellipse,
)
