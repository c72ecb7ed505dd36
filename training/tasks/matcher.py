"""The matcher, on our own keypoints: homographies, rendered parallax, and pairs that share nothing."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from uw_perception.models.superglue import CONFIGS, SuperGlue
from uw_perception.schema import build
from uw_perception.simulation.seabed import make_seabed
from uw_perception.stages.keypoints import KeypointExtractor
from uw_perception.stages.matcher import network_inputs
from uw_perception.steering import steer

from ..data.shots import SHOTS, Shot, shoot
from ..data.views import FIRST_SEABED_SEED, read_scenes, rotation
from ..recipe import Recipe
from .base import Batch, Sample, Task

SAME_PX, OTHER_PX = 3.0, 6.0  # between the two, a pair is neither right nor wrong
ROLL_ERROR = np.radians(5)
SEABEDS = 10


@dataclass(frozen=True)
class Options:
    images: list[str]
    places: int = 400  # each is shot several times before training starts
    seabed_share: float = 0.3
    unrelated_share: float = 0.25


class MatcherTask(Task):
    stage = "matcher"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.options = build(Options, recipe.options, "options")
        self.net = SuperGlue(self.configuration(CONFIGS))

    def prepare(self, data: Path, weights: Path | None) -> None:
        rng, options = np.random.default_rng(self.recipe.seed), self.options
        extract = KeypointExtractor(
            weights=weights or "", max_keypoints=self.net.config.points, threads=torch.get_num_threads()
        )
        pictures = read_scenes(data, options.images, 0)
        rendered = round(options.places * options.seabed_share)
        seabeds = [make_seabed(FIRST_SEABED_SEED + index, 1024) for index in range(min(SEABEDS, 2 * rendered))]
        self.places = []
        for index in range(options.places):
            picture, other = (pictures[i] for i in rng.choice(len(pictures), 2, replace=False))
            scene = seabeds[index % SEABEDS] if index < rendered else picture
            lookalike = seabeds[(index + 1) % len(seabeds)] if index < rendered else picture[:, ::-1].copy()
            elsewhere = (other * 0 + 100, other, lookalike, lookalike)[rng.integers(4)]
            self.places.append(shoot(scene, elsewhere, extract, rng))

    def sample(self, rng: np.random.Generator) -> Sample:
        shots = self.places[rng.integers(len(self.places))]
        pair = rng.choice(SHOTS, 2, replace=False)
        if rng.random() < self.options.unrelated_share:
            pair[rng.integers(2)] = SHOTS
        first, second = (_thin(shots[index], rng) for index in pair)
        count = self.net.config.points
        inputs, rows = network_inputs(first.features, second.features, count)
        # Both are turned, the first by the roll more, so that each pair is seen at ever new angles.
        turns = rng.uniform(0, 2 * np.pi) + np.array([rng.normal(second.heading - first.heading, ROLL_ERROR), 0])
        if SHOTS in pair:  # a fixed pattern is upright in both
            turns[0] = turns[1]
        inputs["xy"] = np.stack([xy @ rotation(t).T for xy, t in zip(inputs["xy"], turns, strict=True)], dtype="f")
        inputs["descriptors"] = steer(inputs["descriptors"], turns)

        gaps = np.full((count, count), np.inf, np.float32)
        a, b = (
            shot.places[r].astype(np.float32).view(np.complex64) for shot, r in zip((first, second), rows, strict=True)
        )
        gaps[: len(a), : len(b)] = np.nan_to_num(np.abs(a - b.T), nan=np.inf)
        nearest = gaps.min(1), gaps.min(0)
        truth = np.zeros((count + 1, count + 1), bool)
        truth[:-1, :-1] = (gaps < SAME_PX) & (gaps == nearest[0][:, None]) & (gaps == nearest[1])
        truth[: len(a), -1], truth[-1, : len(b)] = nearest[0][: len(a)] > OTHER_PX, nearest[1][: len(b)] > OTHER_PX
        return {**inputs, "truth": truth}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        assignment, truth = self.net(batch["xy"], batch["scores"], batch["descriptors"]), batch["truth"]
        paired = assignment[:, :-1, :-1][truth[:, :-1, :-1]]
        alone = torch.cat([assignment[:, :-1, -1][truth[:, :-1, -1]], assignment[:, -1, :-1][truth[:, -1, :-1]]])
        right, claimed = (paired > -0.7).sum(), (assignment[:, :-1, :-1] > -0.7).sum()
        return {
            "paired": -paired.sum() / max(len(paired), 1),
            "alone": -1.5 * alone.sum() / max(len(alone), 1),
            "_recall": right / max(len(paired), 1),
            "_precision": right / claimed.clamp(min=1),
        }


def _thin(shot: Shot, rng: np.random.Generator) -> Shot:
    """Without some of its points, as when the view is poor or the keypoints are few."""
    kept = rng.random(len(shot.places)) < rng.choice([1, 1, 0.85, rng.uniform(0.2, 1)])
    columns = {name: getattr(shot.features, name)[kept] for name in ("keypoints", "scores", "descriptors")}
    return Shot(dataclasses.replace(shot.features, **columns), shot.places[kept], shot.heading)
