"""Matching scored on pairs whose geometry is known, and the keypoint paper's tables made from those."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..arrays import Array, Image
from ..images import EightBit, size_of
from ..io.decode import read_image
from ..io.folder import image_files
from ..results import Features, Matches
from ..settings import Settings
from ..simulation.dive import Dive
from ..simulation.water import LEVELS, SENSOR_NOISE
from ..stages.enhancer import Enhancer
from ..stages.flow import pixel_unit
from ..stages.keypoints import KeypointExtractor
from ..stages.matcher import Matcher
from .baselines import Described
from .charts import chart
from .page import write_page

CORRECT_PX = 3.0
FRAMES_APART = 5
MEASURES = ("keypoints", "matches", "correct")
Pair = tuple[Image, Image, Callable[[Array], Array]]  # two views, and the true map from the first to the second


@dataclass(frozen=True)
class FrontEnd:
    extract: Callable[[Image], Features]
    match: Callable[[Features, Features], Matches]

    @staticmethod
    def ours(settings: Settings) -> "FrontEnd":
        enhance, extract = Enhancer(settings) if settings.enhance else None, KeypointExtractor(settings)
        return FrontEnd(lambda image: extract(enhance(image) if enhance else image), Matcher(settings))

    def score(self, pairs: Iterable[Pair]) -> dict[str, float]:
        """Means over the pairs."""
        rows: list[Any] = []
        for first, second, truth in pairs:
            a, b = self.extract(first), self.extract(second)
            ours, theirs = self.match(a, b).indices.T
            errors = np.hypot(*(truth(a.keypoints[ours]) - b.keypoints[theirs]).T) if len(ours) else np.zeros(0)
            rows.append((len(a), len(ours), np.count_nonzero(errors < CORRECT_PX * pixel_unit(b.size))))
        return dict(zip(MEASURES, np.mean(rows, 0).tolist(), strict=True))


def dive_pairs(level: int, count: int, seed: int = 7) -> Iterator[Pair]:
    dive = Dive(level=level, seed=seed)
    for index in range(0, 10 * count, 10):
        yield (
            dive.image(index),
            dive.image(index + FRAMES_APART),
            partial(dive.transfer, source=index, target=index + FRAMES_APART),
        )


def warped_pairs(images: Iterable[Image]) -> Iterator[Pair]:
    """Each picture beside a turned, enlarged and slanted copy, with fresh noise on both."""
    rng = np.random.default_rng(0)
    for image in images:
        width, height = size_of(image)
        warp = np.r_[
            cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-20, 20), rng.uniform(1.05, 1.25)), [[0, 0, 1]]
        ]
        warp[2, :2] = rng.normal(0, 0.05, 2) / (width, height)
        views = image, cv2.warpPerspective(image, warp, (width, height))
        first, second = (
            (v + rng.normal(0, SENSOR_NOISE, v.shape)).round().clip(0, 255).astype(np.uint8) for v in views
        )
        yield first, second, partial(_through, warp)


def _through(warp: Array, xy: Array) -> Array:
    return cv2.perspectiveTransform(xy[None], warp)[0]


def paper_tables(
    settings: Settings, sets: list[Path], count: int, page: Path
) -> list[tuple[str, list[list[str]], Any]]:
    """A table for the five blur levels, and one for each set with a column for each of its folders."""
    classic = {name.upper(): Described(name, settings.max_keypoints) for name in ("orb", "sift")}
    fronts = {"uw_perception": FrontEnd.ours(settings)} | {n: FrontEnd(c.extract, c.match) for n, c in classic.items()}
    groups = {"Rendered seabed, by blur level": {str(level): partial(dive_pairs, level, count) for level in LEVELS}}
    for folder in sets:
        parts = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".") or [folder]
        groups[folder.name] = {part.name: partial(_folder_pairs, image_files(part), count) for part in parts}
    sections = []
    for heading, columns in groups.items():
        scores: dict[str, list[dict[str, float]]] = {name: [] for name in fronts}
        for pairs in (list(make()) for make in columns.values()):
            for name, front in fronts.items():
                scores[name].append(front.score(pairs))
        rows = [
            [name, *("{keypoints:.0f} / {matches:.0f} / {correct:.0f}".format(**s) for s in row)]
            for name, row in scores.items()
        ]
        charts = [
            chart(key.title(), {n: [s[key] for s in row] for n, row in scores.items()}, list(columns))
            for key in MEASURES
        ]
        sections.append((heading, [["Method", *columns], *rows], charts))
    about = f"Keypoints / matches / correct matches (within {CORRECT_PX:g} px), each a mean over {count} pairs."
    write_page(page, "tables.html", title="Keypoints and matches", about=about, sections=sections)
    return sections


def _folder_pairs(files: list[Path], count: int) -> Iterator[Pair]:
    return warped_pairs(EightBit()(read_image(path)) for path in files[:: max(len(files) // count, 1)][:count])
