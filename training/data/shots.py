"""Several murky shots of one place, with the keypoints found in each and where on the scene those lie."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.images import as_grey
from uw_perception.results import Features
from uw_perception.simulation.camera import Camera, attitude
from uw_perception.simulation.seabed import Seabed
from uw_perception.stages.keypoints import KeypointExtractor

from .murk import Murk, log_uniform
from .views import random_homography

SIZE = (544, 384)
SHOTS = 5
View = tuple[Image, Callable[[Array], Array]]  # a clear view, and the map from its pixels to the scene


@dataclass(frozen=True)
class Shot:
    features: Features
    places: Array  # (N, 2) on the scene, in units of about a pixel; NaN off it
    heading: float  # by which the scene appears turned


def shoot(
    scene: Image | Seabed, elsewhere: Image | Seabed, extract: KeypointExtractor, rng: np.random.Generator
) -> list[Shot]:
    """Shots of a picture or, with parallax, of a seabed. The last shows `elsewhere`, through the same water."""
    murk, shots = Murk.draw(rng, SIZE[::-1]), []
    spread, nearness, first_heading = log_uniform(rng, 0.25, 1.3), rng.random(), rng.uniform(-np.pi, np.pi)
    for subject in [scene] * SHOTS + [elsewhere]:
        heading = first_heading + rng.normal(0, rng.choice([0.15, 2.0]))
        view = _over_seabed if isinstance(subject, Seabed) else _of_picture
        clear, places = view(subject, heading, spread, nearness, rng)  # type: ignore[arg-type]
        features = extract(murk.degrade(clear.astype(np.float32), rng)[0])
        found = places(features.keypoints) if len(features) and subject is scene else features.keypoints * np.nan
        shots.append(Shot(features, found, heading))
    return shots


def _of_picture(picture: Image, heading: float, spread: float, nearness: float, rng: np.random.Generator) -> View:
    extent = np.array(picture.shape[::-1])
    zoom = max(0.95, 0.9 * SIZE[0] / extent.max()) * (1 + 0.5 * nearness)
    centre = extent / 2 + rng.normal(0, spread * 85 / zoom, 2)
    warp = random_homography(rng, centre, np.array(SIZE), heading, zoom * np.exp(rng.normal(0, 0.15 * spread)))
    clear = cv2.warpPerspective(picture, warp, SIZE, borderValue=(float(picture.mean()),))
    return clear, lambda xy: cv2.perspectiveTransform(xy[None], np.linalg.inv(warp))[0] * zoom


def _over_seabed(seabed: Seabed, heading: float, spread: float, nearness: float, rng: np.random.Generator) -> View:
    altitude = 2.2 - nearness
    position = altitude * np.array([*rng.normal(0, 0.17 * spread, 2), -np.exp(rng.normal(0, 0.12 * spread))])
    camera = Camera(SIZE, position + (2.5, 2.5, 0), attitude(-heading, *rng.normal(0, 0.1 * spread, 2)))
    scale = camera.matrix[0, 0] / altitude
    return as_grey(camera.render(seabed)[0]), lambda xy: camera.cast(seabed, xy[None])[0, :, :2] * scale
