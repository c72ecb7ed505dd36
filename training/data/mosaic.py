"""Detector samples: labelled pictures, scaled, recoloured and tiled onto a square."""

from collections import Counter

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.images import as_bgr, as_grey, resize

from .labels import Labelled
from .murk import log_uniform

MIN_VISIBLE = 0.3  # share of a box that must be inside its tile
MIN_SIDE = 3


class Pool:
    """Pictures to draw from. The rarer a class, the more often its pictures come up, and with it in the middle."""

    def __init__(self, items: list[Labelled]) -> None:
        self.items, self._counts = items, Counter(name for item in items for name in item.names)
        usual = max(self._counts.values(), default=1) ** -0.5
        rarity = np.array([self._rarity(item).max(initial=usual) for item in items])
        self._shares = rarity / rarity.sum()

    def draw(self, rng: np.random.Generator) -> tuple[Labelled, int | None]:
        """A picture and, more often than not, the index of an object to keep in view."""
        item = self.items[rng.choice(len(self.items), p=self._shares)]
        rarity = self._rarity(item) ** 2
        return item, rng.choice(len(rarity), p=rarity / rarity.sum()) if item.names and rng.random() < 0.6 else None

    def _rarity(self, item: Labelled) -> Array:
        return np.array([self._counts[name] ** -0.5 for name in item.names])


def mosaic(pool: Pool, crop: int, frame: int, rng: np.random.Generator) -> Labelled:
    """A crop x crop sample in which things are about as large as in a picture resized to frame x frame."""
    x, y = (rng.uniform(0.3, 0.7, 2) * crop).astype(int)
    layouts = [[(0, 0, crop, crop)], [(0, 0, x, y), (x, 0, crop, y), (0, y, x, crop), (x, y, crop, crop)]]
    canvas, boxes, names = np.empty((crop, crop, 3), np.uint8), [], []
    for left, top, right, bottom in layouts[rng.random() < 0.4]:
        tile = _tile(*pool.draw(rng), np.array([right - left, bottom - top]), frame, rng)
        canvas[top:bottom, left:right] = _recolour(tile.image, rng)
        boxes.append(tile.boxes + (left, top, left, top))
        names += tile.names
    return Labelled(canvas, np.concatenate(boxes).astype(np.float32), names)


def _tile(source: Labelled, subject: int | None, extent: Array, frame: int, rng: np.random.Generator) -> Labelled:
    stretch = log_uniform(rng, 0.85, 1.18)
    size = (frame * log_uniform(rng, 0.62, 1.45) * np.array([stretch, 1 / stretch])).astype(int)
    size = np.maximum(size, extent)
    image = resize(source.image, (int(size[0]), int(size[1])))
    boxes = source.boxes * np.tile(size / source.image.shape[1::-1], 2)
    corner = rng.integers(0, size - extent + 1)
    if subject is not None:
        centre = boxes[subject].reshape(2, 2).mean(0)
        corner = (centre - extent * rng.uniform(0.2, 0.8, 2)).astype(int).clip(0, size - extent)
    image = image[corner[1] : corner[1] + extent[1], corner[0] : corner[0] + extent[0]]
    inside = (boxes - np.tile(corner, 2)).clip(0, np.tile(extent, 2))
    if rng.random() < 0.5:
        image, inside[:, [0, 2]] = cv2.flip(image, 1), extent[0] - inside[:, [2, 0]]
    sides = inside[:, 2:] - inside[:, :2]
    kept = (sides.prod(1) > MIN_VISIBLE * (boxes[:, 2:] - boxes[:, :2]).prod(1)) & (sides.min(1) >= MIN_SIDE)
    return Labelled(image, inside[kept], [source.names[row] for row in np.flatnonzero(kept)])


def _recolour(image: Image, rng: np.random.Generator) -> Image:
    if rng.random() < 0.06:
        return as_bgr(as_grey(image))
    saturation = log_uniform(rng, 0.65, 1.35)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gains = log_uniform(rng, 0.7, 1.3) * np.exp(rng.normal(0, 0.06, (3, 1)))
    return cv2.transform(image, np.c_[mix * gains, np.full(3, rng.normal(0, 10))])
