"""The built-in dive: a downward camera on a gently weaving survey line."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Image
from .camera import Camera, attitude
from .seabed import make_seabed
from .water import turbid

RATE_HZ = 10


class Dive:
    """Frames are made on demand, and the same seed gives the same dive."""

    def __init__(self, frames: int = 100, level: int = 3, seed: int = 0, size: tuple[int, int] = (640, 480)) -> None:
        self.frames, self.level, self.seed, self.size = frames, level, seed, size
        self.seabed = make_seabed(seed)

    def camera(self, index: int) -> Camera:
        t = index / RATE_HZ
        position = np.array([2.2 + 0.4 * t, 3.8 + 0.5 * np.sin(0.5 * t), -2.2 + 0.2 * np.sin(0.7 * t)])
        return Camera(self.size, position, attitude(0.4 * np.sin(0.4 * t), 0.06 * np.sin(t), 0.1))

    def image(self, index: int) -> Image:
        return turbid(*self.camera(index).render(self.seabed), self.level, np.random.default_rng([self.seed, index]))

    def transfer(self, pixels: Array, source: int, target: int) -> Array:
        """Where pixels (N, 2) of one frame truly are in another."""
        return self.camera(target).project(self.camera(source).cast(self.seabed, pixels[None])[0])

    def __iter__(self) -> Iterator[Image]:
        return map(self.image, range(self.frames))
