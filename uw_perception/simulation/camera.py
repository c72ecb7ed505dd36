"""A pinhole camera over a seabed."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Image
from .seabed import TEXEL_M, Seabed

RAY_SPACING = 4  # pixels between cast rays; the ground is smooth enough to interpolate between them


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]  # width, height
    position: Array  # (3,) metres; z points down, so a camera above the ground has z < 0
    rotation: Array  # (3, 3) camera to world; the identity looks straight down

    @property
    def matrix(self) -> Array:
        width, height = self.size
        return np.array([[0.8 * width, 0, (width - 1) / 2], [0, 0.8 * width, (height - 1) / 2], [0, 0, 1]])

    def cast(self, seabed: Seabed, pixels: Array) -> Array:
        """The ground points (H, W, 3) seen at pixels (H, W, 2)."""
        unproject = self.rotation @ np.linalg.inv(self.matrix)
        rays = (pixels @ unproject[:, :2].T + unproject[:, 2]).astype(np.float32)
        rays /= rays[..., 2:]
        origin, ground = self.position.astype(np.float32), np.zeros(pixels.shape[:2], np.float32)
        for _ in range(8):
            points = origin + rays * (ground - origin[2])[..., None]
            ground = _look_up(seabed.relief, points)
        return points

    def project(self, points: Array) -> Array:
        """The pixels (..., 2) at which world points (..., 3) appear."""
        projected = (points - self.position) @ self.rotation @ self.matrix.T
        return projected[..., :2] / projected[..., 2:]

    def render(self, seabed: Seabed) -> tuple[Image, Array]:
        """The view through perfectly clear water, and each pixel's range in metres."""
        # One ray beyond each edge, so that enlarging interpolates everywhere.
        xs, ys = ((np.arange(-1, side // RAY_SPACING + 2) + 0.5) * RAY_SPACING - 0.5 for side in self.size)
        coarse = self.cast(seabed, np.stack(np.meshgrid(xs, ys), -1))
        ranges = np.linalg.norm(coarse - self.position.astype(np.float32), axis=2, keepdims=True)
        fine = cv2.resize(np.dstack([coarse[..., :2], ranges]), None, fx=RAY_SPACING, fy=RAY_SPACING)
        fine = fine[RAY_SPACING:, RAY_SPACING:][: self.size[1], : self.size[0]]
        return _look_up(seabed.colour, fine), fine[..., 2]


def attitude(roll: float, tilt_x: float = 0.0, tilt_y: float = 0.0) -> Array:
    """A downward camera's rotation: turned about its own axis, then tilted. Radians."""
    return cv2.Rodrigues(np.array([tilt_x, tilt_y, 0.0]))[0] @ cv2.Rodrigues(np.array([0.0, 0.0, roll]))[0]


def _look_up(texture: Array, points: Array) -> Array:
    xs, ys = points[..., 0] / TEXEL_M, points[..., 1] / TEXEL_M
    return cv2.remap(texture, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
