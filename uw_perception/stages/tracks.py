"""The live tracks: which continue, which are found again, which end and where new ones start."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, Ints
from ..results import Features
from ..settings import Settings
from .flow import Flow, pixel_unit

ID_LIMIT = 2**24  # ids travel as float32 in VINS's messages
REFIND_PX = 2.5
REFIND_SIMILARITY = 0.7
PROVEN_STREAK = 3
ENOUGH_PROVEN = 20
WEAKEST_SHARE = 0.4  # of the matches: a gap is better left open than filled with one of these


class TrackTable:
    """Positions and rows refer to the anchor: the last frame that was linked to the one before it."""

    def __init__(self, anchor: Features, next_id: int) -> None:
        self.anchor, self.next_id = anchor, next_id
        self.streaks = np.zeros(len(anchor), int)  # for each keypoint, how many frames in a row it has been matched
        columns = [(name, np.int64) for name in ("id", "age", "row", "unseen", "stamp_ns")]
        self.rows = np.zeros(
            0, [*columns, ("xy", "f4", 2), ("plane", "f8", (2, 2)), ("descriptor", "f4", anchor.descriptors.shape[1:])]
        )

    def advance(self, features: Features, links: Ints, usable: Array, skipped: int, settings: Settings) -> None:
        """Move on to `features` along verified links (M, 2), `skipped` frames having failed in between."""
        tracks, (sources, targets) = self.rows, links.T
        following = np.full(len(self.anchor) + 1, -1)  # the last entry serves row -1, an unseen track
        following[sources] = targets
        tracks["row"] = following[tracks["row"]]
        unseen = np.flatnonzero(tracks["row"] < 0)
        if len(unseen) and settings.bridge_frames:
            flow = Flow(self.anchor.keypoints[sources], features.keypoints[targets], np.ones(len(links)), features.size)
            tracks["xy"][unseen] = flow.at(tracks["xy"][unseen]).xy
            self._refind(unseen, features, usable)
        seen = tracks["row"] >= 0
        tracks["xy"][seen] = features.keypoints[tracks["row"][seen]]
        tracks["unseen"] = np.where(seen, 0, tracks["unseen"] + 1 + skipped)
        inside = ((tracks["xy"] > -0.5) & (tracks["xy"] < np.array(features.size) - 0.5)).all(1)
        tracks = tracks[inside & (tracks["unseen"] <= settings.bridge_frames)]

        spacing = settings.track_spacing * np.hypot(*features.size)
        younger = cKDTree(tracks["xy"]).query_pairs(spacing / 3, output_type="ndarray")[:, 1]  # rows are oldest first
        self.rows = np.delete(tracks, younger)[: settings.max_tracks]

        streaks = np.zeros(len(features), int)
        streaks[targets] = self.streaks[sources] + 1
        self.anchor, self.streaks = features, streaks
        self._start(targets, spacing, settings.max_tracks)
        seen = self.rows["row"] >= 0
        self.rows["age"] += seen
        self.rows["descriptor"][seen] = features.descriptors[self.rows["row"][seen]]

    def _refind(self, unseen: Ints, features: Features, usable: Array) -> None:
        """Give unseen tracks the keypoint that lies where they should be and looks as they did."""
        tracks = self.rows
        distance, nearest = cKDTree(features.keypoints, balanced_tree=False).query(tracks["xy"][unseen])
        similarity = (tracks["descriptor"][unseen] * features.descriptors[nearest]).sum(1)
        found = (distance < REFIND_PX * pixel_unit(features.size)) & (similarity > REFIND_SIMILARITY)
        found &= usable[nearest] & ~np.isin(nearest, tracks["row"])
        rows, first = np.unique(nearest[found], return_index=True)
        tracks["row"][unseen[found][first]] = rows

    def _start(self, candidates: Ints, spacing: float, limit: int) -> None:
        """Fill the gaps with the keypoints most likely to last: strong ones that have lasted already."""
        xy, scores = self.anchor.keypoints, self.anchor.scores
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        candidates = candidates[: max(round(len(candidates) * (1 - WEAKEST_SHARE)), ENOUGH_PROVEN)]
        proven = candidates[self.streaks[candidates] >= PROVEN_STREAK]
        candidates = proven if len(proven) >= ENOUGH_PROVEN else candidates
        candidates = candidates[
            cKDTree(self.rows["xy"]).query(xy[candidates], distance_upper_bound=spacing)[0] > spacing
        ]
        free, chosen = np.ones(len(candidates), bool), list[int]()
        points = xy[candidates] @ np.array([1, 1j])
        while free.any() and len(chosen) < limit - len(self.rows):
            chosen.append(int(free.argmax()))
            free &= np.abs(points - points[chosen[-1]]) > spacing
        new = np.zeros(len(chosen), self.rows.dtype)
        new["row"], new["xy"], new["plane"] = candidates[chosen], xy[candidates[chosen]], np.nan
        if chosen:
            ids = (self.next_id + np.arange(len(new) + len(self.rows))) % ID_LIMIT
            new["id"] = ids[~np.isin(ids, self.rows["id"])][: len(new)]
            self.next_id = int(new["id"][-1] + 1) % ID_LIMIT
        self.rows = np.concatenate([self.rows, new])
