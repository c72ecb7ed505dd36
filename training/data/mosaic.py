"""Detector samples: labelled pictures, scaled, turned, recoloured and tiled onto a square, with objects pasted in."""

from collections import Counter

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.images import as_bgr, as_grey, resize

from .labels import Labelled
from .murk import log_uniform

MIN_VISIBLE = 0.3  # share of a box that must be inside its tile
MIN_SIDE = 3
FEW = 40  # added to the count of each class, so that a handful of examples is not drawn again and again
MAX_TURN = 25  # degrees
MARGIN = 0.3  # of a pasted object's size, on each side: its surroundings fade out there


class Pool:
    """Pictures to draw from. The rarer a class, the more often its pictures come up, and with it in the middle."""

    def __init__(self, items: list[Labelled]) -> None:
        self.items, self._counts = items, Counter(name for item in items for name in item.names)
        usual = (max(self._counts.values(), default=0) + FEW) ** -0.5
        rarity = np.array([self._rarity(item).max(initial=usual) for item in items])
        self._shares = rarity / rarity.sum()

    def draw(self, rng: np.random.Generator, centred: float = 0.6) -> tuple[Labelled, int | None]:
        """A picture and, with the chance `centred`, the index of an object to keep in view."""
        item = self.items[rng.choice(len(self.items), p=self._shares)]
        rarity, wanted = self._rarity(item) ** 2, item.names and rng.random() < centred
        return item, rng.choice(len(rarity), p=rarity / rarity.sum()) if wanted else None

    def _rarity(self, item: Labelled) -> Array:
        return np.array([(self._counts[name] + FEW) ** -0.5 for name in item.names])


def mosaic(pool: Pool, crop: int, frame: int, rng: np.random.Generator, pasted: int = 0) -> Labelled:
    """A crop x crop sample in which things are about as large as in a picture resized to frame x frame."""
    x, y = (rng.uniform(0.3, 0.7, 2) * crop).astype(int)
    layouts = [[(0, 0, crop, crop)], [(0, 0, x, y), (x, 0, crop, y), (0, y, x, crop), (x, y, crop, crop)]]
    canvas, boxes, names = np.empty((crop, crop, 3), np.uint8), [], []
    for left, top, right, bottom in layouts[rng.random() < 0.4]:
        source, subject = pool.draw(rng)
        tile = _tile(source, subject, np.array([right - left, bottom - top]), _pose(source, frame, rng), rng)
        canvas[top:bottom, left:right] = _recolour(tile.image, rng)
        boxes.append(tile.boxes + (left, top, left, top))
        names += tile.names
    sample = Labelled(canvas, np.concatenate(boxes).astype(np.float32), names)
    for _ in range(rng.integers(pasted + 1)):
        sample = _paste(sample, *pool.draw(rng, 1), frame, rng)
    return sample


def _pose(source: Labelled, frame: int, rng: np.random.Generator) -> Array:
    """The 2x2 matrix that scales, mirrors and turns a picture."""
    stretch = log_uniform(rng, 0.8, 1.25)
    size = frame * log_uniform(rng, 0.6, 1.6) * np.array([stretch, 1 / stretch])
    mirrors = np.where(rng.random(2) < (0.5, 0.1), -1, 1)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-MAX_TURN, MAX_TURN) * (rng.random() < 0.5), 1)[:, :2]
    return turn * (mirrors * size / source.image.shape[1::-1])


