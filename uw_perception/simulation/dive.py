"""The built-in dive: a downward camera on a gently weaving survey line."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Image
from ..calibration import Calibration
from ..errors import InputError
from ..images import check_size
from .camera import Camera, attitude
from .seabed import Seabed, make_seabed
from .water import LEVELS, caustics, snow, turbid

RATE_HZ = 10
SPEED_M_S = 0.4
LINE_SPACING_M = 0.8
SNOW_DRIFT, CAUSTIC_DRIFT = np.array([1.5, 6.0]), np.array([-4, 3])  # pixels a frame


@dataclass(frozen=True)
class Dive:
    """Frames are made on demand, and the same seed gives the same dive."""

    frames: int = 100
    level: int = 3  # of turbidity, 1 to 5
    seed: int = 0
    size: tuple[int, int] = (640, 480)
    snow: int = 0  # particles in view
    caustics: float = 0.0  # by how much the web of light brightens the ground
    survey: bool = False  # turn halfway, and come back along the next line

    def __post_init__(self) -> None:
        check_size(*self.size)
        if self.level not in LEVELS or self.frames < 1 or min(self.seed, self.snow, self.caustics) < 0:
            raise InputError("a dive needs a level from 1 to 5, at least one frame, and no negative value")

    @cached_property
    def seabed(self) -> Seabed:
        return make_seabed(self.seed)

    @property
    def calibration(self) -> Calibration:
        (fx, _, cx), (_, fy, cy), _ = self.camera(0).matrix.tolist()
        return Calibration(self.size, (fx, fy), (cx, cy))

    def camera(self, index: int) -> Camera:
        t = index / RATE_HZ
        x, y, heading = SPEED_M_S * t, 0.5 * np.sin(0.5 * t), 0.4 * np.sin(0.4 * t)
        if self.survey:
            radius = LINE_SPACING_M / 2
            leg = max(SPEED_M_S * self.frames / RATE_HZ - np.pi * radius, 0) / 2
            heading = np.clip((x - leg) / radius, 0, np.pi)
            back = max(x - leg - np.pi * radius, 0)
            x, y = min(x, leg) + radius * np.sin(heading) - back, radius * (1 - np.cos(heading))
        position = np.array([2.2 + x, 3.8 + y, -2.2 + 0.2 * np.sin(0.7 * t)])
        return Camera(self.size, position, attitude(heading, 0.06 * np.sin(t), 0.1))

    def image(self, index: int) -> Image:
        clear, ranges = self.camera(index).render(self.seabed)
        if self.caustics:
            clear = clear * (1 + self.caustics * self._web(index))[..., None]
        image = turbid(clear, ranges, self.level, np.random.default_rng([self.seed, index]))
        if self.snow:
            rng = np.random.default_rng(self.seed)
            nearness = rng.uniform(0.4, 1.6, (self.snow, 1))
            centres = (rng.uniform(0, self.size, (self.snow, 2)) + index * SNOW_DRIFT * nearness) % self.size
            opacity = snow(image.shape, centres, 1.3 * nearness[:, 0], rng.uniform(0.2, 0.8, self.snow))
            image = (image + (235.0 - image) * opacity[..., None]).astype(np.uint8)
        return image

    def _web(self, index: int) -> Array:
        """The pattern slides over the ground, and changes into another as it goes."""
        webs = (caustics(np.random.default_rng([self.seed, k]), self.size[::-1], 45) for k in (0, 1))
        share = np.float32(np.cos(index / 6) ** 2)
        return np.roll(share * next(webs) + (1 - share) * next(webs), index * CAUSTIC_DRIFT, (1, 0))

    def transfer(self, pixels: Array, source: int, target: int) -> Array:
        """Where pixels (N, 2) of one frame truly are in another."""
        return self.camera(target).project(self.camera(source).cast(self.seabed, pixels[None])[0])

    def __iter__(self) -> Iterator[Image]:
        return map(self.image, range(self.frames))
