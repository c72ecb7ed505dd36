"""From the network's matches among the strongest points to verified matches among all of them."""

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, Floats, Ints
from ..results import Features, Matches
from .flow import Flow, Prediction, pixel_unit
from .seeds import MIN_SEEDS, weigh_seeds

ROUNDS = 2
CANDIDATES = 5
REQUERY_PX = 2.0  # a prediction that moves less between rounds keeps its candidates
NOISE_PX = 1.0  # of a keypoint's position
UNSUPPORTED_PX = 0.6  # more, for a prediction with a support of 1
NOISE_SCATTER = 1.5  # pixels squared: the most that noise accounts for
PARALLAX_GAIN = 1.3
SIMILARITY_GAIN, EVEN_SIMILARITY = 8.0, 0.07
FAINT_GAIN, FAINT_SCORE = 8.0, 0.3  # the noise of empty water makes points below this score, and they match by chance
ALONE_GAIN, ALONE_SUPPORT = 3.0, 0.3  # a match with no others near it is more likely chance
MIN_SURE, SURE_SCORE = 15, 0.7  # a chance likeness between two places yields fewer such matches
LINE_PX = 1.2  # least spread about an epipolar line
LINE_MATCHES = (20, 150)  # fewest and most that such lines are fitted to


def grow(
    first: Features, second: Features, steered: Floats, seeds: Ints, confidence: Floats, considered: int
) -> Matches:
    """Look for every point where the seeds (M, 2) that can be trusted put it.

    `steered` are the first image's descriptors with the roll between the images undone. The seeds were chosen among
    each image's strongest `considered` points.
    """
    unit = pixel_unit(second.size)
    a, b = first.keypoints, second.keypoints / unit
    considered = min(len(a), len(b), considered)
    faint = [FAINT_GAIN * np.log(np.clip(features.scores / FAINT_SCORE, 1e-3, 1)) for features in (first, second)]
    confidence = confidence * np.exp(np.minimum(faint[0][seeds[:, 0]], faint[1][seeds[:, 1]]) / 3)
    weights = weigh_seeds(a[seeds[:, 0]], b[seeds[:, 1]], confidence, first.size, considered)
    (rows, columns), weights = seeds[weights > 0].T, weights[weights > 0]
    tree, everyone = cKDTree(b, balanced_tree=False), np.arange(len(a))

    candidates, searched = np.zeros((len(a), CANDIDATES), int), np.full(a.shape, np.inf)
    for round_ in range(ROUNDS):
        if len(rows) < MIN_SEEDS:
            break
        prediction = Flow(a[rows], b[columns], weights, first.size).at(a, rows)
        spread = _spread(prediction)
        moved = np.flatnonzero(np.abs(prediction.xy - searched).sum(1) > REQUERY_PX)
        candidates[moved] = tree.query(prediction.xy[moved], CANDIDATES)[1].clip(max=len(b) - 1)
        searched[moved] = prediction.xy[moved]
        offsets = np.moveaxis(b[candidates] - prediction.xy[:, None], 2, 0)
        similarity = np.einsum("nd,nkd->nk", steered, second.descriptors.take(candidates, 0))
        odds = SIMILARITY_GAIN * (similarity - EVEN_SIMILARITY) + _near_prediction(offsets, spread)
        if round_ and len(rows) >= LINE_MATCHES[0]:
            odds += _near_line(offsets, spread, prediction, *_epipolar_lines(a, rows, b[columns]))
        odds += np.minimum(faint[0][:, None], faint[1][candidates])
        odds += round_ * ALONE_GAIN * np.log(np.minimum(prediction.support[:, None] / ALONE_SUPPORT, 1))
        choice = odds.argmax(1)
        near, odds = candidates[everyone, choice], odds[everyone, choice]
        order = np.argsort(-odds)[: np.count_nonzero(odds > 0)]
        rows = order[np.sort(np.unique(near[order], return_index=True)[1])]
        columns, weights = near[rows], np.tanh(odds[rows] / 4)
    if np.count_nonzero(weights > SURE_SCORE) < max(MIN_SEEDS, min(MIN_SURE, considered // 4)):
        return Matches()
    return Matches(np.stack([rows, columns], 1).astype(np.int64), weights.astype(np.float32))


def _spread(prediction: Prediction) -> Array:
    """Covariances (3, N) within which partners are accepted.

    Parallax scatters the neighbours along one direction, and widens the search that way. Noise scatters them evenly,
    and does not widen it: a point that noise has moved far is a wrong match.
    """
    xx, xy, yy = prediction.scatter
    difference = (xx - yy) / 2
    radius = np.hypot(difference, xy) + 1e-9
    even = np.maximum((xx + yy) / 2 - radius, 0)  # the smaller eigenvalue
    spread = PARALLAX_GAIN * np.maximum(1 - even / radius, 0) * np.array([radius + difference, xy, radius - difference])
    spread[::2] += NOISE_PX**2 + UNSUPPORTED_PX**2 / prediction.support + np.maximum(even - NOISE_SCATTER, 0)
    return spread


def _near_prediction(offsets: Array, spread: Array) -> Array:
    """Log likelihood (N, K) of offsets (2, N, K) under covariances (3, N); 0 for a perfect hit on a sure prediction."""
    (dx, dy), (xx, xy, yy) = offsets, spread[..., None]
    determinant = xx * yy - xy * xy
    return -0.5 * ((yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant + np.log(determinant / NOISE_PX**4))


def _epipolar_lines(points: Array, rows: Ints, partners: Array) -> tuple[Array, float]:
    """Each point's line (3, N) in the second image, by the best matches so far, and how far those lie from theirs."""
    best = slice(0, len(rows) * 4 // 5, len(rows) // LINE_MATCHES[1] + 1)
    matrix = cv2.findFundamentalMat(points[rows[best]], partners[best], cv2.FM_8POINT)[0]
    lines = np.zeros((3, len(points))) if matrix is None else matrix[:3, :2] @ points.T + matrix[:3, 2:]
    lines /= np.hypot(lines[0], lines[1]) + 1e-30
    misses = np.abs((lines[:2, rows] * partners.T).sum(0) + lines[2, rows])
    return lines, max(LINE_PX, 2.5 * float(np.median(misses)))  # more under a lens that bends the lines


def _near_line(offsets: Array, spread: Array, prediction: Prediction, lines: Array, tolerance: float) -> Array:
    """What knowing the epipolar line adds to the log likelihood. It counts most where parallax blurs the prediction."""
    (nx, ny, shift), (xx, xy, yy) = lines, spread
    aside = (nx * prediction.xy[:, 0] + ny * prediction.xy[:, 1] + shift)[:, None]
    variance = (xx * nx * nx + 2 * xy * nx * ny + yy * ny * ny)[:, None] + tolerance**2
    distance = aside + nx[:, None] * offsets[0] + ny[:, None] * offsets[1]
    return 0.5 * (aside**2 / variance + np.log(variance / tolerance**2) - (distance / tolerance) ** 2)
