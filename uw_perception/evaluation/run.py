"""`uw-perception run`: every frame of a recording through the pipeline, into a folder of results."""

import itertools
import json
import threading
import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tqdm import tqdm

from ..calibration import Calibration
from ..drawing import canvas
from ..errors import InputError
from ..images import EightBit, size_of
from ..io.calibration import from_settings
from ..io.sources import Frame, Source
from ..io.topics import is_rectified
from ..pipeline import Pipeline
from ..results import Tracking
from ..schema import refuse_unknown
from ..settings import Settings
from .baselines import Baseline
from .gallery import Gallery
from .outputs import VIDEO, FrameLog, Recording, earlier_results, remove
from .quality import uciqe
from .record import Record
from .report import write_report
from .trajectory import Trajectory, write_tum

FORMAT = 1
OURS = "uw_perception"
QUALITY_WIDTH = 128
LISTED_SKIPS = 10


@dataclass(frozen=True)
class RunOptions:
    start_s: float = 0.0  # from the first frame
    end_s: float = float("inf")
    stride: int = 1
    compare: Sequence[str] = ()  # orb, sift, klt, no-enhancer, or a weights folder
    truth: Trajectory | None = None
    colmap: bool = False
    brief: bool = False  # without the bag and the video
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.stride < 1 or not 0 <= self.start_s <= self.end_s:
            raise InputError("the stride must be 1 or more, and the start must lie between 0 and the end")


