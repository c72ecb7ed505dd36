"""All four stages and the tracker, on a stream of frames."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from .arrays import Image
from .calibration import Calibration
from .images import EightBit, as_bgr, size_of
from .io.calibration import from_settings
from .rate import RateLimit
from .results import Detections, Result
from .runtime.cpu import side_by_side, thread_count
from .settings import Settings
from .stages.detector import Detector
from .stages.enhancer import Enhancer
from .stages.keypoints import KeypointExtractor
from .stages.matcher import Matcher
from .stages.tracker import Tracker


class Pipeline:
    """Keywords change single settings: `Pipeline(detect=False, max_keypoints=512)`."""

    def __init__(self, settings: Settings | None = None, **changes: Any) -> None:
        self.settings = settings = (settings or Settings()).changed(**changes)
        self.enhancer = Enhancer(settings) if settings.enhance else None
        self.detector = Detector(side_by_side(settings)) if settings.detect else None
        self.extractor = KeypointExtractor(settings)
        self.matcher = Matcher(side_by_side(settings))
        self.stages = [stage for stage in (self.enhancer, self.detector, self.extractor, self.matcher) if stage]
        self.tracker = Tracker(self.matcher, settings)
        self._files = from_settings(settings, settings.rectified)
        self._eight_bit, self._detector_rate = EightBit(), RateLimit()
        self._found, self._stamp_ns = Detections(), 0

    def reset(self) -> None:
        """Break the chain: the next frame is matched to nothing."""
        self.tracker.reset()

    def __call__(
        self,
        image: Image,
        stamp_ns: int | None = None,
        *,
        right: Image | None = None,
        calibration: Calibration | None = None,
        right_calibration: Calibration | None = None,
    ) -> Result:
        """Process one frame, or a stereo pair. A refused frame leaves the chain as it was."""
        frames = [self._eight_bit(view) for view in ([image] if right is None else [image, right])]
        calibrations = [self._files[0] or calibration, self._files[1] or right_calibration]
        for frame, camera in zip(frames, calibrations, strict=False):
            if camera:
                camera.check(size_of(frame))
        stamp_ns = self._stamp_ns + round(1e9 / self.settings.frame_rate_hz) if stamp_ns is None else int(stamp_ns)
        self._stamp_ns = stamp_ns
        milliseconds = dict.fromkeys(("enhancer", "keypoints", "detector", "matcher", "total"), 0.0)

        @contextmanager
        def timed(stage: str) -> Iterator[None]:
            start = time.perf_counter()
            yield
            milliseconds[stage] = 1e3 * (time.perf_counter() - start)

        def detect() -> Detections:
            with timed("detector"):
                if not (self.detector and self._detector_rate.due(stamp_ns / 1e9, self.settings.detector_rate_hz)):
                    return Detections()
                self._found = self.detector.all_classes(frames[0])
                return self.detector.reported(self._found)

        # The thread lives for one frame, so that a pipeline survives a fork and needs no closing.
        with timed("total"), ThreadPoolExecutor(1) as beside:
            with timed("enhancer"):
                frames = self.enhancer.alike(*frames) if self.enhancer else [as_bgr(frame).copy() for frame in frames]
            with timed("keypoints"):
                features = [self.extractor(frame) for frame in frames]
            reported = beside.submit(detect)
            if thread_count(self.settings.threads) == 1:
                reported.result()

            def boxes() -> Detections:
                reported.result()
                return self._found

            with timed("matcher"):
                tracking = self.tracker(
                    features[0], stamp_ns, boxes, None if right is None else features[1], calibrations
                )
        return Result(**vars(tracking), enhanced=frames[0], detections=reported.result(), milliseconds=milliseconds)
