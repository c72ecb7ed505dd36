"""The attention network on the strongest points, then a guided pass over all of them."""

import numpy as np

from ..arrays import Array, Ints
from ..errors import InputError
from ..results import Features, Matches
from ..steering import steer
from .base import Stage
from .guided import grow
from .seeds import MIN_SEEDS

MIN_CONFIDENCE = 0.2


class Matcher(Stage):
    network = "matcher"

    def __call__(self, first: Features, second: Features) -> Matches:
        count, width = self.card["config"]["points"], self.card["config"]["width"]
        for features in (first, second):
            if not isinstance(features, Features) or features.descriptors.shape[1:] != (width,):
                raise InputError(f"the matcher takes a KeypointExtractor's results, with descriptors of length {width}")
        if min(len(first), len(second)) < MIN_SEEDS:
            return Matches()
        inputs, (rows, columns) = network_inputs(first, second, count)
        partners, confidence, roll = self.graph(inputs)
        sure = np.flatnonzero((confidence[: len(rows)] > MIN_CONFIDENCE) & (partners[: len(rows)] < len(columns)))
        seeds = np.stack([rows[sure], columns[partners[sure]]], 1)
        found = grow(first, second, steer(first.descriptors, roll.item()), seeds, confidence[sure], count)
        kept = found.scores >= self.settings.min_match_score
        return Matches(found.indices[kept], found.scores[kept])


def network_inputs(first: Features, second: Features, count: int) -> tuple[dict[str, Array], list[Ints]]:
    """Each image's strongest points, padded to `count`, and which rows of the features those are."""
    shapes = {"xy": (2,), "scores": (), "descriptors": first.descriptors.shape[1:]}
    inputs = {name: np.zeros((2, count, *shape), np.float32) for name, shape in shapes.items()}
    chosen = [np.argsort(-features.scores, kind="stable")[:count] for features in (first, second)]
    for side, (features, rows) in enumerate(zip((first, second), chosen, strict=True)):
        size = np.array(features.size)
        inputs["xy"][side, : len(rows)] = (features.keypoints[rows] - (size - 1) / 2) / (np.hypot(*size) / 2)
        inputs["scores"][side, : len(rows)] = features.scores[rows]
        inputs["descriptors"][side, : len(rows)] = features.descriptors[rows]
    return inputs, chosen
