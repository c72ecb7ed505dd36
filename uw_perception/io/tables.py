"""Results as tables, one row an item: the four layouts that travel as PointCloud2."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ..arrays import Array
from ..results import Detections, Features, Tracking, Tracks

LABEL_BYTES = 32
CORNERS = ("x_min", "y_min", "x_max", "y_max")


def box_rows(found: Detections, classes: Sequence[str]) -> Array:
    names = np.char.encode(found.labels, "utf-8").astype(f"S{LABEL_BYTES}")
    return _table(
        len(found),
        **dict(zip(CORNERS, found.boxes.T, strict=True)),
        score=found.scores,
        class_id=np.array([classes.index(label) for label in found.labels], np.uint16),
        moving=found.moving.astype(np.uint8),
        label=names.view(np.uint8).reshape(-1, LABEL_BYTES),
    )


def detections_from(rows: Array) -> Detections:
    names = np.char.decode(rows["label"].copy().view(f"S{LABEL_BYTES}")[:, 0], "utf-8", "ignore").astype(str)
    return Detections(_columns(rows, *CORNERS), rows["score"].copy(), names, rows["moving"] > 0)


def keypoint_rows(views: Sequence[Features]) -> Array:
    """The keypoints of one camera, or of the left and then the right."""
    return np.concatenate(
        [
            _table(
                len(features),
                **_xy("{}", features.keypoints),
                score=features.scores,
                descriptor=features.descriptors,
                image_width=np.uint16(features.size[0]),
                image_height=np.uint16(features.size[1]),
                camera=np.uint8(camera),
            )
            for camera, features in enumerate(views)
        ]
    )


def features_from(rows: Array, camera: int, size_if_empty: tuple[int, int]) -> Features:
    rows = rows[rows["camera"] == camera]
    size = (int(rows["image_width"][0]), int(rows["image_height"][0])) if len(rows) else size_if_empty
    return Features(_columns(rows, "x", "y"), rows["score"].copy(), rows["descriptor"].copy(), size)


def match_rows(step: Tracking) -> Array:
    before, now = step.matched_points()
    seconds, nanoseconds = divmod(step.previous_stamp_ns, 10**9)
    return _table(
        len(now),
        **_xy("{}", now),
        **_xy("prev_{}", before),
        score=step.matches.scores,
        prev_sec=np.int32(seconds),
        prev_nanosec=np.uint32(nanoseconds),
    )


def track_rows(tracks: Tracks) -> Array:
    return _table(
        len(tracks),
        id=tracks.ids.astype(np.uint32),
        age=tracks.ages.astype(np.uint32),
        **_xy("{}", tracks.xy),
        **_xy("norm_{}", tracks.normalised),
        **_xy("v{}", tracks.velocity),
        **_xy("right_{}", tracks.right_xy),
        **_xy("right_norm_{}", tracks.right_normalised),
        **_xy("right_v{}", tracks.right_velocity),
    )


def _xy(pattern: str, points: Array) -> dict[str, Array]:
    return {pattern.format("x"): points[:, 0], pattern.format("y"): points[:, 1]}


def _table(count: int, **columns: Any) -> Array:
    layout = np.dtype([(name, column.dtype, column.shape[1:]) for name, column in columns.items()], align=True)
    rows = np.zeros(count, layout)
    for name, column in columns.items():
        rows[name] = column
    return rows


def _columns(rows: Array, *names: str) -> Array:
    return structured_to_unstructured(rows[list(names)], copy=True)
