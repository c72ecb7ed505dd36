"""A procedural seabed: rippled sand, stones, shells and urchins on rolling ground."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Image

TEXEL_M = 0.005


@dataclass(frozen=True)
class Seabed:
    """Ground at z = relief(x, y). Both maps repeat by reflection, so it has no edge."""

    colour: Image  # (H, W, 3) uint8, one texel every TEXEL_M
    relief: Array  # (H, W) metres


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Array:
    """Noise of about unit spread whose features are `grain` pixels across."""
    coarse = rng.standard_normal([int(side / grain) + 2 for side in shape[:2]], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def make_seabed(seed: int, size: int = 1536) -> Seabed:
    rng, shape = np.random.default_rng(seed), (size, size)
    ys, xs = np.indices(shape, np.float32)
    heading = rng.uniform(0, np.pi)
    ripples = np.sin((xs * np.cos(heading) + ys * np.sin(heading)) / 9 + 2 * smooth_noise(rng, shape, 150))
    bumps = 1.2 * ripples * smooth_noise(rng, shape, 300).clip(0, 1)
    albedo = np.ones(shape, np.float32)
    for grain in (2, 4, 8, 20, 60):
        albedo += 0.035 * smooth_noise(rng, shape, grain)
        bumps += 0.035 * grain * smooth_noise(rng, shape, grain)

    colour, stones = np.full((*shape, 3), (135, 165, 180), np.uint8), np.zeros(shape, np.uint8)
    gravel = smooth_noise(rng, shape, 250)
    for x, y in rng.integers(0, size, (size * size // 350, 2)):
        if gravel[y, x] < rng.normal(0.5, 0.8):
            continue
        radius = min(2.5 + 3.5 * rng.pareto(2.2), 55)
        angles = np.sort(rng.uniform(0, 2 * np.pi, 12))
        rim = radius * rng.uniform(0.75, 1.15, (12, 1)) * np.c_[np.cos(angles), np.sin(angles)]
        outline = [np.rint(rim + (x, y)).astype(np.int32)]
        cv2.fillPoly(colour, outline, (rng.uniform(60, 215) * rng.uniform((0.7, 0.85, 0.9), 1.1)).tolist(), cv2.LINE_AA)
        cv2.fillPoly(stones, outline, (255,))
    for x, y in rng.integers(0, size, (size * size // 90_000, 2)):
        for dx, dy in rng.normal(0, rng.uniform(7, 10), (120, 2)).clip(-20, 20):
            cv2.line(colour, (int(x), int(y)), (int(x + dx), int(y + dy)), (28, 22, 26), 1, cv2.LINE_AA)

    bumps += 2 * np.sqrt(cv2.distanceTransform(stones, cv2.DIST_L2, 3))
    shade = (1 + 0.4 * cv2.Sobel(cv2.GaussianBlur(bumps, (0, 0), 1), -1, 1, 0, scale=1 / 8)).clip(0.3, 1.4)
    relief = 0.16 * smooth_noise(rng, shape, 320) + 0.035 * smooth_noise(rng, shape, 90)
    return Seabed((colour * (albedo * shade)[..., None]).clip(0, 255).astype(np.uint8), relief)
