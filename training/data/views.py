"""Two views of one picture, related by a known homography."""

from pathlib import Path

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.images import size_of
from uw_perception.simulation.seabed import make_seabed

from .files import read_folders
from .murk import log_uniform

FIRST_SEABED_SEED = 1000  # lower seeds are kept for measuring


def read_scenes(data: Path, folders: list[str], seabeds: int) -> list[Image]:
    """Grey pictures to take views of: those in the folders, and procedural seabeds."""
    pictures = read_folders(data, folders) + [make_seabed(FIRST_SEABED_SEED + i, 512).colour for i in range(seabeds)]
    return [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in pictures]


def rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def random_homography(rng: np.random.Generator, centre: Array, size: Array, angle: float, scale: float) -> Array:
    """Takes the picture's point `centre` to the middle of a view: turned by angle, scaled, and seen at a slant."""
    axis, slant = rotation(rng.uniform(0, np.pi)), np.exp(rng.normal(0, 0.09))
    warp, before, after = np.eye(3), np.eye(3), np.eye(3)
    warp[:2, :2] = scale * rotation(angle) @ axis @ np.diag([slant, 1 / slant]) @ axis.T
    warp[2, :2] = rng.normal(0, 3e-4, 2)
    before[:2, 2], after[:2, 2] = -centre, (size - 1) / 2
    return after @ warp @ before


def view_homographies(
    rng: np.random.Generator, scene_size: tuple[int, int], size: int, max_turn: float
) -> tuple[list[Array], float]:
    """From a picture to two square views of one place in it, and the turn between those."""
    extent = np.array(scene_size)
    centre = rng.uniform(np.minimum(0.55 * size, extent / 2), np.maximum(extent - 0.55 * size, extent / 2))
    scale, zoom = log_uniform(rng, 0.85, 1.5), np.exp(rng.normal(0, 0.11))
    heading, turn = rng.uniform(-np.pi, np.pi), rng.uniform(-max_turn, max_turn) * rng.choice([0.1, 1, 1])
    return [
        random_homography(rng, centre + rng.normal(0, 5, 2), np.array([size, size]), angle, factor)
        for angle, factor in ((heading, scale * zoom), (heading + turn, scale / zoom))
    ], turn


def view_pair(rng: np.random.Generator, scene: Image, size: int, max_turn: float) -> tuple[Array, Array, float]:
    """Two clear float32 views (2, size, size), the homography from the first to the second, and the turn in it."""
    warps, turn = view_homographies(rng, size_of(scene), size, max_turn)
    views = [cv2.warpPerspective(scene, warp, (size, size), borderMode=cv2.BORDER_REFLECT) for warp in warps]
    return np.stack(views).astype(np.float32), warps[1] @ np.linalg.inv(warps[0]), turn
