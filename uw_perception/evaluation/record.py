"""What one method did over a recording, at a few numbers a frame."""

from array import array
from collections import Counter
from typing import Any

import numpy as np

from ..calibration import Calibration
from ..results import Tracking
from .odometry import Odometry
from .trajectory import Trajectory, score

SERIES = ("matches", "inlier_share", "tracks", "track_age", "latency_ms")
LISTED_LOSSES = 100


class Record:
    def __init__(self, name: str) -> None:
        self.name, self.odometry = name, Odometry()
        self.series = {key: array("f") for key in SERIES}
        self.lost: list[list[int]] = []  # first and last frame of each loss
        self.frames = self._tracked = 0
        self._reached: Counter[int] = Counter()  # how many tracks have reached each age

    def add(self, step: Tracking, milliseconds: float, camera: Calibration | None) -> dict[str, float]:
        index, ages = self.frames, step.tracks.ages
        share = step.inliers / len(step.matches) if len(step.matches) else np.nan
        values = (len(step.matches), share, len(ages), np.median(ages) if len(ages) else 0, milliseconds)
        row = dict(zip(SERIES, map(float, values), strict=True))
        for key, value in row.items():
            self.series[key].append(value)
        self.frames += 1
        self._tracked += step.status == "tracking"
        self._reached.update(ages.tolist())
        if step.status == "lost" and index:
            if self.lost and self.lost[-1][1] == index - 1:
                self.lost[-1][1] = index
            else:
                self.lost.append([index, index])
        if camera:
            self.odometry.add(step.stamp_ns, step.tracks, camera.focal[0])
        return row

    def summary(self, truth: Trajectory | None) -> dict[str, Any]:
        frames, stretches = self.frames, self.odometry.stretches
        later = {key: np.array(values[1:]) for key, values in self.series.items()}
        return {
            "median_matches": _median(later["matches"]),
            "median_inlier_share": _median(later["inlier_share"]),
            "median_tracks": _median(later["tracks"]),
            # A track is first reported in its second frame.
            "median_track_length": sum(2 * count >= self._reached[1] for count in self._reached.values())
            + bool(self._reached),
            "tracking_share": round(self._tracked / max(frames - 1, 1), 3),
            "median_latency_ms": _median(np.array(self.series["latency_ms"])),
            "losses": len(self.lost),
            "lost_frames": self.lost[:LISTED_LOSSES],
            "odometry": {
                "coverage": round(sum(len(stretch.rows) for stretch in stretches) / frames, 3),
                "stretches": len(stretches),
                **(score(stretches, truth) if truth else {}),
            },
        }


def _median(values: Any) -> float:
    values = values[np.isfinite(values)]
    return round(float(np.median(values)), 3) if len(values) else 0.0