def run(
    source: Source, out: Path, options: RunOptions | None = None, stop: threading.Event | None = None
) -> dict[str, Any]:
    """Returns the summary. When `stop` is set, the results so far are written as if the recording ended there."""
    options = options or RunOptions()
    with ExitStack() as closing:
        job = _Run(source, out, options, closing)
        expected = source.count and -(-source.count // options.stride)
        whole = options.start_s == 0 and options.end_s == float("inf")
        job.gallery = Gallery(expected if whole else None)
        for frame in tqdm(_selected(source, options), total=expected if whole else None, unit="frame", mininterval=0.5):
            job.add(frame)
            if stop and stop.is_set():
                source.note(f"Interrupted at {frame.name}")
                break
    return job.finish(complete=not (stop and stop.is_set()))


def _selected(source: Source, options: RunOptions) -> Iterator[Frame]:
    def in_range() -> Iterator[Frame]:
        elapsed_ns, last_ns = 0, None
        for frame in source:
            elapsed_ns, last_ns = (
                elapsed_ns + max(frame.stamp_ns - (frame.stamp_ns if last_ns is None else last_ns), 0),
                frame.stamp_ns,
            )
            if elapsed_ns / 1e9 > options.end_s:
                return
            if elapsed_ns / 1e9 >= options.start_s:
                yield frame

    return itertools.islice(in_range(), 0, None, options.stride)


def _rival(name: str, settings: Settings) -> Callable[..., Tracking]:
    if name in Baseline.NAMES:
        return Baseline(name, settings)
    if name == "no-enhancer":
        return Pipeline(settings, enhance=False)
    if not Path(name).expanduser().is_dir():
        refuse_unknown([name], [*Baseline.NAMES, "no-enhancer", "a weights folder"], "method")
    return Pipeline(settings, weights=name)


class _Run:
    def __init__(self, source: Source, out: Path, options: RunOptions, closing: ExitStack) -> None:
        self.source, self.out, self.options, self.closing = source, out, options, closing
        self._earlier = earlier_results(out, source.path, options.overwrite)
        rectified = source.settings.rectified or any(map(is_rectified, source.topics))
        self.settings = source.settings.changed(rectified=rectified)
        self.files, self.pipeline = from_settings(self.settings, rectified), Pipeline(self.settings)
        self.rivals = {name: _rival(name, self.settings) for name in options.compare}
        self.records = {name: Record(name) for name in (OURS, *self.rivals)}
        self.seconds, self.quality = array("d"), {"raw": array("f"), "enhanced": array("f")}
        self.gallery, self.boxes, self.skipped = Gallery(None), Counter[str](), 0
        self.writers: list[Any] = []
        self._colmap = import_module(".colmap", __package__) if options.colmap else None  # pycolmap is optional
        self._eight_bit, self._began = EightBit(), time.perf_counter()

    def add(self, frame: Frame) -> None:
        views = [frame, frame.right] if frame.right else [frame]
        try:
            images = [self._eight_bit(view.read()) for view in views]
        except InputError as error:
            self.skipped += 1
            if self.skipped <= LISTED_SKIPS:
                self.source.note(f"Skipped {frame.name}: {error}")
            return
        cameras = [self._camera(*view) for view in zip(self.files, views, map(size_of, images), strict=False)]
        right: dict[str, Any] = {"right": images[1], "right_calibration": cameras[1]} if frame.right else {}
        result = self.pipeline(images[0], frame.stamp_ns, calibration=cameras[0], **right)
        if not self.seconds:
            self._open(frame)
        row = self.records[OURS].add(result, result.milliseconds["total"], cameras[0])
        for name, rival in self.rivals.items():
            start = time.perf_counter()
            step = rival(images[0], frame.stamp_ns, calibration=cameras[0])
            self.records[name].add(step, 1e3 * (time.perf_counter() - start), cameras[0])
        for key, image in (("raw", images[0]), ("enhanced", result.enhanced)):
            self.quality[key].append(uciqe(canvas(image, QUALITY_WIDTH)))
        self.gallery.add(len(self.seconds), frame.name, images[0], result)
        self.seconds.append((frame.stamp_ns - self._first_ns) / 1e9)
        self.boxes.update(result.detections.labels.tolist())
        self._log.add(frame.name, {"stamp_ns": frame.stamp_ns, "status": result.status, **row})
        for writer in self.writers:
            writer.add(replace(frame, calibration=cameras[0]), result)

    def _camera(self, file: Calibration | None, frame: Frame, size: tuple[int, int]) -> Calibration | None:
        """A file that does not fit is the user's mistake, which the pipeline refuses; a bag's is only set aside."""
        try:
            if frame.calibration and not file:
                frame.calibration.check(size)
            return file or frame.calibration
        except InputError as error:
            self.source.note(f"camera_info is not used: {error}")
            return None

    def _open(self, frame: Frame) -> None:
        """Only once a frame has gone through, so that a run that cannot start replaces nothing."""
        for path in self._earlier:
            remove(path)
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / "settings.yaml").write_text(yaml.safe_dump(asdict(self.settings), sort_keys=False), "utf-8")
        self._first_ns, self._log = frame.stamp_ns, FrameLog(self.out, self.closing)
        if self._colmap:
            self.writers.append(self._colmap.ColmapExport(self.out / "colmap", self.pipeline.matcher, self.closing))
        if not self.options.brief:
            classes = self.pipeline.detector.card["classes"] if self.pipeline.detector else []
            self.writers.append(Recording(self.out, classes, self.settings.frame_rate_hz, self.closing))

    def finish(self, complete: bool) -> dict[str, Any]:
        if not self.seconds:
            reason = self.source.notes[-1] if self.source.notes else "there is none between --start and --end"
            raise InputError(f"no frame of {self.source.name} could be used. {reason}")
        methods = {name: record.summary(self.options.truth) for name, record in self.records.items()}
        if stretches := self.records[OURS].odometry.stretches:
            write_tum(self.out / "trajectory.tum", Trajectory(np.concatenate([part.rows for part in stretches])))
        if self.options.truth and "ate_m" not in methods[OURS]["odometry"]:
            self.source.note("No odometry to score: that needs calibration, motion, and poses on the frames' clock")
        summary = {
            "format": FORMAT,
            "source": self.source.name,
            "topic": ", ".join(self.source.topics),
            "complete": complete,
            "frames": len(self.seconds),
            "skipped": self.skipped,
            "fps": round(len(self.seconds) / (time.perf_counter() - self._began), 2),
            **methods[OURS],
            "detections": dict(self.boxes.most_common()),
            "methods": methods,
            "notes": self.source.notes,
        }
        (self.out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
        video, records = None if self.options.brief else VIDEO, list(self.records.values())
        write_report(self.out / "report.html", summary, records, self.seconds, self.quality, self.gallery, video)
        return summary