def _posed(boxes: Array, pose: Array) -> tuple[Array, Array]:
    """Centres and sizes. A turned box is that of the ellipse inside it, since the box of its corners is too loose."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2 @ pose.T, np.sqrt((boxes[:, 2:] - boxes[:, :2]) ** 2 @ pose.T**2)


def _tile(source: Labelled, subject: int | None, extent: Array, pose: Array, rng: np.random.Generator) -> Labelled:
    (middle,), (size,) = _posed(np.array([[0, 0, *source.image.shape[1::-1]]]), pose)
    slack = np.abs(size - extent) / 2
    shift = rng.uniform(-slack, slack)
    if subject is not None:
        shift = (_posed(source.boxes, pose)[0][subject] - middle + extent * rng.uniform(-0.3, 0.3, 2)).clip(
            -slack, slack
        )
    return _view(source, pose, middle + shift - extent / 2, extent)


def _view(source: Labelled, pose: Array, corner: Array, extent: Array) -> Labelled:
    """The part of the posed picture that starts at `corner`."""
    original = np.array(source.image.shape[1::-1])
    size = np.minimum(np.rint(original * np.linalg.norm(pose, axis=0) * 1.3), original).astype(int).clip(1)
    image, rest = resize(source.image, (int(size[0]), int(size[1]))), pose * (original / size)  # against aliasing
    matrix = np.c_[rest, rest.sum(1) / 2 - 0.5 - corner]  # OpenCV counts from the first pixel's centre
    image = cv2.warpAffine(image, matrix, extent.tolist(), borderValue=cv2.mean(image[::8, ::8]))
    centres, sizes = _posed(source.boxes, pose)
    inside = (np.c_[centres - sizes / 2, centres + sizes / 2] - np.tile(corner, 2)).clip(0, np.tile(extent, 2))
    sides = inside[:, 2:] - inside[:, :2]
    kept = (sides.prod(1) > MIN_VISIBLE * sizes.prod(1)) & (sides.min(1) >= MIN_SIDE)
    return Labelled(image, inside[kept], [source.names[row] for row in np.flatnonzero(kept)])


def _paste(sample: Labelled, source: Labelled, subject: int | None, frame: int, rng: np.random.Generator) -> Labelled:
    """The sample with one more object, in the colour of its new water, if a place chosen by chance is free."""
    if subject is None:
        return sample
    pose, crop = _pose(source, frame, rng), len(sample.image)
    centre, size = (values[subject] for values in _posed(source.boxes, pose))
    pose, centre, size = (values * min(1, 0.4 * crop / max(*size, 1)) for values in (pose, centre, size))
    extent = (size * (1 + 2 * MARGIN)).astype(int) + 4
    corner = rng.integers(0, crop - extent + 1)
    shared = np.minimum(sample.boxes[:, 2:], corner + extent) - np.maximum(sample.boxes[:, :2], corner)
    if (shared.clip(0).prod(1) > 0.25 * (sample.boxes[:, 2:] - sample.boxes[:, :2]).prod(1)).any():
        return sample
    patch = _view(source, pose, centre - extent / 2, extent)
    across, down = (np.minimum(np.arange(n), np.arange(n)[::-1]) / (n * MARGIN / (1 + 2 * MARGIN)) for n in extent)
    weight = np.outer(down.clip(0, 1), across.clip(0, 1))[..., None]
    under = sample.image[corner[1] : corner[1] + extent[1], corner[0] : corner[0] + extent[0]]
    change = patch.image.astype(np.float32) - under
    cast = (change * (1 - weight)).sum((0, 1)) / (1 - weight).sum()
    under[:] = (under + weight * (change - 0.8 * cast)).clip(0, 255)
    boxes = np.r_[sample.boxes, patch.boxes + np.tile(corner, 2)].astype(np.float32)
    return Labelled(sample.image, boxes, sample.names + patch.names)


def _recolour(image: Image, rng: np.random.Generator) -> Image:
    if rng.random() < 0.06:
        return as_bgr(as_grey(image))
    saturation = log_uniform(rng, 0.65, 1.35)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gains = log_uniform(rng, 0.7, 1.3) * np.exp(rng.normal(0, 0.08, (3, 1)))
    curve = np.rint(255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.75, 1.3)).astype(np.uint8)
    return cv2.transform(cv2.LUT(image, curve), np.c_[mix * gains, np.full(3, rng.normal(0, 10))])
