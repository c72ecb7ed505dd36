"""Pictures without a swimming animal in them. Aquarium photographs alone teach that any shape in water is a fish."""

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.images import as_bgr, as_grey, resize
from uw_perception.simulation.seabed import make_seabed, smooth_noise
from uw_perception.simulation.water import LEVELS, turbid

from .murk import log_uniform
from .views import FIRST_SEABED_SEED

SIDE = 384
SEABEDS = 12


def backgrounds(real: list[Image], count: int) -> list[Image]:
    """Real and rendered ground under a lamp, with boulders, and structures in open water."""
    rng, pictures = np.random.default_rng(0), []
    seabeds = [make_seabed(FIRST_SEABED_SEED + index, 640).colour for index in range(SEABEDS)]
    for _ in range(count):
        pool = real if real and rng.random() < 0.5 else seabeds
        ground = pool[rng.integers(len(pool))]
        side = int(min(ground.shape[:2]) * log_uniform(rng, 0.3, 1))
        top, left = rng.integers(0, np.array(ground.shape[:2]) - side + 1)
        ground = resize(ground[top : top + side, left : left + side], (SIDE, SIDE)).astype(np.float32)
        ground = (ground - ground.mean((0, 1))) * log_uniform(rng, 0.8, 50 / (ground.std() + 10) + 1) + ground.mean(
            (0, 1)
        )
        scene = _structure(ground, rng) if rng.random() < 0.3 else _stones(_boulders(ground, rng), rng)
        scene *= np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, scene.shape, SIDE) - rng.uniform(0, 0.3))[..., None]
        picture = (scene + rng.normal(0, rng.uniform(1, 6), (SIDE, SIDE, 1))).clip(0, 255).astype(np.uint8)
        if rng.random() < 0.25:
            ranges = np.full((SIDE, SIDE), rng.uniform(0.2, 3), np.float32)
            picture = turbid(picture, ranges, int(rng.choice(list(LEVELS))), rng)
        pictures.append(as_bgr(as_grey(picture)) if rng.random() < 0.45 else picture)
    return pictures


def _boulders(ground: Array, rng: np.random.Generator) -> Array:
    """Lumps and hollows lit from one side, with the hard shadows of a vehicle's lamp."""
    grain, stretch = log_uniform(rng, 20, 90), log_uniform(rng, 0.6, 1.7)
    noise = smooth_noise(rng, (int(SIDE * stretch), SIDE), grain) + 0.15 * smooth_noise(
        rng, (int(SIDE * stretch), SIDE), grain / 3
    )
    height = np.sqrt(np.maximum(resize(noise, (SIDE, SIDE)) - rng.uniform(0.6, 2), 0))
    towards = np.roll(height, rng.integers(-9, 10, 2), (0, 1))
    shade = cv2.GaussianBlur((1 + rng.uniform(0.5, 2.5) * (height - towards)).clip(0.1, 1.35), (0, 0), 1.2)
    return ground * (shade * (1 + rng.uniform(-0.6, 0.3) * height.clip(0, 1)))[..., None]


def _stones(ground: Array, rng: np.random.Generator) -> Array:
    """Half-buried stones, whose shadows have the size and shape of distant fish."""
    solid = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(int(log_uniform(rng, 1, 40))):
        size = log_uniform(rng, 5, 50) * np.array([1, rng.uniform(0.25, 0.9)])
        cv2.ellipse(solid, (rng.uniform(0, SIDE, 2).tolist(), size.tolist(), rng.normal(0, 35)), (1,), cv2.FILLED)
    solid = (cv2.GaussianBlur(solid, (0, 0), 2) * (1 + 0.25 * smooth_noise(rng, solid.shape, 6)) > 0.5).astype("f")
    shadow = np.roll(solid, rng.integers(-6, 7, 2), (0, 1)) * (1 - solid)
    shade = 1 + rng.uniform(-0.3, 0.3) * solid - rng.uniform(0.5, 0.95) * shadow
    return ground * cv2.GaussianBlur(shade, (0, 0), rng.uniform(0.5, 1.2))[..., None]


def _structure(texture: Array, rng: np.random.Generator) -> Array:
    """Overgrown beams and plates, fading into dark water."""
    solid, hub = np.zeros((SIDE, SIDE), np.float32), rng.uniform(0.2, 0.8, 2) * SIDE
    for _ in range(rng.integers(1, 7)):
        ends = hub + rng.normal(0, (40, 220), (2, 2)).T
        cv2.line(solid, *ends.astype(int).tolist(), (rng.uniform(0.3, 1),), int(log_uniform(rng, 4, 70)))
    for _ in range(rng.integers(0, 3)):
        plate = hub + rng.normal(0, 60, 2) + rng.normal(0, 40, (4, 2))
        cv2.fillConvexPoly(solid, cv2.convexHull(plate.astype(np.int32)), (rng.uniform(0.3, 1),))
    solid = cv2.GaussianBlur(solid * np.exp(0.4 * smooth_noise(rng, solid.shape, 90)), (0, 0), rng.uniform(0.6, 4))
    water = rng.uniform(10, 130) * rng.uniform((0.7, 0.4, 0.1), (1, 1, 0.6))
    lit = (texture + texture.mean(2, keepdims=True)) * rng.uniform(0.25, 0.8)
    return (water + solid.clip(0, 1)[..., None] * (lit - water)).astype(np.float32)
