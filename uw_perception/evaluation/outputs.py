"""The files of a run that grow frame by frame."""

import csv
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..drawing import overlay
from ..errors import InputError
from ..io.bag_writer import BagWriter
from ..io.sources import Frame
from ..io.tables import box_rows, keypoint_rows, match_rows, track_rows
from ..io.vins import VinsFeatures
from ..results import Result
from .video import Video

VIDEO = "overlay.mp4"
OURS = ("summary.json", "report.html", "settings.yaml", "frames.csv", "trajectory.tum", "bag", "colmap", VIDEO)


def earlier_results(folder: Path, source: Path, overwrite: bool) -> list[Path]:
    """What a run into the folder would replace, if it may."""
    taken = [folder / name for name in OURS if (folder / name).exists()]
    if any(source.resolve().is_relative_to(path.resolve()) for path in taken):
        raise InputError(f"the results would replace {source}; choose another --out")
    if taken and not overwrite:
        raise InputError(f"{folder} already holds {taken[0].name}; choose another --out, or pass --overwrite")
    return taken


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


class FrameLog:
    """frames.csv, flushed line by line, so that even a killed run leaves it."""

    def __init__(self, folder: Path, closing: ExitStack) -> None:
        self._file = closing.enter_context((folder / "frames.csv").open("w", 1, "utf-8", "replace", ""))
        self._writer: csv.DictWriter[str] | None = None

    def add(self, name: str, row: dict[str, Any]) -> None:
        # A spreadsheet would run a file name that begins like a formula.
        row = {"frame": f"'{name}" if name[0] in "=+-@\t\r" else name, **row}
        if not self._writer:
            self._writer = csv.DictWriter(self._file, list(row))
            self._writer.writeheader()
        self._writer.writerow(
            {key: f"{value:.4g}" if isinstance(value, float) else value for key, value in row.items()}
        )


class Recording:
    """The bag of results and the overlay video."""

    def __init__(self, folder: Path, classes: list[str], rate_hz: float, closing: ExitStack) -> None:
        self._classes, self._video = classes, Video(folder / VIDEO, rate_hz)
        self._bag, self._vins = closing.enter_context(BagWriter(folder / "bag")), VinsFeatures()
        closing.callback(self._video.close)

    def add(self, frame: Frame, result: Result) -> None:
        make, picture = self._bag.messages, overlay(result.enhanced, result, result.detections)
        header = make.header(result.stamp_ns, frame.frame_id)
        topics = {
            "image_enhanced/compressed": make.jpeg(header, result.enhanced),
            "image_overlay/compressed": make.jpeg(header, picture),
            "keypoints": make.table(header, keypoint_rows([result.features])),
            "matches": make.table(header, match_rows(result)),
            "tracks": make.table(header, track_rows(result.tracks)),
            "tracking_status": make.text(result.status),
        }
        if self._classes:
            topics["boxes"] = make.table(header, box_rows(result.detections, self._classes))
            topics["detections"] = make.detections(header, result.detections)
        points, channels = self._vins(result.tracks)
        if len(points) and result.stamp_ns > result.previous_stamp_ns:
            topics["feature_tracker/feature"] = make.point_cloud(header, points, channels)
        for topic, message in topics.items():
            self._bag.write(f"/{topic}", result.stamp_ns, message)
        self._video.add(picture)
