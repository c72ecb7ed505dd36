"""Tracks as VINS-Fusion's feature topic wants them."""

import itertools

import numpy as np

from ..arrays import Array
from ..results import Tracks
from ..stages.tracks import ID_LIMIT

CHANNELS = ("id", "camera", "u", "v", "vx", "vy", "gx", "gy", "gz")  # read by position; with six it reads past the end


class VinsFeatures:
    """VINS takes a feature's observations to be consecutive, so a track that comes back from a gap gets a new id."""

    def __init__(self) -> None:
        self._ids: dict[int, int] = {}
        self._counter = itertools.count()

    def __call__(self, tracks: Tracks) -> tuple[Array, dict[str, Array]]:
        """Points (N, 3) and their channels. Each right observation comes after the left one with its id."""
        left = np.isfinite(tracks.normalised[:, 0])
        known, taken = self._ids, set(self._ids.values())
        fresh = (number % ID_LIMIT for number in self._counter if number % ID_LIMIT not in taken)
        self._ids = {track: known[track] if track in known else next(fresh) for track in tracks.ids[left].tolist()}
        ids = np.array(list(self._ids.values()), float)
        views = [
            (tracks.normalised, tracks.xy, tracks.velocity),
            (tracks.right_normalised, tracks.right_xy, tracks.right_velocity),
        ]
        parts = []
        for camera, (plane, xy, velocity) in enumerate(views):
            ones, motion = np.ones(len(ids)), np.nan_to_num(velocity[left])
            rows = np.c_[plane[left], ones, ids, camera * ones, xy[left], motion, np.zeros((len(ids), 3))]
            parts.append(rows[np.isfinite(rows[:, 0])])
        rows = np.concatenate(parts)
        return rows[:, :3], dict(zip(CHANNELS, rows[:, 3:].T, strict=True))
