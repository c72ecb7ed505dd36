"""A plain monocular odometry on OpenCV's solvers: a yardstick for tracks, with no bundle adjustment and no loops."""

import contextlib

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Array
from ..results import Tracks
from .trajectory import Trajectory

MIN_POINTS = 12
START_PARALLAX, MIN_PARALLAX = 0.2, 0.05  # radians
TOLERANCE_PX = 2.0
MAX_WAITING = 300  # frames held while waiting for parallax
View = tuple[float, Array, Array]  # seconds, ids, undistorted points


class Odometry:
    def __init__(self) -> None:
        self._stretches: list[list[list[float]]] = []
        self._waiting: list[View] = []
        self._rays: dict[int, Array] = {}  # for each track, the sums (3, 4) that intersect its rays
        self._seen: dict[int, int] = {}
        self._frames, self._seconds = 0, -np.inf
        self._origin = np.eye(4)  # where the stretch starts, so that the file reads as one path

    @property
    def stretches(self) -> list[Trajectory]:
        return [Trajectory.of(rows) for rows in self._stretches if rows]

    def add(self, stamp_ns: int, tracks: Tracks, focal: float) -> None:
        known = np.isfinite(tracks.normalised[:, 0])
        view, tolerance = (
            (stamp_ns / 1e9, tracks.ids[known], tracks.normalised[known].astype(float)),
            TOLERANCE_PX / focal,
        )
        if not known.any() or view[0] <= self._seconds:
            return
        self._seconds = view[0]
        with contextlib.suppress(
            cv2.error
        ):  # the solvers assert on degenerate points, which is one more way to be lost
            if self._rays and self._locate(view, tolerance):
                return
        self._rays = {}
        self._waiting = [*self._waiting[-MAX_WAITING:], view]
        while len(self._waiting) > 1 and len(np.intersect1d(self._waiting[0][1], view[1])) < 2 * MIN_POINTS:
            self._waiting.pop(0)
        if len(self._waiting) > 1:
            with contextlib.suppress(cv2.error):
                self._start(tolerance)

    def _start(self, tolerance: float) -> None:
        """From the essential matrix between the first and the last waiting frame, once they are far enough apart."""
        first, last = self._waiting[0], self._waiting[-1]
        _, rows, columns = np.intersect1d(first[1], last[1], return_indices=True)
        a, b = first[2][rows], last[2][columns]
        rays = _unit_rays(a), _unit_rays(b)
        # What a pure turn cannot explain is small over a flat seabed, so this only rules out rest and turning.
        turn = Rotation.align_vectors(rays[1], rays[0])[0]
        if np.median(np.linalg.norm(turn.apply(rays[0]) - rays[1], axis=1)) < 0.06 * START_PARALLAX:
            return
        essential, mask = cv2.findEssentialMat(a, b, np.eye(3), cv2.USAC_ACCURATE, 0.999, tolerance / 2)
        if essential is None:
            return
        count, rotation, translation, _ = cv2.recoverPose(essential[:3], a, b, np.eye(3), mask=mask)
        parallax = np.median(np.linalg.norm(rays[0] @ rotation.T - rays[1], axis=1))
        if count < max(0.7 * len(a), MIN_POINTS) or parallax < START_PARALLAX:
            return
        if self._stretches and self._stretches[-1]:
            end = self._stretches[-1][-1]
            self._origin[:3] = np.c_[Rotation.from_quat(end[4:]).as_matrix(), end[1:4]]
        self._stretches.append([])
        self._cast(first, np.eye(3), np.zeros(3))
        self._cast(last, rotation.T, -rotation.T @ translation.ravel())
        views, self._waiting = self._waiting, []
        for view in views:
            self._locate(view, tolerance)

    def _locate(self, view: View, tolerance: float) -> bool:
        seconds, ids, xy = view
        sums = np.array([self._rays.get(track, np.zeros((3, 4))) for track in ids.tolist()])
        # The smallest eigenvalue, over the largest, is the variance of the rays' directions.
        spread = np.linalg.eigvalsh(sums[..., :3])
        placed = np.flatnonzero(spread[:, 0] > spread[:, 2] * MIN_PARALLAX**2 / 4)
        if len(placed) < MIN_POINTS:
            return False
        points = np.linalg.solve(sums[placed, :, :3], sums[placed, :, 3:])[..., 0]
        found, turn, shift, inliers = cv2.solvePnPRansac(
            points, xy[placed], np.eye(3), np.zeros(4), reprojectionError=2 * tolerance, flags=cv2.SOLVEPNP_SQPNP
        )
        if not found or len(inliers) < MIN_POINTS:
            return False
        kept = inliers.ravel()
        turn, shift = cv2.solvePnPRefineLM(points[kept], xy[placed][kept], np.eye(3), np.zeros(4), turn, shift)
        rotation = cv2.Rodrigues(turn)[0].T
        position = -rotation @ shift.ravel()
        self._cast(view, rotation, position)
        pose = self._origin[:3] @ np.r_[np.c_[rotation, position], [[0, 0, 0, 1]]]
        self._stretches[-1].append([seconds, *pose[:, 3], *Rotation.from_matrix(pose[:, :3]).as_quat()])
        self._frames += 1
        self._seen = {track: seen for track, seen in self._seen.items() if seen > self._frames - MAX_WAITING}
        self._rays = {track: rays for track, rays in self._rays.items() if track in self._seen}
        return True

    def _cast(self, view: View, rotation: Array, position: Array) -> None:
        rays = _unit_rays(view[2]) @ rotation.T
        across = np.eye(3) - rays[:, :, None] * rays[:, None]
        for track, sums in zip(view[1].tolist(), np.dstack([across, across @ position]), strict=True):
            self._rays[track], self._seen[track] = self._rays.get(track, 0) + sums, self._frames


def _unit_rays(xy: Array) -> Array:
    rays = np.c_[xy, np.ones(len(xy))]
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)
