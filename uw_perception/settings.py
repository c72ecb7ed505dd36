"""Every setting, with its one default. ROS parameters, command-line options and the reference page derive from here."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, TypeVar

from .errors import InputError
from .schema import convert, refuse_unknown

BACKENDS = ("auto", "tensorrt", "cuda", "openvino", "cpu")
Self = TypeVar("Self", bound="Settings")


def setting(default: Any, group: str, about: str, low: float = 0, high: float = math.inf, live: bool = False) -> Any:
    """A field. Numbers must lie between `low` and `high`; a `live` one can change while a node runs."""
    metadata = {"group": group, "about": about, "low": low, "high": high, "live": live}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    weights: str = setting("", "runtime", "Weights folder; empty means the shipped one")
    backend: str = setting("auto", "runtime", f"One of {', '.join(BACKENDS)}; auto takes the best that works")
    threads: int = setting(0, "runtime", "CPU threads for the networks; 0 means the cores available, up to 4", high=256)

    enhance: bool = setting(True, "pipeline", "Run the enhancer")
    detect: bool = setting(True, "pipeline", "Run the detector")
    detector_rate_hz: float = setting(0.0, "pipeline", "Most detections a second; 0 means every frame", live=True)
    frame_rate_hz: float = setting(10.0, "pipeline", "Rate given to frames that have no stamps", low=1e-3, high=1e6)
    max_gap_s: float = setting(5.0, "pipeline", "A longer gap between frames breaks the chain of matches", live=True)
    stereo_tolerance_s: float = setting(0.01, "pipeline", "Most by which a left and a right stamp may differ")

    min_score: float = setting(0.3, "detector", "Lowest score of a reported box", high=1, live=True)
    classes: tuple[str, ...] = setting((), "detector", "Classes to report; empty means all")

    max_keypoints: int = setting(1024, "keypoints", "Most keypoints a frame", low=1, high=3839, live=True)
    min_keypoint_score: float = setting(0.0, "keypoints", "Lowest score of a keypoint", high=1, live=True)
    working_pixels: int = setting(
        350_000, "keypoints", "Larger frames are reduced to this area; more is slower and finer", low=4096, high=2**24
    )
    mask: str = setting("", "keypoints", "Image file, black where no keypoint may lie; stretched over the frame")

    min_match_score: float = setting(0.1, "matcher", "Lowest score of a match", high=1, live=True)

    max_tracks: int = setting(200, "tracker", "Most tracks a frame", low=1, high=1000, live=True)
    track_spacing: float = setting(
        0.025, "tracker", "Distance between new tracks, as a share of the frame's diagonal", high=1, live=True
    )
    bridge_frames: int = setting(4, "tracker", "Frames that a track may go unseen and keep its id", high=100, live=True)
    calibration: str = setting("", "tracker", "ROS or Kalibr calibration file; it overrides camera_info")
    right_calibration: str = setting("", "tracker", "The same for the right camera (cam1 of a Kalibr file)")
    rectified: bool = setting(False, "tracker", "The frames are already rectified: use P and no distortion")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = convert(field.name, getattr(self, field.name), field.type)
            object.__setattr__(self, field.name, value)
            low, high = field.metadata["low"], field.metadata["high"]
            if field.type in (int, float) and not low <= value <= high:
                raise InputError(f"{field.name} must be between {low} and {high}, not {value}")
        refuse_unknown([self.backend], BACKENDS, "backend")

    def changed(self: Self, **changes: Any) -> Self:
        refuse_unknown(changes, vars(self), "setting")
        return dataclasses.replace(self, **changes)

    @classmethod
    def names(cls, *groups: str) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if field.metadata["group"] in groups]


@dataclass(frozen=True)
class NodeSettings(Settings):
    """With those that only the ROS nodes have."""

    autostart: bool = setting(True, "node", "Configure and activate without waiting for a lifecycle manager")
    compressed: bool = setting(False, "node", "Read the `compressed` topic under the image topic")
    stereo: bool = setting(False, "node", "Also read `right/image_raw`, and pair frames by stamp")
    max_rate_hz: float = setting(0.0, "node", "Most frames a second to process; 0 is no limit", live=True)
    preview_rate_hz: float = setting(2.0, "node", "Most JPEG previews a second; 0 is no limit", live=True)
