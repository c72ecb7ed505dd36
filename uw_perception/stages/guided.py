"""From the network's matches among the strongest points to verified matches among all of them."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, Floats, Ints
from ..results import Features, Matches
from .flow import Flow, Prediction, pixel_unit

MIN_SEEDS = 8
SEED_TOLERANCES = (16.0, 6.0)  # pixels, for each round of reweighting
STILL_PX = 1.5
MIN_STILL_SHARE = 0.2
MIN_STILL_CELLS = 4  # of the 6 x 4 inside an 8 x 6 grid
ROUNDS = 2
CANDIDATES = 3
NOISE_PX = 0.7  # of a keypoint's position
UNSUPPORTED_PX = 0.6  # more, for a prediction with a support of 1
SCATTER_GAIN = 1.5
SIMILARITY_GAIN, EVEN_SIMILARITY = 9.0, 0.25


def grow(
    first: Features, second: Features, steered: Floats, seeds: Ints, confidence: Floats, considered: int
) -> Matches:
    """Keep the seeds (M, 2) that move like their neighbours, then look for every other point where they put it.

    `steered` are the first image's descriptors with the roll between the images undone. The seeds were chosen
    among each image's strongest `considered` points.
    """
    unit = pixel_unit(second.size)
    a, b = first.keypoints, second.keypoints / unit
    moved = np.hypot(*(a[seeds[:, 0]] / unit - b[seeds[:, 1]]).T) > STILL_PX
    if not _hovering(a[seeds[~moved, 0]], first.size, min(len(a), len(b), considered)):
        seeds, confidence = seeds[moved], confidence[moved]
    if len(seeds) < MIN_SEEDS:
        return Matches()
    rows, columns = seeds.T
    weights = confidence
    for tolerance in SEED_TOLERANCES:
        predicted = Flow(a[rows], b[columns], weights, first.size).at(a[rows], np.arange(len(rows))).xy
        miss = np.square(predicted - b[columns]).sum(1) / tolerance**2
        weights = confidence / (1 + miss) ** 2
    kept = miss < 1
    if np.count_nonzero(kept) < MIN_SEEDS:
        return Matches()
    rows, columns, weights = rows[kept], columns[kept], weights[kept]

    tree, everyone = cKDTree(b, balanced_tree=False), np.arange(len(a))
    for _ in range(ROUNDS):
        prediction = Flow(a[rows], b[columns], weights, first.size).at(a, rows)
        near = tree.query(prediction.xy, CANDIDATES)[1].clip(max=len(b) - 1)
        similarity = np.einsum("nd,nkd->nk", steered, second.descriptors[near])
        odds = SIMILARITY_GAIN * (similarity - EVEN_SIMILARITY) + _fit(prediction, b[near])
        choice = odds.argmax(1)
        near, odds = near[everyone, choice], odds[everyone, choice]
        order = np.argsort(-odds)[: np.count_nonzero(odds > 0)]
        rows = order[np.sort(np.unique(near[order], return_index=True)[1])]
        columns, weights = near[rows], np.tanh(odds[rows] / 4)
        if len(rows) < MIN_SEEDS:
            return Matches()
    return Matches(np.stack([rows, columns], 1).astype(np.int64), weights.astype(np.float32))


def _hovering(still: Array, size: tuple[int, int], considered: int) -> bool:
    """Whether the matches that stand still (N, 2) are the scene.

    Marks on the port, the sensor's pattern and a burnt-in clock stand still too, but are few or lie along the edge.
    """
    cells = (still / size * (8, 6)).astype(int)
    inner = cells[((cells > 0) & (cells < (7, 5))).all(1)]
    return len(still) >= MIN_STILL_SHARE * considered and len(np.unique(inner @ (1, 8))) >= MIN_STILL_CELLS


def _fit(prediction: Prediction, candidates: Array) -> Array:
    """Log likelihood (N, K) of candidate positions (N, K, 2), 0 for a perfect hit on a certain prediction."""
    floor = NOISE_PX**2 + UNSUPPORTED_PX**2 / prediction.support
    xx, xy, yy = SCATTER_GAIN * prediction.scatter[..., None]
    xx, yy = xx + floor[:, None], yy + floor[:, None]
    determinant = xx * yy - xy * xy
    dx, dy = np.moveaxis(candidates - prediction.xy[:, None], 2, 0)
    return -0.5 * ((yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant + np.log(determinant / NOISE_PX**4))
