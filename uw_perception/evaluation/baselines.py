"""Classic front ends, behind the same tracker and verification as ours."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Array, Image
from ..calibration import Calibration
from ..images import as_grey, size_of
from ..results import Features, Matches, Tracking
from ..settings import Settings
from ..stages.tracker import Tracker

RATIO = 0.8
FAST_THRESHOLD = 7  # as ORB-SLAM uses where contrast is low
ROUND_TRIP_PX = 0.5  # as in VINS-Fusion


class Described:
    """ORB or SIFT, matched by the ratio test."""

    def __init__(self, name: str, count: int) -> None:
        self.count, self.binary = count, name == "orb"
        self.detector = cv2.ORB.create(count, fastThreshold=FAST_THRESHOLD) if self.binary else cv2.SIFT.create(count)

    def extract(self, image: Image) -> Features:
        points, descriptors = (
            self.detector.detectAndCompute(as_grey(image), None) if min(image.shape[:2]) > 8 else ((), None)
        )
        if not points or descriptors is None:
            return _features(np.zeros((0, 2)), np.zeros((0, self.detector.descriptorSize())), image)
        order = np.argsort([-point.response for point in points])[: self.count]
        return _features(np.array([point.pt for point in points])[order], descriptors[order], image)

    def match(self, first: Features, second: Features) -> Matches:
        if min(len(first), len(second)) < 2:
            return Matches()
        norm, kind = (cv2.NORM_HAMMING, np.uint8) if self.binary else (cv2.NORM_L2, np.float32)
        nearest = cv2.BFMatcher(norm).knnMatch(first.descriptors.astype(kind), second.descriptors.astype(kind), 2)
        clear = sorted(
            (best for best, other in nearest if best.distance < RATIO * other.distance), key=lambda m: -m.distance
        )
        return _matches(np.array([(row, column) for column, row in {m.trainIdx: m.queryIdx for m in clear}.items()]))


class Klt:
    """CLAHE, corners and pyramidal Lucas-Kanade checked backwards. A descriptor is the row in the frame before."""

    def __init__(self, count: int) -> None:
        self.count, self.clahe = count, cv2.createCLAHE(3.0, (8, 8))
        self._grey, self._points = np.zeros((0, 0), np.uint8), np.zeros((0, 2), np.float32)

    def extract(self, image: Image) -> Features:
        grey, points, rows = self.clahe.apply(as_grey(image)), self._points[:0], np.zeros(0, int)
        if grey.shape == self._grey.shape and len(self._points):
            ahead, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._points, None)
            back, refound, _ = cv2.calcOpticalFlowPyrLK(grey, self._grey, ahead, None)
            good = (found & refound).ravel() * (np.hypot(*(back - self._points).T) < ROUND_TRIP_PX)
            rows = np.flatnonzero(good * ((ahead >= 0) & (ahead <= np.array(size_of(grey)) - 1)).all(1))
            points = ahead[rows]
        free = np.full_like(grey, 255)
        for point in points.astype(int).tolist():
            cv2.circle(free, point, 10, (0,), -1)
        fresh = cv2.goodFeaturesToTrack(grey, self.count, 0.01, 10, mask=free)
        self._grey = grey
        self._points = np.concatenate([points, points[:0] if fresh is None else fresh.reshape(-1, 2)])[: self.count]
        return _features(self._points, np.r_[rows, np.full(len(self._points) - len(rows), -1)][:, None], image)

    def match(self, first: Features, second: Features) -> Matches:
        followed = np.flatnonzero(second.descriptors[:, 0] >= 0) if len(first) else np.zeros(0, int)
        return _matches(np.c_[second.descriptors[followed, 0], followed])


class Baseline:
    NAMES = ("orb", "sift", "klt")

    def __init__(self, name: str, settings: Settings) -> None:
        self.front = Klt(settings.max_keypoints) if name == "klt" else Described(name, settings.max_keypoints)
        self.tracker = Tracker(self.front.match, settings.changed(bridge_frames=0))

    def __call__(self, image: Image, stamp_ns: int, *, calibration: Calibration | None = None) -> Tracking:
        cameras: Sequence[Calibration | None] = [calibration]
        return self.tracker(self.front.extract(image), stamp_ns, calibrations=cameras)


def _features(xy: Array, descriptors: Array, image: Image) -> Features:
    scores = np.linspace(1, 0.5, len(xy), dtype=np.float32)
    return Features(xy.astype(np.float32), scores, descriptors.astype(np.float32), size_of(image))


def _matches(indices: Array) -> Matches:
    return Matches(indices.astype(np.int64).reshape(-1, 2), np.ones(len(indices), np.float32))
